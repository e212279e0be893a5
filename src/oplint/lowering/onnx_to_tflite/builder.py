"""Collects the TFLite nodes, and tracks in which layout each ONNX tensor exists.

As in onnx2tf, images are channels-last from the input on, and are transposed back only for an op that needs it.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from oplint.findings import Finding, refs
from oplint.graph import Model, Node, Shape, Tensor, Value
from oplint.lowering.onnx_to_tflite.operands import result
from oplint.lowering.onnx_to_tflite.table import table

Item = TypeVar("Item")


def to_last(items: Sequence[Item]) -> tuple[Item, ...]:
    """Anything that has one item per axis, from channels-first order to channels-last."""
    return (items[0], *items[2:], items[1]) if len(items) > 2 else tuple(items)


def laid_out(items: Sequence[Item], last: bool) -> tuple[Item, ...]:
    return to_last(items) if last else tuple(items)


def laid_out_axis(axis: int, rank: int, last: bool) -> int:
    return laid_out(range(rank), last).index(axis)


def converted_dtype(dtype: str | None) -> str | None:
    return "float32" if dtype == "float16" else dtype


def constant(dtype: str | None, shape: Shape | None = (), value: tuple[int | float, ...] | None = None) -> Tensor:
    return Tensor("constant", converted_dtype(dtype), shape, constant=True, value=value)


def indices(values: Sequence[int | None], shape: Shape | None = None) -> Tensor:
    known = tuple(value for value in values if value is not None)
    return constant("int32", (len(values),) if shape is None else shape, known if len(known) == len(values) else None)


def finding(reason: str, nodes: Sequence[Node], found: str = "") -> Finding:
    """The entry of that name under [findings] in the table."""
    entry, op = table()["findings"][reason], nodes[0].roots[0].op if nodes else None
    return Finding(
        entry["code"],
        op,
        f"conversion:{reason}",
        entry["message"].replace("{op}", op or ""),
        entry["fix"],
        refs(nodes),
        found,
        source=table()["source"],
    )


class Builder:
    node: Node  # the ONNX node being converted

    def __init__(self, model: Model) -> None:
        self.nodes: list[Node] = []
        self.findings: list[Finding] = []
        self._forms: dict[Tensor, dict[bool, Tensor]] = {}  # by whether channels are last; its own layout comes first
        for tensor in model.graphs[0].inputs:
            if converted_dtype(tensor.dtype) == "float32" and tensor.rank in (3, 4, 5):
                self.get(tensor, last=True)

    def is_last(self, tensor: Tensor) -> bool:
        return not tensor.constant and next(iter(self._forms.get(tensor, ())), False)

    def is_bound(self, tensor: Tensor) -> bool:
        return tensor in self._forms

    def layout_for(self, operands: Sequence[Tensor], rank: int | None) -> bool:
        """Whether operands that broadcast together can stay channels-last."""
        fit = all(tensor.rank == rank or (tensor.constant and tensor.rank is not None) for tensor in operands)
        return fit and any(map(self.is_last, operands))

    def get(self, tensor: Tensor, last: bool = False, rank: int | None = None) -> Tensor:
        """The converted tensor in that layout. A constant is first broadcast to `rank`."""
        if tensor.constant:
            shape = tensor.shape and laid_out((1,) * ((rank or 0) - len(tensor.shape)) * last + tensor.shape, last)
            value = tensor.value if not last or tensor.size == 1 else None
            return Tensor(tensor.name, converted_dtype(tensor.dtype), shape, constant=True, value=value)
        last = last and (tensor.rank or 0) > 2
        forms = self._forms.setdefault(tensor, {})
        if not forms:  # an input, or the output of a node that was declined
            shape = tensor.shape and laid_out(tensor.shape, last)
            forms[last] = Tensor(tensor.name, converted_dtype(tensor.dtype), shape)
        if last not in forms:
            axes = range(tensor.rank or 0)
            order = to_last(axes) if last else tuple(to_last(axes).index(axis) for axis in axes)
            forms[last] = self.transpose(forms[not last], order)
        return forms[last]

    def bind(self, converted: Tensor, last: bool = False, position: int = 0) -> None:
        """Record what stands for an output of the ONNX node."""
        output = result(self.node, position)
        self._forms[output] = {last and (output.rank or 0) > 2 and output.rank == converted.rank: converted}

    def result_shape(self, last: bool = False, position: int = 0) -> Shape | None:
        shape = result(self.node, position).shape
        return shape and laid_out(shape, last)

    def warn(self, reason: str) -> None:
        self.findings.append(finding(reason, [self.node]))

    def emit(
        self, op: str, inputs: Sequence[Tensor | None], shape: Shape | None, dtype: str | None = None, **options: Value
    ) -> Tensor:
        """Add a node with one output, which by default has the first input's dtype."""
        output = Tensor(self.node.name, dtype or (inputs[0].dtype if inputs and inputs[0] else None), shape)
        self.emit_several(op, inputs, [output], **options)
        return output

    def emit_several(
        self, op: str, inputs: Sequence[Tensor | None], outputs: Sequence[Tensor], **options: Value
    ) -> None:
        origin, advice = self.node, table()["advice"]
        self.nodes.append(
            Node(
                op,
                "tflite",
                origin.graph,
                origin.index,
                origin.name,
                tuple(inputs),
                tuple(outputs),
                {**table()["options"].get(op, {}), **options},
                custom=op.startswith("Flex"),
                origins=origin.roots,
                advice=advice.get(origin.op, {}).get(op) or (table()["flex_advice"] if op.startswith("Flex") else ""),
            )
        )

    def reshape(self, source: Tensor, shape: Shape | None) -> Tensor:
        if shape is not None and shape == source.shape and None not in shape:
            return source
        if source.constant:
            return replace(source, shape=shape)
        return self.emit("RESHAPE", [source, indices(shape or ())], shape)

    def transpose(self, source: Tensor, order: Sequence[int]) -> Tensor:
        shape = source.shape or (None,) * len(order)
        moved = [axis for axis in order if shape[axis] != 1]
        permuted = tuple(shape[axis] for axis in order)
        if source.constant:
            return replace(source, shape=permuted, value=None)
        if moved == sorted(moved):  # no element changes place
            return self.reshape(source, permuted)
        return self.emit("TRANSPOSE", [source, indices(order)], permuted)

    def pad(self, source: Tensor, widths: Sequence[tuple[int, int]], op: str = "PAD", **options: Value) -> Tensor:
        if not any(map(any, widths)):
            return source
        shape = tuple(
            dim and dim + sum(pair) if dim != 0 else sum(pair)
            for dim, pair in zip(source.shape or (), widths, strict=True)
        )
        inputs = [source, indices([width for pair in widths for width in pair], (len(widths), 2))]
        return self.emit(op, [*inputs, constant(source.dtype)] if op == "PADV2" else inputs, shape, None, **options)

    def cut(self, source: Tensor, shape: Shape) -> Tensor:
        """A slice of that shape. Where it starts makes no difference to a target."""
        if len(shape) > table()["max_slice_rank"]:
            return self.emit("FlexStridedSlice", [source], shape)
        return self.emit(
            "STRIDED_SLICE", [source, indices([0] * len(shape)), indices(shape), indices([1] * len(shape))], shape
        )
