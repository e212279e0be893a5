"""A table of ONNX ops can say that its target fuses QDQ groups."""

import numpy as np
import pytest
from support import tflite_builder as tfl
from support.onnx_builder import build, node

import oplint

TABLE = """
[target]
id = "chip"
fuses_qdq = {fuses}
[onnx.Sigmoid]
signatures = [{{ X = "int8", Y = "int8" }}]
"""
GROUP = [node("DequantizeLinear", "x s z", "d"), node("Sigmoid", "d", "r"), node("QuantizeLinear", "r s z", "y")]
MODELS = {
    "onnx": build(
        GROUP, {"x": ("int8", [4]), "s": np.array(0.1, "float32"), "z": np.array(0, "int8")}
    ).SerializeToString(),
    "tflite": tfl.one_op("LOGISTIC", [tfl.tensor("int8", (4,), 0.1, 0)], [tfl.tensor("int8", (4,), 1 / 256, -128)]),
}


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("fuses", "codes"), [("true", set()), ("false", {"unsupported-dtype", "undocumented-op"})])
def test_a_group_is_one_int8_op_only_where_the_table_says_so(tmp_path, model, fuses, codes):
    table = tmp_path / "chip.toml"
    table.write_text(TABLE.format(fuses=fuses))
    result = oplint.check(MODELS[model], "chip", rules=table).results[0]
    assert {finding.code for finding in result.findings} == codes
