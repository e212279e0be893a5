import random
import re

import numpy as np
import pytest
from support.onnx_builder import build, graph, ints, node, one_op, ones, read, save
from support.onnx_conversions import CASES
from support.onnx_mutants import mutant

from oplint.checker import check_model
from oplint.errors import ModelError
from oplint.lowering.onnx_to_tflite.table import table
from oplint.tables import Catalog

CATALOG = Catalog([])
IMAGE = ("float32", [1, 4, 6, 8])
SCALE = {"s": np.float32(0.05), "z": np.uint8(128)}


def check(proto, target="esp32s3"):
    return check_model(read(proto), CATALOG.target(target))


def causes(result):
    return [(finding.code, finding.op, finding.cause) for finding in result.findings]


def flattening_classifier(shape):
    steps = [
        node("Conv", "x w", "c", pads=[1] * 4),
        node("Shape", "c", "dims"),
        node("Gather", "dims zero", "batch"),
        node("Unsqueeze", "batch first", "head"),
        node("Concat", "head rest", "to", axis=0),
        node("Reshape", "c to", "flat"),
        node("Gemm", "flat dense", "y"),
    ]
    constants = {"w": ones(2, 4, 3, 3), "dense": ones(96, 3), "zero": np.int64(0), "first": ints(0), "rest": ints(-1)}
    return build(steps, {"x": ("float32", shape), **constants})


def test_shape_arithmetic_raises_no_alarm():
    result = check(flattening_classifier([1, 4, 6, 8]))
    assert (result.verdict, result.predicted, result.findings) == ("pass", True, ())
    assert result.needed_ops == ("CONV_2D", "FULLY_CONNECTED", "RESHAPE", "TRANSPOSE")


def test_an_open_batch_is_judged_as_one():
    result = check(flattening_classifier(["N", 4, 6, 8]))
    assert (result.verdict, causes(result)) == ("pass", [("usage-note", None, "conversion:open-batch")])


def test_other_open_dimensions_are_one_finding():
    result = check(flattening_classifier(["N", 4, "H", "W"]))
    assert causes(result) == [("undetermined", None, "conversion:open-shape")]
    assert result.findings[0].found == "x [1, 4, ?, ?]"


def test_pads_computed_from_constants_are_constants():
    steps = [node("Concat", "half half", "pads", axis=0), node("Pad", "x pads", "y")]
    result = check(build(steps, {"x": IMAGE, "half": ints(0, 0, 1, 1)}))
    assert (result.verdict, result.needed_ops) == ("pass", ("PAD",))


def test_a_branch_that_is_never_taken_is_not_judged():
    branches = {"then_branch": graph([node("Relu", "x", "a")]), "else_branch": graph([node("Erf", "x", "b")])}
    steps = [node("Size", "x", "n"), node("Greater", "n one", "big"), node("If", "big", "y", **branches)]
    assert check(build(steps, {"x": IMAGE, "one": np.int64(1)})).needed_ops == ("RELU",)
    (finding,) = check(build(steps[2:], {"x": IMAGE, "big": ("bool", [])})).findings
    assert (finding.op, finding.nodes[0].graph) == ("Erf", 2)


def test_a_blocker_is_named_and_fixed_in_onnx_terms(oplint, tmp_path):
    run = oplint("check", save(CASES["conv-hard-sigmoid"], tmp_path / "m.onnx"), "-t", "esp32s3")
    assert run.exit_code == 1
    assert "HardSigmoid converts to RELU_0_TO_1" in run.stdout
    assert "relu6(x + 3) / 6" in run.stdout
    assert check(CASES["relu6-hard-sigmoid"]).verdict == "pass"


def test_erf_in_a_gelu_gets_the_fix_for_gelu():
    (finding,) = check(CASES["erf-gelu"]).findings
    assert (finding.op, finding.cause, "sigmoid" in finding.fix) == ("Erf", "GELU:no-kernel", True)


