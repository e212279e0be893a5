"""Decodes millions of short byte literals at once, however they are spelled.

An element of up to seven characters, with its comma, fits a 64-bit key. A hash table maps keys to bytes, and the
ordinary parser fills it, so the two cannot disagree.
"""

from collections.abc import Callable

import numpy as np

_KEY_BYTES = 8
_SLOT_BITS = 20
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_COMMA = ord(",")
_MASKS = np.array([256**length - 1 for length in range(_KEY_BYTES + 1)], np.uint64)


class BulkDecoder:
    def __init__(self, parse: Callable[[bytes], bytes | None]) -> None:
        self._parse = parse
        self._keys = np.zeros(2**_SLOT_BITS, np.uint64)
        self._values = np.zeros(2**_SLOT_BITS, np.uint8)

    def decode(self, text: bytes, packed: bytes) -> bytes | None:
        """`packed` is `text` without whitespace. None if an element is long, malformed or holds a space."""
        padded = b"," + packed + bytes(_KEY_BYTES)
        commas = np.flatnonzero(np.frombuffer(padded, np.uint8) == _COMMA)
        lengths = np.diff(commas)
        if not len(lengths) or lengths.max() > _KEY_BYTES or _count_words(text) != len(lengths):
            return None
        windows = np.ndarray(len(packed), "<u8", padded, offset=1, strides=1)
        keys = windows[commas[:-1]]
        keys &= _MASKS.take(lengths)
        slots = keys * _MULTIPLIER
        slots >>= np.uint64(64 - _SLOT_BITS)
        values = self._values.take(slots.view(np.int64))
        missed = np.flatnonzero(self._keys.take(slots.view(np.int64)) != keys)
        if len(missed):
            new_keys, first, which = np.unique(keys[missed], return_index=True, return_inverse=True)
            parsed = [self._parse(key.to_bytes(_KEY_BYTES, "little").partition(b",")[0]) for key in new_keys.tolist()]
            if None in parsed:
                return None
            new_values = np.frombuffer(b"".join(filter(None, parsed)), np.uint8)
            values[missed] = new_values[which]
            new_slots, winners = np.unique(slots[missed[first]], return_index=True)
            self._keys[new_slots], self._values[new_slots] = new_keys[winners], new_values[winners]
        return values.tobytes()


def _count_words(text: bytes) -> int:
    """More words than elements means a missing comma, which removing the whitespace would hide."""
    characters = np.frombuffer(text, np.uint8)
    in_word = (characters > ord(" ")) & (characters != _COMMA)
    return int(np.count_nonzero(in_word[:-1] > in_word[1:]))
