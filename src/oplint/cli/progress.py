"""A progress bar on standard error, for a run that turns out to be long, at a terminal only."""

import sys
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")

_PATIENCE_SECONDS = 0.7


def track(items: Sequence[Item], description: str) -> Iterator[Item]:
    started = time.monotonic()
    for done, item in enumerate(items):
        if time.monotonic() - started > _PATIENCE_SECONDS and sys.stderr.isatty():
            yield from _with_bar(items, done, description)
            return
        yield item


def _with_bar(items: Sequence[Item], done: int, description: str) -> Iterator[Item]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress

    columns = (description, BarColumn(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(description, total=len(items), completed=done)
        for item in items[done:]:
            yield item
            progress.advance(task)
