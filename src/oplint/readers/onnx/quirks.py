"""Ways of writing a whole file that some converters cannot read."""

from collections.abc import Sequence

from onnx import GraphProto, ModelProto

from oplint.graph import Graph, Node
from oplint.readers.onnx.protos import text
from oplint.readers.onnx.schemas import canonical_domain


def file_quirks(proto: ModelProto, graphs: Sequence[Graph]) -> dict[str, tuple[Node, ...]]:
    quirks: dict[str, tuple[Node, ...]] = {}
    if proto.opset_import and canonical_domain(text(proto.opset_import[0].domain)):
        quirks["other-opset-first"] = graphs[0].nodes
    if _omits_a_rank(proto.graph):
        quirks["fails-checker"] = ()
    return quirks


def _omits_a_rank(graph: GraphProto) -> bool:
    types = (value.type for value in (*graph.input, *graph.output))
    return any(each.HasField("tensor_type") and not each.tensor_type.HasField("shape") for each in types)
