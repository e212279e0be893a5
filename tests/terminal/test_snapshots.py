"""Pins what users see. After a deliberate change: UPDATE_SNAPSHOTS=1 pytest tests/terminal, and read the diff."""

import os
from pathlib import Path

import pytest

SNAPSHOTS = Path(__file__).parent / "snapshots"
COMMANDS = {
    "help": "--help",
    "pass": "check keyword_spotter.tflite -t esp32s3",
    "hybrid": "check hybrid.tflite -t esp32 --verbose",
    "flex": "check lstm_flex.tflite -t esp32s3",
    "quiet": "check lstm_flex.tflite keyword_spotter.cc -t esp32s3 --quiet",
    "project": "check lstm_firmware",
    "firmware": "check lstm_reexported.tflite -t esp32s3 --firmware lstm_firmware/main",
    "comparison": "check upsampler.onnx -t esp32s3 -t kirin-npu -t cinn -t ft78ne",
    "dsp": "check scatter.onnx -t ft78ne -t mt7004",
    "ops": "ops keyword_spotter.cc",
    "arena": "arena keyword_spotter.tflite -t esp32s3",
}


@pytest.mark.parametrize("name", COMMANDS)
def test_output(oplint, samples, monkeypatch, name):
    monkeypatch.chdir(samples)
    run = oplint(*COMMANDS[name].split())
    seen = f"$ oplint {COMMANDS[name]}\n{run.output}[exit {run.exit_code}]\n"
    snapshot = SNAPSHOTS / f"{name}.txt"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        snapshot.write_text(seen, encoding="utf-8")
    assert seen == snapshot.read_text(encoding="utf-8")
