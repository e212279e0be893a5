"""Bounds-checked flatbuffer reads. The `flatbuffers` package checks nothing, and misreads a damaged file silently."""

from collections.abc import Iterator
from struct import Struct, calcsize, unpack
from typing import Any, TypeAlias

from oplint.readers.paged_file import PagedFile

Data: TypeAlias = bytes | bytearray | memoryview | PagedFile

_SCALARS = {code: Struct(f"<{code}") for code in "?bBHiIqQf"}
_MAX_FIELDS = 32
_MAX_STRING = 2**20
# Tables may share a vector, so a small file can describe endless work. Real models decode less than their size.
_DECODE_FACTOR = 8
_DECODE_FLOOR = 2**24
_DECODE_CEILING = 2**28
_TABLE_COST = 8
_WINDOW = 2**23


class Damaged(Exception):
    """The file contradicts itself."""


class TooLarge(Exception):
    """The file is past one of oplint's bounds."""


class Flatbuffer:
    def __init__(self, data: Data) -> None:
        self.data = data
        self.size = len(data)
        self.vtables: dict[int, tuple[int, ...]] = {}
        self._window: tuple[bytes, int] | None = None
        self._budget = min(_DECODE_FLOOR + _DECODE_FACTOR * self.size, _DECODE_CEILING)

    def require(self, start: int, length: int) -> None:
        if start < 0 or start + length > self.size:
            raise Damaged(f"it refers to byte {start + length:,} of {self.size:,}")

    def scalar(self, code: str, position: int) -> Any:
        reader = _SCALARS[code]
        end = position + reader.size
        if position < 0 or end > self.size:
            self.require(position, reader.size)
        return reader.unpack(self.data[position:end])[0]

    def spend(self, cost: int) -> None:
        self._budget -= cost
        if self._budget < 0:
            raise TooLarge("its graph description is larger than oplint reads")

    def read(self, start: int, length: int) -> bytes:
        self.require(start, length)
        self.spend(length)
        return bytes(self.data[start : start + length])

    def around(self, position: int) -> tuple[bytes | bytearray | memoryview, int]:
        """Real bytes that hold `position`, and its place in them, for a library that cannot read pages."""
        if not isinstance(self.data, PagedFile):
            return self.data, position
        start = max(0, position - _WINDOW)
        if self._window is None or abs(self._window[1] - start) > _WINDOW // 2:
            self._window = (self.data[start : position + _WINDOW], start)
        return self._window[0], position - self._window[1]

    def vtable(self, position: int) -> tuple[int, ...]:
        """The table's size, then the offset of each field, padded with zeros."""
        length = self.scalar("H", position)
        if length < 4 or length % 2:
            raise Damaged(f"the table layout at byte {position:,} is malformed")
        self.require(position, length)
        count = min(length // 2 - 1, _MAX_FIELDS)
        entries = unpack(f"<{count}H", self.read(position + 2, 2 * count)) + (0,) * (_MAX_FIELDS - count)
        self.vtables[position] = entries
        return entries


class Table:
    __slots__ = ("_buffer", "_fields", "position")

    def __init__(self, buffer: Flatbuffer, position: int) -> None:
        self._buffer = buffer
        self.position = position
        layout = position - buffer.scalar("i", position)
        self._fields = buffer.vtables.get(layout) or buffer.vtable(layout)

    def has(self, slot: int) -> bool:
        return self._fields[slot + 1] != 0

    def scalar(self, slot: int, code: str, default: Any = 0) -> Any:
        offset = self._fields[slot + 1]
        return self._buffer.scalar(code, self.position + offset) if offset else default

    def _follow(self, slot: int) -> int:
        field = self.position + self._fields[slot + 1]
        target: int = field + self._buffer.scalar("I", field)
        return target

    def table(self, slot: int) -> "Table | None":
        return Table(self._buffer, self._follow(slot)) if self._fields[slot + 1] else None

    def span(self, slot: int, item_size: int = 1) -> tuple[int, int]:
        """Where a vector's items start, and how many there are."""
        if not self._fields[slot + 1]:
            return 0, 0
        position = self._follow(slot)
        count = self._buffer.scalar("I", position)
        self._buffer.require(position + 4, count * item_size)
        return position + 4, count

    def numbers(self, slot: int, code: str) -> tuple[Any, ...]:
        if not self._fields[slot + 1]:
            return ()
        item_size = calcsize(code)
        start, count = self.span(slot, item_size)
        return unpack(f"<{count}{code}", self._buffer.read(start, count * item_size))

    def string(self, slot: int) -> str:
        start, length = self.span(slot)
        if length > _MAX_STRING:
            raise Damaged(f"a name at byte {start:,} is {length:,} bytes long")
        return self._buffer.read(start, length).decode("utf-8", "replace")

    def tables(self, slot: int) -> Iterator["Table"]:
        start, count = self.span(slot, 4)
        self._buffer.spend(count * _TABLE_COST)
        for position, offset in enumerate(self.numbers(slot, "I")):
            yield Table(self._buffer, start + 4 * position + offset)
