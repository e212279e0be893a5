"""Writes bytes as C initialisers, in the spellings that generators use."""

import struct

BYTE_SPELLINGS = {
    "padded-hex": "0x{:02x}".format,
    "upper-hex": "0X{:02X}".format,
    "unpadded-hex": hex,
    "decimal": str,
    "aligned-decimal": "{:3d}".format,
    "octal": "0{:o}".format,
    "binary": "0b{:08b}".format,
    "signed": lambda byte: str(byte - 256 * (byte > 127)),
    "signed-hex": lambda byte: hex(byte - 256 * (byte > 127)),
    "sign-extended": lambda byte: hex(byte | 0xFFFFFF00 * (byte > 127)),
    "suffixed": "0x{:02x}U".format,
    "cast": "(unsigned char) 0x{:02x}".format,
    "static-cast": "static_cast<std::uint8_t>({})".format,
    "macro-cast": "UINT8_C({})".format,
    "hex-character": "'\\x{:02x}'".format,
    "character": lambda byte: "'" + _escape(byte, "'") + "'",
}

_NAMED = dict(zip(b"\a\b\f\n\r\t\v\x1b?\\", "abfnrtve?\\", strict=True))


def _escape(byte, quote):
    if byte in _NAMED or chr(byte) == quote:
        return "\\" + _NAMED.get(byte, quote)
    return chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}"


STRING_SPELLINGS = {
    "hex": "\\x{:02x}".format,
    "short-hex": "\\x{:x}".format,
    "long-hex": "\\x{:04x}".format,
    "octal": "\\{:03o}".format,
    "short-octal": "\\{:o}".format,
    "readable": lambda byte: _escape(byte, '"'),
}


def rows(items, per_line):
    return [items[start : start + per_line] for start in range(0, len(items), per_line)]


def elements(data, spell=BYTE_SPELLINGS["padded-hex"], per_line=12, line_end="\n"):
    return f",{line_end}".join("  " + ", ".join(map(spell, row)) for row in rows(data, per_line))


def words(data, code="I"):
    size = struct.calcsize(code)
    return [word for (word,) in struct.iter_unpack("<" + code, data + bytes(-len(data) % size))]


def strings(data, spell=STRING_SPELLINGS["hex"], per_line=16, line_end="\n"):
    return line_end.join('  "' + "".join(map(spell, row)) + '"' for row in rows(data, per_line))


def xxd(data, name="g_model"):
    return f"unsigned char {name}[] = {{\n{elements(data)}\n}};\nunsigned int {name}_len = {len(data)};\n"
