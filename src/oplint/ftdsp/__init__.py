"""Importing the FT DSP vendor's manual."""
