"""Looking up what an ONNX or TFLite op is in another vocabulary, without a model to convert."""

import re
from typing import TypeAlias

from oplint.bundled import RULES, bundled_toml

Counterparts: TypeAlias = dict[str, tuple[str, ...]]  # the main op comes first

_SECTIONS = ("ops", "renamed", "custom", "unparsed")


def _mapping(source: str, vocabulary: str) -> Counterparts:
    converter = f"{source}_to_{vocabulary}"
    rules = bundled_toml(f"lowerings/{converter}.toml") if (RULES / f"lowerings/{converter}.toml").exists() else {}
    pairs = (pair for section in _SECTIONS for pair in rules.get(section, {}).items())
    in_code = bundled_toml("lowerings/counterparts.toml").get(converter, {})
    listed = {op: names for op, spec in pairs if (names := _ops(spec))}
    return listed | {op: tuple(names.split()) for op, names in in_code.items()}


def _ops(spec: object) -> tuple[str, ...]:
    """From a name, steps such as "ABS x0; NEG $", a table with either, or cases of which the last is the usual one."""
    if isinstance(spec, list):
        spec = spec[-1]
    if isinstance(spec, dict):
        spec = None if "when" in spec else spec.get("op") or spec.get("steps") or spec.get("blocked_by")
    steps = spec.split(";") if isinstance(spec, str) and spec else ()
    return tuple(dict.fromkeys(re.split("[ :]", step.strip())[0] for step in steps))


def counterparts(vocabulary: str) -> Counterparts:
    """The ops of `vocabulary` that each ONNX or TFLite op becomes, directly or by way of ONNX."""
    from_onnx = _mapping("onnx", vocabulary)
    via_onnx = {op: from_onnx[names[0]] for op, names in _mapping("tflite", "onnx").items() if names[0] in from_onnx}
    return from_onnx | (_mapping("tflite", vocabulary) or (via_onnx if vocabulary != "tflite" else {}))
