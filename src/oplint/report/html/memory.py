"""Arena use by node, as a chart."""

from collections.abc import Iterator

from oplint.findings import Arena, NodeMemory
from oplint.report.common import node_label
from oplint.report.html.markup import Html, table, tag
from oplint.report.html.views import ModelView
from oplint.sizes import format_size

_HEIGHT = 100
_MOST_BARS, _FEWEST_SLOTS = 200, 12
_LISTED = 5


def arena_card(view: ModelView, arena: Arena) -> Html:
    parts = {"activations": arena.activations, "scratch": arena.scratch, "persistent": arena.persistent}
    keys = (tag("span", f"{name} {format_size(size)}", class_=f"swatch {name}") for name, size in parts.items() if size)
    heading = tag("h3", "Arena use by node" if arena.by_node else "Arena")
    total = tag("p", tag("strong", f"{arena.minimum:,} bytes"), f" at least; arena_used_bytes() gives {arena.used:,}.")
    return tag("section", heading, total, _chart(view, arena), tag("p", keys), _peak(view, arena), class_="card arena")


def _in_use(usage: NodeMemory) -> int:
    return usage.activations + usage.scratch


def _chart(view: ModelView, arena: Arena) -> Html | None:
    if not arena.by_node:
        return None
    step = -(-len(arena.by_node) // _MOST_BARS)
    shown = [max(arena.by_node[start : start + step], key=_in_use) for start in range(0, len(arena.by_node), step)]
    top = max(arena.minimum, arena.persistent + max(map(_in_use, shown)), 1)
    bars = (_bar(view, position, usage, arena.persistent, top) for position, usage in enumerate(shown))
    slots = max(len(shown), _FEWEST_SLOTS)
    plot = tag("svg", bars, viewBox=f"0 0 {slots} {_HEIGHT}", preserveAspectRatio="none", aria_label="Bytes by node")
    grouping = f"; each bar is the largest of {step}" if step > 1 else ""
    axis = tag("p", f"Nodes in running order{grouping}", class_="axis")
    return tag("div", tag("p", format_size(top), class_="axis"), plot, axis, class_="chart")


def _bar(view: ModelView, position: int, usage: NodeMemory, persistent: int, top: int) -> Html:
    layers = []
    below = 0
    for name, size in (("persistent", persistent), ("activations", usage.activations), ("scratch", usage.scratch)):
        below += size
        y, height = f"{_HEIGHT * (1 - below / top):.2f}", f"{_HEIGHT * size / top:.2f}"
        layers.append(tag("rect", x=position + 0.1, y=y, width=0.8, height=height, class_=name) if size else None)
    title = f"{node_label(usage.node)} {usage.op}: {usage.activations:,} B activations, {usage.scratch:,} B scratch"
    return tag("a", tag("title", title), layers, href=_link(view, usage), tabindex=-1)


def _link(view: ModelView, usage: NodeMemory) -> str | None:
    return f"#{view.node_id(usage.node.graph, usage.node.index)}" if view.is_drawn else None


def _peak(view: ModelView, arena: Arena) -> Iterator[Html]:
    if largest := sorted(arena.by_node, key=_in_use, reverse=True)[:_LISTED]:
        rows = (
            [
                tag("td", tag("a", f"{node_label(usage.node)} {usage.op}", href=_link(view, usage)), class_="name"),
                tag("td", f"{usage.activations:,}"),
                tag("td", f"{usage.scratch:,}"),
            ]
            for usage in largest
        )
        yield table(["Largest nodes", "Activations", "Scratch"], rows, "figures")
    if live := arena.live_at_peak[:_LISTED]:
        tensors = ([tag("td", name or "(unnamed)", class_="name"), tag("td", f"{size:,}")] for name, size in live)
        yield table(["Live at the peak", "Bytes"], tensors, "figures")
