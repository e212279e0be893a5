"""Constant folding of ONNX nodes, as converters do it before they map any op."""

from collections.abc import Callable
from dataclasses import replace
from itertools import zip_longest

from oplint.graph import Model, Node, Tensor
from oplint.lowering.rewiring import drop_unread, present, rebuilt, rewire
from oplint.readers.onnx.known import Known
from oplint.readers.onnx.moves import history, mirror_moved

_RANDOM = frozenset(
    ("RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike", "Bernoulli", "Multinomial")
)
_READ_ONLY_THE_SHAPE = ("Shape", "Size")


def fold_constants(
    model: Model,
    *,
    spare: Callable[[Node], bool] = lambda _: False,
    shapes: bool = True,
    branches: bool = False,
    shapes_fixed_later: bool = False,
) -> Model:
    """The model without the nodes whose results are known before it runs. Their readers get constants instead.

    A node folds when all its inputs are constant. With `shapes`, so does arithmetic on the dimensions that are static.
    With `branches`, an If on a known condition gives way to its branch. Nodes that `spare` accepts never fold: spare
    DequantizeLinear, or run `fuse_qdq` first, to keep quantised weights quantised. The nodes that stay keep their
    `graph`, `index` and `name`. With `shapes_fixed_later`, arithmetic on open dimensions folds too, to constants whose
    contents are unknown.
    """
    folder = _Folder(model, spare, shapes, branches, shapes_fixed_later)
    graphs = list(model.graphs)
    pending = [0]
    while pending:
        index = pending.pop()
        nodes = folder.fold(index)
        graphs[index] = rebuilt(model.graphs[index], nodes, folder.swaps)
        pending += [body for node in nodes for body in node.subgraphs]
    # Arithmetic on a partly open shape is left over once the static dimensions have been picked from it.
    return drop_unread(replace(model, graphs=tuple(graphs)), lambda node: node.output() in folder.partial)


def _with_moved_attributes(node: Node) -> Node:
    """An operand that has just become a constant is an attribute too, as it would be in the file."""
    if node.vocabulary != "onnx" or node.op not in history()["moved"]:
        return node
    attributes = dict(node.attributes)
    mirror_moved(node.op, node.version, node.name, attributes, list(node.inputs), node.attributes)
    return replace(node, attributes=attributes)


class _Folder:
    def __init__(
        self, model: Model, spare: Callable[[Node], bool], shapes: bool, branches: bool, fixed_later: bool
    ) -> None:
        self._model, self._spare, self._shapes, self._branches = model, spare, shapes, branches
        self._fixed_later = fixed_later
        self.swaps: dict[Tensor, Tensor] = {}
        self.partial: dict[Tensor | None, Known] = {}

    def fold(self, graph: int) -> list[Node]:
        kept: list[Node] = []
        for original in self._model.graphs[graph].nodes:
            node = rewire(original, self.swaps)
            node = node if node is original else _with_moved_attributes(node)
            if node.vocabulary != "onnx" or node.custom or node.op in _RANDOM or self._spare(original):
                kept.append(node)
            elif (branch := self._taken_branch(node)) is not None:
                kept += self.fold(branch)
                for output, result in zip(node.outputs, self._model.graphs[branch].outputs, strict=False):
                    if output is not None:
                        self.swaps[output] = self.swaps.get(result, result)
            elif node.subgraphs or not self._folds(node):
                kept.append(node)
        return kept

    def _taken_branch(self, node: Node) -> int | None:
        condition = node.input(0)
        if not self._branches or node.op != "If" or len(node.subgraphs) != 2 or not condition or not condition.value:
            return None
        return node.subgraphs[0 if condition.value[0] else 1]

    def _folds(self, node: Node) -> bool:
        inputs, outputs = present(node.inputs), present(node.outputs)
        if not inputs:
            return node.op == "Constant"
        if any(output.dtype is None for output in outputs):  # nothing could run an op that nothing defines
            return False
        constant = all(operand.constant for operand in inputs) or (
            self._fixed_later and node.op in _READ_ONLY_THE_SHAPE
        )
        on_shapes = self._shapes and (
            node.op in _READ_ONLY_THE_SHAPE or all(operand.constant or operand in self.partial for operand in inputs)
        )
        if not constant and not on_shapes:
            return False
        results = self._evaluate(node, outputs)
        if not constant and any(result.numbers is None for result in results):
            pairs = zip(outputs, results, strict=True)
            self.partial.update((output, result) for output, result in pairs if result.value is not None)
            return False
        for output, result in zip(outputs, results, strict=True):
            self.swaps[output] = replace(output, constant=True, value=result.numbers)
            if result.numbers is None and result.value is not None:
                self.partial[self.swaps[output]] = result
        return True

    def _evaluate(self, node: Node, outputs: list[Tensor]) -> list[Known]:
        from oplint.readers.onnx.evaluate import evaluate  # imports NumPy

        results = [Known(output.dtype, output.shape) for output in outputs]
        values = evaluate(
            node.op, node.attributes, [self._known(operand) if operand else None for operand in node.inputs], results
        )
        return [result._replace(value=value) for result, value in zip_longest(results, values)]

    def _known(self, tensor: Tensor) -> Known:
        if tensor in self.partial:
            return self.partial[tensor]
        if tensor.shape is None:
            return Known(tensor.dtype)
        shape = tuple(f"{id(tensor)}[{axis}]" if dim is None else dim for axis, dim in enumerate(tensor.shape))
        return Known(tensor.dtype, shape, tensor.value)
