"""AllocateTensors() crashes on scratch that the planner never reaches, on the wheel and on the port alike."""

import json

import pytest
from support.tflite_builder import build, const, op, tensor


def negation():
    return [op("NEG", [tensor()], [tensor()])]


def mean():
    return [op("MEAN", [tensor(shape=(1, 4, 4, 4)), const([1, 2])], [tensor()])]


def softmax():
    return [op("SOFTMAX", [tensor("int8", scale=0.5)], [tensor("int8", (1, 4), 2**-8, -128)], beta=1.0)]


def calling(body):
    return [op("CALL_ONCE", [], [], init_subgraph_index=body), *negation()]


@pytest.mark.parametrize(
    ("graphs", "target", "culprit"),
    [
        ((negation(), mean()), "tflm", "MEAN"),
        ((negation(), mean()), "esp32", "MEAN"),
        ((negation(), calling(2), mean()), "esp32", "MEAN"),
        ((negation(), softmax()), "esp32", "SOFTMAX"),
        ((negation(), softmax()), "tflm", None),
        ((mean(), negation()), "esp32", None),
        ((calling(1), mean()), "esp32", None),
    ],
)
def test_scratch_in_a_subgraph_that_nothing_calls(oplint, tmp_path, graphs, target, culprit):
    path = tmp_path / "m.tflite"
    path.write_bytes(build(*graphs))
    result = json.loads(oplint("check", path, "-t", target, "--format", "json").stdout)["results"][0]
    errors = [finding["op"] for finding in result["findings"] if finding["severity"] == "error"]
    assert errors == ([culprit] if culprit else [])
    if target == "esp32":
        assert ("arena" in result) == (culprit is None)
        assert oplint("arena", path, "-t", target).exit_code == (1 if culprit else 0)
        explained = oplint("explain", "--log", "-", path, "-t", target, input="AllocateTensors() failed\n").stdout
        assert ("The model itself can run" in explained) == (culprit is None)
