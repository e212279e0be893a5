"""Small graph edits that the passes over ONNX op lists share."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from oplint.graph import Graph, Model, Node, Tensor


def present(operands: Iterable[Tensor | None]) -> list[Tensor]:
    return [operand for operand in operands if operand is not None]


def rewire(node: Node, swaps: Mapping[Tensor, Tensor]) -> Node:
    """The node on other tensors; the same object if none of its own is swapped."""
    if not any(operand in swaps for operand in (*node.inputs, *node.outputs)):
        return node
    return replace(
        node,
        inputs=tuple(operand and swaps.get(operand, operand) for operand in node.inputs),
        outputs=tuple(operand and swaps.get(operand, operand) for operand in node.outputs),
    )


def rebuilt(graph: Graph, nodes: Iterable[Node], swaps: Mapping[Tensor, Tensor]) -> Graph:
    return replace(
        graph,
        nodes=tuple(nodes),
        inputs=tuple(swaps.get(tensor, tensor) for tensor in graph.inputs),
        outputs=tuple(swaps.get(tensor, tensor) for tensor in graph.outputs),
    )


def readers_of(model: Model) -> dict[Tensor, list[Node | None]]:
    """Who reads each tensor, in any graph. None stands for a graph's output."""
    readers: dict[Tensor, list[Node | None]] = defaultdict(list)
    for graph in model.graphs:
        for node in graph.nodes:
            for operand in present(node.inputs):
                readers[operand].append(node)
        for output in graph.outputs:
            readers[output].append(None)
    return readers


def drop_unread(model: Model, droppable: Callable[[Node], bool] = lambda _: True) -> Model:
    """Remove the nodes whose outputs nothing reads, and empty the bodies that no node runs any more."""
    read: set[Tensor | None] = set()
    graphs = [replace(graph, nodes=()) for graph in model.graphs]

    def sweep(index: int) -> None:  # recurses over bodies only, whose nesting the readers limit
        graph = model.graphs[index]
        read.update(graph.outputs)
        kept = []
        for node in reversed(graph.nodes):
            if any(output in read for output in present(node.outputs)) or not droppable(node):
                kept.append(node)
                read.update(node.inputs)
                for body in node.subgraphs:
                    if body not in swept:
                        swept.add(body)
                        sweep(body)
        graphs[index] = replace(graph, nodes=tuple(reversed(kept)))

    swept = {0}
    sweep(0)
    return replace(model, graphs=tuple(graphs))
