"""The shape that each TFLite data-movement op yields from the stored shapes of its inputs.

A rule gets the node, its input shapes and a reader of its integer operands. It gives None for a dimension that depends
on the data, and raises ValueError, IndexError or ZeroDivisionError where the operands do not fit together.
"""

from collections.abc import Callable, Iterable
from itertools import zip_longest
from math import prod
from typing import NamedTuple, TypeAlias

from oplint.facts.calc._index_values import Indices, index_values
from oplint.facts.view import NodeView
from oplint.graph import Shape

Dims: TypeAlias = tuple[int, ...]


class Operands(NamedTuple):
    view: NodeView
    shapes: list[Dims]

    def indices(self, position: int) -> Indices:
        return index_values(self.view.node.input(position), self.view.links)

    def option(self, name: str) -> int:
        value = self.view.node.attributes.get(name, 0)
        return value if isinstance(value, int) else 0

    def unknown(self) -> Shape:
        output = self.view.node.output()
        return (None,) * ((output and output.rank) or 0)


def _need(condition: bool) -> None:
    if not condition:
        raise ValueError


def _axis(axis: int, rank: int) -> int:
    _need(-rank <= axis < rank)
    return axis % rank


def _with(shape: Dims, axis: int, *dims: int | None) -> Shape:
    """`shape` with one axis replaced by any number of others."""
    return (*shape[:axis], *dims, *shape[axis + 1 :])


def _known(values: Iterable[int | None]) -> Dims | None:
    listed = tuple(values)
    return None if None in listed else tuple(value for value in listed if value is not None)


def _same(operands: Operands) -> Shape:
    return operands.shapes[0]


def _broadcast(operands: Operands) -> Shape:
    columns = [set(dims) - {1} for dims in zip_longest(*(shape[::-1] for shape in operands.shapes), fillvalue=1)]
    _need(all(len(column) <= 1 for column in columns))
    return tuple(max(column, default=1) for column in reversed(columns))


def _arg_reduce(operands: Operands) -> Shape:
    shape, axis = operands.shapes[0], operands.indices(1)[0]
    if axis is None:
        return operands.unknown()
    return _with(shape, _axis(axis, len(shape))) if shape else ()


def _concatenation(operands: Operands) -> Shape:
    first = operands.shapes[0]
    axis = _axis(operands.option("axis"), len(first))
    _need(all(len(shape) == len(first) and _with(shape, axis) == _with(first, axis) for shape in operands.shapes))
    return _with(first, axis, sum(shape[axis] for shape in operands.shapes))


def _pack(operands: Operands) -> Shape:
    first, count, given = operands.shapes[0], len(operands.shapes), operands.option("axis")
    _need(all(prod(shape) == prod(first) for shape in operands.shapes))
    output = operands.view.node.output()
    if output and output.shape and output.size == count * prod(first):
        _need(output.shape[given] == count)  # the kernel takes the axis on the stored shape
    axis = _axis(given, len(first) + 1)
    return (*first[:axis], count, *first[axis:])


def _unpack(operands: Operands) -> Shape:
    shape = operands.shapes[0]
    axis = _axis(operands.option("axis"), len(shape))
    _need(shape[axis] == len(operands.view.node.outputs))
    return _with(shape, axis)


