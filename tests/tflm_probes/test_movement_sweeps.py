"""Every data-movement kernel on the real runtime, with one thing changed at a time. oplint must say what happens."""

import numpy as np
import pytest
from support.movement_cases import RECIPES, Case, case, finish
from support.probe import EITHER, blockers
from support.tflite_builder import tensor

# The wheel's Python wrapper cannot pass uint16.
DTYPES = "float32 int8 int16 int32 int64 bool uint8 uint32 uint64 float16 float64 complex64".split()  # noqa: SIM905
LOGIC = ("LOGICAL_AND", "LOGICAL_OR", "LOGICAL_NOT")
UNCHECKED_DTYPES = ("LOGICAL_AND", "LOGICAL_OR")  # they read any dtype as bool, and are sometimes right by luck
COPYING = [op for op in RECIPES if op not in (*LOGIC, "ZEROS_LIKE") and case(op).output_dtype is None]
SHAPE_FREE = ["RESHAPE", "SQUEEZE", "SHAPE", "PACK", "UNPACK", "SPLIT", "SPLIT_V", "GATHER", "GATHER_ND", "MIRROR_PAD"]
INDEX_OPERANDS = [
    (op, position)
    for op in RECIPES
    for position, operand in enumerate(case(op).inputs)
    if operand.data is not None and operand.dtype == "int32"
]
MUST_BE_CONSTANT = {
    *(("BROADCAST_TO", 1), ("EXPAND_DIMS", 1), ("FILL", 0), ("PAD", 1), ("PADV2", 1), ("SPLIT", 0), ("SPLIT_V", 2)),
    *(("RESIZE_BILINEAR", 1), ("RESIZE_NEAREST_NEIGHBOR", 1), ("TRANSPOSE", 1)),
    *(("STRIDED_SLICE", position) for position in (1, 2, 3)),
}
SYMPTOMS = {
    "ok": "",
    "load_fail": "AllocateTensors() fails",
    "invoke_fail": "Invoke() fails",
    "wrong_output": "wrong-result",
    "crash": "aborts",
}
RANKS = {
    **dict.fromkeys(("BATCH_TO_SPACE_ND", "SPACE_TO_BATCH_ND"), (3, 4)),
    **dict.fromkeys(("DEPTH_TO_SPACE", "SPACE_TO_DEPTH", "RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"), (4, 4)),
    **dict.fromkeys(("BROADCAST_TO", "PAD", "PADV2", "SLICE", "TRANSPOSE"), (1, 5)),
    "EMBEDDING_LOOKUP": (2, 6),
    "STRIDED_SLICE": (1, 4),
}


def sound(op, shape=(2, 4, 2, 4)):
    return case(op, "bool" if op in LOGIC else "float32", shape)


def assert_same_symptom(subject, run):
    """oplint also says how the failure shows."""
    said = " ".join(f"{finding.code} {finding.message}" for finding in blockers(subject.model))
    assert SYMPTOMS[run.outcome] in said or "uint8 quantisation" in said, (said, run)


def of_rank(op, rank):
    return sound(op, (2,) * (rank - 1) + (4,))


@pytest.mark.parametrize("op", [op for op in RECIPES if op not in UNCHECKED_DTYPES])
def test_dtypes(op):
    for dtype in DTYPES:
        subject = case(op, dtype)
        if op == "ZEROS_LIKE":
            subject = subject.with_outputs(zero_point=0)
        assert_same_symptom(subject, subject.probe(EITHER))


@pytest.mark.parametrize("op", UNCHECKED_DTYPES)
def test_logic_misreads_other_dtypes(op):
    case(op, "bool").probe()
    case(op, "int32").probe("wrong-result")


@pytest.mark.parametrize("op", RECIPES)
def test_ranks(op):
    lowest, highest = RANKS.get(op, (1, 5 if op == "EXPAND_DIMS" else 6))
    for rank in range(lowest, highest + 1):
        of_rank(op, rank).probe()
    if highest < 6 and op in RANKS:
        of_rank(op, highest + 1).probe("rank")
    if lowest > 1:
        of_rank(op, lowest - 1).probe("rank")


@pytest.mark.parametrize("op", SHAPE_FREE)
def test_kernels_without_a_rank_limit(op):
    of_rank(op, 7).probe()


@pytest.mark.parametrize("op", COPYING)
@pytest.mark.parametrize("change", [{"scale": 0.1}, {"zero_point": -20}], ids=["scale", "zero-point"])
def test_int8_rescale_is_ignored(op, change):
    limit = "int8-scales" if op == "CONCATENATION" else "same-scale"
    case(op, "int8").with_outputs(**change).probe(limit)


@pytest.mark.parametrize("op", COPYING)
def test_int16_rescale_is_ignored(op):
    case(op, "int16").with_outputs(scale=0.002).probe("same-scale")


def test_a_scale_that_differs_by_rounding_passes():
    case("RESHAPE", "int8").with_outputs(scale=0.05001).probe()


@pytest.mark.parametrize(("op", "position"), INDEX_OPERANDS)
def test_index_operands_at_run_time(op, position):
    sound(op).at_run_time(position).probe("constant-operand" if (op, position) in MUST_BE_CONSTANT else None)


@pytest.mark.parametrize("op", sorted({op for op, _ in INDEX_OPERANDS}))
def test_int64_index_operands(op):
    subject = sound(op)
    for position in (position for name, position in INDEX_OPERANDS if name == op):
        subject = subject.retyped(position, "int64")
    subject.probe(EITHER)


@pytest.mark.parametrize("op", RECIPES)
def test_stored_output_shape_is_too_small(op):
    subject = sound(op)
    shape = subject.outputs[0].shape
    longest = int(np.argmax(shape))
    subject.with_outputs(shape=(*shape[:longest], 1, *shape[longest + 1 :])).probe("stored-shape")


@pytest.mark.parametrize("op", [op for op in RECIPES if op != "ZEROS_LIKE"])
def test_output_of_another_dtype(op):
    sound(op).with_outputs(dtype="float64").probe(EITHER)


@pytest.mark.parametrize("source", DTYPES)
def test_cast(source):
    for destination in DTYPES:
        subject = finish("CAST", Case([tensor(source, (2, 3))], np.real, output_dtype=destination)).with_outputs(
            scale=None
        )
        values = np.array([[0, 1, 2], [50, 100, 127]]).astype(source)
        assert_same_symptom(subject, subject.probe(EITHER, inputs=[values], expected=[values.real.astype(destination)]))


@pytest.mark.parametrize("op", ["ARG_MAX", "ARG_MIN", "LESS", "EQUAL", "LOGICAL_AND", "ZEROS_LIKE"])
def test_an_extra_axis_of_one_runs_on_the_wheel_but_aborts_on_the_port(op):
    subject = sound(op, (4,) if op in ("LESS", "EQUAL", "LOGICAL_AND") else (2, 4))
    subject = subject.with_outputs(shape=(1, *subject.outputs[0].shape))
    subject.probe()
    assert [finding.cause for finding in blockers(subject.model, "esp32")] == ["exact-shape"]
