"""The signal-processing kernels in signal/micro/kernels/."""

from math import prod

from oplint.graph import Node
from oplint.tflm.arena.allocator import (
    WORD,
    Allocator,
    element_bytes,
    needed_input,
    round_up,
    whole_option,
)


def _kiss_fft_bytes(node: Node, allocator: Allocator) -> int:
    half = whole_option(node, "fft_length") // 2
    complex_numbers = half + half * 3 // 2  # twiddle factors and a work buffer
    return allocator.sizes["kiss_fft"] + complex_numbers * 2 * element_bytes(needed_input(node))


def fft_state(node: Node, allocator: Allocator) -> None:
    allocator.keep(_kiss_fft_bytes(node, allocator))


def inverse_fft_state(node: Node, allocator: Allocator) -> None:
    wrapper = allocator.sizes["float_inverse_fft"] if needed_input(node).dtype == "float32" else 0
    allocator.keep(wrapper + _kiss_fft_bytes(node, allocator))


def _fft_frame_bytes(node: Node) -> int:
    return whole_option(node, "fft_length") * element_bytes(needed_input(node))


def fft_frame(node: Node, allocator: Allocator) -> None:
    allocator.request_scratch(node, _fft_frame_bytes(node))


def kept_fft_frame(node: Node, allocator: Allocator) -> None:
    allocator.keep(_fft_frame_bytes(node))


def filter_bank_sums(node: Node, allocator: Allocator) -> None:
    allocator.keep(8 * (whole_option(node, "num_channels") + 1))


def noise_estimates(node: Node, allocator: Allocator) -> None:
    allocator.keep(WORD * whole_option(node, "num_channels"))


def _ring_bytes(allocator: Allocator, capacity: int) -> int:
    """A ring buffer stores each int16 sample twice."""
    return allocator.sizes["ring_buffer"] + 4 * capacity


def _ring_for_each_row(node: Node, allocator: Allocator, capacity: int) -> None:
    rows = prod(allocator.input_dims(node)[:-1])
    allocator.keep(WORD * rows)
    allocator.keep(WORD * rows)
    allocator.keep(rows * round_up(_ring_bytes(allocator, capacity)))


def delay_lines(node: Node, allocator: Allocator) -> None:
    frame = allocator.input_dims(node, least_rank=1)[-1]
    _ring_for_each_row(node, allocator, frame + whole_option(node, "delay_length"))


def framer_rings(node: Node, allocator: Allocator) -> None:
    hop = whole_option(node, "frame_step", least=1)
    _ring_for_each_row(node, allocator, round_up(whole_option(node, "frame_size"), hop))


def stacker_ring(node: Node, allocator: Allocator) -> None:
    frames = whole_option(node, "stacker_left_context") + whole_option(node, "stacker_right_context") + 1
    allocator.keep(_ring_bytes(allocator, whole_option(node, "num_channels") * frames))


def overlap_frames(node: Node, allocator: Allocator) -> None:
    dims = allocator.input_dims(node, least_rank=2)
    rows = prod(dims[:-2])
    allocator.keep(WORD * rows)
    allocator.keep(rows * round_up(dims[-1] * element_bytes(needed_input(node))))
