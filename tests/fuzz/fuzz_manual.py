"""Coverage-guided fuzzing of the manual importer: `python tests/fuzz/fuzz_manual.py -max_total_time=180`.

Any page gives a PageError, or a table that the loader accepts.
"""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.dsp import page

with atheris.instrument_imports(include=["oplint.ftdsp"]):
    from oplint.files import decode_text
    from oplint.ftdsp.pages import PageError, parse_page
    from oplint.ftdsp.table import TableWriter
    from oplint.tables import Catalog


def check(data, table):
    try:
        operators = parse_page(decode_text(data))
    except PageError:
        return
    writer = TableWriter("ft78ne")
    for operator in operators:
        with suppress(PageError):
            writer.add(operator, "page.rst")
    table.write_text(writer.toml(), "utf-8")
    Catalog([table])


def main():
    seeds = [
        page("Softmax", functions=["fp_softmax_s", "i8_softmax_p"], remarks=["一条说明。"]),
        page("Relu") + page("Activation", None) + page("Hardmax"),
        page("ScatterElements", "int8 (i8)、cplx64").replace("\n", "\n|\n||\n"),
    ]
    with tempfile.TemporaryDirectory() as corpus, tempfile.TemporaryDirectory() as scratch:
        for number, seed in enumerate(seeds):
            (Path(corpus) / str(number)).write_text(seed, "utf-8")
        atheris.Setup([*sys.argv, corpus], lambda data: check(data, Path(scratch) / "table.toml"))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
