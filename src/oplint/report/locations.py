"""Where in a repository a finding points, for the formats that a code host shows beside the files."""

import os
from pathlib import Path
from typing import NamedTuple

from oplint.findings import Finding, Result


class Location(NamedTuple):
    path: str  # with forward slashes; absolute only for a file outside the repository
    line: int = 1  # a binary model has no lines, but code hosts want one


def _find_root() -> Path:
    """The checkout around the working folder, or else that folder."""
    here = Path.cwd()
    checkouts = [folder for folder in (here, *here.parents) if (folder / ".git").exists()]
    workspace = os.environ.get("GITHUB_WORKSPACE")
    if workspace and here.is_relative_to(outer := Path(workspace).resolve()) and (outer in checkouts or not checkouts):
        return outer  # from inside a submodule too
    return checkouts[0] if checkouts else here


class Repository:
    def __init__(self) -> None:
        self.root = _find_root()

    def relative(self, path: str) -> str:
        plain = Path(os.path.abspath(path))  # noqa: PTH100 - a link inside the repository keeps its own name
        for candidate in (plain, Path(os.path.realpath(path))):
            if candidate.is_relative_to(self.root):
                return candidate.relative_to(self.root).as_posix()
        return plain.as_posix()

    def locate_model(self, result: Result) -> Location:
        model = result.checked
        if model is None:
            return Location(self.relative(result.model))
        return Location(self.relative(model.path or result.model), model.line or 1)

    def locate(self, result: Result, finding: Finding) -> Location:
        return Location(self.relative(finding.file), finding.line or 1) if finding.file else self.locate_model(result)

    def model_id(self, result: Result) -> str:
        """The model's label, the same from any working folder."""
        path = result.checked.path if result.checked and result.checked.path else result.model
        return self.locate_model(result).path + result.model.removeprefix(path)
