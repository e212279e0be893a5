import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.arena_graphs import random_graph

from oplint.readers import read_bytes
from oplint.tables import Catalog
from oplint.tflm.arena import ArenaUnknownError, estimate_arena, planner
from oplint.tflm.arena.planner import Buffer, plan, planned_size


def by_the_definition(buffers):
    online = [number for number, buffer in enumerate(buffers) if buffer.offset is None]
    offsets = {number: buffer.offset for number, buffer in enumerate(buffers) if buffer.offset is not None}
    for number in sorted(online, key=lambda number: (-buffers[number].size, -number)):
        size, first, last, _ = buffers[number]
        taken = [
            (offset, offset + buffers[other].size)
            for other, offset in offsets.items()
            if buffers[other].first <= last and first <= buffers[other].last
        ]
        candidates = sorted([0, *(end for _, end in taken)])
        offsets[number] = next(at for at in candidates if all(end <= at or at + size <= start for start, end in taken))
    return [offsets[number] for number in range(len(buffers))]


BUFFERS = st.builds(
    lambda units, first, life, offset: Buffer(16 * units, first, first + life, offset and 16 * offset),
    st.integers(1, 5),
    st.integers(0, 40),
    st.integers(0, 2) | st.integers(0, 40),
    st.none() | st.none() | st.integers(0, 12),
)


@given(st.lists(BUFFERS, max_size=30))
def test_each_buffer_gets_the_lowest_free_offset(buffers):
    assert plan(buffers) == by_the_definition(buffers)


def test_of_equal_buffers_the_later_is_placed_first():
    assert plan([Buffer(16, 0, 1), Buffer(16, 1, 2), Buffer(32, 2, 3)]) == [0, 32, 0]


COUNT = 4000
SHAPES = {
    "chain": ([Buffer(16, step, step + 1) for step in range(COUNT)], 2 * 16),
    "residual": ([Buffer(16, step, step + (1 if step % 4 else 4)) for step in range(COUNT)], 4 * 16),
    "u-net": ([Buffer(16, step, 2 * COUNT - step) for step in range(COUNT)], COUNT * 16),
    "all-outputs": ([Buffer(16 << step % 2, step, COUNT) for step in range(COUNT)], COUNT * 24),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_search_does_not_grow_with_the_number_of_live_buffers(shape, monkeypatch):
    buffers, size = SHAPES[shape]
    monkeypatch.setattr(planner, "_MOST_JUMPS", 60 * COUNT)
    assert planned_size(buffers) <= size


def test_a_search_that_would_take_too_long_is_unknown(monkeypatch):
    monkeypatch.setattr(planner, "_MOST_JUMPS", 100)
    with pytest.raises(ArenaUnknownError, match="live at once"):
        plan(SHAPES["u-net"][0])


@pytest.mark.parametrize("offline", [False, True], ids=["online", "offline-plan"])
@pytest.mark.parametrize("control_flow", [False, True], ids=["flat", "subgraphs"])
def test_the_planned_region_equals_the_real_runtimes(control_flow, offline, capfd):
    runtime = pytest.importorskip("tflite_micro").runtime
    target = Catalog().target("esp32")
    for seed in range(60):
        data = random_graph(seed, control_flow, offline)
        runtime.Interpreter.from_bytes(data, arena_size=2**20).print_allocations()
        head = int(re.search(r"Arena allocation head (\d+) bytes", capfd.readouterr().err)[1])
        arena = estimate_arena(read_bytes(data, "graph")[0], target)
        assert arena.activations + arena.scratch == head, f"seed {seed}"
