"""Places a graph's nodes on a grid, in time near-linear in its size.

A node keeps its column free down to its last consumer, so an edge runs straight down and never crosses a node.
"""

from heapq import heappop, heappush
from typing import NamedTuple

from oplint.graph import Graph


class Cell(NamedTuple):
    row: int
    column: int


class Layout(NamedTuple):
    cells: list[Cell]  # one for each node, in the graph's order
    edges: list[tuple[int, int]]  # (producer, consumer), as positions in that order


def lay_out(graph: Graph) -> Layout:
    producers = _producers(graph)
    rows = _rows(producers)
    edges = [(producer, node) for node, sources in enumerate(producers) for producer in sources]
    last_row = [row + 1 for row in rows]  # the row at which each node's column is free again
    for producer, consumer in edges:
        last_row[producer] = max(last_row[producer], rows[consumer])

    columns = [0] * len(rows)
    taken: list[tuple[int, int]] = []  # heap of (row where it ends, column)
    free: list[int] = []
    for node in sorted(range(len(rows)), key=lambda node: (rows[node], not producers[node])):
        while taken and taken[0][0] <= rows[node]:
            heappush(free, heappop(taken)[1])
        columns[node] = heappop(free) if free else len(taken)
        heappush(taken, (last_row[node], columns[node]))
    return Layout([Cell(*place) for place in zip(rows, columns, strict=True)], edges)


def _producers(graph: Graph) -> list[list[int]]:
    """For each node, the earlier nodes that it reads from. Ignoring later ones leaves no cycle."""
    written_by: dict[object, int] = {}
    producers = []
    for position, node in enumerate(graph.nodes):
        producers.append(list(dict.fromkeys(written_by[tensor] for tensor in node.inputs if tensor in written_by)))
        written_by.update((tensor, position) for tensor in node.outputs if tensor is not None)
    return producers


def _rows(producers: list[list[int]]) -> list[int]:
    """Each node goes just above its first consumer; else every weight's DEQUANTIZE would crowd the top row."""
    rows: list[int] = []
    for sources in producers:
        rows.append(max((rows[source] + 1 for source in sources), default=0))
    first_use: dict[int, int] = {}
    for node in reversed(range(len(rows))):
        rows[node] = first_use.get(node, rows[node] + 1) - 1
        for source in producers[node]:
            first_use[source] = min(first_use.get(source, rows[node]), rows[node])
    return rows
