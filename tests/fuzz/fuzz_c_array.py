"""Coverage-guided fuzzing of the C-array reader: `python tests/fuzz/fuzz_c_array.py -max_total_time=300`.

Any input gives arrays or a one-line ModelError, and the same arrays whichever decoder and block size read it.
"""

import io
import sys
import tempfile
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.c_source import BYTE_SPELLINGS, STRING_SPELLINGS, elements, strings, words, xxd

with atheris.instrument_imports(include=["oplint"]):
    from oplint.errors import ModelError
    from oplint.readers.c_array import extract_arrays, numbers


def outcome(source, block_bytes, bulk_file_bytes):
    numbers._BULK_FILE_BYTES = bulk_file_bytes
    try:
        return extract_arrays(io.BytesIO(source), "m.cc", block_bytes)
    except ModelError as error:
        assert str(error).isprintable()
        return None


def check(source):
    assert outcome(source, 2**16, 2**30) == outcome(source, 128, 0)


def seeds():
    data = b"\x1c\0\0\0TFL3" + bytes(range(0, 256, 9))
    yield xxd(data)
    yield f'#if 0\n{xxd(data)}#else\n/* a */ auto s = R"x(b)x"; // c\n{xxd(data)}#endif\n'
    yield f"#define N 10\nstd::array<uint32_t, N> m PROGMEM = {{{{{elements(words(data), '0x{:08x}'.format)}}}}};"
    yield from (f"char m[] = {{{elements(data, spell, 4)}}};" for spell in BYTE_SPELLINGS.values())
    yield from (f"char m[] = {strings(data, spell, 8)};" for spell in STRING_SPELLINGS.values())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds()):
            Path(corpus, str(number)).write_text(seed)
        atheris.Setup([*sys.argv, corpus], check)
        atheris.Fuzz()
