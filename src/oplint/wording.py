"""Small helpers for messages."""

import re
from collections.abc import Iterable, Sequence

# What a GitHub Actions runner obeys in a log: `##[` anywhere, and `::name` wherever wrapping starts a line with it.
_LOG_COMMAND_NAME = r"error|warning|notice|debug|(?:end)?group|echo|(?:add|remove|set|save|stop)-\w+"
_LOG_COMMAND = rf"(?i)#(?=#\[)|:(?=:(?:{_LOG_COMMAND_NAME})(?:::|\s))"


def printable(text: str) -> str:
    """Spell out control characters and log commands, so that a name from a model cannot steer a terminal or CI."""
    if "::" in text or "##[" in text:
        text = re.sub(_LOG_COMMAND, lambda match: f"\\x{ord(match[0]):02x}", text)
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode("ascii") for char in text)


def defuse_json(text: str) -> str:
    """The same JSON value, spelled so that a CI log finds no command in it."""
    return text.replace("##[", "#\\u0023[")


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to a message, with its leading space; empty if nothing is close."""
    from difflib import get_close_matches

    by_lower_case = {choice.lower(): choice for choice in choices}
    close = get_close_matches(word.lower()[:200], by_lower_case, n=1)
    return f" Did you mean '{by_lower_case[close[0]]}'?" if close else ""


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def series(words: Sequence[str], conjunction: str = "and") -> str:
    """Join as 'a, b and c'."""
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else "".join(words)


def nearest_earlier(version: str, known: Iterable[str]) -> str | None:
    """`version` if it is known, otherwise the highest known version below it."""

    def numbers(label: str) -> list[int]:
        return [int(part) for part in re.findall(r"\d{1,9}", label, re.ASCII)]

    return max((label for label in known if numbers(label) <= numbers(version)), key=numbers, default=None)
