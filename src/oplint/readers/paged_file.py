"""A large file that is sliced like bytes, while only the pages asked for are read.

A memory map would do the same, but it counts the page cache as resident memory and fails under an address-space cap.
"""

from functools import lru_cache
from typing import BinaryIO

_PAGE = 2**14
_CACHED_PAGES = 512


class PagedFile:
    def __init__(self, stream: BinaryIO, size: int) -> None:
        self._stream = stream
        self._size = size
        self._page = lru_cache(_CACHED_PAGES)(lambda number: self._read(number * _PAGE, _PAGE))

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, span: slice) -> bytes:
        number, start = divmod(span.start, _PAGE)
        length = span.stop - span.start
        if start + length <= _PAGE:
            return self._page(number)[start : start + length]
        return self._read(span.start, length)

    def _read(self, offset: int, length: int) -> bytes:
        self._stream.seek(offset)
        return self._stream.read(length)
