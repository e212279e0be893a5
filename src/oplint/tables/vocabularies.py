"""The op vocabularies that entries are keyed by."""

from collections.abc import Collection

from oplint.bundled import RULES, bundled_json, bundled_toml

VOCABULARIES = ("tflite", "onnx", "paddle", "mindspore")


def default_operands(vocabulary: str, op: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The input and output names of an entry that declares none."""
    path = f"formats/{vocabulary}.toml"
    spelled = bundled_toml(path).get(op) if (RULES / path).exists() else None
    inputs, _, outputs = (spelled if isinstance(spelled, str) else "input").partition("->")
    return tuple(inputs.split()), tuple(outputs.split()) or ("output",)


def standard_ops(vocabulary: str) -> Collection[str] | None:
    """The ops that a model format defines; None for a vocabulary with no closed list."""
    if vocabulary == "tflite":
        return frozenset(bundled_json("formats/tflite_schema.json")["operators"])
    return bundled_toml("formats/onnx.toml") if vocabulary == "onnx" else None
