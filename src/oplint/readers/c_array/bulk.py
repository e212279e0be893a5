"""Decodes millions of short byte literals at once: `0x0`, `0x1c`, `7`, `-128`.

The four characters before each comma are a key into a hash table. The ordinary parser fills that table, so the two
cannot disagree.
"""

import re
from collections.abc import Callable

import numpy as np

_KEY_BYTES = 4
_SLOT_BITS = 18
_MULTIPLIER = np.uint32(0x9E3779B1)
_LAST_WORD = re.compile(rb"[^\s,]*\Z")


class BulkDecoder:
    def __init__(self, parse: Callable[[bytes], bytes | None]) -> None:
        self._parse = parse
        self._keys = np.zeros(2**_SLOT_BITS, np.uint32)
        self._keys[0] = 1  # key 0 belongs in this slot, and must not look present
        self._entries = np.zeros(2**_SLOT_BITS, np.uint16)  # an element's length in the high byte, its value in the low

    def decode(self, text: bytes) -> bytes | None:
        """None unless the text is only short elements, their commas and whitespace."""
        characters = np.frombuffer(text, np.uint8)
        windows = np.ndarray(len(text), "<u4", b" " * _KEY_BYTES + text, strides=1)
        keys = windows[np.flatnonzero(characters == ord(","))]
        slots = ((keys * _MULTIPLIER) >> np.uint32(32 - _SLOT_BITS)).astype(np.intp)
        entries = self._entries.take(slots)
        missed = np.flatnonzero(self._keys.take(slots) != keys)
        if len(missed):
            new_keys, first, which = np.unique(keys[missed], return_index=True, return_inverse=True)
            new_entries = np.array([self._entry(key) for key in new_keys.tolist()], np.uint16)
            if not new_entries.all():
                return None
            entries[missed] = new_entries[which]
            new_slots, winners = np.unique(slots[missed[first]], return_index=True)
            self._keys[new_slots], self._entries[new_slots] = new_keys[winners], new_entries[winners]
        # A longer element, or one without its comma, leaves characters that no key accounts for.
        whitespace = np.count_nonzero(characters == ord(" ")) + np.count_nonzero(characters - ord("\t") < 2)
        if int((entries >> 8).sum(dtype=np.uint32)) + len(keys) + whitespace != len(text):
            return None
        return bytes(entries.astype(np.uint8).data)

    def _entry(self, key: int) -> int:
        element = _LAST_WORD.findall(key.to_bytes(_KEY_BYTES, "little"))[0]
        value = self._parse(element)
        return len(element) << 8 | value[0] if value else 0
