"""Turning files into models. Only this package touches the libraries of the model formats."""

from oplint.readers.dispatch import read_bytes, read_models

__all__ = ["read_bytes", "read_models"]
