"""Write the files under rules/formats/ that derive from the `tflite` and `onnx` packages.

Importing either package costs more than checking a model, so the facts that every run needs are kept as data.
"""

import json
import re
from pathlib import Path

import onnx
import tflite

FORMATS = Path(__file__).parent.parent / "rules" / "formats"

# In tflite-micro's schema.fbs at 90b983c, but not yet in the tflite package.
NEWER_OPERATORS = {209: "STABLEHLO_CASE"}
NEWER_DTYPES = {19: "int2", 20: "uint4", 21: "float8_e4m3fn", 22: "float8_e5m2"}

ENUM_FIELDS = {
    "padding": tflite.Padding,
    "fused_activation_function": tflite.ActivationFunctionType,
    "weights_format": tflite.FullyConnectedOptionsWeightsFormat,
    "kernel_type": tflite.LSTMKernelType,
    "mode": tflite.MirrorPadMode,
}
DTYPE_FIELDS = ["output_type", "out_type", "in_data_type", "out_data_type", "idx_out_type", "quantized_bias_type"]

# The options of the ops that microcontroller models use. The reader decodes all others with the tflite package.
COMMON_OPTIONS = {
    "Add": "ADD",
    "ArgMax": "ARG_MAX",
    "ArgMin": "ARG_MIN",
    "BatchMatMul": "BATCH_MATMUL",
    "CallOnce": "CALL_ONCE",
    "Cast": "CAST",
    "Concatenation": "CONCATENATION",
    "Conv2D": "CONV_2D",
    "Cumsum": "CUMSUM",
    "DepthToSpace": "DEPTH_TO_SPACE",
    "DepthwiseConv2D": "DEPTHWISE_CONV_2D",
    "Div": "DIV",
    "FullyConnected": "FULLY_CONNECTED",
    "Gather": "GATHER",
    "If": "IF",
    "L2Norm": "L2_NORMALIZATION",
    "LeakyRelu": "LEAKY_RELU",
    "MirrorPad": "MIRROR_PAD",
    "Mul": "MUL",
    "Pack": "PACK",
    "Pool2D": "AVERAGE_POOL_2D L2_POOL_2D MAX_POOL_2D",
    "Reducer": "MEAN REDUCE_ALL REDUCE_ANY REDUCE_MAX REDUCE_MIN REDUCE_PROD SUM",
    "Reshape": "RESHAPE",
    "ResizeBilinear": "RESIZE_BILINEAR",
    "ResizeNearestNeighbor": "RESIZE_NEAREST_NEIGHBOR",
    "ReverseSequence": "REVERSE_SEQUENCE",
    "SVDF": "SVDF",
    "Shape": "SHAPE",
    "Softmax": "SOFTMAX",
    "SpaceToDepth": "SPACE_TO_DEPTH",
    "Split": "SPLIT",
    "SplitV": "SPLIT_V",
    "Squeeze": "SQUEEZE",
    "StridedSlice": "STRIDED_SLICE",
    "Sub": "SUB",
    "TransposeConv": "TRANSPOSE_CONV",
    "UnidirectionalSequenceLSTM": "UNIDIRECTIONAL_SEQUENCE_LSTM",
    "Unpack": "UNPACK",
    "VarHandle": "VAR_HANDLE",
    "While": "WHILE",
}
STRUCT_CODES = {"Bool": "?", "Int8": "b", "Int32": "i", "Uint32": "I", "Int64": "q", "Float32": "f"}


def names(enum: type) -> dict[int, str]:
    return {number: name for name, number in vars(enum).items() if not name.startswith("_")}


def in_order(by_number: dict[int, str]) -> list[str]:
    return [by_number[number] for number in range(len(by_number))]


class SlotRecorder:
    """Stands in for a flatbuffers Builder, and returns the slot that a generated `...Add...` function writes."""

    def __getattr__(self, method: str):
        def record(slot, _value, default):
            self.seen = (slot, method.removeprefix("Prepend").removesuffix("Slot"), default)

        return record


def option_fields(table: str) -> list[list[object]]:
    """[name, slot, struct code or 'string' or 'vector', default] for each field."""
    fields = []
    for function in dir(tflite):
        if function.startswith(f"{table}Add"):
            field = function.removeprefix(f"{table}Add")
            recorder = SlotRecorder()
            getattr(tflite, function)(recorder, 0)
            slot, kind, default = recorder.seen
            code = STRUCT_CODES.get(kind) or ("vector" if hasattr(tflite, f"{table}Start{field}Vector") else "string")
            name = re.sub(r"(?<!^)(?=[A-Z])", "_", field).lower()
            fields.append([name, slot, code, bool(default) if code == "?" else default])
    return sorted(fields, key=lambda field: field[1])


def tflite_schema() -> str:
    dtypes = in_order({number: name.lower() for number, name in names(tflite.TensorType).items()} | NEWER_DTYPES)
    tables = names(tflite.BuiltinOptions)
    common = {f"{name}Options": ops.split() for name, ops in COMMON_OPTIONS.items()}
    schema = {
        "operators": in_order(names(tflite.BuiltinOperator) | NEWER_OPERATORS),
        "dtypes": dtypes,
        "enums": {field: in_order(names(enum)) for field, enum in ENUM_FIELDS.items()},
        "dtype_fields": DTYPE_FIELDS,
        "options_of": {op: vars(tflite.BuiltinOptions)[table] for table, ops in common.items() for op in ops},
        "layouts": {
            number: option_fields(table)
            for number, table in tables.items()
            if table in common or (number and not option_fields(table))
        },
    }
    return "{\n" + ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in schema.items()) + "\n}\n"


def onnx_operands() -> str:
    def spell(parameters) -> str:
        variadic = onnx.defs.OpSchema.FormalParameterOption.Variadic
        return " ".join(parameter.name + "*" * (parameter.option == variadic) for parameter in parameters)

    schemas = sorted((schema for schema in onnx.defs.get_all_schemas() if not schema.domain), key=lambda s: s.name)
    lines = [f'{schema.name} = "{spell(schema.inputs)} -> {spell(schema.outputs)}"' for schema in schemas]
    heading = '# Default operand names of ONNX ops, as "inputs -> outputs". Written by tools/generate_formats.py.'
    return "\n".join([heading, *lines, ""])


def onnx_attributes() -> str:
    names: dict[str, set[str]] = {}
    for schema in onnx.defs.get_all_schemas_with_history():
        if not schema.domain:
            names.setdefault(schema.name, set()).update(schema.attributes.keys() - {"consumed_inputs"})
    lines = [f'{op} = "{" ".join(sorted(found))}"' for op, found in sorted(names.items()) if found]
    heading = "# The attributes that each ONNX op has at any opset. Written by tools/generate_formats.py."
    return "\n".join([heading, *lines, ""])


if __name__ == "__main__":
    (FORMATS / "tflite_schema.json").write_text(tflite_schema(), encoding="utf-8")
    (FORMATS / "onnx.toml").write_text(onnx_operands(), encoding="utf-8")
    (FORMATS / "onnx_attributes.toml").write_text(onnx_attributes(), encoding="utf-8")
