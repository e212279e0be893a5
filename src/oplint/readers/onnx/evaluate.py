"""Computes the small values that shape arithmetic produces. Open dimensions pass through as their names."""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any, TypeAlias

import numpy as np

from oplint.dtypes import BITS
from oplint.readers.onnx.known import Element, Known
from oplint.readers.onnx.limits import MAX_VALUES

Array: TypeAlias = Any  # NumPy's, of Python objects, so that integers stay exact and names survive
Rule: TypeAlias = Callable[[Sequence[Array], Mapping[str, Any], tuple[int, ...]], Array]

_OPERAND_ERRORS = (ArithmeticError, LookupError, TypeError, ValueError, AttributeError)


@np.errstate(all="ignore")
def evaluate(
    op: str, attributes: Mapping[str, Any], inputs: Sequence[Known | None], outputs: Sequence[Known]
) -> list[tuple[Element, ...] | None]:
    """The flat contents of each output, given its dtype and shape; None where they cannot be computed."""
    nothing: list[tuple[Element, ...] | None] = [None] * len(outputs)
    if not inputs or inputs[0] is None or not outputs:
        return nothing
    try:
        if op == "Shape":
            return [_shape(inputs[0], attributes)]
        if op == "Size":
            return [None if inputs[0].size is None else (inputs[0].size,)]
        if op not in _RULES or any(operand and operand.value is None for operand in inputs):
            return nothing
        if any(output.size is None or output.size > MAX_VALUES for output in outputs):
            return nothing
        arrays: list[Array] = [
            operand and np.array(operand.value, object).reshape(operand.static_shape or ()) for operand in inputs
        ]
        shapes = [output.static_shape or () for output in outputs]
        if op == "Split":
            axis = attributes.get("axis", 0)
            results = np.split(arrays[0], np.cumsum([shape[axis] for shape in shapes[:-1]], dtype=int), axis)
        else:
            results = [_RULES[op](arrays, attributes, shapes[0])]
        return [
            tuple(_as_dtype(item, output.dtype) for item in np.asarray(result, object).reshape(shape).flat)
            for result, output, shape in zip(results, outputs, shapes, strict=True)
        ]
    except _OPERAND_ERRORS:  # operands that the op would refuse at run time too
        return nothing


def _shape(data: Known, attributes: Mapping[str, Any]) -> tuple[Element, ...] | None:
    return None if data.shape is None else data.shape[attributes.get("start", 0) : attributes.get("end")]


def _as_dtype(item: Element, dtype: str | None) -> Element:
    if item is None or isinstance(item, str):
        return item if dtype in ("int32", "int64") else None
    if dtype == "bool":
        return int(bool(item))
    if dtype in ("float16", "float32", "float64"):
        return float(np.dtype(dtype).type(item))
    if dtype is None or "int" not in dtype:
        raise TypeError(dtype)
    span = 1 << BITS[dtype]
    lowest = 0 if dtype.startswith("u") else -span // 2
    return (int(item) - lowest) % span + lowest


def _elementwise(function: Callable[..., Any], open_result: Callable[..., Element] = lambda *_: None) -> Rule:
    def apply(*items: Element) -> Any:
        return function(*items) if all(isinstance(item, (int, float)) for item in items) else open_result(*items)

    return lambda arrays, *_: np.frompyfunc(apply, len(arrays), 1)(*arrays)


def _divide(left: float, right: float) -> float:
    if isinstance(left, float) or isinstance(right, float):
        return left / right
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


def _times_one(left: Element, right: Element) -> Element:
    return left if right == 1 else right if left == 1 else None


def _open_equal(left: Element, right: Element) -> Element:
    """Exporters compare shapes with -1 before Expand, and no dimension is negative."""
    names = [item for item in (left, right) if isinstance(item, str)]
    negative = any(isinstance(item, int) and item < 0 for item in (left, right))
    return 0 if names and negative else 1 if names and left == right else None


def _choose(condition: Element, left: Element, right: Element) -> Element:
    return None if condition is None else left if condition else right


def _modulo(arrays: Sequence[Array], attributes: Mapping[str, Any], shape: tuple[int, ...]) -> Array:
    return _elementwise(math.fmod if attributes.get("fmod") else operator.mod)(arrays, attributes, shape)


def _slice(arrays: Sequence[Array], *_: object) -> Array:
    data, starts, ends = arrays[:3]
    axes, steps = (*arrays[3:], None, None)[:2]
    index = [slice(None)] * data.ndim
    for position, (start, end) in enumerate(zip(starts, ends, strict=True)):
        step = 1 if steps is None else steps[position]
        index[position if axes is None else axes[position]] = slice(int(start), int(end), int(step))
    return data[tuple(index)]


def _reduction(function: Callable[[Any, Any], Any]) -> Rule:
    """Only over the whole tensor, which is how shapes are reduced."""
    return lambda arrays, *_: reduce(function, (item + 0 for item in arrays[0].flat))


_RULES: dict[str, Rule] = {
    **dict.fromkeys(
        ("Identity", "Reshape", "Squeeze", "Unsqueeze", "Flatten", "Cast", "Split"), lambda arrays, *_: arrays[0]
    ),
    "CastLike": lambda arrays, *_: arrays[0],
    "Concat": lambda arrays, attributes, _: np.concatenate(arrays, attributes["axis"]),
    "Gather": lambda arrays, attributes, _: np.take(arrays[0], arrays[1].astype(int), attributes.get("axis", 0)),
    "Transpose": lambda arrays, attributes, _: np.transpose(arrays[0], attributes.get("perm")),
    "Expand": lambda arrays, _, shape: np.broadcast_to(arrays[0], shape),
    "ConstantOfShape": lambda _, attributes, shape: np.full(shape, attributes.get("value", (0.0,))[0], object),
    "Range": lambda arrays, _, shape: [arrays[0].item() + step * arrays[2].item() for step in range(shape[0])],
    "Slice": _slice,
    "Mod": _modulo,
    "Add": _elementwise(operator.add),
    "Sub": _elementwise(operator.sub),
    "Mul": _elementwise(operator.mul, _times_one),
    "Div": _elementwise(_divide),
    "Pow": _elementwise(math.pow),
    "Neg": _elementwise(operator.neg),
    "Abs": _elementwise(abs),
    "Floor": _elementwise(math.floor),
    "Ceil": _elementwise(math.ceil),
    "Round": _elementwise(round),
    "Sqrt": _elementwise(math.sqrt),
    "Reciprocal": _elementwise(lambda item: 1 / item),
    "Min": _elementwise(lambda *items: min(items)),
    "Max": _elementwise(lambda *items: max(items)),
    "Equal": _elementwise(operator.eq, _open_equal),
    "Less": _elementwise(operator.lt),
    "LessOrEqual": _elementwise(operator.le),
    "Greater": _elementwise(operator.gt),
    "GreaterOrEqual": _elementwise(operator.ge),
    "Not": _elementwise(operator.not_),
    "And": _elementwise(operator.and_),
    "Or": _elementwise(operator.or_),
    "Where": _elementwise(_choose, _choose),
    "ReduceProd": _reduction(operator.mul),
    "ReduceSum": _reduction(operator.add),
    "ReduceMin": _reduction(min),
    "ReduceMax": _reduction(max),
}
