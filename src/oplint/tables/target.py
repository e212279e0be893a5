"""A table at one release."""

from oplint.errors import OplintError
from oplint.tables.records import Entry, Span
from oplint.tables.table import Table
from oplint.wording import nearest_earlier


class Target:
    def __init__(self, table: Table, release: str | None = None, host: "Target | None" = None) -> None:
        self._table = table
        self.header = table.header
        self.id = table.header.id
        self.host = host
        releases = self.header.releases
        self.release = self._known_release(release) if release is not None else releases[-1] if releases else None
        self._released = frozenset(releases[: releases.index(self.release) + 1] if self.release else ())

    def __repr__(self) -> str:
        return f"Target({self.label!r})"

    @property
    def label(self) -> str:
        """The id, with the release unless it is the newest."""
        return f"{self.id}@{self.release}" if self.later_releases else self.id

    @property
    def later_releases(self) -> tuple[str, ...]:
        return tuple(release for release in self.header.releases if release not in self._released)

    def at(self, release: str) -> "Target":
        return Target(self._table, release, self.host)

    def nearest_release(self, version: str) -> str | None:
        """The release that stands in for a version from a lock file: itself, or the nearest earlier one."""
        return self.header.release_aliases.get(version) or nearest_earlier(version, self.header.releases)

    def covers(self, span: Span) -> bool:
        return (span.since is None or span.since in self._released) and span.until not in self._released

    def entry(self, vocabulary: str, op: str) -> Entry | None:
        """The op's entry over all releases; `has_kernel` says whether this release can run it."""
        return self._table.entry(vocabulary, op)

    def has_kernel(self, entry: Entry | None) -> bool:
        return entry is not None and entry.supported and self.covers(entry.span)

    def entries(self) -> list[Entry]:
        return [entry for key in self._table.ops() if (entry := self._table.entry(*key))]

    def cite(self, source: str) -> str:
        """Expand citation prefixes, as in `tflm:kernels/add.cc; esp:kernels/add.cc`, to their pinned origins."""
        citations = (citation.strip().partition(":") for citation in source.split(";"))
        sources = self.header.sources
        return "; ".join(sources.get(prefix, prefix + colon) + rest for prefix, colon, rest in citations)

    def _known_release(self, release: str) -> str:
        releases = self.header.releases
        for spelling in (release, release.lower().removeprefix("v")):
            known = self.header.release_aliases.get(spelling, spelling)
            if known in releases:
                return known
        advice = f"use one of {', '.join(releases)}" if releases else "leave the release out"
        raise OplintError(f"target {self.id} has no release '{release}'; {advice}")
