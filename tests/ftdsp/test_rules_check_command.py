def write(tmp_path, name, text):
    (tmp_path / name).write_text(text, "utf-8")
    return tmp_path / name


def test_sound_tables_may_extend_each_other(oplint, tmp_path):
    base = write(tmp_path, "base.toml", '[target]\nid = "chip"\n[onnx.Relu]\nsignatures = [{ X = "fp32" }]\n')
    child = write(tmp_path, "child.toml", '[target]\nid = "chip2"\nextends = "chip"\n[onnx.Abs]\n')
    run = oplint("rules", "check", child, base)
    assert run.exit_code == 0
    assert run.stdout.splitlines() == [f"{child}: OK", f"{base}: OK", "-t chip2: 2 ops", "-t chip: 1 op"]


def test_every_mistake_of_every_file_is_listed(oplint, tmp_path):
    typos = write(
        tmp_path, "typos.toml", '[target]\nid = "chip"\n[onnx.Rellu]\n[onnx.Abs]\nsignatures = [{ X = "flot32" }]\n'
    )
    broken = write(tmp_path, "broken.toml", "[target")
    run = oplint("rules", "check", typos, broken, tmp_path / "missing.toml")
    assert (run.exit_code, run.stdout, len(run.stderr.splitlines())) == (2, "", 4)
    for words in ("Did you mean 'Relu'?", "Did you mean 'float32'?", "broken.toml: not valid TOML", "no such file"):
        assert words in run.stderr


def test_a_misspelt_attribute_is_a_mistake(oplint, tmp_path):
    table = """
        [target]
        id = "chip"
        [onnx.Conv]
        limits.a.require = [{ "attr.stride.0" = 1 }]
        [onnx.Clip]
        limits.b.require = { "attr.max" = 6 }
        [tflite.CONV_2D]
        signatures = [{ when = { "attr.pading" = "SAME" } }]
    """
    run = oplint("rules", "check", write(tmp_path, "chip.toml", table))
    assert (run.exit_code, len(run.stderr.splitlines())) == (2, 2)
    assert 'onnx.Conv.limits.a.require[0]."attr.stride.0"' in run.stderr
    assert "Did you mean 'strides'?" in run.stderr
    assert "Did you mean 'padding'?" in run.stderr


def test_a_misspelt_pass_is_a_mistake(oplint, tmp_path):
    table = '[target]\nid = "chip"\nextends = "npu"\nsettings.passes = "fc_fuze"\n'
    run = oplint("rules", "check", write(tmp_path, "chip.toml", table))
    assert run.exit_code == 2
    assert "Did you mean 'fc_fuse'?" in run.stderr
