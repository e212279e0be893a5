"""Coverage-guided fuzzing of the TFLite reader and all that follows: `python tests/fuzz/fuzz_tflite.py [SEED_FOLDER]`.

Any input gives a ModelError, or a verdict on every kind of target.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import atheris

os.environ["OPLINT_DEBUG"] = "1"  # let internal errors through
SAMPLES = Path(__file__).parents[2] / "sample_models"

with atheris.instrument_imports(include=["oplint"]):
    from oplint.checker import check_model
    from oplint.errors import ModelError
    from oplint.readers.tflite import read_tflite
    from oplint.report.json_ import render_ops
    from oplint.run.micro import MicroChecks
    from oplint.run.settings import Settings
    from oplint.tables import Catalog

    TARGETS = Catalog().targets(["esp32s3", "esp32p4@1.2.0", "ft78ne", "kirin-npu"])

    def check(data):
        try:
            model = read_tflite(data, "m")
        except ModelError:
            return
        render_ops(model)
        for target in TARGETS:
            result = check_model(model, target)
            if target.header.runtime:
                MicroChecks([model]).extend(result, model, target, Settings(), lambda finding: True)

    # Tables and converters load on first use, and must do so while imports are instrumented.
    for sample in SAMPLES.glob("*.tflite"):
        check(sample.read_bytes())

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus:
        for sample in SAMPLES.glob("*.tflite"):
            shutil.copy(sample, corpus)
        atheris.Setup([sys.argv[0], corpus, *sys.argv[1:]], check)
        atheris.Fuzz()
