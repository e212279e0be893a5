"""Text as Markdown in which nothing from a model can act as markup."""

import re
from itertools import groupby
from operator import itemgetter

from oplint.wording import printable

_MARKED_CODE = re.compile(r"`([^`]+)`")
# A word that a code host would turn into a link, a mention or an emoji. It leaves code alone.
_LINKED_WORD = re.compile(r"(?<!\S)(\S*?(?:@|://|www\.|#\d|GH-\d|:[\w+-]{1,40}:)\S*)", re.IGNORECASE)
_MARKUP = re.compile(r"[\\`*\[\]<>&|~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)](?: |$))")


def prose(text: str, in_table: bool = False) -> str:
    """Text that may hold names from a model."""
    pieces: list[tuple[bool, str]] = []  # (is code, text)
    for position, part in enumerate(_MARKED_CODE.split(printable(text).strip())):
        words = ["", part] if position % 2 else _LINKED_WORD.split(part)
        pieces += ((bool(place % 2), word) for place, word in enumerate(words) if word)
    # Neighbouring code becomes one span, as two would run their backticks together.
    runs = ((is_code, "".join(word for _, word in run)) for is_code, run in groupby(pieces, key=itemgetter(0)))
    return "".join(code(run, in_table) if is_code else _escape(run) for is_code, run in runs)


def _escape(text: str) -> str:
    return _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", text))


def code(text: str, in_table: bool = False) -> str:
    text = printable(text)
    if in_table:
        text = text.replace("\\|", "\\x7c").replace("|", "\\|")
    fence = _fence(text, 1)
    padding = " " * ("`" in text or not text)
    return f"{fence}{padding}{text}{padding}{fence}"


def code_block(text: str) -> str:
    lines = "\n".join(map(printable, text.split("\n")))
    return f"{_fence(lines, 3)}\n{lines}\n{_fence(lines, 3)}"


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
