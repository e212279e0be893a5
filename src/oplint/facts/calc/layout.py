"""Facts about TFLite's data-movement ops, whose stored shapes TensorFlow Lite Micro takes on trust."""

from math import floor, prod

from oplint.facts.calc import fact
from oplint.facts.calc._index_values import index_values
from oplint.facts.calc._output_shapes import RULES, Operands
from oplint.facts.view import NodeView
from oplint.graph import Shape

_MISFIT: Shape = (-2,)
_LONGEST_COMPARED_AXIS = 4096


def _computed(view: NodeView) -> Shape | None:
    rule = RULES.get(view.node.op)
    shapes = [tensor.shape for tensor in view.node.inputs if tensor]
    known = [tuple(dim for dim in shape if dim is not None) for shape in shapes if shape is not None]
    if rule is None or known != shapes:
        return None
    try:
        return rule(Operands(view, known))
    except (ValueError, IndexError, ZeroDivisionError):
        return _MISFIT


def _stored(view: NodeView) -> Shape:
    output = view.node.output()
    return (output and output.shape) or ()


@fact("operands fit together")
def operands_fit(view: NodeView) -> bool | None:
    computed = _computed(view)
    return None if computed is None else computed is not _MISFIT


@fact("shape that the op yields")
def output_shape(view: NodeView) -> tuple[int, ...] | None:
    return _yielded(view)


def _yielded(view: NodeView) -> tuple[int, ...] | None:
    """The stored shape stands in for what other facts report: data-dependent dimensions and operands that misfit."""
    computed, stored = _computed(view), _stored(view)
    if computed is None:
        return None
    if computed is _MISFIT:
        computed = stored
    fallback = stored if len(stored) == len(computed) else (1,) * len(computed)
    return tuple((other or 0) if dim is None else dim for dim, other in zip(computed, fallback, strict=True))


@fact("elements that the op yields")
def output_size(view: NodeView) -> int | None:
    shape = _yielded(view)
    return None if shape is None else prod(shape)


@fact("rank that the op yields")
def output_rank(view: NodeView) -> int | None:
    shape = _yielded(view)
    return None if shape is None else len(shape)


@fact("stored shape is the broadcast one")
def output_lines_up(view: NodeView) -> bool | None:
    """Broadcasting aligns shapes at their last axis, so only leading dimensions of 1 may differ."""
    computed, stored = _yielded(view), _stored(view)
    return None if computed is None else (1,) * len(stored) + computed == (1,) * len(computed) + stored


@fact("stored output has room")
def output_has_room(view: NodeView) -> bool | None:
    shape = _yielded(view)
    return None if shape is None else prod(shape) <= prod(dim or 0 for dim in _stored(view))


@fact("output axes sized by the data")
def run_time_axes(view: NodeView) -> int:
    """A dimension that neither the converter nor the graph's shape arithmetic fixes is stored as 1."""
    output, computed = view.node.output(), _computed(view) or ()
    return sum(computed[axis] is None for axis in output.open_dims if axis < len(computed)) if output else 0


@fact("output feeds another op")
def output_is_read(view: NodeView) -> bool:
    return view.node.output() in view.links.consumers


@fact("axes are adjacent")
def axes_adjacent(view: NodeView) -> bool:
    source = view.node.input(0)
    rank = (source and source.rank) or 0
    given = index_values(view.node.input(1), view.links)
    axes = sorted(axis + rank if axis < 0 else axis for axis in given if axis is not None)
    return len(axes) < len(given) or bool(axes and axes[0] >= 0 and axes == list(range(axes[0], rank))[: len(axes)])


@fact("half-pixel centres pick other pixels")
def half_pixel_matters(view: NodeView) -> bool:
    """They do not for a whole-number enlargement, such as UpSampling2D's."""
    source = view.node.input(0)
    lengths = zip(((source and source.shape) or ())[1:3], _stored(view)[1:3], strict=False)
    return any(
        floor((at + 0.5) * before / after) != floor(at * before / after)
        for before, after in lengths
        if before and after and after % before
        for at in range(min(after, _LONGEST_COMPARED_AXIS))
    )
