"""Ops that rearrange, cut, join or pad tensors."""

from oplint.graph import Tensor
from oplint.lowering.onnx_to_tflite.builder import Builder, constant, indices, laid_out, laid_out_axis, to_last
from oplint.lowering.onnx_to_tflite.operands import (
    axis_of,
    contents,
    integer,
    integers,
    operand,
    positive_axis,
    result,
    shape_of,
)
from oplint.lowering.onnx_to_tflite.table import Declined, expect
from oplint.lowering.rewiring import present

_WIDEST_EDGE = 256


def _require_constants(builder: Builder) -> None:
    if not all(tensor.constant for tensor in present(builder.node.inputs[1:])):
        raise Declined("computed-operand")


def reshape(builder: Builder) -> None:
    _require_constants(builder)
    source, output = operand(builder.node), result(builder.node)
    if None not in (source.size, output.size):
        expect(source.size == output.size)
    builder.bind(builder.reshape(builder.get(source), output.shape))


def transpose(builder: Builder) -> None:
    source = operand(builder.node)
    rank, last = len(shape_of(source)), builder.is_last(source)
    order = integers(builder.node, "perm", rank)
    expect(sorted(order) == list(range(rank)))
    if not last and to_last(order) == tuple(range(rank)):  # into channels-first, from what is channels-last already
        return builder.bind(builder.get(source), last=True)
    return builder.bind(
        builder.transpose(builder.get(source, last), [laid_out_axis(axis, rank, last) for axis in order])
    )


def concat(builder: Builder) -> None:
    sources, rank = present(builder.node.inputs), len(shape_of(result(builder.node)))
    sources = [tensor for tensor in sources if tensor.size != 0] or sources
    last = builder.layout_for(sources, rank)
    parts = [builder.get(tensor, last) for tensor in sources]
    axis = laid_out_axis(axis_of(builder.node, rank), rank, last)
    joined = (
        parts[0] if len(parts) == 1 else builder.emit("CONCATENATION", parts, builder.result_shape(last), axis=axis)
    )
    builder.bind(joined, last)


def split(builder: Builder) -> None:
    _require_constants(builder)
    node, source = builder.node, operand(builder.node)
    rank, last = len(shape_of(source)), builder.is_last(source)
    whole = builder.get(source, last)
    shapes = [laid_out(shape_of(result(node, at), rank), last) for at in range(len(node.outputs))]
    if len(set(shapes)) == 1:
        parts = [Tensor(node.name, whole.dtype, shape) for shape in shapes]
        axis = indices([laid_out_axis(axis_of(node, rank), rank, last)], ())
        builder.emit_several("SPLIT", [axis, whole], parts, num_splits=len(parts))
    else:
        parts = [builder.cut(whole, shape) for shape in shapes]
    for at, part in enumerate(parts):
        builder.bind(part, last, at)


def slice_(builder: Builder) -> None:
    _require_constants(builder)
    source = operand(builder.node)
    last = builder.is_last(source)
    shape = shape_of(result(builder.node), len(shape_of(source)))
    builder.bind(builder.cut(builder.get(source, last), laid_out(shape, last)), last)


def pad(builder: Builder) -> None:
    node, source = builder.node, operand(builder.node)
    rank, last = len(shape_of(source)), builder.is_last(source)
    listed = node.input(3)
    axes = [positive_axis(axis, rank) for axis in contents(listed, "axes")] if listed else list(range(rank))
    amounts = integers(node, "pads", 2 * len(axes))
    given = dict(zip(axes, zip(amounts, amounts[len(axes) :], strict=False), strict=True))
    widths = laid_out([given.get(axis, (0, 0)) for axis in range(rank)], last)
    mode = node.attributes.get("mode")
    if mode == "wrap":
        raise Declined("wrap-padding")
    added = [(max(start, 0), max(end, 0)) for start, end in widths]
    made = builder.get(source, last)
    if mode == "constant":
        made = builder.pad(made, added, "PAD" if node.attributes.get("value") == 0 else "PADV2")
    elif mode == "reflect":
        made = builder.pad(made, added, "MIRROR_PAD", mode="REFLECT")
    else:  # an edge is repeated by mirroring it one element at a time
        widest = max(map(max, added), default=0)
        if widest > _WIDEST_EDGE:
            raise Declined("untried-form", "pads")
        for step in range(widest):
            once = [(int(start > step), int(end > step)) for start, end in added]
            made = builder.pad(made, once, "MIRROR_PAD", mode="SYMMETRIC")
    if min(amounts, default=0) < 0:
        made = builder.cut(made, laid_out(shape_of(result(node), rank), last))
    builder.bind(made, last)


def expand(builder: Builder) -> None:
    """onnx2tf multiplies by ones."""
    _require_constants(builder)
    source, shape = operand(builder.node), shape_of(result(builder.node))
    last = builder.is_last(source) and source.rank == len(shape)
    made, shape = builder.get(source, last), laid_out(shape, last)
    if made.shape != shape or None in shape:
        is_mask = made.dtype == "bool"
        made = builder.emit("CAST", [made], made.shape, "int32") if is_mask else made
        made = builder.emit("MUL", [made, constant(made.dtype, shape)], shape)
        made = builder.emit("CAST", [made], shape, "bool") if is_mask else made
    builder.bind(made, last)


def tile(builder: Builder) -> None:
    source, repeats = operand(builder.node), operand(builder.node, 1)
    last = builder.is_last(source)
    made = builder.get(source, last)
    if repeats.value is None or set(repeats.value) - {1}:
        made = builder.emit("TILE", [made, builder.get(repeats)], builder.result_shape(last))
    builder.bind(made, last)


def move_blocks(builder: Builder) -> None:
    node = builder.node
    batch, height, width, depth = to_last(shape_of(operand(node), 4))
    image, block, shape = builder.get(operand(node), last=True), integer(node, "blocksize"), builder.result_shape(True)
    expect(block > 0)
    if node.attributes.get("mode", "DCR") == "DCR":
        op = "DEPTH_TO_SPACE" if node.op == "DepthToSpace" else "SPACE_TO_DEPTH"
        return builder.bind(builder.emit(op, [image], shape, block_size=block), last=True)
    if node.op != "DepthToSpace":
        raise Declined("untried-form", "mode")
    blocks = builder.reshape(image, (batch, height, width, depth and depth // block**2, block, block))
    return builder.bind(builder.reshape(builder.transpose(blocks, (0, 1, 4, 2, 5, 3)), shape), last=True)


RULES = {
    **dict.fromkeys(("Reshape", "Flatten", "Squeeze", "Unsqueeze"), reshape),
    "Transpose": transpose,
    "Concat": concat,
    "Split": split,
    "Slice": slice_,
    "Pad": pad,
    "Expand": expand,
    "Tile": tile,
    "DepthToSpace": move_blocks,
    "SpaceToDepth": move_blocks,
}
