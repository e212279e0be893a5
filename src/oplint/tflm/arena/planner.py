"""Places buffers where TFLite Micro's GreedyMemoryPlanner does, without its quadratic search."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple, TypeAlias

from oplint.tflm.arena.allocator import ArenaUnknownError

# Disjoint byte ranges as their sorted edges: [start, end, start, end, ...].
Ranges: TypeAlias = list[int]

_LEVELS = 64  # a span is an aligned run of 2**level steps, named (step >> level) * _LEVELS + level
_MOST_JUMPS = 40_000_000  # only thousands of live tensors, of mixed sizes and unrelated lives, come near this


class Buffer(NamedTuple):
    size: int
    first: int  # the steps in which it is live, both inclusive and not negative
    last: int
    offset: int | None = None  # fixed by an offline plan


def plan(buffers: Sequence[Buffer]) -> list[int]:
    """Each buffer's offset: the lowest that is free for its whole life, taking the largest, then the latest, first."""
    occupancy = _Occupancy(buffers)
    offline = [number for number, buffer in enumerate(buffers) if buffer.offset is not None]
    online = [number for number, buffer in enumerate(buffers) if buffer.offset is None]
    online.sort(key=lambda number: buffers[number].size)
    offsets = [0] * len(buffers)
    for number in chain(offline, reversed(online)):
        offsets[number] = occupancy.place(number)
    return offsets


def planned_size(buffers: Sequence[Buffer]) -> int:
    return max((offset + buffer.size for offset, buffer in zip(plan(buffers), buffers, strict=True)), default=0)


class _Occupancy:
    """A segment tree over time, with only the spans that some life is made of.

    Touching ranges merge, so a stack of live buffers is passed in one jump however tall it is.
    """

    def __init__(self, buffers: Sequence[Buffer]) -> None:
        self._buffers = buffers
        self._lives = [_spans_of(first, last) for _, first, last, _ in buffers]
        spans = set(chain.from_iterable(self._lives))
        self._levels = sorted({span % _LEVELS for span in spans} - {0})
        self._throughout: dict[int, Ranges] = {span: [] for span in spans}  # bytes taken for the whole of a span
        self._sometime: dict[int, Ranges] = {span: [] for span in spans}  # bytes taken by it or by spans inside it
        self._jumps_left = _MOST_JUMPS

    def place(self, number: int) -> int:
        size, first, last, offset = self._buffers[number]
        if not size:
            return offset or 0
        throughout, sometime, life = self._throughout, self._sometime, self._lives[number]
        ends = {(step >> level) * _LEVELS + level for level in self._levels for step in (first, last)}
        around_ends = [span for span in ends.difference(life) if span in sometime]
        if offset is None:
            taken = chain(map(sometime.__getitem__, life), map(throughout.__getitem__, around_ends))
            offset = self._lowest_gap(list(filter(None, taken)), size)
        for span in life:
            _add(throughout[span], offset, offset + size)
        for span in life + around_ends:
            _add(sometime[span], offset, offset + size)
        return offset

    def _lowest_gap(self, taken: list[Ranges], size: int) -> int:
        offset, settled, jumps = 0, -1, 0
        while offset != settled:
            settled = offset
            jumps += len(taken)
            for edges in taken:
                position = bisect_right(edges, offset)
                if position & 1:
                    offset = edges[position]
                    position += 1
                while position < len(edges) and edges[position] < offset + size:
                    offset = edges[position + 1]
                    position += 2
                    jumps += 1
        self._jumps_left -= jumps
        if self._jumps_left < 0:
            raise ArenaUnknownError("so many of its tensors are live at once that planning them would take too long")
        return offset


def _spans_of(first: int, last: int) -> list[int]:
    """The fewest spans that make up a life."""
    spans = []
    low, high, level = first, last + 1, 0
    while low < high:
        if low & 1:
            spans.append(low * _LEVELS + level)
        if high & 1:
            spans.append((high - 1) * _LEVELS + level)
        low, high, level = (low + 1) >> 1, high >> 1, level + 1
    return spans


def _add(edges: Ranges, start: int, end: int) -> None:
    # An odd position lies inside a range, whose edge then stands in for the new one.
    low, high = bisect_left(edges, start), bisect_right(edges, end)
    edges[low:high] = (start, end)[low & 1 : 2 - (high & 1)]
