"""A name from a model or a path stays text in every format."""

import io
import json
import re
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.console import Console
from support.reports import every_field
from support.tflite_builder import one_op, tensor

from oplint.report import github, html, json_, markdown, sarif, text
from oplint.wording import printable

NAMES = [
    "[bold red]x[/bold red][/oops][link=a]:smile:",
    "\x1b[2J\x1b]0;title\x07\x9b31m\u202e\x08",
    "a\n::error::forged\r::stop-commands::b\u2028::add-mask::c",
    "::warning file=a::forged",
    "word " * 14 + "::error::forged " * 9,
    "##[error]forged ###[group]",
    "%0A%0D,line=9,title=x::y",
    "<script>alert(1)</script><img src=x onerror=alert(1)>",
    "\"'></title></text></svg><b onload='x'>&lt;<!--",
    "[click](https://example.invalid) ![i](x) <https://example.invalid> www.example.invalid {0}",
    "@someone a@example.invalid #12 :tada:",
    "**b** _i_ ~~s~~ $x$ a|b a\\|b \\",
    "`a`` ``` ```` b` <i>",
    "# heading",
    "1. item",
    "- item",
    "    indented",
    "x\n\n```\n<b>\n---",
]
hostile = pytest.mark.parametrize("name", NAMES, ids=range(len(NAMES)))
# How a GitHub Actions runner finds a command in a log.
LOG_COMMAND = re.compile(r"^\s*::\S.*::|##\[", re.MULTILINE)


def assert_inert_in_a_terminal_and_a_log(output):
    assert all(line.isprintable() for line in output.split("\n"))
    assert not LOG_COMMAND.search(output)


def drawn(report, width):
    console = Console(file=io.StringIO(), width=width, color_system=None)
    text.draw(console, report, verbose=True)
    text.draw_quietly(console, report)
    return console.file.getvalue()


class Structure(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, [(key, value if key in ("href", "id", "class") else "") for key, value in attributes]))

    def handle_data(self, data):
        self.text += data

    def without(self, *tags):
        return [each for each in self.tags if each[0] not in tags]


def from_markdown(report):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown.render(report))


@hostile
def test_text(name):
    assert printable(name) in drawn(every_field(name), 400)
    assert_inert_in_a_terminal_and_a_log(drawn(every_field(name), 60))


@hostile
def test_json(name):
    output = json_.render(every_field(name))
    assert_inert_in_a_terminal_and_a_log(output)
    assert json.loads(output)["results"][0]["findings"][0]["op"] == name


@hostile
def test_sarif(name):
    output = sarif.render(every_field(name))
    assert_inert_in_a_terminal_and_a_log(output)
    for result in json.loads(output)["runs"][0]["results"]:
        assert not re.search(r"\]\(|(?<!\{)\{\d+\}", result["message"]["text"])
        assert re.fullmatch(r"[\w%/.~-]+", result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"])


@hostile
def test_github(name):
    def commands(report):
        lines = github.render(report).split("\n")
        assert all(line.isprintable() and "##[" not in line for line in lines)
        heads = [line.split("::")[1].split(" ", 1) for line in lines if line.startswith("::")]
        return len(lines), [(command, [pair.split("=")[0] for pair in pairs.split(",")]) for command, pairs in heads]

    assert commands(every_field(name)) == commands(every_field())
    assert "%0D" not in github.render(every_field(name))


PLAIN_MARKDOWN = Structure(from_markdown(every_field())).without("code")


def assert_markdown_keeps_its_structure(name):
    page = from_markdown(every_field(name))
    assert Structure(page).without("code") == PLAIN_MARKDOWN
    outside_code = re.sub(r"<code>.*?</code>", "", page, flags=re.DOTALL)
    assert not re.search(r"@|://|www\.|#\d", outside_code)  # what GitHub links by itself


@hostile
def test_markdown(name):
    assert_markdown_keeps_its_structure(name)
    assert_inert_in_a_terminal_and_a_log(markdown.render(every_field(name)))
    assert printable(name) in Structure(from_markdown(every_field(name))).text


@settings(max_examples=60)
@given(st.lists(st.sampled_from([*"`\\|*_[]()<>!#&@-=+1. a\n", "``", "://", "<b>"]), min_size=1, max_size=12))
def test_markdown_with_any_punctuation(pieces):
    assert_markdown_keeps_its_structure("".join(pieces) + "z")


@hostile
def test_html(name):
    output = html.render(every_field(name))
    assert_inert_in_a_terminal_and_a_log(output)
    assert Structure(output).without("code") == Structure(html.render(every_field())).without("code")
    assert printable(name) in Structure(output).text


@pytest.mark.parametrize(
    "command",
    [
        "check -t esp32s3",
        "check -t esp32s3 -v",
        "check -t esp32s3 -q",
        "check -t esp32s3 --format json",
        "check -t esp32s3 --format sarif",
        "check -t esp32s3 --format markdown",
        "check -t esp32s3 --format html",
        "ops",
        "ops --format json",
        "arena -t esp32s3",
        "resolver",
        "resolver --style header",
    ],
)
@pytest.mark.parametrize("content", ["custom op", "builtin op", "no model"])
def test_real_files_through_the_command_line(oplint, tmp_path, command, content):
    name = "\x1b[2J[bold]\n::error::x ##[error]<b>\n#error forged\\"
    model = one_op(name if content == "custom op" else "RELU", [tensor(name=name)], [tensor(name=name)])
    path = tmp_path / f"{name}.tflite"
    try:
        path.write_bytes(b"" if content == "no model" else model)
    except OSError:
        pytest.skip("this file system refuses such a name")
    done = oplint(*command.split(), path)
    assert (done.exit_code == 2) == (content == "no model")
    assert_inert_in_a_terminal_and_a_log(done.stdout + done.stderr)
    assert not re.search(r"^\s*#error", done.stdout, re.MULTILINE)
