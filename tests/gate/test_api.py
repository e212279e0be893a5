import json

import pytest

import oplint as library
from oplint.findings import Finding, Report, Result
from oplint.sizes import parse_size


def test_bytes_paths_and_models_agree(samples, capsys):
    path = samples / "hybrid.tflite"
    reports = [
        library.check(source, "esp32") for source in (path, str(path), path.read_bytes(), library.load_model(path))
    ]
    assert len({report.findings for report in reports}) == 1
    assert not reports[0]
    assert "unsupported-dtype" in str(reports[0])
    assert capsys.readouterr() == ("", "")


def test_the_api_and_the_command_line_agree(oplint, samples):
    path = samples / "keyword_spotter.cc"
    (result,) = library.check(path, "esp32s3", arena="96k").results
    (printed,) = json.loads(oplint("check", path, "-t", "esp32s3", "--format", "json").stdout)["results"]
    assert (result.verdict, result.arena.minimum) == ("pass", printed["arena"]["minimum"])
    assert library.resolver(path) == oplint("resolver", path).stdout


def test_bad_input_raises(samples):
    with pytest.raises(library.ModelError, match="empty"):
        library.load_model(b"")
    with pytest.raises(library.OplintError, match="no target"):
        library.check(samples / "hybrid.tflite")
    with pytest.raises(library.OplintError, match="no model"):
        library.check([], "esp32")
    with pytest.raises(library.OplintError, match="FlexTensorListStack"):
        library.resolver(samples / "lstm_flex.tflite")
    with pytest.raises(TypeError, match="SerializeToString"):
        library.check(object(), "esp32")


def test_every_public_name_exists():
    assert all(callable(getattr(library, name)) for name in library.__all__)


def result(*codes, fail_on="unknown", error=None):
    return Result("m", "t", findings=tuple(Finding(code, None, "", "") for code in codes), fail_on=fail_on, error=error)


@pytest.mark.parametrize(
    ("results", "exit_code"),
    [
        ([result("usage-note", "host-fallback")], 0),
        ([result("host-fallback", fail_on="warning")], 1),
        ([result("usage-note", fail_on="warning")], 0),
        ([result("undetermined")], 3),
        ([result("undetermined", fail_on="warning")], 3),
        ([result("undetermined", fail_on="error")], 0),
        ([result("undetermined"), result("op-limit"), result()], 1),
        ([result("op-limit"), result(error="unreadable")], 2),
    ],
)
def test_exit_codes(results, exit_code):
    assert Report(tuple(results)).exit_code == exit_code


@pytest.mark.parametrize(
    "text", ["98304", "96k", "96K", "96KiB", "96 kB", "96*1024", "96 * 1024", "0x18000", "0.09375M"]
)
def test_sizes(text):
    assert parse_size(text) == 98304


@pytest.mark.parametrize("text", ["", "0", "-1", "96x", "k", "1e9", "2**20", "96,000"])
def test_what_is_no_size(text):
    with pytest.raises(library.OplintError, match="not a size"):
        parse_size(text)
