"""The geometry of a convolution, as the port's kernels hand it to ESP-NN."""

from typing import NamedTuple

from oplint.graph import Node
from oplint.tflm.arena.allocator import Allocator, whole_option


class Axis(NamedTuple):
    size: int  # of the input
    kernel: int
    stride: int
    padding: int  # before the first element
    output: int

    @property
    def padded(self) -> int:
        return self.size + 2 * self.padding

    @property
    def overhang(self) -> int:
        """ESP-NN's bound on how far the last window reaches past the input. May be negative."""
        return self.output * self.stride + self.kernel - 1 - self.size


class Convolution(NamedTuple):
    y: Axis
    x: Axis
    channels: int
    output_channels: int
    depth_multiplier: int

    @property
    def taps(self) -> int:
        return self.x.kernel * self.y.kernel

    @property
    def pixels(self) -> int:
        return self.x.size * self.y.size

    @property
    def is_padded(self) -> bool:
        return bool(self.x.padding or self.y.padding)

    @property
    def is_pointwise(self) -> bool:
        return self.taps == 1 and self.x.stride == self.y.stride == 1


def output_length(node: Node, size: int, reach: int, stride: int) -> int:
    return max((size + stride - (1 if node.attributes.get("padding") == "SAME" else reach)) // stride, 0)


def convolution(node: Node, allocator: Allocator) -> Convolution:
    image, weights = allocator.input_dims(node, least_rank=4), allocator.input_dims(node, 1, least_rank=4)
    output, depthwise = allocator.output_dims(node, least_rank=4), "depth_multiplier" in node.attributes

    def axis(dim: int, letter: str) -> Axis:
        stride = whole_option(node, f"stride_{letter}", least=1)
        reach = (weights[dim] - 1) * whole_option(node, f"dilation_{letter}_factor") + 1
        covered = (output_length(node, image[dim], reach, stride) - 1) * stride + reach
        narrowed = map(_uint16, (image[dim], weights[dim], stride, max(covered - image[dim], 0) // 2))
        size, kernel, stride, padding = narrowed
        return Axis(size, kernel, stride, padding, _uint16(output[dim]) if depthwise else output[dim])

    multiplier = whole_option(node, "depth_multiplier") if depthwise else 1
    return Convolution(axis(1, "h"), axis(2, "w"), *map(_uint16, (image[3], output[3], multiplier)))


def _uint16(number: int) -> int:
    """ESP-NN holds most dimensions in 16 bits."""
    return number & 0xFFFF
