"""Branches, loops and recurrent layers. The nodes of their bodies are converted like any others."""

from collections.abc import Sequence

from oplint.graph import Graph, Tensor
from oplint.lowering.onnx_to_tflite.builder import Builder, constant, converted_dtype
from oplint.lowering.onnx_to_tflite.operands import integer, operand, shape_of
from oplint.lowering.onnx_to_tflite.table import Declined, expect, table


def branch(builder: Builder, bodies: Sequence[Graph]) -> None:
    """onnx2tf runs both branches and selects one result."""
    expect(len(bodies) == 2 and len(bodies[0].outputs) == len(bodies[1].outputs) == len(builder.node.outputs))
    condition = builder.get(operand(builder.node))
    for at, pair in enumerate(zip(bodies[0].outputs, bodies[1].outputs, strict=True)):
        if pair[0].shape != pair[1].shape or pair[0].shape is None:
            raise Declined("untried-form", "branches of different shapes")
        then, otherwise = (builder.get(tensor) for tensor in pair)
        builder.bind(builder.emit("SELECT_V2", [condition, then, otherwise], then.shape, then.dtype), position=at)


def loop(builder: Builder, bodies: Sequence[Graph]) -> None:
    raise Declined("loop")


def recurrent(builder: Builder) -> None:
    """One time step stands for all of them."""
    node = builder.node
    _, batch, width = shape_of(operand(node), 3)
    dtype, hidden = converted_dtype(operand(node).dtype), integer(node, "hidden_size")
    step = builder.emit("UNPACK", [Tensor(node.name, dtype, (1, batch, width))], (batch, width), axis=0, num=1)
    state = builder.emit("FULLY_CONNECTED", [step, constant(dtype, (hidden, width)), None], (batch, hidden))
    for op in table()["recurrent"][node.op]:
        state = builder.emit(op, [state] if op in ("TANH", "LOGISTIC") else [state, state], state.shape)
    builder.emit("PACK", [state], (1, batch, hidden), axis=0, values_count=1)
    raise Declined("recurrent")


WITH_BODIES = {"If": branch, "Loop": loop, "Scan": loop}
RULES = dict.fromkeys(("RNN", "GRU", "LSTM"), recurrent)
