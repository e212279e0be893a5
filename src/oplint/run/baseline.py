"""A file of accepted findings, so that only new ones fail.

A finding is known by its model, target, code, op and cause. Node numbers and names change with every export.
"""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from oplint.errors import OplintError, TableError
from oplint.files import read_text, write_atomic
from oplint.findings import Finding, Result
from oplint.tables.fields import Fields

FORMAT = 1


class Accepted(NamedTuple):
    model: str  # relative to the baseline file
    target: str
    code: str
    op: str
    cause: str


class Baseline:
    def __init__(self, path: str, updating: bool = False) -> None:
        self.path = path
        self.updating = updating
        if Path(path).exists():
            self._accepted = _read(path)
        elif updating:
            self._accepted = frozenset()
        else:
            raise OplintError(f"{path}: no such baseline; create it with --update-baseline")

    def accepts(self, result: Result, finding: Finding) -> bool:
        return finding.severity != "note" and (self.updating or self._key(result, finding) in self._accepted)

    def stale(self, results: Iterable[Result]) -> list[Accepted]:
        """Entries for a model and target of this run that no longer occur."""
        current, checked = self._survey(results)
        return sorted(entry for entry in self._accepted - current if entry[:2] in checked)

    def update(self, results: Iterable[Result]) -> int:
        """Record this run's findings, and keep the entries of other models and targets. Returns the count."""
        current, checked = self._survey(results)
        entries = sorted(current | {entry for entry in self._accepted if entry[:2] not in checked})
        lines = ",\n".join(f"    {json.dumps(entry._asdict())}" for entry in entries)
        write_atomic(self.path, f'{{\n  "format": {FORMAT},\n  "findings": [\n{lines}\n  ]\n}}\n')
        return len(entries)

    def _survey(self, results: Iterable[Result]) -> tuple[set[Accepted], set[tuple[str, str]]]:
        readable = [result for result in results if result.error is None]
        findings = ((result, finding) for result in readable for finding in result.ignored)
        current = {self._key(result, finding) for result, finding in findings if finding.severity != "note"}
        return current, {(self._model(result), result.target) for result in readable}

    def _model(self, result: Result) -> str:
        try:
            return Path(os.path.relpath(result.model, Path(self.path).parent)).as_posix()
        except ValueError:  # on another drive
            return Path(result.model).as_posix()

    def _key(self, result: Result, finding: Finding) -> Accepted:
        return Accepted(self._model(result), result.target, finding.code, finding.op or "", finding.cause)


def _read(path: str) -> frozenset[Accepted]:
    try:
        raw = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise OplintError(f"{path}: not a valid baseline ({error}); restore it, or delete and recreate it") from error
    problems: list[str] = []
    if not isinstance(raw, dict) or "findings" not in raw:
        raise OplintError(f"{path}: not an oplint baseline; give another path, and create it with --update-baseline")
    fields = Fields(raw, f"{path}: ", problems)
    fields.require_format(FORMAT)
    entries = frozenset(
        Accepted(*(entry.optional_text(key) or "" for key in Accepted._fields)) for entry in fields.children("findings")
    )
    if problems:
        raise TableError(problems)
    return entries
