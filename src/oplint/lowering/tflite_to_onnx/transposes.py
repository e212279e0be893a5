"""Moves each Transpose down the graph until it meets its inverse or an op that it cannot pass, as tf2onnx does.

One pass does it: a Transpose is held back as a debt on its output, and is written only when some node needs it paid.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from oplint.graph import Graph, Node, Tensor
from oplint.lowering.rewiring import present
from oplint.lowering.tflite_to_onnx.builder import RULES, constant, permuted, shape_operand, shaped
from oplint.lowering.tflite_to_onnx.layers import channels_last

Perm: TypeAlias = tuple[int, ...]
# The node for operands on which `perm` has not been done, and the permutation then owed on its output.
Pass: TypeAlias = Callable[[Node, Perm], tuple[Node, Perm] | None]

_BROADCASTING = ("Add", "Concat", "Max", "Min", "PRelu", "Sub")


class _Debt(NamedTuple):
    """A tensor is `source` transposed by `perm`."""

    source: Tensor
    perm: Perm
    transpose: Node  # findings on the Transpose point where this one does


def _inverse(perm: Perm) -> Perm:
    return tuple(sorted(range(len(perm)), key=perm.__getitem__))


def _is_identity(perm: Perm) -> bool:
    return perm == tuple(range(len(perm)))


def sink_transposes(graph: Graph) -> Graph:
    sinker = _Sinker()
    for node in graph.nodes:
        sinker.add(node)
    outputs = tuple(map(sinker.paid, graph.outputs))
    return replace(graph, nodes=tuple(sinker.nodes), outputs=outputs)


class _Sinker:
    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._debts: dict[Tensor | None, _Debt] = {}
        self._written: dict[tuple[Tensor, Perm], Tensor] = {}

    def add(self, node: Node) -> None:
        source = node.input(0)
        if node.vocabulary == "onnx" and node.op == "Transpose" and source:
            self._debts[node.output()] = self._debt(source, _integers(node.attributes["perm"]), node)
            return
        debts = (debt for tensor in node.inputs if (debt := self._debts.get(tensor)))
        debt = next((debt for debt in debts if not _is_identity(debt.perm)), None)
        if debt is None or node.vocabulary != "onnx" or not self._passes(node, debt):
            self._write(node, node.inputs)

    def paid(self, tensor: Tensor) -> Tensor:
        debt = self._debts.get(tensor)
        if debt is None:
            return tensor
        if _is_identity(debt.perm):
            return debt.source
        if (debt.source, debt.perm) not in self._written:
            self._written[debt.source, debt.perm] = tensor
            attributes = {"perm": debt.perm}
            self.nodes.append(replace(debt.transpose, inputs=(debt.source,), outputs=(tensor,), attributes=attributes))
        return self._written[debt.source, debt.perm]

    def _write(self, node: Node, inputs: Sequence[Tensor | None]) -> None:
        paid = tuple(tensor and self.paid(tensor) for tensor in inputs)
        self.nodes.append(node if paid == node.inputs else replace(node, inputs=paid))

    def _debt(self, tensor: Tensor, perm: Perm, transpose: Node) -> _Debt:
        earlier = self._debts.get(tensor)
        if earlier is None or len(earlier.perm) != len(perm):
            return _Debt(self.paid(tensor), perm, transpose)
        return _Debt(earlier.source, tuple(earlier.perm[axis] for axis in perm), transpose)

    def _passes(self, node: Node, debt: _Debt) -> bool:
        output, data = node.output(), self._data_count(node, debt)
        if node.op == "Shape" and output:
            return self._gather_shape(node, debt, output)
        rule = _unchanged if node.op in RULES["elementwise"] else _PASSES.get(node.op)
        passed = rule(node, debt.perm) if rule and data and len(node.outputs) == 1 else None
        if passed is None or output is None:
            return False
        moved, owed = passed
        result = shaped(output, permuted(output.shape, _inverse(owed)))
        inputs = [
            tensor if node.op == "Mul" and tensor.constant and tensor.size == 1 else self._undone(tensor, debt)
            for tensor in present(node.inputs[:data])
        ]
        self._write(replace(moved, outputs=(result,)), [*inputs, *moved.inputs[data:]])
        self._debts[output] = _Debt(result, owed, debt.transpose)
        return True

    def _data_count(self, node: Node, debt: _Debt) -> int:
        """How many leading inputs the permutation must be undone on; none where tf2onnx would not do so."""
        inputs, rank = present(node.inputs), len(debt.perm)
        others = [tensor for tensor in inputs if tensor not in self._debts or self._debts[tensor].perm != debt.perm]
        if node.op in _BROADCASTING:
            worthwhile = debt.perm == channels_last(rank) or all(tensor.constant for tensor in others)
            possible = worthwhile and all(tensor.rank is not None and tensor.rank <= rank for tensor in others)
        elif node.op == "Mul":
            possible = all(each.constant and each.size == (each.shape or (1,))[-1] for each in others)
        elif node.op == "Sum":
            possible = all(tensor.constant and tensor.rank == rank for tensor in others)
        else:
            return int(inputs[0] not in others)
        return len(inputs) if possible else 0

    def _undone(self, tensor: Tensor, debt: _Debt) -> Tensor:
        """The operand in the layout of the debt's source."""
        inverse = _inverse(debt.perm)
        if tensor.shape is not None and len(tensor.shape) < len(inverse):
            shape = (1,) * (len(inverse) - len(tensor.shape)) + tensor.shape
            lifted = replace(tensor, shape=shape) if tensor.constant else shaped(tensor, shape)
            if not tensor.constant:
                reshape = replace(debt.transpose, op="Reshape", outputs=(lifted,), attributes={})
                self._write(reshape, [tensor, shape_operand(shape)])
            tensor = lifted
        if tensor.constant:
            return replace(
                tensor, shape=permuted(tensor.shape, inverse), value=tensor.value if tensor.size == 1 else None
            )
        undone = shaped(tensor, permuted(tensor.shape, inverse))
        self._debts[undone] = self._debt(tensor, inverse, debt.transpose)
        return undone

    def _gather_shape(self, node: Node, debt: _Debt, output: Tensor) -> bool:
        shape = shaped(output, output.shape)
        self._write(replace(node, outputs=(shape,)), [debt.source])
        self._write(replace(node, op="Gather"), [shape, constant(debt.perm)])
        return True


