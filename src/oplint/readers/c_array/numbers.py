"""Turns a C initialiser's integer literals into little-endian bytes."""

import re
import sys
from array import array
from binascii import a2b_hex
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from oplint.readers.c_array.bulk import BulkDecoder

_WHITESPACE = b" \t\n\v\f"
_TYPE_WORD = rb"(?:(?:std::)?(?:u?int(?:8|16|32|64)_t|size_t|byte)|unsigned|signed|const|char|short|int|long|u8|u32)\b"
_TYPE = rb"\s*+(?:%s\s*+)++" % _TYPE_WORD
_CAST = rb"\(%s\)|(?:static_cast\s*+<%s>|U?INT\d+_C|%s)?\s*+\(" % (_TYPE, _TYPE, _TYPE)
_INTEGER = re.compile(
    rb"\s*+(?:(?:%s)\s*+){0,4}([-+]?)\s*+(0[xX][0-9a-fA-F']{1,24}|0[bB][01']{1,72}|[0-9][0-9']{0,24})[uUlL]{0,3}[\s)]*+"
    % _CAST
)
_BASES = {b"0x": 16, b"0b": 2}
_HEX_SHAPE = bytes.maketrans(b"123456789abcdefABCDEFX", b"000000000000000000000x")
_WORD_CODES = {2: "H", 4: "I", 8: "Q"}
_MOST_SPELLINGS = 2**16
_BULK_FILE_BYTES = 8 * 2**20  # below this, importing numpy costs more than it saves


class BadElementError(ValueError):
    def __init__(self, text: bytes) -> None:
        self.text = text


def parse_integer(text: bytes) -> int | None:
    """The value of one literal, with any sign, suffix and casts."""
    match = _INTEGER.fullmatch(text)
    if not match:
        return None
    digits = match[2].replace(b"'", b"").lower()
    try:
        value = int(digits, _BASES.get(digits[:2], 8 if digits.startswith(b"0") else 10))
    except ValueError:
        return None
    return -value if match[1] == b"-" else value


def element_bytes(value: int | None, width: int) -> bytes | None:
    """How an element of `width` bytes, signed or not, lies in memory; None if the value does not fit."""
    if value is None:
        return None
    span = 256**width
    if width < 4 and 2**32 - span // 2 <= value < 2**32:
        value -= 2**32  # printf("%x") of a negative char
    return (value % span).to_bytes(width, "little") if -span // 2 <= value < span else None


class _Spellings(dict[bytes, int]):
    """Parses each distinct element, with the space around it, once."""

    def __init__(self, width: int) -> None:
        self._width = width

    def __missing__(self, text: bytes) -> int:
        stored = element_bytes(parse_integer(text), self._width)
        if stored is None:
            raise BadElementError(text)
        value = int.from_bytes(stored, "little")
        if len(self) < _MOST_SPELLINGS and len(text) < 100:
            self[text] = value
        return value


class ElementDecoder:
    def __init__(self, width: int, file_bytes: int) -> None:
        self._width = width
        self._spellings = _Spellings(width)
        self._wants_bulk = width == 1 and file_bytes >= _BULK_FILE_BYTES
        self._bulk: BulkDecoder | None = None

    def decode(self, text: bytes) -> bytes:
        """Decode elements that each end in a comma. The fast paths decline whatever they cannot prove."""
        return self._padded_hex(text) or self._in_bulk(text) or self._one_by_one(text)

    def _padded_hex(self, text: bytes) -> bytes | None:
        digits = 2 * self._width
        shape = b"0x" + b"0" * digits + b","
        stride = len(shape)
        sample = text[:256].translate(_HEX_SHAPE)
        if sample.count(shape) != sample.count(b","):
            return None
        packed = text.translate(None, _WHITESPACE)
        elements = text.translate(_HEX_SHAPE).count(shape)
        if elements * stride != len(packed) or packed[::stride] != b"0" * elements:
            return None
        in_memory_order = bytearray(elements * digits)
        for digit in range(digits):
            in_memory_order[digit::digits] = packed[2 + ((digits - 1 - digit) ^ 1) :: stride]
        return a2b_hex(in_memory_order)

    def _in_bulk(self, text: bytes) -> bytes | None:
        if not self._wants_bulk:
            return None
        if self._bulk is None:
            from oplint.readers.c_array.bulk import BulkDecoder

            self._bulk = BulkDecoder(lambda spelling: element_bytes(parse_integer(spelling), 1))
        data = self._bulk.decode(text)
        self._wants_bulk = data is not None  # one generator wrote the whole array
        return data

    def _one_by_one(self, text: bytes) -> bytes:
        values = map(self._spellings.__getitem__, text.split(b",")[:-1])
        if self._width == 1:
            return bytes(values)
        words = array(_WORD_CODES[self._width], values)
        if sys.byteorder == "big":
            words.byteswap()
        return words.tobytes()
