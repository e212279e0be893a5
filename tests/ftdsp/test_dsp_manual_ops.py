"""ScatterElements and ReverseSequence, the two ops that the vendor's manual documents."""

import numpy as np
import pytest
from support import tflite_builder as tfl
from support.dsp import TAKEN, causes, check
from support.onnx_builder import build, node, one_op, save

DTYPES = sorted({*TAKEN["ft78ne"], "float16", "bool", "uint8", "uint16", "uint32", "int64", "uint64"})
PREFIXES = {"int8": "i8", "int16": "i16", "int32": "i32", "float16": "hp", "float32": "fp", "float64": "dp"}
PREFIXES |= {"complex64": "c64", "complex128": "c128"}
every_dtype = pytest.mark.parametrize("dtype", DTYPES)
both_chips = pytest.mark.parametrize("chip", TAKEN)


def scatter(dtype="float32", indices=("int32", [2, 2]), updates=None, op="ScatterElements", opset=18, **attributes):
    return one_op(op, [(dtype, [3, 3]), indices, (updates or dtype, [2, 2])], opset=opset, **attributes)


def tflite_reverse(dtype, lengths="int32", scale=None):
    x, y = (tfl.tensor(dtype, (2, 4), scale) for _ in "xy")
    return tfl.one_op("REVERSE_SEQUENCE", [x, tfl.tensor(lengths, (2,))], [y], seq_dim=1)


@both_chips
@every_dtype
def test_scatter_elements_takes_the_chips_dtypes(chip, dtype):
    result = check(scatter(dtype), chip)
    if dtype in TAKEN[chip]:
        assert (result.verdict, causes(result), result.inferred) == ("pass", set(), ())
        assert {name for _, name in result.kernels} == {f"{PREFIXES[dtype]}_scatter_elements_{kind}" for kind in "sp"}
    else:
        assert (causes(result), result.kernels) == ({("unsupported-dtype", "dtypes")}, ())


@both_chips
@every_dtype
def test_reverse_sequence_takes_the_chips_dtypes_in_both_formats(chip, dtype):
    refused = set() if dtype in TAKEN[chip] else {("unsupported-dtype", "dtypes")}
    from_onnx = check(one_op("ReverseSequence", [(dtype, [4, 2]), ("int64", [2])]), chip)
    from_tflite = check(tflite_reverse(dtype), chip)
    assert causes(from_onnx) == refused | {("caveat", "int64-lengths")}
    assert causes(from_tflite) == refused
    assert from_tflite.kernels == (() if refused else (("REVERSE_SEQUENCE", "anytype_reverse_sequence_anycore"),))


@both_chips
@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (scatter(reduction="none"), set()),
        (scatter(op="Scatter", opset=10), set()),
        (scatter(opset=11), set()),
        (scatter(reduction="add"), {("caveat", "reduction-dropped")}),
        *((scatter(reduction=kind), {("op-limit", "reduction")}) for kind in ("mul", "max", "min")),
        (scatter(updates="int32"), {("unsupported-dtype", "dtypes")}),
        (scatter(indices=("int64", [2, 2])), {("caveat", "int64-indices")}),
        (scatter(indices=("int16", [2, 2])), {("unsupported-dtype", "index-dtype")}),
        (scatter(indices=np.array([[0, 1], [2, 0]], np.int32)), set()),
        (scatter(indices=np.array([[0, 1], [-1, 0]], np.int32)), {("undetermined", "negative-indices")}),
        (tflite_reverse("float32", "int64"), {("caveat", "int64-lengths")}),
        (tflite_reverse("float32", "int16"), {("unsupported-dtype", "length-dtype")}),
        (tflite_reverse("int16", scale=0.5), {("undetermined", "quantised")}),
    ],
)
def test_limits(chip, model, expected):
    assert causes(check(model, chip)) == expected


def test_quantised_int8_is_undetermined_where_plain_int8_passes_and_an_error_where_the_chip_has_no_int8():
    model = tflite_reverse("int8", scale=0.5)
    assert causes(check(model, "ft78ne")) == {("undetermined", "quantised")}
    assert causes(check(model, "mt7004")) == {("unsupported-dtype", "dtypes")}


@both_chips
@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_a_qdq_group_is_undetermined(chip, dtype):
    nodes = [
        node("DequantizeLinear", "x s z", "a"),
        node("DequantizeLinear", "u s z", "b"),
        node("ScatterElements", "a i b", "c"),
        node("QuantizeLinear", "c s z", "y"),
    ]
    operands = {"x": (dtype, [3, 3]), "u": (dtype, [2, 2]), "i": ("int32", [2, 2])}
    result = check(build(nodes, operands | {"s": np.float32(0.5), "z": np.zeros((), dtype)}), chip)
    assert causes(result) == {("undetermined", "quantised")}


def test_the_dtype_is_followed_through_ops_that_take_any():
    nodes = [node("Transpose", "x", "t"), node("ReverseSequence", "t n", "y")]
    result = check(build(nodes, {"x": ("float16", [2, 4]), "n": ("int64", [2])}))
    assert {(each.code, each.op) for each in result.findings if each.severity != "warning"} == {
        ("unsupported-dtype", "ReverseSequence"),
        ("undocumented-op", "Transpose"),
    }
    assert (result.decided_nodes, result.total_nodes) == (1, 2)


def test_a_refusal_lists_every_dtype_that_would_do():
    allowed = check(scatter("float16")).findings[0].allowed
    assert allowed == f"data, updates and output {'/'.join(TAKEN['ft78ne'])} (one dtype)"


def test_the_report_gives_kernels_and_index_handling(oplint, tmp_path):
    run = oplint("check", save(scatter(reduction="add"), tmp_path / "m.onnx"), "-t", "mt7004")
    text = " ".join(run.stdout.split())
    assert run.exit_code == 0
    for words in ("fp_scatter_elements_s", "fp_scatter_elements_p", "drops the `reduction`", "repeat", "out-of-range"):
        assert words in text
