"""The attribute values that a node has without spelling them out."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import TypeAlias

from oplint.graph import Tensor, Value
from oplint.readers.onnx.moves import Attributes, history
from oplint.readers.onnx.open_shapes import REDUCTIONS
from oplint.readers.onnx.protos import read_attribute
from oplint.readers.onnx.schemas import NEWEST_OPSET, find_schema

Operands: TypeAlias = Sequence[Tensor | None]


@lru_cache(maxsize=4096)
def schema_defaults(domain: str, op: str, opset: int) -> Mapping[str, Value]:
    """An attribute that a later opset added takes the value that keeps the old behaviour."""
    defaults: Attributes = {}
    for version in (NEWEST_OPSET, opset):
        schema = find_schema(domain, op, version)
        for name, attribute in schema.attributes.items() if schema else ():
            if (value := read_attribute(attribute.default_value)) is not None:
                defaults[name] = value
    implied = None if domain else history()["implied"].get(op)
    if implied and opset < implied.get("before", opset + 1):
        defaults.update(implied["attributes"])
    return defaults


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
