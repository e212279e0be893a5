"""Places buffers where TFLite Micro's GreedyMemoryPlanner does, without its quadratic search."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

# Disjoint byte ranges as their sorted edges: [start, end, start, end, ...].
Ranges: TypeAlias = list[int]


class Buffer(NamedTuple):
    size: int
    first: int  # the steps in which it is live, both inclusive and not negative
    last: int
    offset: int | None = None  # fixed by an offline plan


def plan(buffers: Sequence[Buffer]) -> list[int]:
    """Each buffer's offset: the lowest that is free for its whole life, taking the largest, then the latest, first."""
    occupancy = _Occupancy(longest_life=max((last - first + 1 for _, first, last, _ in buffers), default=1))
    offsets = [0] * len(buffers)
    online = []
    for number, buffer in enumerate(buffers):
        if buffer.offset is None:
            online.append(number)
        else:
            offsets[number] = occupancy.place(buffer)
    online.sort(key=lambda number: buffers[number].size)
    for number in reversed(online):
        offsets[number] = occupancy.place(buffers[number])
    return offsets


def planned_size(buffers: Sequence[Buffer]) -> int:
    return max((offset + buffer.size for offset, buffer in zip(plan(buffers), buffers, strict=True)), default=0)


class _Occupancy:
    """A segment tree over time. A span is a run of 2**level steps, named (step >> level) * levels + level.

    Touching ranges merge, so a stack of live buffers is passed in one jump however tall it is.
    """

    def __init__(self, longest_life: int) -> None:
        self._levels = longest_life.bit_length()  # no life holds a longer span
        self._throughout: dict[int, Ranges] = {}  # bytes taken for the whole of a span
        self._sometime: dict[int, Ranges] = {}  # bytes taken by what is recorded at a span or below it

    def place(self, buffer: Buffer) -> int:
        size, first, last, offset = buffer
        if not size:
            return offset or 0
        within, around = self._spans(first, last)
        if offset is None:
            taken = [*map(self._sometime.get, within), *map(self._throughout.get, around)]
            offset = _lowest_gap([ranges for ranges in taken if ranges], size)
        for span in within:
            _add(self._throughout, span, offset, offset + size)
        for span in within + around:
            _add(self._sometime, span, offset, offset + size)
        return offset

    def _spans(self, first: int, last: int) -> tuple[list[int], list[int]]:
        """The fewest spans that make up a life, and the spans that hold only a part of it or more than it."""
        levels = self._levels
        within, around = [], []
        low, high = first, last + 1
        for level in range(levels):
            if low < high:
                if low & 1:
                    within.append(low * levels + level)
                if high & 1:
                    within.append((high - 1) * levels + level)
                low, high = (low + 1) >> 1, high >> 1
            if level:
                around.append((first >> level) * levels + level)
                if first >> level != last >> level:
                    around.append((last >> level) * levels + level)
        return within, around


def _lowest_gap(taken: list[Ranges], size: int) -> int:
    offset, settled = 0, -1
    while offset != settled:
        settled = offset
        for edges in taken:
            position = bisect_right(edges, offset)
            if position & 1:
                offset = edges[position]
                position += 1
            while position < len(edges) and edges[position] < offset + size:
                offset = edges[position + 1]
                position += 2
    return offset


def _add(ranges_by_span: dict[int, Ranges], span: int, start: int, end: int) -> None:
    edges = ranges_by_span.get(span)
    if edges is None:
        ranges_by_span[span] = [start, end]
        return
    # An odd position lies inside a range, whose edge then stands in for the new one.
    low, high = bisect_left(edges, start), bisect_right(edges, end)
    edges[low:high] = (start, end)[low & 1 : 2 - (high & 1)]
