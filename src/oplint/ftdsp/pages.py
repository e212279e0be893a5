"""Reads one page of the manual: reStructuredText, or a web capture of it, which has filler lines and no indentation."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from oplint.bundled import bundled_toml
from oplint.dtypes import canonical_dtype

CHIPS = ("ft78ne", "mt7004")

_CHIP = "|".join(CHIPS)
_UNDERLINE = re.compile(r"([=\-~^*#+\"'])\1{2,}")
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,63}(?: [A-Za-z0-9_]{1,32}){0,3}")
_BULLET = re.compile(r"(?:\.\. note::\s*)?[-*+•]\s+(.*)")
_ADMONITION = re.compile(r"\.\. (?:note|warning|attention|caution|important)::")
# "FT78NE supports ...", perhaps "only", and perhaps with both chips.
_SUPPORTS = re.compile(
    rf"((?:(?:{_CHIP})(?:[\s,、/和与及]|and){{0,8}}){{1,2}})(?:平台)?[\s:]{{0,4}}"
    r"(?:[均都仅只]|only )?(?:支持|supports?)(.*)",
    re.IGNORECASE,
)
_PLATFORMS = re.compile(r"\W{0,8}(?:支持平台|supported platforms)\W*", re.IGNORECASE)
_FILLER = re.compile(r"[\s,、/;:.。的和及与]|以下|如下|数据|类型|包括|为|\b(?:and|only)\b|\([ -'*-~]{0,40}\)", re.ASCII)
_FUNCTION = re.compile(r"\.\. c:function::[^(]{0,200}?(\w{1,100})\s?\(", re.ASCII)


class PageError(ValueError):
    """Why a page says nothing that a table can hold."""


class Operator(NamedTuple):
    title: str
    dtypes: Mapping[str, tuple[str, ...]]  # by chip
    platforms: frozenset[str]  # the chips under "supported platforms"; empty if the page has no such list
    functions: tuple[str, ...]
    remarks: tuple[str, ...]


class _Section(NamedTuple):
    title: str
    lines: list[str]


def parse_page(text: str) -> list[Operator]:
    """Most pages hold one operator; a page with a list of dtypes under each of several headings holds several."""
    lines = [line.strip() for line in text.split("\n")]
    sections = _sections([line for line in lines if line not in ("|", "||")])
    if not sections:
        raise PageError("no title that names an operator")
    with_dtypes = [section for section in sections if any(map(_dtype_list, _bullets(section.lines)))]
    if not with_dtypes:
        raise PageError("no list of dtypes, such as '- FT78NE 支持int8, fp32'")
    if len(with_dtypes) == 1:
        with_dtypes = [_Section(sections[0].title, [line for section in sections for line in section.lines])]
    return [_operator(section) for section in with_dtypes]


def _plain(line: str) -> str:
    """Without inline markup, and with full-width punctuation made ASCII."""
    return unicodedata.normalize("NFKC", line).replace("`", "").replace("**", "")


def _sections(lines: Sequence[str]) -> list[_Section]:
    sections: list[_Section] = []
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        name = _NAME.match(_plain(line)) if _UNDERLINE.fullmatch(following) else None
        if name:
            sections.append(_Section(name[0].replace(" ", ""), []))
        elif sections:
            sections[-1].lines.append(line)
    return sections


def _bullets(lines: Sequence[str]) -> Iterator[str]:
    """The items of the page's notes and warnings, each with the lines that it wraps onto."""
    item: list[str] = []
    in_note = False
    for line in (*lines, ""):
        bullet = _BULLET.fullmatch(line)
        if item and line and not bullet and not line.startswith(("..", "**")) and not _SUPPORTS.match(_plain(line)):
            item.append(line)
            continue
        if item:
            yield " ".join(item)
        opens = _ADMONITION.match(line)
        text = bullet[1] if bullet else line[opens.end() :].strip() if opens else line
        is_dtype_list = bool(_SUPPORTS.match(_plain(text)))
        in_note = bool(opens) or (in_note and (not line or bool(bullet) or is_dtype_list))
        item = [text] if text and (in_note or is_dtype_list) else []


def _dtype(word: str) -> str | None:
    prefixed: str | None = bundled_toml("ftdsp.toml")["prefixes"].get(word.lower())
    return prefixed or canonical_dtype(word)


def _dtype_list(bullet: str) -> tuple[list[str], list[str]] | None:
    """The chips and the words of a bullet that lists dtypes."""
    supports = _SUPPORTS.match(_plain(bullet))
    words = _FILLER.sub(" ", supports[2]).split() if supports else []
    mentions_a_dtype = any(map(_dtype, re.findall(r"\w+", " ".join(words), re.ASCII)))
    return (re.findall(_CHIP, supports[1].lower()), words) if supports and mentions_a_dtype else None


def _operator(section: _Section) -> Operator:
    dtypes: dict[str, tuple[str, ...]] = {}
    remarks = []
    for bullet in _bullets(section.lines):
        listed = _dtype_list(bullet)
        if listed is None:
            remarks.append(bullet)
            continue
        chips, words = listed
        # A condition on a dtype must not be lost, so anything else in the list stops the page.
        if stranger := next((word for word in words if not _dtype(word)), None):
            raise PageError(f"'{stranger[:40]}' in {section.title}'s list of dtypes is not a dtype")
        names = tuple(dict.fromkeys(filter(None, map(_dtype, words))))
        for chip in chips:
            if set(dtypes.setdefault(chip, names)) != set(names):
                raise PageError(f"{section.title} has two different lists of dtypes for {chip.upper()}")
    functions = (found[1] for line in section.lines if (found := _FUNCTION.match(line)))
    return Operator(section.title, dtypes, _platforms(section.lines), tuple(dict.fromkeys(functions)), tuple(remarks))


def _platforms(lines: Sequence[str]) -> frozenset[str]:
    chips: list[str] = []
    listing = False
    for line in map(_plain, filter(None, lines)):
        label = _PLATFORMS.match(line)
        if label or listing:
            rest = line[label.end() if label else 0 :].lower()
            listing = not re.sub(rf"{_CHIP}|\W", "", rest)
            chips += re.findall(_CHIP, rest) if listing or label else []
    return frozenset(chips)
