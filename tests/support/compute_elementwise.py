"""One-op models of the element-wise, normalising and reducing kernels."""

import numpy as np
from support.compute_cases import apply, values
from support.tflite_builder import const


def _softmax(x):
    powers = np.exp(x - x.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


UNARY = {
    "ABS": np.abs,
    "CEIL": np.ceil,
    "COS": np.cos,
    "ELU": lambda x: np.where(x < 0, np.expm1(x), x),
    "EXP": np.exp,
    "FLOOR": np.floor,
    "HARD_SWISH": lambda x: x * np.clip(x + 3, 0, 6) / 6,
    "L2_NORMALIZATION": lambda x: x / np.linalg.norm(x, axis=-1, keepdims=True),
    "LEAKY_RELU": lambda x: np.where(x < 0, x / 4, x),
    "LOG": np.log,
    "LOGISTIC": lambda x: 1 / (1 + np.exp(-x)),
    "LOG_SOFTMAX": lambda x: np.log(_softmax(x)),
    "NEG": np.negative,
    "RELU": lambda x: np.maximum(x, 0),
    "RELU6": lambda x: np.clip(x, 0, 6),
    "ROUND": np.round,
    "RSQRT": lambda x: x**-0.5,
    "SIN": np.sin,
    "SOFTMAX": _softmax,
    "SQRT": np.sqrt,
    "SQUARE": np.square,
    "TANH": np.tanh,
}
BINARY = {
    "ADD": np.add,
    "SUB": np.subtract,
    "MUL": np.multiply,
    "DIV": np.divide,
    "FLOOR_DIV": lambda a, b: np.floor(a / b),
    "FLOOR_MOD": np.mod,
    "SQUARED_DIFFERENCE": lambda a, b: (a - b) ** 2,
    "MAXIMUM": np.maximum,
    "MINIMUM": np.minimum,
    "PRELU": lambda x, alpha: np.where(x < 0, x * alpha, x),
    "ADD_N": np.add,
}
REDUCERS = {"MEAN": np.mean, "SUM": np.sum, "REDUCE_MAX": np.max, "REDUCE_MIN": np.min, "REDUCE_ALL": np.all}

_OPTIONS = {"SOFTMAX": {"beta": 1.0}, "LEAKY_RELU": {"alpha": 0.25}}
_PROBABILITIES = {"int8": (1 / 256, -128), "int16": (1 / 32768, 0)}
_UNIT_RANGE = {"int8": (1 / 128, 0), "int16": (1 / 32768, 0)}
# The output ranges that the converter gives these ops.
_FIXED_OUTPUTS = {
    "SOFTMAX": _PROBABILITIES,
    "LOGISTIC": _PROBABILITIES,
    "TANH": _UNIT_RANGE,
    "L2_NORMALIZATION": _UNIT_RANGE,
    "LOG_SOFTMAX": {"int8": (1 / 16, 127)},
}
# Ops whose kernels cannot rescale get the input's range by default; all others get a different one.
_SAME_RANGE = {"RELU6", "MAXIMUM", "MINIMUM", "REDUCE_MAX", "REDUCE_MIN"}


def _result(op, dtype, shape, changes):
    fields = {"dtype": dtype, "shape": shape, "span": 8.0 if op in _SAME_RANGE else 20.0}
    if fixed := _FIXED_OUTPUTS.get(op, {}).get(dtype):
        fields["scale"], fields["zero_point"] = fixed
    return values(**fields | (changes or {}))


def _positive(shape):
    return np.resize([40, 57, 90, 101, 33], shape)


def unary(op, dtype="float32", shape=(2, 6), *, x=None, output=None, feed=None, **options):
    source = values(**{"dtype": dtype, "shape": shape} | (x or {}))
    feed = feed or ([_positive(shape)] if op == "RSQRT" else None)
    settings = {"atol": 96 if (op, dtype) == ("SOFTMAX", "int16") else None, "feed": feed}
    options = _OPTIONS.get(op, {}) | options
    result = _result(op, dtype, shape, output)
    return apply(op, lambda real: UNARY[op](real.astype(float)), [source], result, **settings, **options)


def binary(op, dtype="float32", left=(2, 6), right=(2, 6), *, x=None, y=None, output=None, feed=None, **options):
    span = 8.0 if op in _SAME_RANGE or op == "ADD_N" else 5.0
    inputs = [
        values(**{"dtype": dtype, "shape": left} | (x or {})),
        values(**{"dtype": dtype, "shape": right, "span": span} | (y or {})),
    ]
    shape = (output or {}).get("shape") or np.broadcast_shapes(left, right)
    result = _result(op, dtype, shape, output)
    if feed is None and (op.endswith(("DIV", "MOD")) or result.dtype == "int32"):
        feed = [_positive(left) * np.resize([1, -1], left), _positive(right) // 2]

    def function(a, b):
        exact = BINARY[op](a.astype(float), b.astype(float))
        return np.trunc(exact) if result.dtype == "int32" and not result.scale else exact

    return apply(op, function, inputs, result, feed=feed, **options)


def reduce(
    op, dtype="float32", shape=(2, 3, 4), axes=(1,), *, keep_dims=False, axes_dtype="int32", x=None, output=None
):
    def function(real):
        return REDUCERS[op](real, axis=tuple({axis % len(shape) for axis in axes}), keepdims=keep_dims)

    inputs = [values(**{"dtype": dtype, "shape": shape} | (x or {})), const(axes, axes_dtype)]
    result = _result(op, dtype, function(np.zeros(shape)).shape, output)
    return apply(op, function, inputs, result, keep_dims=keep_dims)


def cumsum(dtype="float32", axis=1, *, axis_dtype="int32", x=None, output=None):
    inputs = [values(**{"dtype": dtype, "shape": (2, 4)} | (x or {})), const(axis, axis_dtype)]
    result = _result("CUMSUM", dtype, (2, 4), output)
    return apply("CUMSUM", lambda real: np.cumsum(real, axis=1), inputs, result, exclusive=False)
