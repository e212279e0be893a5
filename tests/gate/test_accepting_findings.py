import json
from pathlib import Path

import pytest
from support.tflite_builder import build, op, tensor

FORMAT_1 = """{"format": 1, "findings": [
  {"model": "m.tflite", "target": "esp32", "code": "unsupported-op", "op": "GELU", "cause": "no-kernel"}]}"""
CHECK = ("check", "m.tflite", "-t", "esp32")
WITH_BASELINE = (*CHECK, "--baseline", "base.json")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def export(*ops, name="m.tflite"):
    tensors = [tensor(name=f"{len(ops)}/{position}") for position in range(len(ops) + 1)]
    Path(name).write_bytes(build([op(each, [tensors[n]], [tensors[n + 1]]) for n, each in enumerate(ops)]))


def test_ignore_by_code_or_by_op(oplint):
    export("GELU", "SIGN")
    assert oplint(*CHECK, "--ignore", "unsupported-op:GELU").exit_code == 1
    run = oplint(*CHECK, "--ignore", "unsupported-op")
    assert run.exit_code == 0
    assert "2 ignored" in run.stdout
    result = json.loads(oplint(*CHECK, "--ignore", "unsupported-op:GELU", "--format", "json").stdout)["results"][0]
    assert [[finding["op"] for finding in result[key]] for key in ("findings", "ignored")] == [["SIGN"], ["GELU"]]


def test_stale_and_misspelt_ignores(oplint):
    export("RELU")
    run = oplint(*CHECK, "--ignore", "flex-op")
    assert run.exit_code == 0
    assert "'flex-op' is stale" in run.stderr
    run = oplint(*CHECK, "--ignore", "flexop")
    assert run.exit_code == 2
    assert "Did you mean 'flex-op'" in run.stderr


def test_ignoring_an_op_does_not_skip_the_arena_budget(oplint):
    export("GELU")
    assert oplint(*CHECK, "--ignore", "unsupported-op", "--arena", "16").exit_code in (1, 3)


def test_a_baseline_survives_re_export_and_fails_only_what_is_new(oplint):
    export("GELU")
    assert oplint(*WITH_BASELINE, "--update-baseline").exit_code == 0
    assert json.loads(Path("base.json").read_text()) == json.loads(FORMAT_1)
    export("RELU", "RELU", "GELU")
    assert oplint(*WITH_BASELINE).exit_code == 0
    export("GELU", "SIGN")
    run = oplint(*WITH_BASELINE, "--format", "json")
    assert run.exit_code == 1
    assert [finding["op"] for finding in json.loads(run.stdout)["results"][0]["findings"]] == ["SIGN"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_format_1_baseline_opens_from_any_folder(oplint, monkeypatch, encoding):
    export("GELU")
    Path("base.json").write_text(FORMAT_1, encoding)
    Path("inner").mkdir()
    monkeypatch.chdir("inner")
    assert oplint("check", "../m.tflite", "-t", "esp32", "--baseline", "../base.json").exit_code == 0
    assert oplint("check", "../m.tflite", "-t", "tflm", "--baseline", "../base.json").exit_code == 1


def test_cured_findings_are_pointed_out_then_dropped(oplint):
    export("RELU")
    Path("base.json").write_text(FORMAT_1)
    assert "GELU no longer occurs" in oplint(*WITH_BASELINE).stderr
    oplint(*WITH_BASELINE, "--update-baseline")
    assert json.loads(Path("base.json").read_text())["findings"] == []


def test_updating_keeps_the_entries_of_other_and_unreadable_models(oplint):
    Path("base.json").write_text(FORMAT_1)
    Path("m.tflite").write_bytes(b"")
    export("SIGN", name="other.tflite")
    assert oplint(*WITH_BASELINE, "other.tflite", "--update-baseline").exit_code == 2
    assert [entry["op"] for entry in json.loads(Path("base.json").read_text())["findings"]] == ["GELU", "SIGN"]


@pytest.mark.parametrize("content", ["<<<<<<< HEAD", '{"name": "package"}', '{"format": 2, "findings": []}'])
def test_a_file_that_is_no_baseline_is_never_overwritten(oplint, content):
    export("GELU")
    Path("base.json").write_text(content)
    assert oplint(*WITH_BASELINE, "--update-baseline").exit_code == 2
    assert Path("base.json").read_text() == content


def test_a_missing_baseline_is_an_error(oplint):
    export("RELU")
    assert "--update-baseline" in oplint(*WITH_BASELINE).stderr
