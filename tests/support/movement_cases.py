"""One-op models for the kernels that move, compare or convert values, each with its NumPy meaning.

`case("PAD", "int8", (2, 4))` is a sound model where the op allows one; a test then changes one thing about it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from support.probe import probe
from support.tflite_builder import Tensor, const, one_op, tensor

QUANTIZATION = {"int8": (0.05, 3), "uint8": (0.05, 131), "int16": (0.001, 0)}


@dataclass
class Case:
    inputs: list[Tensor]
    meaning: Callable  # of the inputs that are not constants
    options: dict | None = None
    output_dtype: str | None = None  # by default, that of the data
    op: str = ""
    outputs: list[Tensor] = field(default_factory=list)
    fed: dict[int, np.ndarray] = field(default_factory=dict)  # constants that became model inputs, by position

    @property
    def model(self):
        return one_op(self.op, self.inputs, self.outputs, options=self.options)

    def with_input(self, position, operand):
        return replace(self, inputs=[*self.inputs[:position], operand, *self.inputs[position + 1 :]])

    def with_outputs(self, **fields):
        return replace(self, outputs=[replace(output, **fields) for output in self.outputs])

    def with_options(self, **options):
        return replace(self, options={**(self.options or {}), **options})

    def values(self, position):
        operand = self.inputs[position]
        return np.frombuffer(operand.data, operand.dtype).reshape(operand.shape)

    def retyped(self, position, dtype):
        return self.with_input(position, const(self.values(position), dtype))

    def at_run_time(self, position):
        """The same model, with one constant fed as an input instead."""
        changed = self.with_input(position, replace(self.inputs[position], data=None))
        return replace(changed, fed={**self.fed, position: self.values(position)})

    def probe(self, breaks=None, **keywords):
        __tracebackhide__ = True
        positions = [position for position, operand in enumerate(self.inputs) if operand.data is None]

        def reference(*arrays):
            return self.meaning(*(array for at, array in zip(positions, arrays, strict=True) if at not in self.fed))

        keywords = {"inputs": [self.fed.get(position) for position in positions], "reference": reference} | keywords
        return probe(self.model, breaks=breaks, **keywords)


def data(dtype, shape):
    return tensor(dtype, shape, *QUANTIZATION.get(dtype, ()))


def case(op, dtype="float32", shape=(2, 4, 2, 4)):
    return finish(op, RECIPES[op](data(dtype, shape)), dtype)


def finish(op, recipe, dtype="float32"):
    """Give a recipe the outputs that its meaning implies."""
    results = recipe.meaning(*(np.zeros(each.shape) for each in recipe.inputs if each.data is None))
    results = results if isinstance(results, list) else [results]
    return replace(recipe, op=op, outputs=[data(recipe.output_dtype or dtype, np.shape(each)) for each in results])


def _rank(x):
    return len(x.shape)


def _real(x, raw):
    return raw if x.scale is None else (raw - x.zero_point) * x.scale


def _scalar(x, raw):
    return const(raw, x.dtype, x.scale, x.zero_point)


def _last_axis(x, value, others):
    return [others] * (_rank(x) - 1) + [value]


def _compare(function, x):
    return Case([x, replace(x, shape=x.shape[-1:])], function, output_dtype="bool")


def _pad(x, mode="constant", **keywords):
    widths = _last_axis(x, [1, 1], [0, 0])
    return Case([x, const(widths)], partial(np.pad, pad_width=widths, mode=mode, **keywords))


def _pad_v2(x):
    padded = _pad(x, constant_values=_real(x, 1))
    return replace(padded, inputs=[*padded.inputs, _scalar(x, 1)])


def _strided_slice(x):
    bounds = [_last_axis(x, 1, 0), list(x.shape), _last_axis(x, 2, 1)]
    return Case([x, *map(const, bounds)], lambda a: a[..., 1::2], {})


def _update_slice(x):
    def meaning(a, update):
        return np.concatenate([a[..., :1], update, a[..., 2:]], -1)

    return Case([x, replace(x, shape=(*x.shape[:-1], 1)), const(_last_axis(x, 1, 0))], meaning)


def _space_to_batch(x):
    spatial = _rank(x) - 2
    block, paddings = [2] + [1] * (spatial - 1), [[0, 0]] * max(spatial, 1)
    return Case([x, const(block), const(paddings)], lambda a: np.concatenate([a[:, 0::2], a[:, 1::2]]))


def _batch_to_space(x):
    def meaning(a):
        return np.stack(np.split(a, 2), 2).reshape(len(a) // 2, -1, *a.shape[2:])

    return replace(_space_to_batch(x), meaning=meaning)


def _depth_to_space(a):
    *outer, height, width, _ = a.shape
    return a.reshape(*outer, height, width, 2, 2, -1).swapaxes(-4, -3).reshape(*outer, height * 2, width * 2, -1)


def _space_to_depth(a):
    *outer, height, width, depth = a.shape
    blocks = a.reshape(*outer, height // 2, 2, width // 2, 2, depth).swapaxes(-4, -3)
    return blocks.reshape(*outer, height // 2, width // 2, -1)


def _resize(x):
    """Halving the height samples whole pixels, so both resize kernels mean the same."""
    return Case([x, const([x.shape[-3] // 2, x.shape[-2]])], lambda a: a[..., ::2, :, :], {})


RECIPES = {
    "ARG_MAX": lambda x: Case([x, const(-1)], partial(np.argmax, axis=-1), {"output_type": "int32"}, "int32"),
    "ARG_MIN": lambda x: Case([x, const(-1)], partial(np.argmin, axis=-1), {"output_type": "int32"}, "int32"),
    "BATCH_TO_SPACE_ND": _batch_to_space,
    "BROADCAST_TO": lambda x: Case(
        [replace(x, shape=(1, *x.shape[1:])), const(x.shape)], partial(np.broadcast_to, shape=x.shape)
    ),
    "CONCATENATION": lambda x: Case([x, replace(x)], lambda *parts: np.concatenate(parts, -1), {"axis": -1}),
    "DEPTH_TO_SPACE": lambda x: Case([x], _depth_to_space, {"block_size": 2}),
    "DYNAMIC_UPDATE_SLICE": _update_slice,
    "EMBEDDING_LOOKUP": lambda x: Case([const([1, 0, 1]), x], lambda a: a[[1, 0, 1]]),
    "EQUAL": partial(_compare, np.equal),
    "EXPAND_DIMS": lambda x: Case([x, const(-1)], lambda a: a[..., None]),
    "FILL": lambda x: Case([const(x.shape, "int32"), replace(x, shape=())], lambda a: np.full(x.shape, a)),
    "GATHER": lambda x: Case([x, const([1, 0, 1])], lambda a: a[..., [1, 0, 1]], {"axis": -1}),
    "GATHER_ND": lambda x: Case([x, const([[1], [0], [1]])], lambda a: a[[1, 0, 1]]),
    "GREATER": partial(_compare, np.greater),
    "GREATER_EQUAL": partial(_compare, np.greater_equal),
    "LESS": partial(_compare, np.less),
    "LESS_EQUAL": partial(_compare, np.less_equal),
    "LOGICAL_AND": partial(_compare, np.logical_and),
    "LOGICAL_NOT": lambda x: Case([x], np.logical_not),
    "LOGICAL_OR": partial(_compare, np.logical_or),
    "MIRROR_PAD": lambda x: _pad(x, "reflect").with_options(mode="REFLECT"),
    "NOT_EQUAL": partial(_compare, np.not_equal),
    "PACK": lambda x: Case([x, replace(x)], lambda *parts: np.stack(parts, -1), {"values_count": 2, "axis": -1}),
    "PAD": _pad,
    "PADV2": _pad_v2,
    "RESHAPE": lambda x: Case([x, const([-1])], np.ravel),
    "RESIZE_BILINEAR": _resize,
    "RESIZE_NEAREST_NEIGHBOR": _resize,
    "REVERSE_V2": lambda x: Case([x, const([-1])], lambda a: a[..., ::-1]),
    "SELECT_V2": lambda x: Case([tensor("bool", x.shape[-1:]), x, replace(x)], np.where),
    "SHAPE": lambda x: Case([x], lambda a: np.array(a.shape), {"out_type": "int32"}, "int32"),
    "SLICE": lambda x: Case([x, const(_last_axis(x, 1, 0)), const(_last_axis(x, 1, -1))], lambda a: a[..., 1:2]),
    "SPACE_TO_BATCH_ND": _space_to_batch,
    "SPACE_TO_DEPTH": lambda x: Case([x], _space_to_depth, {"block_size": 2}),
    "SPLIT": lambda x: Case([const(-1), x], lambda a: np.split(a, 2, -1), {"num_splits": 2}),
    "SPLIT_V": lambda x: Case([x, const([1, -1]), const(-1)], lambda a: np.split(a, [1], -1), {"num_splits": 2}),
    "SQUEEZE": lambda x: Case([replace(x, shape=(1, *x.shape[1:]))], lambda a: a[0], {"squeeze_dims": [0]}),
    "STRIDED_SLICE": _strided_slice,
    "TRANSPOSE": lambda x: Case([x, const(range(_rank(x))[::-1])], np.transpose),
    "UNPACK": lambda x: Case([x], lambda a: list(np.moveaxis(a, -1, 0)), {"num": x.shape[-1], "axis": -1}),
    "ZEROS_LIKE": lambda x: Case([replace(x, zero_point=0)], np.zeros_like),
}
