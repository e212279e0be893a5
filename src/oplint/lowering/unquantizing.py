"""The float model that a quantised ONNX model was made from. Its Q and DQ nodes become Identity, in place."""

from dataclasses import replace

from oplint.bundled import bundled_toml
from oplint.graph import Model, Node, Tensor
from oplint.lowering import Keep
from oplint.lowering.qdq import DEQUANTIZE, QUANTIZE
from oplint.lowering.rewiring import present, swapped, with_nodes

_EIGHT_BIT = ("int8", "uint8")


def unquantized(model: Model, keep: Keep) -> tuple[Model, bool]:
    """The model in float, and whether its activations were quantised."""
    plain = {node: found for node in model.nodes if not keep(node) and (found := float_form(node))}
    if not plain:
        return model, False
    integers = {
        tensor
        for node in plain.values()
        for tensor in present((*node.inputs, *node.outputs))
        if "int" in (tensor.dtype or "") or (tensor.constant and tensor.dtype != "float32")
    }
    others = [node for node in model.nodes if node not in plain and node.op != "Cast"]
    for node in (*others, *reversed(others)):  # pools and reshapes pass quantised values on, unmarked
        alike = [tensor for tensor in present((*node.inputs, *node.outputs)) if tensor.dtype in _EIGHT_BIT]
        if not integers.isdisjoint(alike):
            integers.update(alike)
    swaps: dict[Tensor, Tensor] = {tensor: replace(tensor, dtype="float32", value=None) for tensor in integers}
    quantizers = [
        node for node in plain if node.op not in DEQUANTIZE and not all(t.constant for t in present(node.inputs))
    ]
    activations = bool(quantizers) or not integers.isdisjoint(model.graphs[0].inputs)
    return swapped(with_nodes(model, lambda node: plain.get(node, node)), swaps), activations


def float_form(node: Node) -> Node | None:
    if node.op in QUANTIZE or node.op in DEQUANTIZE:
        stored = node.output() if node.op in QUANTIZE else node.input(0)
        of_weights = all(tensor.constant for tensor in present(node.inputs))
        static = all(tensor.constant and tensor.size == 1 for tensor in present(node.inputs[1:]))
        if stored is None or not (of_weights or (static and stored.dtype in _EIGHT_BIT)):
            return None
        return replace(node, op="Identity", inputs=node.inputs[:1], custom=False, origins=node.roots)
    if (form := bundled_toml("formats/onnx_opsets.toml")["quantized_ops"].get(node.op)) is None:
        return None
    places = form["operands"]
    places = range(places["from"], len(node.inputs), places["step"]) if isinstance(places, dict) else places
    return replace(node, op=form["op"], inputs=tuple(map(node.input, places)), custom=False, origins=node.roots)
