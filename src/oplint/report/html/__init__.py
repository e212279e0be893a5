"""One self-contained HTML page. Its content security policy allows its own style and script, and nothing else."""

from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

from oplint import __version__
from oplint.findings import Report
from oplint.report import common
from oplint.report.html.comparison import models_table, targets_table, verdict_badge
from oplint.report.html.diagram import diagram
from oplint.report.html.findings import target_panel
from oplint.report.html.markup import Html, join, tag
from oplint.report.html.views import ModelView, model_views
from oplint.sizes import format_size
from oplint.wording import count

_OPEN_MODELS = 3


def render(report: Report) -> str:
    views = list(model_views(report))
    style, script = (Path(__file__).with_name(name).read_text("utf-8") for name in ("page.css", "page.js"))
    policy = f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; base-uri 'none'"
    subject = views[0].label if len(views) == 1 else count(len(views), "model")
    body = tag(
        "body",
        tag("header", tag("h1", "oplint", tag("small", __version__)), tag("p", common.run_summary(report))),
        tag(
            "main",
            (tag("p", line, class_="quiet") for line in report.detected),
            (tag("p", f"Warning: {line}", class_="card warning") for line in report.warnings),
            models_table(views) if len(views) > 1 else None,
            (_model(view, is_open=len(views) <= _OPEN_MODELS) for view in views),
        ),
        tag("script", Html(script)),
    )
    head = [
        Html('<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'),
        Html(f'<meta http-equiv="Content-Security-Policy" content="{policy}">'),
        tag("title", f"oplint: {subject}"),
        tag("style", Html(style)),
    ]
    return f"<!doctype html>\n{tag('html', tag('head', join(head)), body, lang='en')}\n"


def _digest(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"


def _model(view: ModelView, is_open: bool) -> Html:
    facts = ""
    if model := view.model:
        kind = "TFLite" if model.format == "tflite" else f"ONNX opset {model.version}"
        nodes = count(sum(len(graph.nodes) for graph in model.graphs), "node")
        facts = f"{kind} · {format_size(model.size_bytes)} · {nodes}"
    summary = tag("summary", tag("h2", view.label), tag("span", facts, class_="quiet"))
    return tag("details", summary, _model_body(view), id=view.id, class_="model", open=is_open)


def _model_body(view: ModelView) -> Iterator[Html]:
    errors = {target.result.error for target in view.targets}
    if len(errors) == 1 and (error := errors.pop()):
        anchors = (tag("span", id=target.id) for target in view.targets)
        yield tag("p", anchors, verdict_badge(view.targets[0].result), " ", error, class_="card error")
        return
    if len(view.targets) > 1:
        yield targets_table(view)
    tabs = (
        tag("a", common.target_label(each.result), verdict_badge(each.result), href=f"#{each.id}", data_tab=each.id)
        for each in view.targets
    )
    yield tag("nav", tabs, aria_label="Targets")
    panels = tag("div", (target_panel(view, target) for target in view.targets))
    yield tag("div", panels, diagram(view), class_="columns")
