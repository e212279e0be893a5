"""One-op models of the compute kernels, each with a NumPy function that says what it should give."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from support.probe import probe
from support.tflite_builder import const, one_op, tensor

DTYPES = ["float32", "int8", "int16", "int32", "int64", "uint8", "bool"]
ACTIVATIONS = {
    "NONE": lambda x: x,
    "RELU": lambda x: np.maximum(x, 0),
    "RELU6": lambda x: np.clip(x, 0, 6),
    "RELU_N1_TO_1": lambda x: np.clip(x, -1, 1),
    "TANH": np.tanh,
}
_STEPS = {"int4": 16, "int8": 256, "uint8": 256, "int16": 65536}
_BIAS = {"float32": "float32", "int16": "int64"}


class Case(NamedTuple):
    model: bytes
    reference: Callable
    atol: float | None = None
    inputs: list | None = None

    def probe(self, breaks=None, **overrides):
        __tracebackhide__ = True
        settings = {"reference": self.reference, "atol": self.atol, "inputs": self.inputs} | overrides
        return probe(self.model, breaks=breaks, **settings)


def values(dtype="float32", shape=(2, 6), span=8.0, **fields):
    """An activation. An 8- or 16-bit one is quantised to cover `span`, and an 8-bit one is off centre."""
    if dtype in _STEPS:
        fields = {"scale": span / _STEPS[dtype], "zero_point": {"int8": -3, "uint8": 125}.get(dtype, 0)} | fields
    return tensor(dtype, shape, **fields)


def stored(dtype, shape, *, span=1.0, scale=None, zero_point=0, axis=None, seed=0):
    """A random constant, and the real values that it stands for. With `axis`, each channel has its own scale."""
    real = np.random.default_rng(seed).uniform(-span / 2, span / 2, shape)
    if dtype == "float32":
        return const(real, dtype), real
    scale = scale or span / (_STEPS[dtype] - 2)
    scales = np.float32(scale) if axis is None else np.float32(scale * np.linspace(1, 3, shape[axis]))
    spread = scales if axis is None else scales.reshape([-1 if at == axis else 1 for at in range(len(shape))])
    zero_point += 128 if dtype == "uint8" else 0
    limits = np.iinfo("int8" if dtype == "int4" else dtype)
    steps = np.clip(np.round(real / spread) + zero_point, limits.min, limits.max)
    return const(steps, dtype, scales.tolist(), zero_point, axis=axis or 0), (steps - zero_point) * spread


def apply(op, function, inputs, output, *, atol=None, feed=None, **options):
    """`function` gets the real values of the inputs that are not constant."""

    def reference(*arrays):
        with np.errstate(all="ignore"):
            result = ACTIVATIONS[options.get("fused_activation_function", "NONE")](np.asarray(function(*arrays)))
        return result.reshape(output.shape) if result.size == np.prod(output.shape) else result

    if atol is None and output.dtype == "int16" and output.scale:
        atol = 24  # these kernels interpolate tables, and multiply by 15-bit factors
    return Case(one_op(op, inputs, [output], **options), reference, atol, feed)


def _operands(x, weights_shape, units, axis, weights, bias):
    """A layer's weights and bias. Each is described by a dict of changes; a bias may be "absent" or "omitted"."""
    weights = {"dtype": "int8" if x.dtype in ("int8", "int16") else x.dtype, "shape": weights_shape} | weights
    if weights.pop("per_channel", False):
        weights["axis"] = axis
    if weights["dtype"] not in (*_STEPS, "float32"):
        weights["scale"] = 0.25
    filters, real_filters = stored(**weights)
    if isinstance(bias, str):
        return [filters, None] if bias == "omitted" else [filters], real_filters, 0
    dtype = bias.get("dtype", _BIAS.get(x.dtype, "int32"))
    real = np.linspace(-1, 1, bias.get("size", units))
    if dtype == "float32":
        return [filters, const(real, dtype)], real_filters, real
    scales = bias.get("stretch", 1) * (x.scale or 1) * np.resize(filters.scale or 1, real.size)
    steps = np.clip(np.round(real / scales), np.iinfo(dtype).min, np.iinfo(dtype).max)
    offsets = const(steps, dtype, scales.tolist() if np.ndim(filters.scale) else scales[0])
    return [filters, offsets], real_filters, steps * scales


def _output(x, shape, changes):
    return values(**{"dtype": x.dtype, "shape": shape, "span": 24.0} | changes)


