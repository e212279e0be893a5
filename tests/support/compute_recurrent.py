"""One-op models of the fused LSTM and SVDF kernels."""

import numpy as np
from support.compute_cases import ACTIVATIONS, Case, stored, values
from support.tflite_builder import const, one_op, tensor

STEPS, FEATURES, UNITS = 4, 3, 5


def _sigmoid(x):
    return 1 / (1 + np.exp(-x))


def lstm(dtype="float32", *, weights=None, bias=None, x=None, hidden=None, cell=None, output=None, replace=None,
         count=24, activation="TANH", time_major=False):  # fmt: skip
    """`replace` maps input positions to other tensors, or to None."""
    is_float = dtype == "float32"
    outer = (STEPS, 1) if time_major else (1, STEPS)
    sequence = values(**{"dtype": dtype, "shape": (*outer, FEATURES)} | (x or {}))
    weights = {"dtype": "float32" if is_float else "int8", "span": 2.0} | (weights or {})
    matrices = [stored(shape=(UNITS, FEATURES if seed < 4 else UNITS), seed=seed, **weights) for seed in range(8)]
    bias = bias or {"float32": "float32", "int16": "int64"}.get(dtype, "int32")
    bias_scale = None if bias == "float32" else (sequence.scale or 0.01) * np.ravel(matrices[0][0].scale or 1)[0]
    biases = [stored(bias, (UNITS,), scale=bias_scale, seed=seed) for seed in range(4)]
    state = {"shape": (1, UNITS), "variable": True}
    cell_range = {"dtype": "float32"} if is_float else {"dtype": "int16", "scale": 2**-12}
    states = [
        values(**state | {"dtype": dtype, "span": 2.0} | (hidden or {})),
        tensor(**state | cell_range | (cell or {})),
    ]
    inputs = [sequence, *(each for each, _ in matrices), *[None] * 3, *(each for each, _ in biases), None, None]
    inputs += [*states, *[None] * 4]
    inputs = [(replace or {}).get(position, each) for position, each in enumerate(inputs)][:count]
    result = values(**{"dtype": dtype, "shape": (*outer, UNITS), "span": 2.0} | (output or {}))

    def reference(real):
        h = c = np.zeros(UNITS)
        history = []
        for frame in real.reshape(-1, FEATURES):
            i, f, g, o = (matrices[n][1] @ frame + matrices[n + 4][1] @ h + biases[n][1] for n in range(4))
            c = _sigmoid(f) * c + _sigmoid(i) * ACTIVATIONS[activation](g)
            h = _sigmoid(o) * ACTIVATIONS[activation](c)
            history.append(h)
        return np.array(history)

    options = {"fused_activation_function": activation, "time_major": time_major}
    model = one_op("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, [result], **options)
    return Case(model, reference, {"int8": 2, "int16": 64}.get(dtype))


def svdf(dtype="float32", *, state="int16", time=None, feature=None, bias_stretch=1, variable=True, memory=3, rank=2):
    """One Invoke() from a cleared state. A `bias_stretch` of None leaves the bias out."""
    is_float, filters = dtype == "float32", UNITS * 2
    state = "float32" if is_float else state
    frame = values(dtype, (1, FEATURES))
    features = stored(**{"dtype": "float32" if is_float else "int8", "shape": (filters, FEATURES)} | (feature or {}))
    times = stored(time or state, (filters, 3), seed=1)
    history = values(state, (1, filters * memory), span=12.0, zero_point=0, variable=variable)
    offsets = np.linspace(-1, 1, UNITS) if bias_stretch else 0
    if not bias_stretch:
        bias = None
    elif is_float:
        bias = const(offsets, "float32")
    else:
        scale = history.scale * times[0].scale * bias_stretch
        bias = const(np.round(offsets / scale), "int32", scale)

    def reference(real):
        return ((features[1] @ real[0]) * times[1][:, -1]).reshape(UNITS, 2).sum(axis=1) + offsets

    inputs = [frame, features[0], times[0], bias, history]
    return Case(one_op("SVDF", inputs, [values(dtype, (1, UNITS), span=10.0)], rank=rank), reference)
