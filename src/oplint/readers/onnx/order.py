"""Puts nodes in an order in which they can run."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from heapq import heappop, heappush

from onnx import AttributeProto, GraphProto, NodeProto

from oplint.readers.onnx.limits import damaged
from oplint.readers.onnx.protos import text


def bodies_of(attributes: Iterable[AttributeProto]) -> Iterator[GraphProto]:
    """An If's `then_branch` comes before its `else_branch`."""
    for attribute in sorted(attributes, key=lambda attribute: attribute.name == "else_branch"):
        if attribute.HasField("g"):
            yield attribute.g
        yield from attribute.graphs


def _names_read(node: NodeProto) -> set[str]:
    """Its inputs, and the outer names that its bodies use."""
    names = set(node.input)
    for body in bodies_of(node.attribute) if node.attribute else ():
        used = {value.name for value in body.output}.union(*map(_names_read, body.node))
        used.difference_update(value.name for values in (body.input, body.initializer) for value in values)
        names |= used.difference(*(inner.output for inner in body.node))
    return names - {""}


def in_running_order(
    nodes: Sequence[NodeProto], defined: Container[str], on_wait: Callable[[], object]
) -> Iterator[NodeProto]:
    """The file's order, except that a node waits for its inputs.

    The caller adds each node's outputs to `defined` before it asks for the next.
    """
    waiting: dict[str, list[int]] = defaultdict(list)
    missing: dict[int, int] = {}
    for position, node in enumerate(nodes):
        if absent := [name for name in _names_read(node) if name not in defined]:
            on_wait()
            missing[position] = len(absent)
            for name in absent:
                waiting[name].append(position)
            continue
        ready = [position]
        while ready:
            runnable = nodes[heappop(ready)]
            yield runnable
            for name in runnable.output if waiting else ():
                for waiter in waiting.pop(name, ()):
                    missing[waiter] -= 1
                    if not missing[waiter]:
                        heappush(ready, waiter)
    if waiting:
        produced = {name for node in nodes for name in node.output}
        name = min(waiting, key=lambda name: (name in produced, waiting[name][0], text(name)))
        fault = "depends on a cycle of nodes" if name in produced else "nothing produces"
        raise damaged(f"a {text(nodes[waiting[name][0]].op_type)} node reads '{text(name)}', which {fault}")
