"""Check whether a TFLite or ONNX model will run on a chip."""

__version__ = "0.1.0"
