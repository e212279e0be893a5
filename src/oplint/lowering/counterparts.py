"""Looking up an ONNX or TFLite op in another vocabulary, where a converter maps it to a single op."""

import re

from oplint.bundled import RULES, bundled_toml

_ONE_TO_ONE_SECTIONS = ("ops", "renamed", "custom", "unparsed")


def _mapping(source: str, vocabulary: str) -> dict[str, str]:
    path = f"lowerings/{source}_to_{vocabulary}.toml"
    rules = bundled_toml(path) if (RULES / path).exists() else {}
    pairs = (pair for section in _ONE_TO_ONE_SECTIONS for pair in rules.get(section, {}).items())
    return {op: name for op, spec in pairs if (name := _sole_op(spec))}


def _sole_op(spec: object) -> str | None:
    """From a name, steps such as "ABS x0", a table with either, or cases of which the last is the usual one."""
    if isinstance(spec, list):
        spec = spec[-1]
    if isinstance(spec, dict):
        spec = None if "when" in spec else spec.get("op") or spec.get("steps")
    return re.split("[ :]", spec)[0] if isinstance(spec, str) and ";" not in spec else None


def counterparts(vocabulary: str) -> dict[str, str]:
    """Each ONNX or TFLite op that becomes one op of `vocabulary`, directly or by way of ONNX."""
    from_onnx = _mapping("onnx", vocabulary)
    via_onnx = {op: from_onnx[name] for op, name in _mapping("tflite", "onnx").items() if name in from_onnx}
    return from_onnx | (_mapping("tflite", vocabulary) or (via_onnx if vocabulary != "tflite" else {}))
