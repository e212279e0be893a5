"""Reading TFLite flatbuffers."""

from oplint.readers.tflite.model import is_tflite, read_tflite

__all__ = ["is_tflite", "read_tflite"]
