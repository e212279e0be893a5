"""Kernels that compute their output's shape. They keep a copy of it, and the plan uses that, not the file's."""

from math import prod

from oplint.graph import Node
from oplint.tflm.arena.allocator import (
    WORD,
    Allocator,
    Dims,
    needed_output,
    whole_option,
)
from oplint.tflm.arena.window import output_length


def _resize(node: Node, allocator: Allocator, dims: Dims) -> None:
    output = needed_output(node)
    allocator.keep(WORD * (1 + len(output.shape or ())))
    allocator.resized[output] = dims


def own_shape(node: Node, allocator: Allocator) -> None:
    _resize(node, allocator, allocator.output_dims(node))


def reshaped(node: Node, allocator: Allocator) -> None:
    output = needed_output(node)
    shape = output.shape or ()
    if shape == (0,) and len(node.inputs) == 1:  # how early converters wrote a scalar
        allocator.resized[output] = ()
    elif None in shape:
        rest = prod(allocator.input_dims(node)) // max(prod(dim for dim in shape if dim is not None), 1)
        _resize(node, allocator, tuple(rest if dim is None else dim for dim in shape))


def gathered(node: Node, allocator: Allocator) -> None:
    source, indices = allocator.input_dims(node), allocator.input_dims(node, 1)
    axis = whole_option(node, "axis", least=-len(source))
    batch_dims = whole_option(node, "batch_dims", least=-len(indices))
    _resize(node, allocator, source[:axis] + indices[batch_dims:] + source[axis:][1:])


def gathered_nd(node: Node, allocator: Allocator) -> None:
    indices = allocator.input_dims(node, 1, least_rank=1)
    _resize(node, allocator, indices[:-1] + allocator.input_dims(node)[indices[-1] :])


def looked_up(node: Node, allocator: Allocator) -> None:
    _resize(node, allocator, allocator.input_dims(node, least_rank=1)[:1] + allocator.input_dims(node, 1)[1:])


def spread_to_space(node: Node, allocator: Allocator) -> None:
    batch, height, width, depth = allocator.input_dims(node, least_rank=4)[:4]
    block = whole_option(node, "block_size", least=1)
    _resize(node, allocator, (batch, height * block, width * block, depth // block**2))


def stacked_in_depth(node: Node, allocator: Allocator) -> None:
    batch, height, width, depth = allocator.input_dims(node, least_rank=4)[:4]
    block = whole_option(node, "block_size", least=1)
    _resize(node, allocator, (batch, height // block, width // block, depth * block**2))


def pooled(node: Node, allocator: Allocator) -> None:
    batch, height, width, depth = allocator.input_dims(node, least_rank=4)[:4]
    rows = output_length(node, height, whole_option(node, "filter_height"), whole_option(node, "stride_h", least=1))
    columns = output_length(node, width, whole_option(node, "filter_width"), whole_option(node, "stride_w", least=1))
    _resize(node, allocator, (batch, rows, columns, depth))
