"""Builds .tflite files for tests and samples. Needs no runtime.

    x, y = tensor("int8", (1, 4), scale=0.5), tensor("int8", (1, 4), scale=1 / 256, zero_point=-128)
    one_op("SOFTMAX", [x], [y], beta=1.0)
    build([op("PAD", [x, const([[0, 0], [1, 1]])], [padded]), op("RELU", [padded], [out])])
    build(graph(main_ops), graph(cond_ops), graph(body_ops, inputs=[i], outputs=[j]), metadata={"name": b"..."})

Options have the schema's names, and enums and types go by name: `padding="VALID"`, `output_type="int32"`.
An op whose name is not a builtin's is a custom op, and its options become a flexbuffer map.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module

import flatbuffers
import numpy as np
import tflite
from flatbuffers import flexbuffers

ALIGNMENT = 16
LAST_DEPRECATED_CODE = 127


def _members(enum):
    return {name: number for name, number in vars(enum).items() if not name.startswith("_")}


BUILTINS = _members(tflite.BuiltinOperator) | {"STABLEHLO_CASE": 209}
TYPES = {name.lower(): number for name, number in _members(tflite.TensorType).items()}
TYPES |= {"int2": 19, "uint4": 20, "float8_e4m3fn": 21, "float8_e5m2": 22}

_ENUMS = TYPES.copy()
for _enum in ("Padding", "ActivationFunctionType", "MirrorPadMode", "FullyConnectedOptionsWeightsFormat"):
    _ENUMS |= _members(getattr(tflite, _enum))

# Options tables that are not named after their op.
_SHARED_OPTIONS = {
    "Pool2D": ["AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"],
    "Reducer": ["MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD", "REDUCE_ANY", "REDUCE_ALL"],
    "MaximumMinimum": ["MAXIMUM", "MINIMUM"],
    "L2Norm": ["L2_NORMALIZATION"],
    "Conv3D": ["CONV_3D_TRANSPOSE"],
    "SequenceRNN": ["UNIDIRECTIONAL_SEQUENCE_RNN"],
    "Random": ["RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL", "MULTINOMIAL"],
}


@dataclass(eq=False)
class Tensor:
    dtype: str | int  # a number is written as it is
    shape: Sequence[int] | None = ()  # None leaves the field out
    scale: float | Sequence[float] | None = None  # several scales make it per-axis
    zero_point: int | Sequence[int] = 0
    axis: int = 0
    data: bytes | None = None
    variable: bool = False
    signature: Sequence[int] | None = None  # shape_signature: -1 marks an open dimension
    sparse: bool = False
    name: str | None = None


@dataclass(eq=False)
class Op:
    name: str | int  # a number is a builtin code
    inputs: Sequence[Tensor | None]
    outputs: Sequence[Tensor | None]
    options: Mapping[str, object] | None = None  # None writes no options table
    version: int = 1
    intermediates: Sequence[Tensor] = ()
    custom_options: bytes | None = None


@dataclass(eq=False)
class Graph:
    ops: Sequence[Op]
    inputs: Sequence[Tensor]
    outputs: Sequence[Tensor]
    name: str = "main"
    tensors: Sequence[Tensor] = field(default_factory=list)  # listed first, used or not


def tensor(dtype="float32", shape=(1, 4), scale=None, zero_point=0, **fields):
    return Tensor(dtype, shape, scale, zero_point, **fields)


def const(values, dtype=None, scale=None, zero_point=0, **fields):
    """A constant. Python numbers become int32 or float32; an array keeps its dtype."""
    array = np.asarray(values)
    if dtype is None:
        narrow = {} if isinstance(values, np.ndarray | np.generic) else {"int64": "int32", "float64": "float32"}
        dtype = narrow.get(array.dtype.name, array.dtype.name)
    data = _pack_nibbles(array) if dtype in ("int4", "uint4") else array.astype(dtype).tobytes()
    return Tensor(dtype, fields.pop("shape", array.shape), scale, zero_point, data=data, **fields)


def op(name, inputs, outputs, /, *, version=1, intermediates=(), custom_options=None, options=None, **keywords):
    """A node. It gets an options table only if given options; `options={}` writes an empty one."""
    merged = {**(options or {}), **keywords} if keywords or options is not None else None
    return Op(name, list(inputs), list(outputs), merged, version, intermediates, custom_options)


def graph(ops, inputs=None, outputs=None, name="main", tensors=()):
    """A subgraph. By default its inputs are what nothing writes, and its outputs what nothing reads."""
    read = dict.fromkeys(each for node in ops for each in node.inputs if each)
    written = dict.fromkeys(each for node in ops for each in node.outputs if each)
    if inputs is None:
        inputs = [each for each in read if each not in written and each.data is None and not each.variable]
    if outputs is None:
        outputs = [each for each in written if each not in read]
    return Graph(ops, inputs, outputs, name, tensors)


def one_op(name, inputs, outputs, /, **keywords):
    return build([op(name, inputs, outputs, **keywords)])


def build(*graphs, metadata=None, description="oplint", version=3, unused_ops=()):
    """Serialise subgraphs, each a `graph(...)` or a list of ops. `unused_ops` adds operator codes that no node uses."""
    writer = _Writer()
    for name in unused_ops:
        writer.opcode(name, 1)
    subgraphs = [writer.subgraph(each if isinstance(each, Graph) else graph(each)) for each in graphs]
    entries = [
        writer.table("Metadata", name=writer.string(name), buffer=writer.buffer(data))
        for name, data in (metadata or {}).items()
    ]
    model = writer.table(
        "Model",
        version=version,
        subgraphs=writer.tables(subgraphs),
        description=writer.string(description),
        buffers=writer.tables(writer.buffers),
        metadata=writer.tables(entries) if entries else None,
        operator_codes=writer.tables([writer.operator_code(*key) for key in writer.opcodes]),
    )
    writer.builder.Finish(model, b"TFL3")
    return bytes(writer.builder.Output())


def _pack_nibbles(array):
    nibbles = np.append(array.ravel(), [0] * (array.size % 2)).astype(np.int8).view(np.uint8) & 0xF
    return (nibbles[0::2] | nibbles[1::2] << 4).tobytes()


@cache
def _function(table, verb, name=""):
    camel_case = re.sub(r"(?:^|_)(.)", lambda match: match[1].upper(), name)
    return getattr(import_module(f"tflite.{table}"), f"{table}{verb}{camel_case}")


@cache
def _options_table(op_name):
    """The op's options table: its name, the union field that holds it, and its number there."""
    stem = next((table for table, ops in _SHARED_OPTIONS.items() if op_name in ops), op_name.replace("_", ""))
    for union, enum in (("builtin_options", tflite.BuiltinOptions), ("builtin_options_2", tflite.BuiltinOptions2)):
        for table, number in _members(enum).items():
            if table.lower() == f"{stem.lower()}options":
                return table, union, number
    raise KeyError(f"{op_name} has no options table")


