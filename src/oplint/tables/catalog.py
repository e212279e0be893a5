"""Finding a target by name among the bundled tables and the user's."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from oplint.bundled import RULES, bundled_toml
from oplint.errors import OplintError, TableError
from oplint.files import read_toml
from oplint.tables.fields import Raw
from oplint.tables.table import Table
from oplint.tables.target import Target
from oplint.wording import did_you_mean

_MAX_CHAIN = 32


def _key(name: str) -> str:
    return re.sub(r"[-_ ]", "", name.lower())


def _declared(raw: Raw, key: str) -> str | None:
    section = raw.get("target")
    value = section.get(key) if isinstance(section, dict) else None
    return value if isinstance(value, str) else None


def _aliases(raw: Raw) -> list[str]:
    section = raw.get("target")
    value = section.get("aliases", []) if isinstance(section, dict) else []
    return [_key(alias) for alias in (value if isinstance(value, list) else [value]) if isinstance(alias, str)]


class Catalog:
    """Raises `TableError`, with every mistake of every file, if a user's table is malformed."""

    def __init__(self, rule_files: Iterable[str | Path] = ()) -> None:
        self._bundled = {_key(path.stem): path.name for path in sorted((RULES / "targets").glob("*.toml"))}
        # For each id, the user's files in order; each extends the one before it, and the first a bundled table.
        self._layers: dict[str, list[tuple[str, Raw]]] = {}
        self._tables: dict[tuple[str, int], Table] = {}
        problems: list[str] = []
        for path in dict.fromkeys(map(str, rule_files)):
            try:
                self._add(path, read_toml(path))
            except OplintError as error:
                problems.append(str(error))
        for key, layers in self._layers.items():
            for layer in range(1, len(layers) + 1):
                problems += self._mistakes(key, layer)
        if problems:
            raise TableError(dict.fromkeys(problems))

    def target(self, spec: str) -> Target:
        """The target for `esp32s3`, `ESP32-S3@1.3.3` or an alias."""
        name, at, release = spec.strip().partition("@")
        key = self._find(name)
        if key is None:
            raise OplintError(f"unknown target '{name}'.{self._suggest(name)} `oplint targets` lists them.")
        table = self._table(key)
        host = self._find(table.header.host) if table.header.host else None
        return Target(table, release if at else None, Target(self._table(host)) if host else None)

    def targets(self, specs: Iterable[str]) -> list[Target]:
        """Each distinct target once, with `all` expanded."""
        names = (name for spec in specs for name in (self.ids() if _key(spec) == "all" else [spec]))
        return list({target.label: target for target in map(self.target, names)}.values())

    def ids(self) -> list[str]:
        return self._ids({**self._bundled, **self._layers})

    def user_ids(self) -> list[str]:
        return self._ids(self._layers)

    def mistakes(self) -> list[str]:
        """Everything that is wrong in the bundled tables, which are otherwise checked only as they are used."""
        return [problem for key in self._bundled for problem in self._mistakes(key, 0)]

    def _ids(self, keys: Iterable[str]) -> list[str]:
        headers = (self._table(key).header for key in keys)
        return [header.id for header in headers if not header.abstract]

    def _add(self, path: str, raw: Raw) -> None:
        extends = _declared(raw, "extends")
        name = _declared(raw, "id")
        key = _key(name) if name else self._find(extends or "") or _key(extends or path)
        taken = key in self._bundled or key in self._layers
        if taken and self._find(extends or "") != key:
            raise OplintError(f"{path}: target.id: '{name}' is taken. Pick another id, or add extends = \"{name}\".")
        self._layers.setdefault(key, []).append((path, raw))

    def _raw_tables(self) -> Iterator[tuple[str, Raw]]:
        yield from ((key, raw) for key, layers in self._layers.items() for _, raw in layers)
        yield from ((key, bundled_toml(f"targets/{name}")) for key, name in self._bundled.items())

    def _find(self, name: str) -> str | None:
        key = _key(name)
        if key in self._layers or key in self._bundled:
            return key
        return next((owner for owner, raw in self._raw_tables() if key in _aliases(raw)), None) if key else None

    def _suggest(self, name: str) -> str:
        return did_you_mean(name, [_declared(raw, "id") or key for key, raw in self._raw_tables()])

    def _table(self, key: str, layer: int | None = None, depth: int = 0) -> Table:
        """Layer 0 is the bundled table, and the default is the user's last."""
        layer = len(self._layers.get(key, ())) if layer is None else layer
        if (key, layer) not in self._tables:
            if layer:
                path, raw = self._layers[key][layer - 1]
            else:
                name = f"targets/{self._bundled[key]}"
                path, raw = str(RULES / name), bundled_toml(name)
            parent, problem = self._parent(key, layer, _declared(raw, "extends"), depth)
            table = Table(path, raw, parent, users=layer > 0)
            if problem:
                table.problems.insert(0, f"{path}: target.extends: {problem}")
            if table.problems and not layer:
                raise TableError(table.problems)
            self._tables.setdefault((key, layer), table)
        return self._tables[key, layer]

    def _parent(self, key: str, layer: int, extends: str | None, depth: int) -> tuple[Table | None, str]:
        if extends is None:
            return None, ""
        parent = self._find(extends)
        if parent is None:
            return None, f"no target '{extends}'.{self._suggest(extends)}"
        if depth > _MAX_CHAIN or (parent == key and layer == 1 and key not in self._bundled):
            return None, f"'{extends}' leads back to this table, or to no table."
        return self._table(parent, layer - 1 if parent == key else None, depth + 1), ""

    def _mistakes(self, key: str, layer: int) -> list[str]:
        try:
            table = self._table(key, layer)
            problems = table.mistakes()
        except OplintError as error:
            return [str(error)]
        host = table.header.host
        if host and self._find(host) is None:
            problems.append(f"{table.path}: target.host: no target '{host}'.{self._suggest(host)}")
        return problems
