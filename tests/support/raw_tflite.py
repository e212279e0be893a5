"""TFLite files in forms that the ordinary builder does not write."""

import struct

import flatbuffers
import tflite
from support.tflite_builder import _Writer


def offset_form(path, layers, width, cut=0):
    """A chain of dense layers whose weights follow the flatbuffer, as a sparse file. Returns the path."""
    weight_bytes, start = 4 * width * width, 2**20
    writer = _Writer()
    buffers = [writer.table("Buffer", offset=start + n * weight_bytes, size=weight_bytes) for n in range(layers)]
    tensors = [writer.table("Tensor", shape=writer.numbers([1, width])) for _ in range(layers + 1)]
    tensors += [writer.table("Tensor", shape=writer.numbers([width, width]), buffer=n + 1) for n in range(layers)]
    operators = [
        writer.table("Operator", inputs=writer.numbers([n, layers + 1 + n, -1]), outputs=writer.numbers([n + 1]))
        for n in range(layers)
    ]
    code = writer.operator_code("FULLY_CONNECTED", 1)
    with path.open("wb") as file:
        file.write(_finish(writer, tensors, operators, code, buffers, output=layers))
        file.truncate(start + layers * weight_bytes - cut)
    return path


def one_node(code=None, tensor=None, operator=None):
    """A RELU model in which single schema fields are set to anything, right or wrong."""
    writer = _Writer()
    fields = {"shape": [1, 4], **(tensor or {})}
    tensors = [writer.table("Tensor", **{**fields, "shape": writer.numbers(fields["shape"])}) for _ in range(2)]
    operator = {"inputs": [0], "outputs": [1], **(operator or {})}
    operands = {key: writer.numbers(operator[key]) for key in ("inputs", "outputs")}
    node = writer.table("Operator", **{**operator, **operands})
    code = writer.table("OperatorCode", **(code or {"builtin_code": tflite.BuiltinOperator.RELU}))
    return _finish(writer, tensors, [node], code, [], output=1)


def shared_vector_bomb(tensors, scales):
    """Many tensors that all point at one long list of scales: a small file that describes endless work."""
    writer = _Writer()
    quantization = writer.table(
        "QuantizationParameters",
        scale=writer.numbers([1.0] * scales, "float32"),
        zero_point=writer.numbers([0], "int64"),
    )
    tensor = writer.table("Tensor", quantization=quantization)
    return _finish(writer, [tensor] * tensors, [], writer.operator_code("RELU", 1), [], output=0)


def size_prefixed(model):
    return struct.pack("<I", len(model)) + model


def _finish(writer, tensors, operators, code, buffers, output):
    graph = writer.table(
        "SubGraph",
        tensors=writer.tables(tensors),
        operators=writer.tables(operators),
        inputs=writer.numbers([0]),
        outputs=writer.numbers([output]),
    )
    lists = {"subgraphs": [graph], "operator_codes": [code], "buffers": writer.buffers + buffers}
    builder: flatbuffers.Builder = writer.builder
    builder.Finish(
        writer.table("Model", version=3, **{key: writer.tables(items) for key, items in lists.items()}), b"TFL3"
    )
    return bytes(builder.Output())
