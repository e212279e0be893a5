"""Whether an ONNX Resize reads the same pixels as a kernel that has one fixed way of sampling."""

from collections.abc import Callable
from functools import lru_cache
from math import ceil, floor

from oplint.facts.calc import fact
from oplint.facts.logic import Truth, all_hold, any_holds
from oplint.facts.view import NodeView
from oplint.graph import Node

# (output index, input size, output size, scale) -> position in the input
_COORDINATES: dict[str, Callable[[int, int, int, float], float]] = {
    "asymmetric": lambda index, old, new, scale: index / scale,
    "half_pixel": lambda index, old, new, scale: (index + 0.5) / scale - 0.5,
    "pytorch_half_pixel": lambda index, old, new, scale: (index + 0.5) / scale - 0.5 if new > 1 else 0,
    "half_pixel_symmetric": lambda index, old, new, scale: (old - new / scale) / 2 + (index + 0.5) / scale - 0.5,
    "tf_half_pixel_for_nn": lambda index, old, new, scale: (index + 0.5) / scale,
    "align_corners": lambda index, old, new, scale: index * (old - 1) / (new - 1) if new > 1 else 0,
}
_ROUNDINGS: dict[str, Callable[[float], int]] = {
    "floor": floor,
    "ceil": ceil,
    "round_prefer_floor": lambda position: ceil(position - 0.5),
    "round_prefer_ceil": lambda position: floor(position + 0.5),
}
_COMPARED = 2048  # output pixels on each axis
_STAND_IN_SIZES = (16, 30)  # for an open dimension whose scale is known
_DIGITS = 6  # absorbs rounding in the arithmetic here


def _positions(mode: str, coordinates: str, rounding: str, old: int, new: int, scale: float) -> list[float]:
    found = [round(_COORDINATES[coordinates](index, old, new, scale), _DIGITS) for index in range(min(new, _COMPARED))]
    if mode == "cubic":  # its window reaches inside the image even from beyond the edge
        return found
    return [min(max(_ROUNDINGS[rounding](x) if mode == "nearest" else x, 0), old - 1) for x in found]


@lru_cache(maxsize=1024)
def _same_axis(asked: tuple[str, str, str], kernel: str, old: int, new: int, scale: float, kernel_scale: float) -> bool:
    wanted = _positions(*asked, old, new, scale)
    given = _positions(asked[0], kernel, "floor", old, new, kernel_scale)
    return old == 1 or all(abs(left - right) < 1e-4 for left, right in zip(wanted, given, strict=True))


def _scales(node: Node, rank: int) -> list[float | None]:
    """By axis; None where the node gives sizes, or the file does not hold the scales."""
    tensor = None if node.input(3) else node.input(1 if node.op == "Upsample" else 2)
    axes = node.attributes.get("axes")
    if tensor is None or not tensor.value:
        return [None] * rank
    named = [axis % rank for axis in axes if isinstance(axis, int)] if isinstance(axes, tuple) else range(rank)
    by_axis = dict(zip(named, tensor.value, strict=False))
    return [by_axis.get(axis, 1.0) for axis in range(rank)]


def samples_as(node: Node, kernel: str, uses_scales: bool) -> Truth:
    """Compare the last two axes with a kernel in the coordinate mode `kernel` that rounds down for nearest.

    A kernel that does not use the node's scales derives them from the sizes, which differs where the output was cut.
    """
    x, y, attributes = node.input(0), node.output(), node.attributes
    mode = str(attributes.get("mode", "nearest"))
    coordinates = str(attributes.get("coordinate_transformation_mode", "half_pixel"))
    rounding = str(attributes.get("nearest_mode", "round_prefer_floor"))
    if coordinates not in _COORDINATES or rounding not in _ROUNDINGS:
        return False
    if not (x and x.shape and y):
        return None
    by_name = coordinates.removeprefix("pytorch_") == kernel and (mode != "nearest" or rounding == "floor")

    def same(old: int | None, new: int | None, scale: float | None) -> Truth:
        if scale is not None and not 0 < scale < 2**31:
            return None
        if old is None and scale:
            return all_hold(same(size, floor(size * scale), scale) for size in _STAND_IN_SIZES)
        if not (old and new):
            return by_name or None
        own = scale or new / old
        return _same_axis((mode, coordinates, rounding), kernel, old, new, own, own if uses_scales else new / old)

    sizes = y.shape if y.shape and y.rank == x.rank else (None,) * len(x.shape)
    return all_hold(map(same, x.shape[-2:], sizes[-2:], _scales(node, len(x.shape))[-2:]))


@fact("samples at floor(index * input size / output size)")
def floors_from_the_corner(view: NodeView) -> Truth:
    return samples_as(view.node, "asymmetric", uses_scales=False)


@fact("samples at half-pixel centres")
def half_pixel(view: NodeView) -> Truth:
    return samples_as(view.node, "half_pixel", uses_scales=False)


@fact("keeps batch and channels")
def keeps_leading_axes(view: NodeView) -> Truth:
    x, y = view.node.input(0), view.node.output()
    if not (x and x.shape and y):
        return None

    def keeps(old: int | str | None, new: int | str | None, scale: float | None) -> Truth:
        if old and (old == new or (isinstance(old, int) and isinstance(new, int))):
            return old == new
        return scale == 1 if scale else None

    before, after = x.symbolic_shape or x.shape, y.symbolic_shape or y.shape or (None, None)
    return all_hold(map(keeps, before[:2], after[:2], _scales(view.node, len(x.shape))))


@fact("shrinks an axis")
def shrinks(view: NodeView) -> Truth:
    x, y = view.node.input(0), view.node.output()
    if not (x and x.shape and y and y.shape):
        return None
    axes = zip(x.shape, y.shape, _scales(view.node, len(x.shape)), strict=False)
    return any_holds(new < old if old and new else scale < 1 if scale else None for old, new, scale in axes)
