"""Finding the ONNX nodes that compute with dimensions, not with the model's data."""

from oplint.graph import Model, Node, Tensor
from oplint.lowering.rewiring import present

_READS_DIMENSIONS = ("Shape", "Size")
# Not ConstantOfShape, Range or Expand: they make data out of dimensions.
_PASSES_THEM_ON = frozenset(
    ("Add", "Cast", "Concat", "Div", "Gather", "Identity", "Mul", "Reshape", "Slice", "Squeeze", "Sub", "Unsqueeze")
)


def dimension_tensors(model: Model) -> set[Tensor]:
    """The integer tensors that derive from shapes and constants alone."""
    found: set[Tensor] = set()
    for node in model.nodes:
        out = node.output()
        if out and node.vocabulary == "onnx" and (node.op in _READS_DIMENSIONS or (found and _passes_on(node, found))):
            found.add(out)
    return found


def _passes_on(node: Node, found: set[Tensor]) -> bool:
    if node.op not in _PASSES_THEM_ON or any(out.dtype not in ("int32", "int64") for out in present(node.outputs)):
        return False
    computed = [operand for operand in present(node.inputs) if not operand.constant]
    return bool(computed) and found.issuperset(computed)
