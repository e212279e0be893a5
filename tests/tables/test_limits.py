"""The table format's semantics, through one-entry user tables."""

import pytest
from support.onnx_builder import one_op as onnx_op
from support.tflite_builder import const, one_op, tensor

import oplint

IMAGE = tensor("int8", (1, 8, 8, 4), 0.1, -128)
CONV = one_op(
    "CONV_2D",
    [IMAGE, const([[[[1] * 4]]] * 2, "int8", scale=[0.5, 0.25]), None],
    [tensor("int8", (1, 4, 4, 2), 0.2)],
    stride_w=2,
    stride_h=2,
    padding="VALID",
)


@pytest.fixture
def judge(tmp_path):
    def check(entry, model=CONV, key="tflite.CONV_2D", rows="signatures = [{}]"):
        table = tmp_path / "chip.toml"
        table.write_text(f'[target]\nid = "chip"\n[{key}]\n{rows}\n{entry}')
        data = model if isinstance(model, bytes) else model.SerializeToString()
        return oplint.check(data, "chip", rules=table).results[0]

    return check


@pytest.mark.parametrize(
    ("fact", "holds", "fails"),
    [
        ("input.rank", "4", "3"),
        ("input.rank", "[3, 4]", "[1, 2]"),
        ("input.rank", "{ max = 4 }", "{ max = 3 }"),
        ("input.rank", "{ min = 4, max = 5 }", "{ min = 5 }"),
        ("input.dim.-1", "{ multiple_of = 4 }", "{ multiple_of = 8 }"),
        ("input.shape", "{ equals = [1, 8, 8, 4] }", "{ equals = [1, 8, 8] }"),
        ("input.size", "256", "255"),
        ("input.dtype", '"i8"', '{ not = ["int8", "fp32"] }'),
        ("input.scale", "0.1", "0.10000002"),
        ("input.scale", "{ near = 0.1001, rtol = 0.01 }", "{ near = 0.11, rtol = 0.01 }"),
        ("input.dim.0", '{ same_as = "output.dim.0" }', '{ same_as = "output.dim.1" }'),
        ("weights.scale", "{ max = 0.5 }", "{ min = 0.5 }"),
        ("weights.per_axis", "true", "false"),
        ("weights.value", "1", "0"),
        ("bias.present", "false", "true"),
        ("inputs.constant", "[true, false]", "true"),
        ("attr.padding", '"VALID"', '"SAME"'),
        ("attr.stride_w.written", "true", "false"),
        ("attr.dilation_w_factor.written", "false", "true"),
        ("node.inputs", "3", "2"),
    ],
)
def test_each_fact_and_matcher(judge, fact, holds, fails):
    assert judge(f'limits.rule.require = {{ "{fact}" = {holds} }}').findings == ()
    (finding,) = judge(f'limits.rule.require = {{ "{fact}" = {fails} }}').findings
    assert (finding.code, finding.op, finding.cause) == ("op-limit", "CONV_2D", "rule")


def test_a_finding_shows_what_was_found_and_what_is_allowed(judge):
    (finding,) = judge('limits.rule.require = { "input.rank" = { max = 3 }, "attr.stride_w" = 2 }').findings
    assert (finding.found, finding.allowed) == ("input rank = 4", "input rank at most 3")


def test_all_broken_limits_are_reported(judge):
    result = judge(
        'limits.a.require = { "input.rank" = 1 }\nlimits.b = { when = { "input.rank" = 4 }, effect = "wrong-result" }'
    )
    assert [(finding.code, finding.cause) for finding in result.findings] == [("op-limit", "a"), ("wrong-result", "b")]


def test_one_alternative_is_enough(judge):
    assert judge('limits.a.require = [{ "input.rank" = 1 }, { "input.rank" = 4 }]').passed
    assert not judge('limits.a.require = [{ "input.rank" = 1 }, { "input.rank" = 2 }]').passed


def test_an_attribute_without_a_value_is_unknown(judge):
    model = onnx_op("Reshape", [("float32", [4]), ("int64", [2])])
    assert judge('limits.a.require = { "attr.shape" = 2 }', model, "onnx.Reshape").verdict == "unknown"


def test_an_omitted_operand_satisfies_require_and_fails_when(judge):
    assert judge('limits.a.require = { "bias.rank" = 9 }\nlimits.b.when = { "bias.rank" = { not = 9 } }').passed


@pytest.mark.parametrize(
    ("limit", "verdict"),
    [
        ('require = { "X.dim.0" = 1 }', "unknown"),
        ('require = { "X.value" = 1 }', "unknown"),
        ('require = { "X.dim.1" = 4 }', "pass"),
        ('require = { "X.dim.0" = 1, "X.dim.1" = 5 }', "fail"),
        ('require = [{ "X.dim.0" = 1 }, { "X.dim.1" = 4 }]', "pass"),
        ('when = { "X.dim.0" = 1 }, require = { "X.dim.1" = 5 }', "unknown"),
        ('when = { "X.dim.0" = 1 }, require = { "X.dim.1" = 4 }', "pass"),
        ('when = { "X.dim.0" = 1, "X.rank" = 9 }', "pass"),
    ],
)
def test_a_missing_fact_is_unknown_only_where_it_matters(judge, limit, verdict):
    model = onnx_op("Relu", [("float32", ["batch", 4])])
    assert judge(f"limits.a = {{ {limit} }}", model, "onnx.Relu").verdict == verdict


def test_type_variables_tie_operands(judge):
    rows = 'types.T = ["int8", "int16"]\nsignatures = [{ input = "T", output = "T" }]'
    same, mixed = (one_op("RELU", [tensor("int8")], [tensor(dtype)]) for dtype in ("int8", "int16"))
    assert judge("", same, "tflite.RELU", rows).passed
    (finding,) = judge("", mixed, "tflite.RELU", rows).findings
    assert finding.code == "unsupported-dtype"
    assert (finding.found, finding.allowed) == ("input int8, output int16", "input and output int8/int16 (one dtype)")


def test_the_nearest_row_is_reported(judge):
    rows = 'signatures = [{ input = "float32", weights = "float32" }, { input = "int8", weights = "int4" }]'
    assert judge("", rows=rows).findings[0].allowed == "input int8, weights int4"


def test_silence_is_unknown(judge):
    assert [finding.code for finding in judge("", rows="").findings] == ["undetermined"]
    assert [finding.code for finding in judge("", key="tflite.RELU").findings] == ["undocumented-op"]


def test_a_custom_op_does_not_pass_as_a_builtin(judge):
    model = one_op("MyOp", [tensor()], [tensor()])
    assert judge("custom = true", model, "tflite.MyOp").passed
    impostor = one_op("RELV", [tensor()], [tensor()]).replace(b"RELV", b"RELU")
    assert [finding.code for finding in oplint.check(impostor, "tflm").findings] == ["custom-op"]
