"""The geometry of TFLite's convolutions and pools: NHWC data, OHWI weights."""

from oplint.facts.calc import fact
from oplint.facts.view import NodeView
from oplint.graph import Node, Tensor

Dims = tuple[int, ...]


def _nhwc(tensor: Tensor | None) -> Dims | None:
    dims = tuple(dim for dim in tensor.shape or () if dim is not None) if tensor else ()
    return dims if len(dims) == 4 else None


def _height_and_width(node: Node, pattern: str) -> Dims:
    values = (node.attributes.get(pattern.format(axis), 1) for axis in "hw")
    return tuple(value if isinstance(value, int) else 1 for value in values)


def _positions(node: Node, image: Dims, window: Dims) -> Dims:
    """How many times the window fits down and across an image."""
    strides, dilations = _height_and_width(node, "stride_{}"), _height_and_width(node, "dilation_{}_factor")
    padded = node.attributes.get("padding") == "SAME"
    return tuple(
        max(0, (size + stride - (1 if padded else (span - 1) * dilation + 1)) // stride) if stride > 0 else 0
        for size, span, stride, dilation in zip(image[1:3], window, strides, dilations, strict=True)
    )


def _convolved(view: NodeView, channel_axis: int) -> Dims | None:
    image, weights = _nhwc(view.tensor("input")), _nhwc(view.tensor("weights"))
    if image is None or weights is None:
        return None
    return (image[0], *_positions(view.node, image, weights[1:3]), weights[channel_axis])


@fact("the shape that the convolution gives")
def output_shape(view: NodeView) -> Dims | None:
    return _convolved(view, channel_axis=0)


@fact("the shape that the convolution gives")
def depthwise_shape(view: NodeView) -> Dims | None:
    return _convolved(view, channel_axis=3)


@fact("the shape that the pool gives")
def pooled_shape(view: NodeView) -> Dims | None:
    image, attributes = _nhwc(view.tensor("input")), view.node.attributes
    height, width = attributes.get("filter_height"), attributes.get("filter_width")
    if image is None or not isinstance(height, int) or not isinstance(width, int):
        return None
    return (image[0], *_positions(view.node, image, (height, width)), image[3])


@fact("the shape that the convolution gives")
def transposed_shape(view: NodeView) -> Dims | None:
    """Several sizes stride down to one input size, so the requested or stored one stands if it is among them."""
    image, weights = _nhwc(view.tensor("input")), _nhwc(view.tensor("weights"))
    requested, stored = view.node.input(0), _nhwc(view.node.output())
    if image is None or weights is None:
        return None
    if requested and requested.value and len(requested.value) == 4:
        return (image[0], int(requested.value[1]), int(requested.value[2]), weights[0])
    if stored and _positions(view.node, stored, weights[1:3]) == image[1:3]:
        return (image[0], *stored[1:3], weights[0])
    padded = view.node.attributes.get("padding") == "SAME"
    sizes = (
        size * stride + (0 if padded else max(span - stride, 0))
        for size, span, stride in zip(image[1:3], weights[1:3], _height_and_width(view.node, "stride_{}"), strict=True)
    )
    return (image[0], *sizes, weights[0])


@fact("groups")
def groups(view: NodeView) -> int | None:
    """0 where the input channels or the filters do not split evenly."""
    image, weights = _nhwc(view.tensor("input")), _nhwc(view.tensor("weights"))
    if image is None or weights is None:
        return None
    count, remainder = divmod(image[3], weights[3]) if weights[3] else (0, 0)
    return count if count and not remainder and weights[0] % count == 0 else 0


@fact("filters per input channel")
def depth_multiplier(view: NodeView) -> int | float | None:
    image, weights = _nhwc(view.tensor("input")), _nhwc(view.tensor("weights"))
    if image is None or weights is None or not image[3]:
        return None
    return weights[3] / image[3] if weights[3] % image[3] else weights[3] // image[3]
