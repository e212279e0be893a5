"""Coverage-guided fuzzing of rule tables and configuration: `python tests/fuzz/fuzz_tables.py -max_total_time=300`.

Any text gives an OplintError, or a table that can judge a model.
"""

import contextlib
import os
import re
import sys
import tempfile
from pathlib import Path

import atheris

os.environ["OPLINT_DEBUG"] = "1"  # let internal errors through
ROOT = Path(__file__).parents[2]

with atheris.instrument_imports(include=["oplint"]):
    from oplint.api import load_model
    from oplint.checker import check_model
    from oplint.errors import OplintError
    from oplint.run.config import load_config
    from oplint.tables import Catalog

MODEL = load_model(ROOT / "sample_models/keyword_spotter.tflite")
HEADER = '[target]\nid = "chip"\nreleases = ["1", "2"]\n'
VALUES = [b"1", b"-1", b"nan", b"1e999", b"true", b'""', b'"T"', b"[]", b"{}", b"[[]]", b"[{}]", b"{ not = {} }"]


def mutate(data, max_size, seed):
    """Half of the time, swap one value for another of any type: random bytes seldom leave valid TOML."""
    places = list(re.finditer(rb'(?<== )("[^"\n]*"|[\w.]+|\[[^\[{]*\]|\{[^{]*?\})', data))
    if seed % 2 or not places:
        return atheris.Mutate(data, max_size)
    place = places[seed // 2 % len(places)]
    choices = VALUES + [other[0] for other in places]
    return (data[: place.start()] + choices[seed // 2**12 % len(choices)] + data[place.end() :])[:max_size]


def check(data):
    TABLE.write_bytes(data)
    with contextlib.suppress(OplintError):
        load_config(TABLE)
    with contextlib.suppress(OplintError):
        catalog = Catalog([TABLE])
        for target in catalog.targets(catalog.user_ids()):
            check_model(MODEL, target)


def seeds():
    for page in ("rule-tables.md", "configuration.md"):
        yield from re.findall(r"```toml\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    for op in ("SOFTMAX", "RESHAPE", "FULLY_CONNECTED"):
        yield HEADER + re.sub(r"(?m)^.*\blike = .*$", "", (ROOT / f"rules/targets/tflm/{op}.toml").read_text())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus, tempfile.TemporaryDirectory() as scratch:
        TABLE = Path(scratch, "table.toml")
        for number, seed in enumerate(seeds()):
            Path(corpus, str(number)).write_text(seed)
        atheris.Setup([*sys.argv, corpus], check, custom_mutator=mutate)
        atheris.Fuzz()
