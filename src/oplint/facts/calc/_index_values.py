"""Works out the small integer tensors that a TFLite graph computes from its own stored shapes.

With an open batch size the converter emits SHAPE, STRIDED_SLICE and PACK where a constant would stand. Their result is
as fixed as a constant, while a size that comes from a loop counter or an input is not.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import TypeAlias
from weakref import WeakKeyDictionary

from oplint.facts.view import Links
from oplint.graph import Model, Node, Tensor

Indices: TypeAlias = tuple[int | None, ...]  # flat; None is an element that depends on the data
Rule: TypeAlias = Callable[[Node, list[Indices]], Indices | None]

MAX_ELEMENTS = 16

_by_model: WeakKeyDictionary[Links, dict[Tensor, Indices]] = WeakKeyDictionary()


def index_values(tensor: Tensor | None, links: Links) -> Indices:
    """The tensor's elements as far as they are known; empty for anything but a small integer tensor."""
    if tensor is None or tensor.constant:
        return _stored(tensor)
    if links not in _by_model:
        _by_model[links] = _propagate(links.model)
    return _by_model[links].get(tensor) or _stored(tensor)


def _stored(tensor: Tensor | None) -> Indices:
    if tensor is None or tensor.dtype not in ("int8", "int16", "int32", "int64"):
        return ()
    if tensor.value is not None:
        return tuple(map(int, tensor.value))
    size = tensor.size or 0
    return (None,) * size if size <= MAX_ELEMENTS else ()


def _propagate(model: Model) -> dict[Tensor, Indices]:
    known: dict[Tensor, Indices] = {}

    def lookup(tensor: Tensor | None) -> Indices:
        return (tensor and known.get(tensor)) or _stored(tensor)

    for node in model.nodes:
        output = node.output()
        if node.op == "WHILE" and node.subgraphs and node.subgraphs[-1] < len(model.graphs):
            body = model.graphs[node.subgraphs[-1]]
            for given, taken, returned in zip(node.inputs, body.inputs, body.outputs, strict=False):
                if taken is returned:
                    known[taken] = lookup(given)
        elif node.op in _RULES and node.inputs and output and output.dtype in ("int32", "int64"):
            values = _RULES[node.op](node, [lookup(tensor) for tensor in node.inputs])
            if values and len(values) == output.size and len(values) <= MAX_ELEMENTS:
                known[output] = values
    return known


def _shape(node: Node, _operands: list[Indices]) -> Indices | None:
    source = node.input(0)
    return source.shape if source else None


def _first(_node: Node, operands: list[Indices]) -> Indices:
    return operands[0]


def _joined(node: Node, operands: list[Indices]) -> Indices | None:
    return sum(operands, ()) if node.attributes.get("axis", 0) == 0 or _is_vector(node.output()) else None


def _is_vector(tensor: Tensor | None) -> bool:
    return tensor is not None and tensor.rank == 1


def _strided_slice(node: Node, operands: list[Indices]) -> Indices | None:
    bounds = sum(operands[1:], ())
    if len(bounds) != 3 or None in bounds or bounds[2] == 0 or not _is_vector(node.input(0)):
        return None
    begin, end, stride = bounds
    if node.attributes.get("shrink_axis_mask"):
        return operands[0][begin:][:1]
    masked_begin, masked_end = node.attributes.get("begin_mask"), node.attributes.get("end_mask")
    return operands[0][None if masked_begin else begin : None if masked_end else end : stride]


def _slice(node: Node, operands: list[Indices]) -> Indices | None:
    bounds = sum(operands[1:], ())
    if len(bounds) != 2 or None in bounds or not _is_vector(node.input(0)):
        return None
    begin, size = bounds
    return operands[0][begin:][: None if size == -1 else size]


def _elementwise(function: Callable[[int, int], int], _node: Node, operands: list[Indices]) -> Indices | None:
    length = max(map(len, operands))
    if len(operands) != 2 or any(len(operand) not in (1, length) for operand in operands):
        return None
    left, right = (operand * (length // len(operand)) if operand else () for operand in operands)
    return tuple(None if a is None or b is None else function(a, b) for a, b in zip(left, right, strict=True))


def _wrapped_product(left: int, right: int) -> int:
    """Overflows as int32 does, which also keeps a long chain of MULs small."""
    return (left * right + 2**31) % 2**32 - 2**31


_RULES: dict[str, Rule] = {
    "SHAPE": _shape,
    **dict.fromkeys(("RESHAPE", "EXPAND_DIMS", "SQUEEZE", "CAST"), _first),
    **dict.fromkeys(("PACK", "CONCATENATION"), _joined),
    "STRIDED_SLICE": _strided_slice,
    "SLICE": _slice,
    "ADD": partial(_elementwise, operator.add),
    "SUB": partial(_elementwise, operator.sub),
    "MUL": partial(_elementwise, _wrapped_product),
}
