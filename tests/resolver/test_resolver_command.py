import json
import re

import pytest
from support import tflite_builder as tb
from support.firmware import CATALOG, model_of

from oplint.errors import OplintError
from oplint.tflm.resolver import MissingKernelError, resolver_code

ESP32 = CATALOG.target("esp32")


def nodes(*names):
    return [tb.op(name, [tb.tensor()], [tb.tensor()]) for name in names]


@pytest.fixture
def models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = tmp_path / "models"
    folder.mkdir()
    (folder / "a.tflite").write_bytes(
        tb.build(nodes("SOFTMAX", "CONV_2D", "SOFTMAX"), nodes("PADV2"), unused_ops=["ADD"])
    )
    (folder / "b.tflite").write_bytes(tb.build(nodes("SOFTMAX", "SignalPCAN")))
    return folder


def test_snippet_has_the_ops_that_nodes_use_in_any_subgraph(oplint, models):
    result = oplint("resolver", "models/a.tflite")
    assert (result.exit_code, result.stderr) == (0, "")
    assert result.stdout == (
        "static tflite::MicroMutableOpResolver<3> resolver;\n"
        "resolver.AddConv2D();\nresolver.AddPadV2();\nresolver.AddSoftmax();\n"
    )


def test_header_is_the_same_whatever_the_order_and_the_folder(oplint, models):
    from_folder = oplint("resolver", "models", "--style", "header").stdout
    assert oplint("resolver", models / "b.tflite", models / "a.tflite", "--style", "header").stdout == from_folder
    assert "MicroMutableOpResolver<4>" in from_folder
    assert "  TF_LITE_ENSURE_STATUS(resolver.AddPCAN());" in from_folder


def test_check_follows_the_models(oplint, models, tmp_path):
    command = ("resolver", "models", "--style", "header", "-o", "main/ops.h")
    header = tmp_path / "main" / "ops.h"
    assert oplint(*command, "--check").exit_code == 1
    assert not header.exists()
    assert oplint(*command).exit_code == 0
    header.write_bytes(header.read_bytes().replace(b"\n", b"\r\n"))
    assert oplint(*command, "--check").exit_code == 0
    (models / "b.tflite").write_bytes(tb.build(nodes("TANH")))
    stale = oplint(*command, "--check")
    assert stale.exit_code == 1
    assert "main/ops.h: is stale: it lacks AddTanh and has unused AddPCAN" in stale.stderr


def test_missing_kernels_are_all_named_and_nothing_is_written(oplint, models, tmp_path):
    (models / "c.tflite").write_bytes(tb.build(nodes("FlexErf", "TOPK_V2", "REDUCE_ALL")))
    (tmp_path / "ops.h").write_text("as it was")
    result = oplint("resolver", "models", "-t", "esp32s3@1.3.3", "-o", "ops.h")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "c.tflite: esp32s3@1.3.3 has no kernel for FlexErf, REDUCE_ALL (added in 1.3.7) and TOPK_V2" in result.stderr
    assert (tmp_path / "ops.h").read_text() == "as it was"


def test_custom_op_with_a_builtins_name_is_not_that_builtin():
    with pytest.raises(MissingKernelError) as caught:
        resolver_code([model_of("ADD", custom=["ADD"])], ESP32)
    assert caught.value.ops == ("ADD",)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("models", "--check"), "name that file with -o"),
        (("models", "-t", "cinn"), "has no op resolver"),
        (("models", "-o", "models/a.tflite"), "one of the files being checked"),
        (("nowhere.tflite",), "no such file"),
    ],
)
def test_bad_usage(oplint, models, arguments, message):
    result = oplint("resolver", *arguments)
    assert result.exit_code == 2
    assert message in result.stderr


def test_onnx_asks_for_the_converted_model(oplint, samples):
    result = oplint("resolver", samples / "scatter.onnx")
    assert result.exit_code == 2
    assert "give the converted model" in result.stderr


@pytest.mark.parametrize(
    ("register", "exit_code"),
    [('AddCustom("MyGelu", my::Register_GELU())', 0), ('AddCustom("MyGelu", f()); evil()', 2), ("AddX() // y", 2)],
)
def test_own_kernel_from_a_rule_table(oplint, models, tmp_path, register, exit_code):
    (models / "a.tflite").write_bytes(tb.build(nodes("MyGelu")))
    table = "[target]\nid = 'board'\nextends = 'esp32'\n[tflite.MyGelu]\ncustom = true\nsource = 'x'\n"
    (tmp_path / "board.toml").write_text(f"{table}register = '{register}'")
    result = oplint("resolver", "models/a.tflite", "--rules", "board.toml", "-t", "board")
    assert result.exit_code == exit_code
    assert (f"resolver.{register};" in result.stdout) == (exit_code == 0)


@pytest.mark.parametrize("name", ["a\n#error x.tflite", "a\\", "a??/", "a*/ evil();\r.tflite", "{calls}\u2028"])
def test_file_name_stays_in_its_comment(name):
    plain, odd = (resolver_code([model_of("ADD", path=each)], ESP32, "header").splitlines() for each in ("a", name))
    assert odd[:1] + odd[2:] == plain[:1] + plain[2:]
    assert re.fullmatch(r"// Model: [^\\?*#]*", odd[1])


def test_unknown_style():
    with pytest.raises(OplintError, match="snippet or header"):
        resolver_code([model_of("ADD")], ESP32, "html")


def test_generated_header_passes_the_firmware_check(oplint, samples, tmp_path):
    model = samples / "lstm_reexported.tflite"
    oplint("resolver", model, "--style", "header", "-o", tmp_path / "ops.h")
    (tmp_path / "main.cc").write_text(
        '#include "ops.h"\nvoid setup() { static ModelOpResolver r; if (RegisterModelOps(r) != kTfLiteOk) return;'
        "static tflite::MicroInterpreter interpreter(model, r, arena, 65536); }"
    )
    result = oplint("check", model, "-t", "esp32", "--firmware", tmp_path, "--format", "json")
    assert result.exit_code == 0
    assert not any("file" in each and each["file"] for each in json.loads(result.stdout)["results"][0]["findings"])
