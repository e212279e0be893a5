"""When each tensor is live, as micro_allocation_info.cc counts it: one step a node, with bodies walked at each call."""

from graphlib import TopologicalSorter
from typing import NamedTuple

from oplint.graph import Graph, Model, Node, Tensor

NEVER = 0  # what no node writes or reads is live in this step alone, before the model's inputs
_START = 1


class Lifetimes(NamedTuple):
    born: dict[Tensor, int]
    last_used: dict[Tensor, int]
    first_run: dict[Node, int]  # lacks the nodes of subgraphs that nothing calls
    last_run: dict[Node, int]


class _Walk(NamedTuple):
    """One run of a subgraph, with steps counted from its start."""

    born: dict[Tensor, int]
    last_used: dict[Tensor, int]
    steps: list[int]  # of each node
    calls: list[tuple[int, int]]  # (subgraph, step)
    length: int


def lifetimes(model: Model) -> Lifetimes:
    """A body that runs twice has lives from its first run to its last, so each subgraph is walked only once."""
    bodies = {
        number: {body for node in graph.nodes for body in node.subgraphs} for number, graph in enumerate(model.graphs)
    }
    walks: dict[int, _Walk] = {}
    for number in TopologicalSorter(bodies).static_order():
        walks[number] = _walk(model.graphs[number], walks)

    found = Lifetimes({}, {}, {}, {})
    starts = {0: (_START, _START)}  # of each subgraph's first and last run
    for number, walk in reversed(walks.items()):
        if number not in starts:
            continue
        first, last = starts[number]
        found.born.update((tensor, first + step) for tensor, step in walk.born.items())
        found.last_used.update((tensor, last + step) for tensor, step in walk.last_used.items())
        for node, step in zip(model.graphs[number].nodes, walk.steps, strict=True):
            found.first_run[node], found.last_run[node] = first + step, last + step
        for body, step in walk.calls:
            earliest, latest = starts.get(body, (first + step, last + step))
            starts[body] = min(earliest, first + step), max(latest, last + step)
    return found


def _walk(graph: Graph, walks: dict[int, _Walk]) -> _Walk:
    born, last_used = dict.fromkeys(graph.inputs, 0), dict.fromkeys(graph.inputs, 0)
    steps, calls, step = [], [], 0
    for node in graph.nodes:
        step += 1
        steps.append(step)
        for tensor in filter(None, node.outputs):
            born.setdefault(tensor, step)
        for body in node.subgraphs:
            calls.append((body, step + 1))
            step += 1 + walks[body].length
        for tensor in filter(None, node.inputs + node.outputs):
            last_used[tensor] = step
    for tensor in graph.outputs:
        born.setdefault(tensor, step)
        last_used[tensor] = step
    return _Walk(born, last_used, steps, calls, step)
