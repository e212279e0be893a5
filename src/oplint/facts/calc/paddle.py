"""Facts about the operands of Paddle ops."""

from math import prod

from oplint.facts.calc import fact
from oplint.facts.view import NodeView
from oplint.graph import Shape


def _shapes(view: NodeView) -> tuple[Shape, Shape] | None:
    x, y = view.node.input(0), view.node.input(1)
    return (x.shape, y.shape) if x and y and x.shape is not None and y.shape is not None else None


def _known_product(shape: Shape) -> int:
    return prod(dim for dim in shape if dim is not None)


@fact("works on shapes, indices or masks")
def auxiliary(view: NodeView) -> bool:
    """Shape arithmetic, or an op that the converter adds for indices or masks. Its dtypes are not the data's."""
    return "auxiliary" in view.node.attributes


@fact("output is empty")
def is_empty(view: NodeView) -> bool:
    out = view.node.output()
    return out is not None and 0 in (out.shape or ())


@fact("axis is the last")
def on_last_axis(view: NodeView) -> bool | None:
    attributes, x = view.node.attributes, view.node.input(0)
    axis = next((attributes[name] for name in ("axis", "begin_norm_axis", "stop_axis") if name in attributes), None)
    if axis == -1:
        return True
    return None if axis is None or x is None or x.rank is None else axis == x.rank - 1


@fact("batch sizes are equal, or one is 1")
def batches_agree(view: NodeView) -> bool | None:
    """Of a matrix product, each flattened to one number. Open dimensions in the same place count as equal."""
    shapes = _shapes(view)
    if shapes is None:
        return None
    left, right = shapes[0][:-2], shapes[1][:-2]
    if left == right or set(left) <= {1} or set(right) <= {1}:
        return True
    return None if None in left + right else _known_product(left) == _known_product(right)


@fact("X is at least as large as Y")
def first_is_larger(view: NodeView) -> bool | None:
    """In rank and in elements."""
    shapes = _shapes(view)
    if shapes is None:
        return None
    x, y = (shape or (1,) for shape in shapes)
    if len(x) < len(y):
        return False
    if None not in x + y:
        return _known_product(x) >= _known_product(y)
    aligned = zip(reversed(x), reversed(y), strict=False)
    return all(right in (1, left) or left not in (1, None) for left, right in aligned) or None


@fact("inputs have one rank")
def same_ranks(view: NodeView) -> bool | None:
    """Paddle keeps a scalar as a vector of one element."""
    ranks = {None if x.rank is None else max(x.rank, 1) for x in view.node.inputs if x}
    return False if len(ranks - {None}) > 1 else None if None in ranks and len(ranks) > 1 else True


@fact("inputs have one dtype")
def same_dtypes(view: NodeView) -> bool:
    return len({x.dtype for x in view.node.inputs if x and x.dtype}) <= 1


@fact("index dimensions other than 1")
def index_dimensions(view: NodeView) -> int | None:
    index = view.node.input(1)
    return None if index is None or index.shape is None else sum(dim != 1 for dim in index.shape)


@fact("input pixels for each output pixel")
def shrink_factor(view: NodeView) -> float | None:
    x, out = view.node.input(0), view.node.output()
    return x.size / out.size if x and out and x.size and out.size else None
