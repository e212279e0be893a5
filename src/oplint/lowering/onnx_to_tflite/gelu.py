"""Before opset 20 exporters spell GELU with Erf, and onnx2tf puts it together again."""

from dataclasses import replace
from math import isclose, sqrt

from oplint.graph import Model, Node, Tensor
from oplint.lowering import Keep
from oplint.lowering.rewiring import present


def with_gelu(model: Model, keep: Keep) -> Model:
    """x * (erf(x / sqrt(2)) + 1) as one Gelu that stands for the Erf. The nodes that led to it are left unread."""
    if not any(node.op == "Erf" and not keep(node) for node in model.nodes):
        return model
    producers = {output: node for node in model.nodes for output in present(node.outputs)}

    def source(tensor: Tensor | None, op: str, number: float) -> Tensor | None:
        """The other operand, if `op` makes the tensor from it and that number."""
        node = producers.get(tensor) if tensor else None
        operands = present(node.inputs) if node and node.op == op else []
        others = [each for each in operands if not (each.value and isclose(each.value[0], number, rel_tol=1e-3))]
        return others[0] if len(operands) == 2 and len(others) == 1 else None

    def rewritten(node: Node) -> Node:
        for factor in present(node.inputs) if node.op == "Mul" else ():
            result = source(factor, "Add", 1)
            erf = producers.get(result) if result else None
            if erf and erf.op == "Erf":
                data = source(erf.input(0), "Div", sqrt(2)) or source(erf.input(0), "Mul", sqrt(0.5))
                if data and any(data in (other, source(other, "Mul", 0.5)) for other in node.inputs):
                    return replace(node, op="Gelu", inputs=(data,), origins=erf.roots)
        return node

    return replace(
        model, graphs=tuple(replace(graph, nodes=tuple(map(rewritten, graph.nodes))) for graph in model.graphs)
    )
