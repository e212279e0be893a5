"""Building HTML so that text is escaped unless it came from here."""

from collections.abc import Iterable
from html import escape
from typing import TypeAlias

from oplint.wording import printable


class Html(str):
    """Markup that is already safe."""


Content: TypeAlias = str | Iterable["Content"] | None


def tag(name: str, /, *children: Content, **attributes: object) -> Html:
    """`class_` is `class` and `data_x` is `data-x`. An attribute that is None or False is left out."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{"" if value is True else escape(printable(str(value)))}"'
        for key, value in attributes.items()
        if value is not None and value is not False
    )
    return Html(f"<{name}{written}>{join(children)}</{name}>")


def join(content: Content) -> Html:
    if isinstance(content, Html):
        return content
    if isinstance(content, str):
        return Html(escape(printable(content)))
    return Html("".join(map(join, content or ())))


def lines(texts: Iterable[str]) -> Html:
    return Html("\n".join(map(join, texts)))


def table(head: Iterable[Content], rows: Iterable[Iterable[Html]], class_: str | None = None) -> Html:
    """`rows` holds finished cells."""
    header = tag("thead", tag("tr", (tag("th", title, scope="col") for title in head)))
    body = tag("tbody", (tag("tr", row) for row in rows))
    return tag("div", tag("table", header, body, class_=class_), class_="scroll")
