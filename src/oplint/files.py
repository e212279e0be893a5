"""Reading text as people save it, and writing files whole or not at all."""

import codecs
import os
import re
from pathlib import Path
from typing import Any

from oplint.errors import OplintError

MAX_TEXT_BYTES = 64 * 2**20

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def unicode_encoding(head: bytes) -> str | None:
    """The encoding that a byte-order mark, or UTF-16's pattern of zero bytes, reveals."""
    for mark, encoding in _BYTE_ORDER_MARKS:
        if head.startswith(mark):
            return encoding
    even, odd = head[:256:2], head[1:256:2]
    if len(odd) >= 2:
        if 0 not in even and odd.count(0) > 0.7 * len(odd):
            return "utf-16-le"
        if 0 not in odd and even.count(0) > 0.7 * len(even):
            return "utf-16-be"
    return None


def decode_text(data: bytes) -> str:
    """Decode UTF-8, UTF-16, GBK or Latin-1, and end every line with a plain newline."""
    encoding = unicode_encoding(data) or _utf16_beyond_ascii(data[:4096])
    text = data.decode(encoding, "replace") if encoding else _decode_unmarked(data)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _utf16_beyond_ascii(head: bytes) -> str | None:
    """Chinese text in unmarked UTF-16 has fewer zero bytes than English, and a few of them on the other side."""
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) < max(len(head) / 10, 8 * min(even, odd), 4):
        return None
    return "utf-16-le" if odd > even else "utf-16-be"


def _decode_unmarked(data: bytes) -> str:
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError:
        pass
    # GB2312 first: full GBK also accepts a Latin-1 letter followed by ASCII, and would swallow that character.
    try:
        return data.decode("gb2312")
    except UnicodeDecodeError:
        pass
    try:
        text = data.decode("gbk")
    except UnicodeDecodeError:
        return data.decode("latin-1")
    wide = [character.encode("gbk") for character in text if not character.isascii()]
    return text if 2 * sum(pair[-1] > 0x7F for pair in wide) > len(wide) else data.decode("latin-1")


def describe_os_error(error: OSError) -> str:
    if isinstance(error, FileNotFoundError):
        return "no such file or folder; check the path"
    if isinstance(error, PermissionError):
        return "permission denied; check the file's permissions"
    if isinstance(error, IsADirectoryError):
        return "is a folder; give a file"
    return (error.strerror or str(error)).lower()


def read_text(path: str | Path, limit: int = MAX_TEXT_BYTES) -> str:
    try:
        with Path(path).open("rb") as stream:
            data = stream.read(limit + 1)
    except OSError as error:
        raise OplintError(f"{path}: {describe_os_error(error)}") from error
    if len(data) > limit:
        raise OplintError(f"{path}: larger than {limit // 2**20} MiB, the limit for such a file; check the path")
    return decode_text(data)


def read_toml(path: str | Path) -> dict[str, Any]:
    import tomllib

    text = read_text(path)
    try:
        return tomllib.loads(text)
    except ValueError as error:
        # Quoting the line shows what an editor hides, such as a no-break space.
        place = re.search(r"at line (\d+)", str(error))
        line = f": {text.split(chr(10))[int(place[1]) - 1][:100]!r}" if place else ""
        raise OplintError(f"{path}: not valid TOML: {error}{line}") from error
    except RecursionError as error:
        raise OplintError(f"{path}: not valid TOML: values are nested too deeply") from error


def write_atomic(path: str | Path, text: str) -> None:
    """Replace `path` in one step, so that a failed run leaves the old file as it was."""
    data = text.encode("utf-8", "backslashreplace")
    try:
        if Path(path).exists() and not Path(path).is_file():
            Path(path).write_bytes(data)  # a pipe or device cannot be replaced
            return
        destination = Path(os.path.realpath(path))
        destination.parent.mkdir(parents=True, exist_ok=True)
        draft = destination.with_name(f".{destination.name[:100]}.{os.getpid()}.tmp")
        try:
            draft.write_bytes(data)
            if destination.exists():
                draft.chmod(destination.stat().st_mode)
            draft.replace(destination)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise OplintError(f"{path}: cannot write: {describe_os_error(error)}") from error