def windows(image, size, stride=1, dilation=1, padding="VALID", fill=0.0):
    """Every window of an NHWC image, as batch, row, column, channel, window row, window column."""
    reach = (size - 1) * dilation + 1
    if padding == "SAME":
        missing = [max((-(-length // stride) - 1) * stride + reach - length, 0) for length in image.shape[1:3]]
        image = np.pad(image, [(0, 0), *((n // 2, n - n // 2) for n in missing), (0, 0)], constant_values=fill)
    view = np.lib.stride_tricks.sliding_window_view(image, (reach, reach), axis=(1, 2))
    return view[:, ::stride, ::stride, :, ::dilation, ::dilation]


def conv(dtype="int8", *, depthwise=0, groups=1, size=3, stride=1, dilation=1, padding="SAME", shape=(1, 5, 6, 4),
         x=None, weights=None, bias=None, output=None, **options):  # fmt: skip
    """CONV_2D, or with `depthwise` as the depth multiplier, DEPTHWISE_CONV_2D."""
    image = values(**{"dtype": dtype, "shape": shape} | (x or {}))
    units = shape[3] * depthwise or 6
    layout = (1, size, size, units) if depthwise else (units, size, size, shape[3] // groups)
    constants, filters, offsets = _operands(image, layout, units, 3 if depthwise else 0, weights or {}, bias or {})

    def function(real):
        patches = windows(real.reshape(shape).astype(float), size, stride, dilation, padding)
        if depthwise:
            return np.einsum("nhwcij,ijc->nhwc", patches.repeat(depthwise, axis=3), filters[0]) + offsets
        parts = zip(np.split(patches, groups, axis=3), np.split(filters, groups), strict=True)
        return np.concatenate([np.einsum("nhwcij,oijc->nhwo", *part) for part in parts], axis=3) + offsets

    result = _output(image, (*windows(np.empty(shape), size, stride, dilation, padding).shape[:3], units), output or {})
    options = ({"depth_multiplier": depthwise} if depthwise else {}) | options
    options |= {f"stride_{axis}": stride for axis in "hw"} | {f"dilation_{axis}_factor": dilation for axis in "hw"}
    op = "DEPTHWISE_CONV_2D" if depthwise else "CONV_2D"
    return apply(op, function, [image, *constants], result, padding=padding, **options)


def transpose_conv(dtype="int8", *, groups=1, x=None, weights=None, bias=None, output=None, **options):
    image, shape = values(**{"dtype": dtype, "shape": (1, 2, 3, 4)} | (x or {})), (1, 4, 6, 6)
    constants, filters, offsets = _operands(image, (6, 2, 2, 4 // groups), 6, 0, weights or {}, bias or {})

    def function(real):
        parts = zip(np.split(real.astype(float), groups, axis=3), np.split(filters, groups), strict=True)
        return np.concatenate([np.einsum("nhwc,oijc->nhiwjo", *part) for part in parts], 5).reshape(shape) + offsets

    inputs = [const(shape), constants[0], image, *constants[1:]]
    options |= {"padding": "VALID", "stride_h": 2, "stride_w": 2}
    return apply("TRANSPOSE_CONV", function, inputs, _output(image, shape, output or {}), **options)


def dense(dtype="int8", *, shape=(2, 8), units=5, x=None, weights=None, bias=None, output=None, **options):
    rows = values(**{"dtype": dtype, "shape": shape} | (x or {}))
    constants, matrix, offsets = _operands(rows, (units, shape[-1]), units, 0, weights or {}, bias or {})
    result = _output(rows, (*shape[:-1], units), output or {})
    options.setdefault("keep_num_dims", True)
    return apply("FULLY_CONNECTED", lambda real: real @ matrix.T + offsets, [rows, *constants], result, **options)


def matmul(dtype="float32", left=(2, 3, 4), right=(2, 4, 5), *, rhs=None, output=None, adj_x=False, adj_y=False):
    def function(a, b):
        return (a.swapaxes(-1, -2) if adj_x else a) @ (b.swapaxes(-1, -2) if adj_y else b)

    inputs = [values(dtype, left), values(**{"dtype": dtype, "shape": right, "span": 2.0} | (rhs or {}))]
    shape = (output or {}).get("shape") or function(np.zeros(left), np.zeros(right)).shape
    return apply("BATCH_MATMUL", function, inputs, _output(inputs[0], shape, output or {}), adj_x=adj_x, adj_y=adj_y)


POOLS = {
    "AVERAGE_POOL_2D": lambda patches: np.nanmean(patches, axis=(4, 5)),
    "MAX_POOL_2D": lambda patches: np.nanmax(patches, axis=(4, 5)),
    "L2_POOL_2D": lambda patches: np.sqrt(np.nanmean(patches**2, axis=(4, 5))),
}


def pool(op, dtype="int8", *, shape=(1, 5, 6, 4), size=2, padding="SAME", x=None, output=None, **options):
    def function(real):
        return POOLS[op](windows(real.reshape(shape).astype(float), size, 2, padding=padding, fill=np.nan))

    image = values(**{"dtype": dtype, "shape": shape} | (x or {}))
    result = values(**{"dtype": dtype, "shape": function(np.zeros(shape)).shape} | (output or {}))
    options |= {"padding": padding, "stride_h": 2, "stride_w": 2, "filter_height": size, "filter_width": size}
    return apply(op, function, [image], result, **options)
