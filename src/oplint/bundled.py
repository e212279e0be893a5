"""Access to the data under `rules/`."""

from functools import cache
from pathlib import Path
from typing import Any

import oplint_rules

from oplint.files import read_toml

RULES = Path(oplint_rules.__file__).parent


@cache
def bundled_toml(relative_path: str) -> dict[str, Any]:
    """Parse a file under `rules/` once. Callers must not change the result."""
    return read_toml(RULES / relative_path)
