"""The report regrouped by model, with the ids that link its parts."""

from collections.abc import Iterator
from typing import NamedTuple

from oplint.findings import SEVERITY_ORDER, Finding, Report, Result
from oplint.graph import Model
from oplint.report.common import Merged, merge_by_cause

MAX_DRAWN_NODES = 5000

# state -> (glyph, meaning). Colour is never the only sign.
STATES = {
    "error": ("✕", "blocked"),
    "unknown": ("?", "undecided"),
    "host": ("↩", "on the host"),
    "warning": ("!", "warning"),
}


class Mark(NamedTuple):
    state: str
    finding_id: str


class TargetView(NamedTuple):
    id: str
    result: Result
    findings: list[tuple[str, Merged]]  # with their ids
    marks: dict[tuple[int, int], Mark]  # by (graph, index): the node's most severe finding


class ModelView(NamedTuple):
    id: str
    label: str
    model: Model | None
    targets: list[TargetView]

    @property
    def is_drawn(self) -> bool:
        return self.model is not None and 0 < sum(len(graph.nodes) for graph in self.model.graphs) <= MAX_DRAWN_NODES

    def node_id(self, graph: int, index: int) -> str:
        return f"{self.id}-n{graph}-{index}"


def state(finding: Finding) -> str:
    return "host" if finding.code == "host-fallback" else finding.severity


def model_views(report: Report) -> Iterator[ModelView]:
    by_model: dict[str, list[Result]] = {}
    for result in report.results:
        by_model.setdefault(result.model, []).append(result)
    for number, (label, results) in enumerate(by_model.items()):
        targets = [_target_view(f"m{number}-t{position}", result) for position, result in enumerate(results)]
        model = next((result.checked for result in results if result.checked), None)
        yield ModelView(f"m{number}", label, model, targets)


def _target_view(id_: str, result: Result) -> TargetView:
    ordered = sorted(merge_by_cause(result.findings), key=lambda merged: SEVERITY_ORDER.index(merged.first.severity))
    findings = [(f"{id_}-f{number}", merged) for number, merged in enumerate(ordered)]
    marks: dict[tuple[int, int], Mark] = {}
    for finding_id, merged in findings:
        for node in merged.nodes if state(merged.first) in STATES else ():
            marks.setdefault((node.graph, node.index), Mark(state(merged.first), finding_id))
    return TargetView(id_, result, findings, marks)
