"""Looking up an ONNX or TFLite op in another vocabulary, where a converter maps it to a single op."""

from oplint.bundled import RULES, bundled_toml

_ONE_TO_ONE_SECTIONS = ("ops", "renamed", "custom", "unparsed")


def _mapping(source: str, vocabulary: str) -> dict[str, str]:
    path = f"lowerings/{source}_to_{vocabulary}.toml"
    rules = bundled_toml(path) if (RULES / path).exists() else {}
    pairs = (pair for section in _ONE_TO_ONE_SECTIONS for pair in rules.get(section, {}).items())
    named = ((op, spec.get("op") if isinstance(spec, dict) else spec) for op, spec in pairs)
    return {op: name for op, name in named if isinstance(name, str)}


def counterparts(vocabulary: str) -> dict[str, str]:
    """Each ONNX or TFLite op that becomes one op of `vocabulary`, directly or by way of ONNX."""
    from_onnx = _mapping("onnx", vocabulary)
    via_onnx = {op: from_onnx[name] for op, name in _mapping("tflite", "onnx").items() if name in from_onnx}
    return from_onnx | (_mapping("tflite", vocabulary) or (via_onnx if vocabulary != "tflite" else {}))
