"""Operands and attributes that moved between opsets, shown so that a node looks the same at each."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from oplint.bundled import bundled_toml
from oplint.graph import Tensor, Value

Attributes: TypeAlias = dict[str, Value]


def history() -> dict[str, Any]:
    return bundled_toml("formats/onnx_opsets.toml")


def newest_positions(op: str, opset: int, names: list[str]) -> list[str]:
    """Leave a gap for an input that a later opset inserted."""
    inserted = history()["inserted"].get(op)
    if inserted and opset < inserted["since"] and len(names) == inserted["position"] + 1:
        return [*names[:-1], "", names[-1]]
    return names


def mirror_moved(
    op: str,
    opset: int,
    node_name: str,
    attributes: Attributes,
    inputs: list[Tensor | None],
    defaults: Mapping[str, Value],
) -> None:
    """Give each attribute that became an input both forms. `attributes` holds only what the file wrote."""
    for move in history()["moved"].get(op, ()):
        position, names = move["position"], move["names"]
        operand = inputs[position] if position < len(inputs) else None
        value = next((attributes[name] for name in names if name in attributes), None)
        if operand is not None and operand.value is not None:
            value = operand.value[0] if move.get("scalar") and operand.value else operand.value
        elif operand is not None:
            value = None
        elif value is not None and opset < move["since"]:
            numbers = tuple(
                item for item in (value if isinstance(value, tuple) else (value,)) if not isinstance(item, str)
            )
            dtype = move.get("dtype") or (inputs[0].dtype if inputs and inputs[0] else None)
            shape = () if move.get("scalar") and not move.get("boxed") else (len(numbers),)
            inputs += [None] * (position + 1 - len(inputs))
            inputs[position] = Tensor(f"{node_name}:{names[0]}", dtype, shape, constant=True, value=numbers)
        elif value is None:
            value = defaults.get(names[0], move.get("default"))
        if value is not None:
            attributes.update(dict.fromkeys(names, value))