def _integers(values: object) -> Perm:
    return tuple(map(int, values)) if isinstance(values, tuple) else (values,) if isinstance(values, int) else ()


def _mapped(axes: Perm, perm: Perm) -> Perm | None:
    return tuple(perm[axis] for axis in axes) if all(-len(perm) <= axis < len(perm) for axis in axes) else None


def _without(perm: Perm, dropped: Perm) -> Perm:
    """What is left of a permutation when these axes of its source go."""
    remaining = [axis for axis in perm if axis not in dropped]
    return tuple(sorted(remaining).index(axis) for axis in remaining)


def _with_input(node: Node, position: int, values: Sequence[int]) -> Node:
    old = node.inputs[position]
    new = constant(values, old.dtype if old else "int64")
    return replace(node, inputs=(*node.inputs[:position], new, *node.inputs[position + 1 :]))


def _input_values(node: Node, position: int) -> Perm:
    operand = node.input(position)
    return _integers(operand.value if operand else None)


def _unchanged(node: Node, perm: Perm) -> tuple[Node, Perm] | None:
    return _along_axis(node, perm) if "axis" in node.attributes else (node, perm)


def _along_axis(node: Node, perm: Perm) -> tuple[Node, Perm] | None:
    name = "axes" if "axes" in node.attributes else "axis"
    axes = _mapped(_integers(node.attributes.get(name, -1)), perm)
    if not axes:
        return None
    moved = replace(node, attributes={**node.attributes, name: axes if name == "axes" else axes[0]})
    return moved, perm if node.attributes.get("keepdims", 1) else _without(perm, axes)


def _pad(node: Node, perm: Perm) -> tuple[Node, Perm] | None:
    pads, rank = _input_values(node, 1), len(perm)
    if len(pads) != 2 * rank:
        return None
    return _with_input(node, 1, [pads[side + axis] for side in (0, rank) for axis in _inverse(perm)]), perm


def _slice(node: Node, perm: Perm) -> tuple[Node, Perm] | None:
    axes = _mapped(_input_values(node, 3), perm)
    return (_with_input(node, 3, axes), perm) if axes else None


def _squeeze(node: Node, perm: Perm) -> tuple[Node, Perm] | None:
    axes = _mapped(_input_values(node, 1), perm)
    return (_with_input(node, 1, sorted(axes)), _without(perm, axes)) if axes else None


def _unsqueeze(node: Node, perm: Perm) -> tuple[Node, Perm] | None:
    axes, rank = _input_values(node, 1), len(perm)
    if len(axes) != 1:
        return None
    place = axes[0] % (rank + 1)
    new_axis = perm[place] if place < rank else rank
    shifted = [axis + (axis >= new_axis) for axis in perm]
    return _with_input(node, 1, [new_axis]), (*shifted[:place], new_axis, *shifted[place:])


_PASSES: dict[str, Pass] = {
    **dict.fromkeys((*_BROADCASTING, "Mul", "Sum"), _unchanged),
    **dict.fromkeys(("ArgMax", "ArgMin", "LogSoftmax", "Softmax", "Split"), _along_axis),
    **dict.fromkeys(("ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd"), _along_axis),
    "Pad": _pad,
    "Slice": _slice,
    "Squeeze": _squeeze,
    "Unsqueeze": _unsqueeze,
}
