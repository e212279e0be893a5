"""Failures that are the input's fault. The command line prints each as it stands and exits 2."""

from collections.abc import Iterable


class OplintError(Exception):
    """Names the file, the cause and what to do."""


class ModelError(OplintError):
    """A model cannot be read."""


class TableError(OplintError):
    """A rule table is malformed. Holds every mistake, not just the first."""

    def __init__(self, problems: Iterable[str]) -> None:
        self.problems = tuple(problems)
        super().__init__("\n".join(self.problems))
