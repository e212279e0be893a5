"""Output types of ONNX Runtime's own operators, which the onnx package does not define."""

from collections.abc import Mapping, Sequence
from typing import Any

from oplint.bundled import bundled_toml
from oplint.readers.onnx.known import UNKNOWN, Known


def extension_rule(domain: str, op: str) -> Mapping[str, Any]:
    """The op's entry in rules/formats/onnx_extensions.toml; empty if it has none."""
    rule: Mapping[str, Any] = bundled_toml("formats/onnx_extensions.toml").get(domain or "default", {}).get(op, {})
    return rule


def extension_outputs(rule: Mapping[str, Any], inputs: Sequence[Known | None], shaped: Sequence[Known]) -> list[Known]:
    """`shaped` holds what the standard op named by `like` would give."""

    def operand(position: int) -> Known | None:
        return inputs[position] if position < len(inputs) else None

    def dtype(choices: Sequence[int | str]) -> str | None:
        for choice in choices:
            if isinstance(choice, str):
                return choice
            if (source := operand(choice)) is not None:
                return source.dtype
        return None

    outputs = list(shaped)
    for position, output in enumerate(rule.get("outputs", ())[: len(outputs)]):
        shape = (operand(output["shape"]) or UNKNOWN).shape if "shape" in output else shaped[position].shape
        if shape is None and "rank" in output:
            shape = (None,) * output["rank"]
        outputs[position] = Known(dtype(output["dtype"]), shape)
    return outputs
