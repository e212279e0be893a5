"""The TFLite tables word their fixes for Keras and the TFLite converter. Whoever holds an ONNX file has neither."""

import re

from oplint.lowering.onnx_to_tflite.table import table

_TENSORFLOW_TERMS = re.compile(r"\b(?:tf\.|[kK]eras|Input\(|Dense\b|converter\.|(?:TFLite|TensorFlow|the) converter)")


def fix_for_onnx(op: str, code: str, cause: str, fix: str) -> str:
    """`op` is the TFLite op, and `fix` what its table says."""
    fixes = table()["fixes"]
    if own := fixes.get(op, {}).get(cause):
        return str(own)
    if not _TENSORFLOW_TERMS.search(fix):
        return fix
    return str(fixes["by_code"].get(code, fixes["by_code"]["op-limit"]))
