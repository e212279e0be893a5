"""Markdown for a job summary or a pull request."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter

from oplint.findings import Report, Result, Verdict
from oplint.report import common
from oplint.report.common import Merged
from oplint.wording import count, printable

_MARKS: dict[Verdict, str] = {"pass": "✅ pass", "fail": "❌ fail", "unknown": "❓ unknown", "error": "🚫 not checked"}
# GitHub drops a job summary of more than 1 MiB whole.
_MAX_BYTES = 900_000
_MARKED_CODE = re.compile(r"`([^`]+)`")
# A word that a code host would turn into a link, a mention or an emoji. It leaves code alone.
_LINKED_WORD = re.compile(r"(?<!\S)(\S*?(?:@|://|www\.|#\d|GH-\d|:[\w+-]{1,40}:)\S*)", re.IGNORECASE)
_MARKUP = re.compile(r"[\\`*\[\]<>&|~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)](?: |$))")


def render(report: Report) -> str:
    blocks = [f"## oplint: {_prose(common.run_summary(report))}"]
    blocks += (f"> {_prose(line)}" for line in report.detected)
    blocks += (f"> **Warning:** {_prose(line)}" for line in report.warnings)
    if len(report.results) > 1:
        blocks.append(_comparison(report.results))
    sections = list(dict.fromkeys("\n\n".join(_section(result, report)) for result in report.results))
    room = _MAX_BYTES - sum(len(block.encode()) for block in blocks)
    for position, section in enumerate(sections):
        room -= len(section.encode())
        if room < 0:
            blocks.append(f"*{count(len(sections) - position, 'more result')} left out; use `--format html`.*")
            break
        blocks.append(section)
    return "\n\n".join(filter(None, blocks)) + "\n"


def _comparison(results: Sequence[Result]) -> str:
    several_models = len({result.model for result in results}) > 1
    columns = {
        "Model": [_code(result.model, in_table=True) * several_models for result in results],
        "Target": [_code(common.target_label(result), in_table=True) for result in results],
        "Verdict": [_verdict(result) for result in results],
        "Findings": [common.tally(result) for result in results],
        "On device": [common.offloaded(result) for result in results],
        "Arena (bytes)": [f"{result.arena.minimum:,}" if result.arena else "" for result in results],
        "In the way": [_prose(common.blockers(result), in_table=True) for result in results],
    }
    return _table({title: cells for title, cells in columns.items() if any(cells)})


def _table(columns: Mapping[str, Sequence[str]]) -> str:
    rules = ["--:" if title.startswith(("On device", "Arena")) else "---" for title in columns]
    return "\n".join(f"| {' | '.join(row)} |" for row in (list(columns), rules, *zip(*columns.values(), strict=True)))


def _verdict(result: Result) -> str:
    return _MARKS[result.verdict] + " (predicted)" * result.predicted


def _section(result: Result, report: Report) -> Iterator[str]:
    if result.error:
        yield f"### {_verdict(result)}: {_code(result.model)}"
        yield _prose(result.error)
    elif result.findings or len(report.results) == 1:  # otherwise the comparison has said it all
        yield f"### {_verdict(result)}: {_code(result.model)} on {_code(common.target_label(result))}"
        if lines := common.summary_lines(result):
            yield "\n".join(f"- {_prose(line)}" for line in lines)
        for merged in common.merge_by_cause(result.findings):
            yield from _finding(merged)


def _finding(merged: Merged) -> Iterator[str]:
    first = merged.first
    heading = [f"**{first.severity}** `{first.code}`"]
    if merged.ops:
        heading.append(_code(common.op_list(merged.ops)))
    if place := common.place(merged):
        heading.append(f"at {_code(place) if first.file else place}")
    yield f"#### {' '.join(heading)}"
    yield _prose(first.message)
    if details := common.details(merged):
        yield "\n".join(f"- {label}: {_prose(text)}" for label, text in details)
    for position, (is_code, text) in enumerate(common.fix_parts(first.fix)):
        label = "" if position else "**Fix:**"
        yield f"{label}\n{_code_block(text)}".lstrip() if is_code else f"{label} {_prose(text)}".lstrip()


def _prose(text: str, in_table: bool = False) -> str:
    """Text that may hold names from a model."""
    pieces: list[tuple[bool, str]] = []  # (is code, text)
    for position, part in enumerate(_MARKED_CODE.split(printable(text).strip())):
        words = ["", part] if position % 2 else _LINKED_WORD.split(part)
        pieces += ((bool(place % 2), word) for place, word in enumerate(words) if word)
    # Neighbouring code becomes one span, as two would run their backticks together.
    runs = ((is_code, "".join(word for _, word in run)) for is_code, run in groupby(pieces, key=itemgetter(0)))
    return "".join(_code(run, in_table) if is_code else _escape(run) for is_code, run in runs)


def _escape(text: str) -> str:
    return _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", text))


def _code(text: str, in_table: bool = False) -> str:
    text = printable(text)
    if in_table:
        text = text.replace("\\|", "\\x7c").replace("|", "\\|")
    fence = _fence(text, 1)
    padding = " " * ("`" in text or not text)
    return f"{fence}{padding}{text}{padding}{fence}"


def _code_block(text: str) -> str:
    lines = "\n".join(map(printable, text.split("\n")))
    return f"{_fence(lines, 3)}\n{lines}\n{_fence(lines, 3)}"


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
