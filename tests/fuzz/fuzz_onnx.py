"""Coverage-guided fuzzing of the ONNX reader: `python tests/fuzz/fuzz_onnx.py -max_total_time=300`.

Any input gives a model that converts to TFLite ops, or a one-line ModelError. An input that starts with a zero byte,
which no ONNX file does, picks an operator and awkward operands for it instead.
"""

import io
import sys
import tempfile
from pathlib import Path

import atheris
import onnx

sys.path.insert(0, str(Path(__file__).parents[1]))

with atheris.instrument_imports(include=["oplint"]):
    from oplint.errors import ModelError
    from oplint.lowering import onnx_to_tflite
    from oplint.readers.onnx import model, wire

from support.onnx_builder import build, node
from support.onnx_conversions import CASES, ROW
from support.onnx_mutants import mutant

wire._SMALL_BYTES = 24  # so that short inputs reach the walk through nested messages


def check(data):
    if data.startswith(b"\0"):
        provider = atheris.FuzzedDataProvider(data[1:])
        data = mutant(lambda choices: choices[provider.ConsumeIntInRange(0, len(choices) - 1)]).SerializeToString()
    try:
        read = model.read_model(io.BytesIO(data), "m.onnx")
    except ModelError as error:
        assert str(error).isprintable()
    else:
        onnx_to_tflite.lower(read, lambda _: False)


def seeds():
    yield from (proto.SerializeToString() for proto in CASES.values())
    yield from (bytes([0, *range(start, 256, 3)]) for start in range(20))
    function = onnx.helper.make_function("local", "F", ["a"], ["b"], [node("Elu", "a", "b", alpha=2.0)], [])
    yield build([node("F", "x", "y", domain="local")], {"x": ROW}, functions=[function]).SerializeToString()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds()):
            Path(corpus, str(number)).write_bytes(seed)
        atheris.Setup([*sys.argv, corpus], check)
        atheris.Fuzz()
