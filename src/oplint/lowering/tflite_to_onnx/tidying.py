"""The rest of tf2onnx's optimiser; and the attributes that the ONNX reader would add to what tf2onnx writes."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from itertools import chain

from oplint.bundled import bundled_toml
from oplint.graph import Graph, Node, Tensor, Value
from oplint.lowering.rewiring import present, rewire
from oplint.lowering.tflite_to_onnx.builder import RULES, constant, shape_operand, shaped

_GLOBAL_POOLS = {"ReduceMean": "GlobalAveragePool", "ReduceMax": "GlobalMaxPool"}
_WINDOWS = ("AveragePool", "Conv", "ConvTranspose", "MaxPool")


def tidy(graph: Graph) -> Graph:
    nodes = list(_merged(chain.from_iterable(map(_simplified, graph.nodes)), set(graph.outputs)))
    read: set[Tensor | None] = set(graph.outputs)
    needed = []
    for node in reversed(nodes):
        if node.vocabulary != "onnx" or not graph.outputs or read.intersection(node.outputs):
            read.update(node.inputs)
            needed.append(_as_read(node) if node.vocabulary == "onnx" else node)
    return replace(graph, nodes=tuple(reversed(needed)))


def _merged(nodes: Iterable[Node], outputs: Container[Tensor]) -> Iterator[Node]:
    """A Reshape skips the Reshape before it, and an Unsqueeze cancels the Squeeze of the same axes."""
    producers: dict[Tensor | None, Node] = {}
    swaps: dict[Tensor, Tensor] = {}
    for original in nodes:
        node = rewire(original, swaps)
        before, output = producers.get(node.input(0)), node.output()
        pair = (before.op, node.op) if before and node.vocabulary == "onnx" else None
        if before and pair == ("Reshape", "Reshape"):
            node = replace(node, inputs=(before.input(0), *node.inputs[1:]))
        elif before and output and pair == ("Squeeze", "Unsqueeze") and output not in outputs:
            source, squeezed, restored = before.input(0), before.input(1), node.input(1)
            if source and squeezed and restored and squeezed.value == restored.value:
                swaps[output] = source
                continue
        if output and node.vocabulary == "onnx":
            producers[output] = node
        yield node


def _simplified(node: Node) -> Iterator[Node]:
    data, output = node.input(0), node.output()
    if node.vocabulary != "onnx" or data is None or data.shape is None or output is None:
        yield node
    elif node.op == "Transpose" and output.shape and output.shape.count(None) <= 1 and _keeps_order(node, data):
        yield replace(node, op="Reshape", inputs=(data, shape_operand(output.shape)), attributes={})
    elif node.op in _GLOBAL_POOLS and _is_global(node, data):
        pool = replace(node, op=_GLOBAL_POOLS[node.op], attributes={})
        if node.attributes["keepdims"]:
            yield pool
        else:
            pooled = shaped(output, (*data.shape[:2], *(1 for _ in data.shape[2:])))
            yield replace(pool, outputs=(pooled,))
            yield replace(node, op="Squeeze", inputs=(pooled, constant(range(2, len(data.shape)))), attributes={})
    else:
        yield node


def _keeps_order(transpose: Node, data: Tensor) -> bool:
    """Only axes of length 1 move."""
    perm, shape = transpose.attributes["perm"], data.shape or ()
    if not isinstance(perm, tuple) or len(perm) != len(shape):
        return False
    long_axes = [int(axis) for axis in perm if shape[int(axis)] != 1]
    return long_axes == sorted(long_axes)


def _is_global(reduction: Node, data: Tensor) -> bool:
    spatial = tuple(range(2, data.rank or 0))
    return bool(spatial) and data.dtype in ("float32", "float64") and reduction.attributes["axes"] == spatial


def _as_read(node: Node) -> Node:
    implied: dict[str, Value] = {**RULES["defaults"].get(node.op, {}), **_derived(node)}
    inputs = list(node.inputs)
    for move in bundled_toml("formats/onnx_opsets.toml")["moved"].get(node.op, ()):
        operand, attribute = node.input(move["position"]), node.attributes.get(move["names"][0])
        if operand is None and isinstance(attribute, tuple):
            inputs.append(constant(map(int, attribute)))
        elif operand and operand.value is not None:
            value = operand.value[0] if move.get("scalar") and operand.value else operand.value
            implied |= dict.fromkeys(move["names"], value)
        elif operand is None and "default" in move:
            implied |= dict.fromkeys(move["names"], move["default"])
    attributes = {**implied, **node.attributes}
    return replace(node, inputs=tuple(inputs), attributes=attributes, written=frozenset(node.attributes))


def _derived(node: Node) -> dict[str, Value]:
    """Defaults that depend on the operands."""
    operands, kernel = present(node.inputs), node.attributes.get("kernel_shape")
    if node.op in _WINDOWS and isinstance(kernel, tuple):
        extra = {"output_padding": (0,) * len(kernel)} if node.op == "ConvTranspose" else {}
        return {"dilations": (1,) * len(kernel), "pads": (0, 0) * len(kernel), **extra}
    if node.op == "Slice" and (count := operands[1].size) is not None:
        return {"axes": tuple(range(count)), "steps": (1,) * count}
    if node.op == "Squeeze" and len(operands) == 1 and operands[0].size is not None:
        return {"axes": tuple(axis for axis, dim in enumerate(operands[0].shape or ()) if dim == 1)}
    return {}
