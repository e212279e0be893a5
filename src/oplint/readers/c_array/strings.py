"""Turns C string literals into bytes."""

import re
from binascii import a2b_hex
from functools import lru_cache

_ESCAPE = re.compile(rb"(\\(?:x[0-9a-fA-F]+|[0-7]{1,3}|.?))", re.DOTALL)
_NAMED_ESCAPES = dict(zip(b"abefnrtv?'\\", b"\a\b\x1b\f\n\r\t\v?'\\", strict=True))
_SPLICE = b"\\\n"

# Python's decoder is far faster, but differs from C on these: an escape that starts with any other character, and `\x`
# with more than two digits. It rejects `\x` with one digit.
_SHARED_ESCAPES = bytes(byte if byte in b"\\x0123abfnrtv\n" else ord("?") for byte in range(256))
_HEX_DIGITS = bytes(ord("0") if byte in b"0123456789abcdefABCDEF" else byte for byte in range(256))


def decode_literals(run: bytes) -> bytes:
    """Decode adjacent literals as `source.code_chunks` writes them. Raises ValueError with the bad escape."""
    bodies = run.split(b'"')[1::2]
    joined = b"".join(bodies)
    if data := _only_hex_escapes(joined, bodies):
        return data
    if b"\n" in joined:
        bodies = [body.replace(_SPLICE, b"") for body in bodies]
    # A splice decodes to nothing, and keeps `"\x1" "c"` from becoming `\x1c`.
    return unescape(_SPLICE.join(bodies))


def _only_hex_escapes(joined: bytes, bodies: list[bytes]) -> bytes | None:
    """The common form, `\\xHH` throughout."""
    escapes = len(joined) // 4
    if joined[::4] != b"\\" * escapes or joined[1::4] != b"x" * escapes or any(n % 4 for n in set(map(len, bodies))):
        return None
    digits = bytearray(2 * escapes)
    digits[::2], digits[1::2] = joined[2::4], joined[3::4]
    try:
        return a2b_hex(digits)
    except ValueError:
        return None


def unescape(text: bytes) -> bytes:
    if b"\\?" not in text.translate(_SHARED_ESCAPES) and b"\\x000" not in text.translate(_HEX_DIGITS):
        try:
            return text.decode("unicode_escape").encode("latin-1")
        except UnicodeError:
            pass
    parts = _ESCAPE.split(text)
    parts[1::2] = map(_escaped_byte, parts[1::2])
    return b"".join(parts)


@lru_cache(maxsize=2048)
def _escaped_byte(escape: bytes) -> bytes:
    if escape == _SPLICE:
        return b""
    if len(escape) == 2 and escape[1] in _NAMED_ESCAPES:
        return bytes([_NAMED_ESCAPES[escape[1]]])
    try:
        return bytes([int(escape[2:], 16) if escape.startswith(b"\\x") else int(escape[1:], 8)])
    except ValueError:
        raise ValueError(escape[:40].decode("latin-1")) from None
