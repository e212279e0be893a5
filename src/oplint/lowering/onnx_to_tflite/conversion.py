"""Walks a folded ONNX model and applies the rule for each node."""

from collections.abc import Callable
from dataclasses import replace

from oplint.graph import Model, Node
from oplint.lowering import Keep
from oplint.lowering.onnx_to_tflite import arithmetic, control, indexing, movement, products, windows
from oplint.lowering.onnx_to_tflite.builder import Builder, finding
from oplint.lowering.onnx_to_tflite.recipes import find_recipe, follow
from oplint.lowering.onnx_to_tflite.table import Declined, table
from oplint.lowering.rewiring import present

RULES: dict[str, Callable[[Builder], None]] = {
    op: rule
    for module in (arithmetic, control, indexing, movement, products, windows)
    for op, rule in module.RULES.items()
}


class Conversion:
    def __init__(self, model: Model, keep: Keep) -> None:
        self.builder = Builder(model)
        self._model, self._keep = model, keep
        self._read = {tensor for node in model.nodes for tensor in node.inputs}
        self._read.update(tensor for graph in model.graphs for tensor in graph.outputs)

    def convert(self, graph: int = 0) -> None:
        builder = self.builder
        for node in self._model.graphs[graph].nodes:
            for body in node.subgraphs:
                self.convert(body)
            if node.vocabulary != "onnx" or self._keep(node):
                builder.nodes.append(replace(node, subgraphs=()) if node.subgraphs else node)
                continue
            builder.node, first = node, len(builder.nodes)
            try:
                self._apply_rule(node)
                self._check_plain_bytes(first)
            except Declined as declined:
                builder.findings.append(finding(declined.reason, [node], declined.found))

    def _apply_rule(self, node: Node) -> None:
        if node.op in control.WITH_BODIES:
            control.WITH_BODIES[node.op](self.builder, [self._model.graphs[body] for body in node.subgraphs])
        elif node.op in RULES:
            RULES[node.op](self.builder)
        elif (recipe := find_recipe(node)) is not None:
            follow(self.builder, recipe)
        else:
            known = node.op in table()["ops"] or node.op in ("QuantizeLinear", "DequantizeLinear")
            raise Declined("untried-form" if known else "unknown-op")
        if any(output in self._read and not self.builder.is_bound(output) for output in present(node.outputs)):
            raise Declined("untried-form", "optional outputs")

    def _check_plain_bytes(self, first: int) -> None:
        rules, nodes = table()["plain_bytes"], self.builder.nodes
        for place, node in enumerate(nodes[first:], first):
            if node.custom or node.op in rules["accepted"]:
                continue
            if any(tensor.dtype in ("int8", "uint8") for tensor in present(node.inputs)):
                if node.op not in rules["flex"]:
                    raise Declined("plain-bytes")
                advice = table()["findings"]["plain-bytes"]["fix"]
                nodes[place] = replace(node, op=rules["flex"][node.op], custom=True, advice=advice)
