import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator, ValidationError
from support.reports import every_field

from oplint.report import json_

SCHEMA = json.loads((Path(__file__).parents[2] / "docs/report.schema.json").read_text())


def closed(schema):
    """The published schema allows new keys. This one does not, so that none goes undescribed."""
    if not isinstance(schema, dict):
        return schema
    strict = {key: closed(value) for key, value in schema.items()}
    return strict | {"additionalProperties": False} if schema.get("type") == "object" else strict


VALIDATOR = Draft202012Validator(closed(SCHEMA))


def test_the_schema_is_a_schema():
    Draft202012Validator.check_schema(SCHEMA)


def test_every_field_is_described_and_every_described_field_is_written():
    document = json.loads(json_.render(every_field()))
    VALIDATOR.validate(document)
    assert set().union(*document["results"]) == set(SCHEMA["$defs"]["result"]["properties"])
    assert set().union(*document["results"][0]["findings"]) == set(SCHEMA["$defs"]["finding"]["properties"])


def test_real_output_on_every_target(oplint, samples):
    models = [samples / name for name in ("keyword_spotter.cc", "lstm_flex.tflite", "upsampler.onnx", "missing.onnx")]
    document = json.loads(oplint("check", *models, "-t", "all", "--format", "json").stdout)
    VALIDATOR.validate(document)
    assert {result["verdict"] for result in document["results"]} == {"pass", "fail", "unknown", "error"}
    assert {"arena", "placement"} <= set().union(*document["results"])


def test_real_output_with_firmware(oplint, samples):
    firmware = samples / "lstm_firmware"
    run = oplint("check", samples / "keyword_spotter.cc", "-t", "esp32", "--firmware", firmware, "--format", "json")
    document = json.loads(run.stdout)
    VALIDATOR.validate(document)
    assert any("line" in finding for finding in document["results"][0]["findings"])


@pytest.mark.parametrize("change", [{"verdict": "maybe"}, {"verdict": "error"}, {"arena": {"used": 1}}])
def test_the_schema_refuses_a_wrong_result(change):
    document = json.loads(json_.render(every_field()))
    document["results"][0] |= change
    with pytest.raises(ValidationError):
        Draft202012Validator(SCHEMA).validate(document)