class _Writer:
    def __init__(self):
        self.builder = flatbuffers.Builder(1024)
        self.opcodes = {}
        self.buffers = [self.table("Buffer")]

    def table(self, table, /, **fields):
        _function(table, "Start")(self.builder)
        for name, value in fields.items():
            if value is not None:
                _function(table, "Add", name)(self.builder, value)
        return self.builder.EndObject()

    def string(self, text):
        return None if text is None else self.builder.CreateString(text)

    def numbers(self, values, dtype="int32"):
        return None if values is None else self.builder.CreateNumpyVector(np.array(values, dtype).ravel())

    def tables(self, offsets):
        self.builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            self.builder.PrependUOffsetTRelative(offset)
        return self.builder.EndVector()

    def aligned_bytes(self, data):
        self.builder.Prep(ALIGNMENT, len(data))
        return self.builder.CreateByteVector(data)

    def buffer(self, data):
        if data is None:
            return 0
        self.buffers.append(self.table("Buffer", data=self.aligned_bytes(data)))
        return len(self.buffers) - 1

    def opcode(self, name, version):
        return self.opcodes.setdefault((name, version), len(self.opcodes))

    def operator_code(self, name, version):
        code = name if isinstance(name, int) else BUILTINS.get(name, BUILTINS["CUSTOM"])
        return self.table(
            "OperatorCode",
            custom_code=self.string(name) if _is_custom(name) else None,
            deprecated_builtin_code=min(code, LAST_DEPRECATED_CODE),
            builtin_code=code,
            version=version,
        )

    def subgraph(self, graph):
        operands = [each for node in graph.ops for each in (*node.inputs, *node.outputs, *node.intermediates)]
        listed = dict.fromkeys(each for each in (*graph.tensors, *graph.inputs, *operands, *graph.outputs) if each)
        indices = {each: index for index, each in enumerate(listed)} | {None: -1}

        def locate(tensors):
            return self.numbers([indices[each] for each in tensors])

        return self.table(
            "SubGraph",
            tensors=self.tables([self.tensor(each, index) for index, each in enumerate(listed)]),
            operators=self.tables([self.operator(node, locate) for node in graph.ops]),
            inputs=locate(graph.inputs),
            outputs=locate(graph.outputs),
            name=self.string(graph.name),
        )

    def tensor(self, tensor, index):
        return self.table(
            "Tensor",
            shape=self.numbers(tensor.shape),
            type=TYPES[tensor.dtype] if isinstance(tensor.dtype, str) else tensor.dtype,
            buffer=self.buffer(tensor.data),
            name=self.string(f"t{index}" if tensor.name is None else tensor.name),
            quantization=None if tensor.scale is None else self.quantization(tensor),
            is_variable=tensor.variable,
            sparsity=self.table("SparsityParameters") if tensor.sparse else None,
            shape_signature=self.numbers(tensor.signature),
        )

    def quantization(self, tensor):
        zero_points = tensor.zero_point
        if np.ndim(zero_points) == 0:
            zero_points = [zero_points] * np.size(tensor.scale)
        return self.table(
            "QuantizationParameters",
            scale=self.numbers(tensor.scale, "float32"),
            zero_point=self.numbers(zero_points, "int64"),
            quantized_dimension=tensor.axis,
        )

    def operator(self, node, locate):
        fields = {}
        custom_options = node.custom_options
        if node.options is not None and _is_custom(node.name):
            custom_options = bytes(flexbuffers.Dumps(dict(node.options)))
        elif node.options is not None:
            table, union, number = _options_table(node.name)
            values = {name: self.option(node.name, value) for name, value in node.options.items()}
            fields = {union: self.table(table, **values), f"{union}_type": number}
        return self.table(
            "Operator",
            opcode_index=self.opcode(node.name, node.version),
            inputs=locate(node.inputs),
            outputs=locate(node.outputs),
            intermediates=locate(node.intermediates) if node.intermediates else None,
            custom_options=None if custom_options is None else self.aligned_bytes(custom_options),
            **fields,
        )

    def option(self, op_name, value):
        wide = op_name.startswith("STABLEHLO")
        if isinstance(value, str):
            return self.string(value) if op_name in ("VAR_HANDLE", "STABLEHLO_COMPOSITE") else _ENUMS[value]
        if isinstance(value, bytes):
            return self.aligned_bytes(value)
        if isinstance(value, list | tuple):
            return self.numbers(value, "float32" if op_name == "BUCKETIZE" else "int64" if wide else "int32")
        return value


def _is_custom(name):
    return isinstance(name, str) and name not in BUILTINS
