"""A model's graphs as SVG. They are drawn once, and each target adds a layer with the nodes that it marks."""

from collections.abc import Iterator

from oplint.graph import Graph, Model, Node, Tensor
from oplint.report.html.layout import Cell, lay_out
from oplint.report.html.markup import Content, Html, lines, tag
from oplint.report.html.views import MAX_DRAWN_NODES, STATES, Mark, ModelView
from oplint.wording import count, printable

_BOX_WIDTH, _BOX_HEIGHT = 192, 36
_COLUMN, _ROW, _MARGIN = 204, 62, 14
_LONGEST_OP, _LONGEST_DETAIL = 24, 28
_LISTED_OPERANDS = 8
_MAP_COLUMNS, _MAP_CELL = 60, 10


def diagram(view: ModelView) -> Html:
    if view.model is None or not view.is_drawn:
        return tag("p", f"Only a graph of 1 to {MAX_DRAWN_NODES:,} nodes is drawn.", class_="quiet")
    graphs = (_graph(view, view.model, number, graph) for number, graph in enumerate(view.model.graphs))
    return tag(
        "figure",
        tag("figcaption", tag("h3", "Graph"), _legends(view)),
        _map(view, list(view.model.nodes)),
        tag("div", graphs, class_="canvas", tabindex=0),
        class_="diagram",
    )


def _legends(view: ModelView) -> Iterator[Html]:
    for target in view.targets:
        states = [mark.state for mark in target.marks.values()]
        keys = [
            tag("span", f"{glyph} {states.count(state):,} {meaning}", class_=f"key {state}")
            for state, (glyph, meaning) in STATES.items()
            if state in states
        ]
        unmarked = "Not checked" if target.result.error else "No node has a finding"
        yield tag("div", keys or tag("span", unmarked, class_="quiet"), data_target=target.id)


def _map(view: ModelView, nodes: list[Node]) -> Html | None:
    """One square for each node, in running order: a long model at a glance."""
    if len(nodes) <= 12:
        return None
    columns = max(_MAP_COLUMNS, round((4 * len(nodes)) ** 0.5))

    def square(position: int, node: Node, class_: str | None = None) -> Html:
        row, column = divmod(position, columns)
        box = tag("rect", x=column * _MAP_CELL, y=row * _MAP_CELL, width=_MAP_CELL - 2, height=_MAP_CELL - 2)
        link = f"#{view.node_id(node.graph, node.index)}"
        return tag("a", tag("title", f"{node.index} {node.op}"), box, href=link, class_=class_, tabindex=-1)

    layers = (
        tag(
            "g",
            (
                square(position, node, mark.state)
                for position, node in enumerate(nodes)
                if (mark := target.marks.get((node.graph, node.index)))
            ),
            data_target=target.id,
        )
        for target in view.targets
    )
    box = f"0 0 {columns * _MAP_CELL} {-(-len(nodes) // columns) * _MAP_CELL}"
    squares = (square(position, node) for position, node in enumerate(nodes))
    return tag("svg", squares, layers, viewBox=box, class_="map", aria_label="Every node, in running order")


def _graph(view: ModelView, model: Model, number: int, graph: Graph) -> Content:
    if not graph.nodes:
        return None
    layout = lay_out(graph)
    placed = list(zip(graph.nodes, layout.cells, strict=True))
    edges = "".join(_edge(layout.cells[source], layout.cells[sink]) for source, sink in layout.edges)
    nodes = (_box(node, cell, "g", class_="node", id=view.node_id(node.graph, node.index)) for node, cell in placed)
    layers = (
        tag(
            "g",
            (
                _marked(node, cell, mark)
                for node, cell in placed
                if (mark := target.marks.get((node.graph, node.index)))
            ),
            data_target=target.id,
        )
        for target in view.targets
    )
    right, bottom = _corner(Cell(*map(max, zip(*layout.cells, strict=True))))
    size = {"width": right + _BOX_WIDTH + _MARGIN, "height": bottom + _BOX_HEIGHT + _MARGIN}
    title = f"Graph {number}{f' · {graph.name}' if graph.name else ''} · {count(len(graph.nodes), 'node')}"
    heading = tag("h4", title) if len(model.graphs) > 1 else None
    return [heading, tag("svg", tag("path", d=edges, class_="edges"), nodes, layers, **size)]


def _corner(cell: Cell) -> tuple[int, int]:
    return _MARGIN + cell.column * _COLUMN, _MARGIN + cell.row * _ROW


def _edge(source: Cell, sink: Cell) -> str:
    """Down the source's column, then across in the gap above the sink, to an arrowhead."""
    (left, top), (sink_left, end) = _corner(source), _corner(sink)
    start, x = left + _BOX_WIDTH // 2, sink_left + _BOX_WIDTH // 2
    path = f"M{start} {top + _BOX_HEIGHT}"
    if x != start:
        gap = _ROW - _BOX_HEIGHT
        path += f"V{end - gap}C{start} {end - 6} {x} {end - gap} {x} {end - 5}"
    return f"{path}V{end}m-3-4l3 4 3-4"


def _marked(node: Node, cell: Cell, mark: Mark) -> Html:
    return _box(node, cell, "a", STATES[mark.state][0], class_=f"node {mark.state}", href=f"#{mark.finding_id}")


def _box(node: Node, cell: Cell, element: str, glyph: str = "", **attributes: object) -> Html:
    bodies = f" → graph {', '.join(map(str, node.subgraphs))}" if node.subgraphs else ""
    detail = f"{node.index}{bodies or ' · ' + _type(node.output())}"
    return tag(
        element,
        tag("title", lines(_tooltip(node))),
        tag("rect", width=_BOX_WIDTH, height=_BOX_HEIGHT, rx=6),
        tag("text", _shorten(node.op, _LONGEST_OP), x=9, y=15),
        tag("text", _shorten(detail, _LONGEST_DETAIL), x=9, y=29, class_="detail"),
        tag("text", glyph, x=_BOX_WIDTH - 16, y=29) if glyph else None,
        transform="translate({} {})".format(*_corner(cell)),
        **attributes,
    )


def _tooltip(node: Node) -> Iterator[str]:
    yield f"{node.op} {_shorten(node.name, 200)}"
    yield f"in: {', '.join(map(_type, node.inputs[:_LISTED_OPERANDS]))}"
    yield f"out: {', '.join(map(_type, node.outputs[:_LISTED_OPERANDS]))}"


def _type(tensor: Tensor | None) -> str:
    if tensor is None:
        return "none"
    dims = "…" if tensor.shape is None else ",".join("?" if dim is None else str(dim) for dim in tensor.shape)
    return f"{tensor.dtype or '?'}[{dims}]"


def _shorten(text: str, longest: int) -> str:
    text = printable(text)
    return text if len(text) <= longest else f"{text[: longest - 1]}…"
