"""A model's local functions, which the reader inlines."""

from collections.abc import Iterable, Mapping

from onnx import AttributeProto, FunctionProto, NodeProto

from oplint.readers.onnx import limits
from oplint.readers.onnx.order import bodies_of
from oplint.readers.onnx.protos import text
from oplint.readers.onnx.schemas import NEWEST_OPSET, canonical_domain, find_schema


class Functions:
    def __init__(self, functions: Iterable[FunctionProto]) -> None:
        self._functions = {
            (canonical_domain(function.domain), function.name, function.overload): function
            for function in functions
            # A function cannot take the place of a standard op.
            if not find_schema(canonical_domain(text(function.domain)), text(function.name), NEWEST_OPSET)
        }
        self._sizes: dict[int, int] = {}

    def called_by(self, node: NodeProto) -> FunctionProto | None:
        if not self._functions:
            return None
        return self._functions.get((canonical_domain(node.domain), node.op_type, node.overload))

    def check_size(self, nodes: Iterable[NodeProto]) -> None:
        """Refuse at once what would inline to too many nodes, or for ever."""
        if self._functions and self._size(nodes, 0) > limits.MAX_NODES:
            raise limits.too_many_nodes()

    def _size(self, nodes: Iterable[NodeProto], depth: int) -> int:
        if depth > limits.MAX_CALL_DEPTH:
            raise limits.calls_too_deep()
        total = 0
        for node in nodes:
            total += 1 + sum(self._size(body.node, depth + 1) for body in bodies_of(node.attribute))
            if (function := self.called_by(node)) is not None:
                if id(function) not in self._sizes:
                    self._sizes[id(function)] = self._size(function.node, depth + 1)
                total += self._sizes[id(function)]
        return total


def resolve_references(node: NodeProto, arguments: Mapping[str, AttributeProto]) -> list[AttributeProto]:
    """The node's attributes, with those that refer to the enclosing function's replaced."""
    resolved = []
    for attribute in node.attribute:
        if not attribute.ref_attr_name:
            resolved.append(attribute)
        elif attribute.ref_attr_name in arguments:
            copy = AttributeProto()
            copy.CopyFrom(arguments[attribute.ref_attr_name])
            copy.name = text(attribute.name)
            resolved.append(copy)
    return resolved
