"""One run, from settings to report. The command line and the Python API both come through here."""