@pytest.mark.parametrize(
    "proto",
    [
        one_op("STFT", [("float32", [1, 64, 1]), np.int64(8), None, np.int64(16)]),
        build([node("Mystery", "x", "y", domain="acme")], {"x": IMAGE}),
        build([node("Mystery", "w", "y")], {"w": ones(3)}),
    ],
)
def test_an_unknown_conversion_is_never_a_pass(proto):
    assert [finding.code for finding in check(proto).findings] == ["undocumented-op"]


def test_int64_indices_and_data_fail():
    result = check(CASES["Gather-embedding"])
    assert (result.verdict, causes(result)) == ("fail", [("unsupported-dtype", "Gather", "conversion:int64-indices")])
    assert check(CASES["Gather-embedding-int32"]).findings == ()
    assert [finding.code for finding in check(CASES["Add-int64"]).findings] == ["unsupported-dtype"]


def quantized(*steps, **constants):
    first = [node("QuantizeLinear", "x s z", "q"), node("DequantizeLinear", "q s z", "d")]
    last = [node("QuantizeLinear", "r s z", "p"), node("DequantizeLinear", "p s z", "y")]
    return build([*first, *steps, *last], {"x": IMAGE, **SCALE, **constants})


def test_a_qdq_model_is_judged_as_int8():
    steps = [node("Conv", "d w", "c"), node("GlobalAveragePool", "c", "g"), node("Flatten", "g", "f")]
    proto = quantized(*steps, node("Gemm", "f k", "m"), node("Softmax", "m", "r"), w=ones(8, 4, 3, 3), k=ones(8, 3))
    result = check(proto)
    assert causes(result) == [("usage-note", None, "conversion:quantized")]
    assert "CONV_2D" in result.accelerated
    # The converter gives dense weights a scale per channel, which this release gets wrong.
    assert ("wrong-result", "Gemm") in [cause[:2] for cause in causes(check(proto, "esp32s3@1.3.3"))]


def test_quantized_operators_convert_like_their_float_forms():
    steps = [
        node("QuantizeLinear", "x s z", "q"),
        node("QLinearConv", "q s z w s z s z", "c"),
        node("MaxPool", "c", "m", kernel_shape=[2, 2]),
        node("QLinearAdd", "m s z m s z s z", "a", domain="com.microsoft"),
        node("DequantizeLinear", "a s z", "y"),
    ]
    result = check(build(steps, {"x": IMAGE, "w": ones(8, 4, 3, 3, dtype="uint8"), **SCALE}))
    assert (result.verdict, result.needed_ops) == ("pass", ("ADD", "CONV_2D", "DEQUANTIZE", "MAX_POOL_2D", "QUANTIZE"))


def test_sixteen_bit_activations_are_undetermined():
    assert check(one_op("QuantizeLinear", [IMAGE, np.float32(1), np.int16(0)], opset=21)).verdict == "unknown"


def test_nonsense_operands_get_a_verdict():
    choose, verdicts = random.Random(1).choice, set()
    for _ in range(1500):
        try:
            verdicts.add(check(mutant(choose)).verdict)
        except ModelError:
            continue
    assert verdicts == {"pass", "fail", "unknown"}


@pytest.mark.parametrize(
    ("proto", "expected"),
    [
        (one_op("Concat", [IMAGE] * 11, axis=1), "torch.cat"),
        (one_op("Sign", [IMAGE]), "(x > 0).float()"),
        (one_op("Add", [("int64", [4])] * 2), "x.float()"),
    ],
)
def test_a_fix_is_in_the_terms_of_the_source_model(proto, expected):
    assert expected in check_model(read(proto), CATALOG.target("esp32s3")).findings[0].fix


def test_no_fix_speaks_of_keras():
    results = (check_model(read(proto), CATALOG.target("esp32s3")) for proto in CASES.values())
    fixes = {finding.fix for result in results for finding in result.findings}
    assert len(fixes) > 20
    assert [fix for fix in fixes if re.search(r"\btf\.|[kK]eras", fix)] == []


def test_each_reworded_fix_names_a_limit_that_exists():
    target = CATALOG.target("esp32s3")
    for op, fixes in table()["fixes"].items():
        if op != "by_code":
            assert fixes.keys() <= {"no-kernel", *(limit.name for limit in target.entry("tflite", op).limits)}
