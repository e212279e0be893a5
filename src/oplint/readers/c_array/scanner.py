"""Finds the initialisers that start like a TFLite model, and decodes them.

The data decides what is a model, not the declaration: names go stale and types hide behind macros.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from oplint.readers.c_array.declarations import Declaration, parse_declaration
from oplint.readers.c_array.numbers import BadElementError, ElementDecoder, element_bytes, parse_integer
from oplint.readers.c_array.strings import decode_literals

MAX_MODEL_BYTES = 2**31
REGENERATE = "generate the array again from the .tflite file (xxd -i model.tflite)"

_IDENTIFIER = b"TFL3"
_TELLTALES = frozenset(int.from_bytes(_IDENTIFIER[:width], "little") for width in (1, 2, 4))
_LOOK_AHEAD = 2**16
_LOOK_BEHIND = 2**10
_FIRST_ELEMENTS = rb'[\s#]*+(?=(?P<head>(?:[^,{};"=]*+,){1,11}[^,{};"=]*+))'
_BARE_LIST = re.compile(_FIRST_ELEMENTS)
_STRINGS = re.compile(rb'\s*+(?:"[^"]*+"\s*+)*+')
_LANDMARK = re.compile(
    rb"\{%s" % _FIRST_ELEMENTS
    + rb'|"(?P<strings>[^"]*+"(?:\s*+"[^"]*+")*+)'
    + rb"|=(?P<assigned>[\s(]*+\d[\w']*+[\s)]*+);"
    + rb"|#\s*+define\s++(?P<macro>\w++)[ \t](?P<defined>[ \t(]*+\d[\w']*+[ \t)]*+)\n"
)
_LAST_WORD = re.compile(rb"\b(\w+)(?:\s+PROGMEM)?\s*\Z")
_FIRST_CHARACTERS = re.compile(rb'"(?:(?:"\s*+"|\\\n)*+(?:[^"\\]|\\x[0-9a-fA-F]++|\\[0-7]{1,3}|\\.)){8,12}')

_parse_cached = lru_cache(maxsize=1024)(parse_integer)


class ArrayError(Exception):
    """An array starts like a model but cannot be decoded. Says what is wrong with it and what to do."""


class Start(NamedTuple):
    declaration: Declaration
    line: int
    width: int  # of one element, in bytes
    form: str  # "braces", "strings", or "bare" for a list that is the whole file


class Scanner:
    def __init__(self, chunks: Iterator[bytes], file_bytes: int) -> None:
        self.constants: dict[str, list[int]] = defaultdict(list)  # each integer variable and macro seen so far
        self._chunks = chunks
        self._file_bytes = file_bytes
        self._text = b""
        self._position = 0
        self._counted = (0, 1)  # a position, and its line

    def starts(self) -> Iterator[Start]:
        """Stop at each model's first element, where `read_data` takes over."""
        self._look_ahead()
        bare = _BARE_LIST.match(self._text)
        if bare and (width := _element_width(bare["head"])):
            self._position = bare.end()
            yield Start(Declaration(), self._line(), width, "bare")
        while True:
            ended = not self._look_ahead()
            limit = len(self._text) - (0 if ended else _LOOK_AHEAD // 2)
            landmark = _LANDMARK.search(self._text, self._position)
            if landmark and landmark.start() < limit:
                if start := self._examine(landmark):
                    yield start
            elif ended:
                return
            else:
                self._position = limit  # no string spans this place: it would have been the landmark

    def read_data(self, start: Start) -> bytearray:
        data = bytearray()
        for part in self._string_parts() if start.form == "strings" else self._list_parts(start):
            data += part
            if len(data) > MAX_MODEL_BYTES:
                raise ArrayError("is larger than 2 GiB, the limit; check the .tflite file instead")
        return data

    def _examine(self, landmark: re.Match[bytes]) -> Start | None:
        at = landmark.start()
        self._position = landmark.end()
        if landmark["macro"]:
            self._note_constant(landmark["macro"], landmark["defined"])
        elif landmark["assigned"]:
            if name := _LAST_WORD.search(self._text[max(at - 200, 0) : at]):
                self._note_constant(name[1], landmark["assigned"])
        elif landmark["head"]:
            if width := _element_width(landmark["head"]):
                return self._start(at, width, "braces")
        elif _spells_model(landmark[0]):
            self._position = at
            return self._start(at, 1, "strings")
        return None

    def _start(self, at: int, width: int, form: str) -> Start:
        declaration = parse_declaration(self._text[max(at - _LOOK_BEHIND, 0) : at])
        line = self._line() - self._text.count(b"\n", at, self._position) - declaration.lines_above
        return Start(declaration, line, width, form)

    def _note_constant(self, name: bytes, text: bytes) -> None:
        if value := parse_integer(text):  # a zero is a variable that is set later
            self.constants[name.decode("ascii")].append(value)

    def _list_parts(self, start: Start) -> Iterator[bytes]:
        decoder = ElementDecoder(start.width, self._file_bytes)
        while (end := self._text.find(b"}", self._position)) < 0:
            yield self._decode_until(self._text.rfind(b",") + 1, decoder)
            if len(unfinished := self._text[self._position :].lstrip()) > _LOOK_AHEAD:
                raise self._bad_element(unfinished, 0)
            self._position = len(self._text) - len(unfinished)
            if not self._read_more():
                if start.form != "bare":
                    raise ArrayError(f"is cut off: the file ends before its closing brace; {REGENERATE}")
                end = len(self._text)
                break
        yield self._decode_until(self._text.rfind(b",", 0, end) + 1, decoder)
        if self._text[self._position : end].strip():
            yield self._decode(self._text[self._position : end] + b",", decoder)
        self._position = end

    def _decode_until(self, end: int, decoder: ElementDecoder) -> bytes:
        if end <= self._position:
            return b""
        data = self._decode(self._text[self._position : end], decoder)
        self._position = end
        return data

    def _decode(self, elements: bytes, decoder: ElementDecoder) -> bytes:
        try:
            return decoder.decode(elements)
        except BadElementError as error:
            raise self._bad_element(error.text, (b"," + elements).find(b"," + error.text + b",")) from None

    def _bad_element(self, element: bytes, offset: int) -> ArrayError:
        if b"#" in element:
            line = self._line(offset + element.index(b"#"))
            return ArrayError(
                f"depends on a preprocessor directive on line {line}; check the .tflite file or the preprocessed source"
            )
        line = self._line(offset + len(element) - len(element.lstrip()))
        shown = b" ".join(element[:_LOOK_BEHIND].split()).decode("utf-8", "replace")[:40]
        cause = "is not a number" if parse_integer(element) is None else "does not fit its elements"
        return ArrayError(f"holds '{shown}' on line {line}, which {cause}; {REGENERATE}")

    def _string_parts(self) -> Iterator[bytes]:
        while run := _STRINGS.match(self._text, self._position):
            if self._text.startswith(b"?", run.end()):
                line = self._line(len(run[0]))
                raise ArrayError(f"is cut off: the string on line {line} is never closed; {REGENERATE}")
            try:
                yield decode_literals(run[0])
            except ValueError as error:
                raise ArrayError(f"holds the escape '{error}', which is not a byte; {REGENERATE}") from None
            self._position = run.end()
            if self._position < len(self._text) or not self._read_more():
                break
        following = self._text[self._position : self._position + _LOOK_BEHIND]
        if following.startswith(b"#") and following.lstrip(b"# \t\n").startswith(b'"'):
            raise self._bad_element(following, 0)

    def _look_ahead(self) -> bool:
        """False once the rest of the file is in view."""
        while len(self._text) - self._position < _LOOK_AHEAD:
            if not self._read_more():
                return False
        return True

    def _read_more(self) -> bool:
        chunk = next(self._chunks, None)
        if chunk is None:
            return False
        line = self._line()
        dropped = max(self._position - _LOOK_BEHIND, 0)
        self._text = self._text[dropped:] + chunk
        self._position -= dropped
        self._counted = (self._position, line)
        return True

    def _line(self, offset: int = 0) -> int:
        counted, line = self._counted
        line += self._text.count(b"\n", counted, self._position)
        self._counted = (self._position, line)
        return line + self._text.count(b"\n", self._position, self._position + offset)


def _starts_model(data: bytes) -> bool:
    return _IDENTIFIER in (data[4:8], data[8:12])  # the second place follows a size prefix


def _element_width(head: bytes) -> int | None:
    """The element size at which these first elements spell a model's header."""
    values = list(map(_parse_cached, head.split(b",")))
    if _TELLTALES.isdisjoint(values) and max(filter(None, values), default=0) < 2**32:
        return None  # a font or a look-up table has thousands of short rows
    for width in (1, 4, 2, 8):
        if _starts_model(b"".join(element_bytes(value, width) or b"?" * width for value in values)):
            return width
    return None


def _spells_model(run: bytes) -> bool:
    first = _FIRST_CHARACTERS.match(run) if b"\\" in run[:200] else None
    if not first:
        return False
    try:
        return _starts_model(decode_literals(first[0]))
    except ValueError:
        return False
