"""Small ONNX models in a line or two.

    one_op("Conv", [("float32", [1, 3, 8, 8]), ones(4, 3, 3, 3)], strides=[2, 2])
    build([node("Relu", "x", "t"), node("Add", "t w", "y")], {"x": ("float32", ["N", 4]), "w": ones(4)})

An operand is `(dtype, shape)` for a graph input, a NumPy array for an initializer, or None where it is omitted.
Each gives a ModelProto: `read` turns that into the op list, and `save` into a file.
"""

import io

import numpy as np
import onnx
from onnx import helper, numpy_helper

from oplint.readers.onnx import read_onnx
from oplint.readers.onnx.protos import DTYPE_NUMBERS

OPSET = 17


def ones(*shape, dtype="float32"):
    return np.ones(shape, dtype)


def ints(*values):
    return np.array(values, np.int64)


def floats(*values):
    return np.array(values, np.float32)


def _names(names):
    return names.split() if isinstance(names, str) else list(names)


def node(op, inputs, outputs, **attributes):
    """Names are a list, or one string with spaces between them. `name` and `domain` are accepted too."""
    attributes = {
        key: numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
        for key, value in attributes.items()
    }
    return helper.make_node(op, _names(inputs), _names(outputs), **attributes)


def value_info(name, declared=None):
    if declared is None:
        return onnx.ValueInfoProto(name=name)
    return helper.make_tensor_value_info(name, DTYPE_NUMBERS[declared[0]], declared[1])


def graph(nodes, operands=None, outputs=None, declared=None, name="main"):
    """`outputs` defaults to the last node's. `declared` maps names to the `(dtype, shape)` that the file states."""
    operands, declared = operands or {}, declared or {}
    outputs = _names(outputs) if outputs else [output for output in nodes[-1].output if output]
    stored = {key: np.asarray(value) for key, value in operands.items() if isinstance(value, (np.ndarray, np.generic))}
    return helper.make_graph(
        nodes,
        name,
        [value_info(key, value) for key, value in operands.items() if key not in stored],
        [value_info(output, declared.get(output)) for output in outputs],
        [numpy_helper.from_array(value, key) for key, value in stored.items()],
        value_info=[value_info(key, value) for key, value in declared.items() if key not in outputs],
    )


def build(nodes, operands=None, outputs=None, *, opset=OPSET, declared=None, functions=()):
    domains = sorted({member.domain for member in nodes} - {"", "ai.onnx"})
    return helper.make_model(
        graph(nodes, operands, outputs, declared),
        opset_imports=[helper.make_opsetid("", opset), *(helper.make_opsetid(domain, 1) for domain in domains)],
        functions=functions,
        ir_version=10,
    )


def one_op(op, operands, *, opset=OPSET, outputs=1, **attributes):
    """Inputs are named x0, x1, ... and outputs y0, y1, ..."""
    names = ["" if operand is None else f"x{position}" for position, operand in enumerate(operands)]
    only = node(op, names, [f"y{position}" for position in range(outputs)], **{"name": op.lower(), **attributes})
    return build([only], {name: operand for name, operand in zip(names, operands, strict=True) if name}, opset=opset)


def read(proto, label="model.onnx"):
    return read_onnx(io.BytesIO(proto.SerializeToString()), label)


def save(proto, path):
    path.write_bytes(proto.SerializeToString())
    return str(path)
