"""Reads an ONNX file into the op list, without loading its weights.

`known`, `moves` and `evaluate` need no `onnx` import, so converters may use them on any model.
"""

from typing import BinaryIO

from oplint.graph import Model


def read_onnx(stream: BinaryIO, label: str) -> Model:
    """Read a seekable stream from its start. Raises `ModelError`, naming the file as `label`."""
    from oplint.readers.onnx.model import read_model

    return read_model(stream, label)
