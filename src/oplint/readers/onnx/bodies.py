"""What flows into and out of the bodies of If, Loop, Scan and SequenceMap."""

from collections.abc import Mapping, Sequence
from functools import reduce

from oplint.graph import Value
from oplint.readers.onnx.known import UNKNOWN, Dim, Known, common

CONTROL_FLOW = ("If", "Loop", "Scan", "SequenceMap")


def body_inputs(op: str, opset: int, attributes: Mapping[str, Value], inputs: Sequence[Known | None]) -> list[Known]:
    """What holds for the body's inputs on every iteration."""
    operands = [Known(*operand[:2], element=operand.element) if operand else UNKNOWN for operand in inputs]
    if op == "Loop":
        # A carried value may change shape from one iteration to the next.
        carried = [Known(known.dtype, element=known.element and Known(known.element.dtype)) for known in operands[2:]]
        return [Known("int64"), Known("bool"), *carried]
    if op == "SequenceMap":
        return [known.element or UNKNOWN if known.dtype == "sequence" else known for known in operands]
    if opset < 9:  # led by the sequence lengths, and batched
        operands = [_without_axis(known, 0) for known in operands[1:]]
    states = _state_count(attributes, len(operands))
    sliced = [
        _without_axis(known, _axis(attributes, "scan_input_axes", index))
        for index, known in enumerate(operands[states:])
    ]
    return operands[:states] + sliced


def node_outputs(
    op: str,
    opset: int,
    attributes: Mapping[str, Value],
    inputs: Sequence[Known | None],
    bodies: Sequence[Sequence[Known]],
) -> list[Known]:
    """The node's outputs, given those of each body."""
    if op == "If":
        condition = inputs[0].numbers if inputs and inputs[0] else None
        if condition and len(bodies) == 2:
            return [known._replace(value=None) for known in bodies[0 if condition[0] else 1]]
        return [reduce(common, branches)._replace(value=None) for branches in zip(*bodies, strict=False)]
    results = [known._replace(value=None) for known in bodies[0]]
    if op == "SequenceMap":
        return [Known("sequence", element=known) for known in results]
    if op == "Loop":
        carried = [common(last, first or UNKNOWN) for first, last in zip(inputs[2:], results[1:], strict=False)]
        return carried + [_with_axis(known, 0, None) for known in results[1 + len(carried) :]]
    if opset < 9:
        return [Known(known.dtype) for known in results]
    states = _state_count(attributes, len(inputs))
    scanned = (inputs[states] or UNKNOWN).shape if states < len(inputs) else None
    axis = _axis(attributes, "scan_input_axes", 0)
    length = scanned[axis] if scanned and -len(scanned) <= axis < len(scanned) else None
    return results[:states] + [
        _with_axis(known, _axis(attributes, "scan_output_axes", index), length)
        for index, known in enumerate(results[states:])
    ]


def _state_count(attributes: Mapping[str, Value], operands: int) -> int:
    scanned = attributes.get("num_scan_inputs")
    return max(operands - scanned, 0) if isinstance(scanned, int) else operands


def _axis(attributes: Mapping[str, Value], name: str, index: int) -> int:
    axes = attributes.get(name)
    axis = axes[index] if isinstance(axes, tuple) and index < len(axes) else 0
    return axis if isinstance(axis, int) else 0


def _without_axis(known: Known, axis: int) -> Known:
    if not known.shape:
        return Known(known.dtype)
    axis %= len(known.shape)
    return Known(known.dtype, known.shape[:axis] + known.shape[axis + 1 :])


def _with_axis(known: Known, axis: int, length: Dim) -> Known:
    if known.shape is None:
        return known
    axis %= len(known.shape) + 1
    return Known(known.dtype, (*known.shape[:axis], length, *known.shape[axis:]))
