"""Makes a node look the same at every opset: defaults filled in, and moved attributes visible both ways."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

from oplint.bundled import bundled_toml
from oplint.graph import Tensor, Value
from oplint.readers.onnx.open_shapes import REDUCTIONS
from oplint.readers.onnx.protos import read_attribute
from oplint.readers.onnx.schemas import NEWEST_OPSET, find_schema

Attributes: TypeAlias = dict[str, Value]
Operands: TypeAlias = Sequence[Tensor | None]


def _history() -> dict[str, Any]:
    return bundled_toml("formats/onnx_opsets.toml")


@lru_cache(maxsize=4096)
def schema_defaults(domain: str, op: str, opset: int) -> Mapping[str, Value]:
    """An attribute that a later opset added takes the value that keeps the old behaviour."""
    defaults: Attributes = {}
    for version in (NEWEST_OPSET, opset):
        schema = find_schema(domain, op, version)
        for name, attribute in schema.attributes.items() if schema else ():
            if (value := read_attribute(attribute.default_value)) is not None:
                defaults[name] = value
    implied = None if domain else _history()["implied"].get(op)
    if implied and opset < implied.get("before", opset + 1):
        defaults.update(implied["attributes"])
    return defaults


def newest_positions(op: str, opset: int, names: list[str]) -> list[str]:
    """Leave a gap for an input that a later opset inserted."""
    inserted = _history()["inserted"].get(op)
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
    for move in _history()["moved"].get(op, ()):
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


def derived_defaults(op: str, attributes: Attributes, inputs: Operands) -> Attributes:
    """Defaults that the specification gives in words, because they depend on the operands."""
    rule = _DERIVED.get(op)
    return rule(attributes, [*inputs, None, None, None, None, None]) if rule else {}


def _window(weights_at: int | None = None, transposed: bool = False) -> Callable[[Attributes, Operands], Attributes]:
    def defaults(attributes: Attributes, inputs: Operands) -> Attributes:
        weights = None if weights_at is None else inputs[weights_at]
        kernel = attributes.get("kernel_shape")
        ranks = (operand.rank - 2 for operand in (weights, inputs[0]) if operand and operand.rank)
        axes = len(kernel) if isinstance(kernel, tuple) else next(ranks, 0)
        if axes <= 0:
            return {}
        found: Attributes = {"strides": (1,) * axes, "dilations": (1,) * axes, "pads": (0,) * 2 * axes}
        if weights and weights.shape and None not in weights.shape[2:]:
            found["kernel_shape"] = tuple(dim or 0 for dim in weights.shape[2:])
        if transposed:
            found["output_padding"] = (0,) * axes
        return found

    return defaults


def _transpose(attributes: Attributes, inputs: Operands) -> Attributes:
    rank = inputs[0].rank if inputs[0] else None
    return {} if rank is None else {"perm": tuple(reversed(range(rank)))}


def _reduce(attributes: Attributes, inputs: Operands) -> Attributes:
    rank = inputs[0].rank if inputs[0] else None
    if inputs[1] is not None or rank is None:
        return {}
    return {"axes": () if attributes.get("noop_with_empty_axes") else tuple(range(rank))}


def _squeeze(attributes: Attributes, inputs: Operands) -> Attributes:
    shape = inputs[0].shape if inputs[0] else None
    if inputs[1] is not None or shape is None or None in shape:
        return {}
    return {"axes": tuple(axis for axis, dim in enumerate(shape) if dim == 1)}


def _slice(attributes: Attributes, inputs: Operands) -> Attributes:
    count = inputs[1].size if inputs[1] else None
    if count is None or count > 64:
        return {}
    candidates: Attributes = {"axes": tuple(range(count)), "steps": (1,) * count}
    return {name: value for (name, value), given in zip(candidates.items(), inputs[3:5], strict=True) if given is None}


def _recurrent(*activations: str) -> Callable[[Attributes, Operands], Attributes]:
    return lambda attributes, _: {
        "activations": activations * (2 if attributes.get("direction") == "bidirectional" else 1)
    }


_DERIVED: dict[str, Callable[[Attributes, Operands], Attributes]] = {
    **dict.fromkeys(("Conv", "ConvInteger", "DeformConv"), _window(1)),
    **dict.fromkeys(("AveragePool", "MaxPool", "LpPool", "MaxUnpool"), _window()),
    **dict.fromkeys(REDUCTIONS, _reduce),
    "QLinearConv": _window(3),
    "ConvTranspose": _window(1, transposed=True),
    "Transpose": _transpose,
    "Squeeze": _squeeze,
    "Slice": _slice,
    "LSTM": _recurrent("Sigmoid", "Tanh", "Tanh"),
    "GRU": _recurrent("Sigmoid", "Tanh"),
}
