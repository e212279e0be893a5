"""A model's op list for a terminal."""

from collections import Counter
from collections.abc import Iterable

from rich.console import Console
from rich.text import Text

from oplint.graph import Model, Tensor
from oplint.report.terminal import paragraph, plain
from oplint.sizes import format_size
from oplint.wording import count

_WIDEST_OP = 30


def draw(console: Console, model: Model) -> None:
    ops = Counter(node.op for node in model.nodes)
    kind = "TFLite" if model.format == "tflite" else f"ONNX opset {model.version}"
    facts = f": {kind}, {format_size(model.size_bytes)}, {count(ops.total(), 'node')}"
    console.print(plain(model.label, "bold").append_text(plain(facts)), soft_wrap=True)
    op_width = min(max(map(len, ops), default=0), _WIDEST_OP)
    for number, graph in enumerate(model.graphs):
        console.line()
        if len(model.graphs) > 1:
            paragraph(console, plain(f"Graph {number} {graph.name}", "bold"))
        index_width = len(str(len(graph.nodes) - 1))
        # One print for the graph: rich takes about a millisecond for each.
        lines = [
            Text.assemble(
                (f"  {node.index:>{index_width}}  ", "dim"),
                plain(f"{node.op:{op_width}}", "bold"),
                f"  {_tensors(node.inputs)} -> {_tensors(node.outputs)}".rstrip(),
            )
            for node in graph.nodes
        ]
        console.print(Text("\n").join(lines), soft_wrap=True)
    console.line()
    paragraph(console, plain(", ".join(f"{op} x{uses}" for op, uses in ops.most_common())), label="Ops: ")


def _tensors(tensors: Iterable[Tensor | None]) -> str:
    return ", ".join(map(_tensor, tensors))


def _tensor(tensor: Tensor | None) -> str:
    if tensor is None:
        return "-"
    dims = "..." if tensor.shape is None else ",".join("?" if dim is None else str(dim) for dim in tensor.shape)
    return f"{tensor.dtype or '?'}[{dims}]"
