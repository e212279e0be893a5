"""Records in onnx2tf.json what the real converter makes of the models in support/onnx_conversions.py.

Run `python tests/onnx_to_tflite/record_onnx2tf.py FOLDER` where onnx2tf and oplint are installed. FOLDER keeps the
converted files, so a second run converts only what is new.
"""

import contextlib
import io
import json
import os
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import onnx
import onnx2tf
import onnxsim
import tensorflow as tf
import tf_keras

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))
from support.onnx_conversions import CASES, OPTIONS, QUANTIZED, needs  # noqa: E402

from oplint.readers import read_models  # noqa: E402


def convert(name, int8):
    """onnx2tf's own steps and converter settings, without the other files that it writes."""
    model = onnx.shape_inference.infer_shapes(CASES[name])
    with contextlib.suppress(Exception):
        model, _ = onnxsim.simplify(model)
    onnx.save(model, "current.onnx")
    tf_keras.backend.clear_session()
    options = {"not_use_onnxsim": True, "disable_model_save": True, "verbosity": "error", **OPTIONS.get(name, {})}
    keras_model = onnx2tf.convert(input_onnx_file_path="current.onnx", **options)
    converter = tf.lite.TFLiteConverter.from_keras_model(keras_model)
    builtins = tf.lite.OpsSet.TFLITE_BUILTINS_INT8 if int8 else tf.lite.OpsSet.TFLITE_BUILTINS
    converter.target_spec.supported_ops = [builtins, tf.lite.OpsSet.SELECT_TF_OPS]
    converter.unfold_batchmatmul = False
    if int8:
        random = np.random.default_rng(0)
        sample = [random.uniform(0.1, 2, port.shape).astype(port.dtype.as_numpy_dtype) for port in keras_model.inputs]
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: [dict(zip(keras_model.input_names, sample, strict=True))]
    return converter.convert()


def outcome(name, int8=False):
    stem = f"{name}+int8" if int8 else name
    converted, refusal = Path(f"{stem}.tflite"), Path(f"{stem}.err")
    if not converted.exists() and not refusal.exists():
        log = io.StringIO()
        try:
            with contextlib.redirect_stdout(log), contextlib.redirect_stderr(log):
                converted.write_bytes(convert(name, int8))
        except (Exception, SystemExit) as error:
            refusal.write_text(f"{error!r}\n{log.getvalue()}")
    return stem, " ".join(needs(read_models(str(converted))[0])) if converted.exists() else None


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    # onnx2tf downloads sample images unless this file is there.
    np.save("calibration_image_sample_data_20x128x128x3_float32.npy", np.ones((20, 128, 128, 3), "float32"))
    record = {
        "versions": {package: version(package) for package in ("onnx2tf", "tensorflow", "onnxsim")},
        "cases": dict(sorted([*map(outcome, CASES), *(outcome(name, int8=True) for name in QUANTIZED)])),
    }
    (HERE / "onnx2tf.json").write_text(json.dumps(record, indent=1) + "\n")