def _split(operands: Operands) -> Shape:
    shape, given, parts = operands.shapes[1], operands.indices(0)[0], len(operands.view.node.outputs)
    if given is None:
        return operands.unknown()
    axis = _axis(given, len(shape))
    _need(shape[axis] % parts == 0)
    return _with(shape, axis, shape[axis] // parts)


def _split_v(operands: Operands) -> Shape:
    """The kernel cuts by the outputs' stored sizes, so those must be the sizes asked for and cover the input."""
    shape, given = operands.shapes[0], operands.indices(2)[0]
    if given is None:
        return operands.unknown()
    axis = _axis(given, len(shape))
    stored = [(output and output.shape) or () for output in operands.view.node.outputs]
    lengths = [dims[axis] or 0 for dims in stored]
    asked = operands.indices(1) or (None,) * len(lengths)
    _need(sum(lengths) == shape[axis] and stored == [_with(shape, axis, length) for length in lengths])
    _need(all(size in (None, -1, length) for size, length in zip(asked, lengths, strict=True)))
    return _with(shape, axis, None if asked[0] is None else lengths[0])


def _expand_dims(operands: Operands) -> Shape:
    shape, given = operands.shapes[0], operands.indices(1)[0]
    if given is None:
        return operands.unknown()
    axis = _axis(given, len(shape) + 1)
    return (*shape[:axis], 1, *shape[axis:])


def _squeeze(operands: Operands) -> Shape:
    shape, listed = operands.shapes[0], operands.view.node.attributes.get("squeeze_dims")
    axes = {_axis(int(axis), len(shape)) for axis in listed} if isinstance(listed, tuple) else set()
    _need(all(shape[axis] == 1 for axis in axes))
    return tuple(dim for axis, dim in enumerate(shape) if not (axis in axes if axes else dim == 1))


def _reshape(operands: Operands) -> Shape:
    """The kernel ignores its shape operand: it fills in a stored -1 and compares element counts."""
    output, size = operands.view.node.output(), prod(operands.shapes[0])
    stored = tuple(-1 if dim is None else dim for dim in (output and output.shape) or ())
    if stored == (0,) and len(operands.view.node.inputs) == 1:
        stored = ()
    if stored.count(-1) == 1:
        stored = tuple(size // -prod(stored) if dim == -1 else dim for dim in stored)
    _need(prod(stored) == size and -1 not in stored)
    return stored


def _pad(operands: Operands) -> Shape:
    shape, widths = operands.shapes[0], operands.indices(1)
    pairs = [_known(pair) for pair in zip(widths[0::2], widths[1::2], strict=True)]
    return tuple(None if pair is None else dim + sum(pair) for dim, pair in zip(shape, pairs, strict=True))


def _slice(operands: Operands) -> Shape:
    dims: list[int | None] = []
    for dim, begin, size in zip(operands.shapes[0], operands.indices(1), operands.indices(2), strict=True):
        length = size if size != -1 else None if begin is None else dim - begin
        _need((begin or 0) >= 0 and 0 <= (length or 0) <= dim - (begin or 0))
        dims.append(length)
    return tuple(dims)


def _strided_slice(operands: Operands) -> Shape:
    dims: list[int | None] = []
    for axis, dim in enumerate(operands.shapes[0]):
        no_begin, no_end, shrink = (
            operands.option(f"{name}_mask") >> axis & 1 for name in ("begin", "end", "shrink_axis")
        )
        begin, end, stride = (operands.indices(position)[axis] for position in (1, 2, 3))
        if shrink:
            _need(stride != 0 and (bool(no_begin) or begin is None or -dim <= begin < dim))
        elif None in (begin, end, stride):
            dims.append(None)
        else:
            dims.append(len(range(dim)[None if no_begin else begin : None if no_end else end : stride]))
    return tuple(dims)


def _transpose(operands: Operands) -> Shape:
    shape, order = operands.shapes[0], _known(operands.indices(1))
    if order is None:
        return operands.unknown()
    _need(sorted(axis % len(shape) for axis in order) == list(range(len(shape))))
    return tuple(shape[axis] for axis in order)


def _gather(operands: Operands) -> Shape:
    shape, positions = operands.shapes
    axis, batch_dims = _axis(operands.option("axis"), len(shape)), operands.option("batch_dims")
    batch_dims += len(positions) if batch_dims < 0 else 0
    _need(0 <= batch_dims <= axis and shape[:batch_dims] == positions[:batch_dims])
    _need(all(index is None or 0 <= index < shape[axis] for index in operands.indices(1)))
    return _with(shape, axis, *positions[batch_dims:])


def _gather_nd(operands: Operands) -> Shape:
    shape, positions = operands.shapes
    depth = positions[-1]
    _need(depth <= len(shape))
    _need(all(index is None or 0 <= index < shape[at % depth] for at, index in enumerate(operands.indices(1))))
    return (*positions[:-1], *shape[depth:])


def _embedding_lookup(operands: Operands) -> Shape:
    ids, table = operands.shapes
    _need(all(index is None or 0 <= index < table[0] for index in operands.indices(0)))
    return (*ids, *table[1:])


def _update_slice(operands: Operands) -> Shape:
    shape, update, starts = operands.shapes
    _need(starts == (len(shape),) and all(part <= whole for part, whole in zip(update, shape, strict=True)))
    return shape


def _broadcast_to(operands: Operands) -> Shape:
    shape, target = operands.shapes[0], operands.indices(1)
    _need(len(shape) <= len(target))
    _need(all(dim == 1 or wanted in (None, dim) for dim, wanted in zip(shape[::-1], target[::-1], strict=False)))
    return target


def _resize(operands: Operands) -> Shape:
    (batch, _, _, depth), (height, width) = operands.shapes[0], operands.indices(1)
    return (batch, height, width, depth)


def _depth_to_space(operands: Operands) -> Shape:
    (batch, height, width, depth), block = operands.shapes[0], operands.option("block_size")
    _need(block > 0 and depth % block**2 == 0)
    return (batch, height * block, width * block, depth // block**2)


def _space_to_depth(operands: Operands) -> Shape:
    (batch, height, width, depth), block = operands.shapes[0], operands.option("block_size")
    _need(block > 0 and height % block == width % block == 0)
    return (batch, height // block, width // block, depth * block**2)


def _blocks(operands: Operands) -> list[tuple[int, int, int]] | None:
    """For each spatial axis: its length, its block size, and the sum of its two paddings or crops."""
    blocks, edges = _known(operands.indices(1)), _known(operands.indices(2))
    if blocks is None or edges is None:
        return None
    margins = map(sum, zip(edges[0::2], edges[1::2], strict=True))
    return list(zip(operands.shapes[0][1:-1], blocks, margins, strict=True))


def _space_to_batch(operands: Operands) -> Shape:
    shape, axes = operands.shapes[0], _blocks(operands)
    if axes is None:
        return operands.unknown()
    _need(all((length + margin) % block == 0 for length, block, margin in axes))
    spatial = ((length + margin) // block for length, block, margin in axes)
    return (shape[0] * prod(block for _, block, _ in axes), *spatial, shape[-1])


def _batch_to_space(operands: Operands) -> Shape:
    shape, axes = operands.shapes[0], _blocks(operands)
    if axes is None:
        return operands.unknown()
    batch, remainder = divmod(shape[0], prod(block for _, block, _ in axes))
    _need(remainder == 0)
    return (batch, *(length * block - margin for length, block, margin in axes), shape[-1])


RULES: dict[str, Callable[[Operands], Shape]] = {
    **dict.fromkeys(("CAST", "LOGICAL_NOT", "REVERSE_V2", "ZEROS_LIKE"), _same),
    **dict.fromkeys(("EQUAL", "NOT_EQUAL", "GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL"), _broadcast),
    **dict.fromkeys(("LOGICAL_AND", "LOGICAL_OR", "SELECT_V2"), _broadcast),
    **dict.fromkeys(("ARG_MAX", "ARG_MIN"), _arg_reduce),
    **dict.fromkeys(("PAD", "PADV2", "MIRROR_PAD"), _pad),
    **dict.fromkeys(("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"), _resize),
    "BATCH_TO_SPACE_ND": _batch_to_space,
    "BROADCAST_ARGS": lambda operands: (max(map(prod, operands.shapes)),),
    "BROADCAST_TO": _broadcast_to,
    "CONCATENATION": _concatenation,
    "DEPTH_TO_SPACE": _depth_to_space,
    "DYNAMIC_UPDATE_SLICE": _update_slice,
    "EMBEDDING_LOOKUP": _embedding_lookup,
    "EXPAND_DIMS": _expand_dims,
    "FILL": lambda operands: operands.indices(0),
    "GATHER": _gather,
    "GATHER_ND": _gather_nd,
    "PACK": _pack,
    "RESHAPE": _reshape,
    "SHAPE": lambda operands: (len(operands.shapes[0]),),
    "SLICE": _slice,
    "SPACE_TO_BATCH_ND": _space_to_batch,
    "SPACE_TO_DEPTH": _space_to_depth,
    "SPLIT": _split,
    "SPLIT_V": _split_v,
    "SQUEEZE": _squeeze,
    "STRIDED_SLICE": _strided_slice,
    "TRANSPOSE": _transpose,
    "UNPACK": _unpack,
}
