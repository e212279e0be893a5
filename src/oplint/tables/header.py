"""Parsing a table's `[target]` section."""

import re
from collections.abc import Sequence

from oplint.bundled import RULES
from oplint.tables.fields import Fields
from oplint.tables.records import Header
from oplint.tables.vocabularies import VOCABULARIES

_KEYS = (*Header.__annotations__, "extends", "entries")
_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._+-]*")


def parse_header(fields: Fields, parent: Header | None, vocabularies_used: Sequence[str]) -> Header:
    fields.allow(_KEYS)
    base = parent or Header("", vocabulary=vocabularies_used[0] if vocabularies_used else "onnx")
    target_id = fields.text("id", base.id)
    if not _ID.fullmatch(target_id):
        fields.complain("id", 'needs a name of letters, digits and hyphens, as in id = "my-chip".')
    # A table that takes its parent's place keeps the parent's names too.
    named = base if target_id == base.id else Header(target_id)
    releases = fields.texts("releases") or base.releases
    release_aliases, sources, settings = map(fields.child, ("release_aliases", "sources", "settings"))
    for key, value in settings.raw.items():
        if not isinstance(value, str | int):
            settings.complain(key, "must be a string, a whole number, true or false.")
    return Header(
        id=target_id,
        title=fields.text("title", named.title or target_id),
        description=fields.text("description", named.description),
        aliases=(*named.aliases, *fields.texts("aliases")),
        abstract=fields.flag("abstract", named.abstract),
        vocabulary=fields.text("vocabulary", base.vocabulary, VOCABULARIES),
        complete=_complete(fields, base),
        releases=releases,
        release_aliases={
            **base.release_aliases,
            **{key: release_aliases.text(key, choices=releases) for key in release_aliases.raw},
        },
        runtime=fields.optional_text("runtime", ["tflm"]) or base.runtime,
        host=fields.optional_text("host") or base.host,
        accelerator=fields.optional_text("accelerator") or base.accelerator,
        fuses_qdq=fields.flag("fuses_qdq", base.fuses_qdq),
        library=_library(fields) or base.library,
        unknown_fix=fields.text("unknown_fix", base.unknown_fix),
        op_list_source=fields.text("op_list_source", base.op_list_source),
        sources={**base.sources, **{key: sources.text(key) for key in sources.raw}},
        settings={**base.settings, **settings.raw},
    )


def _library(fields: Fields) -> str | None:
    if "library" not in fields.raw:
        return None
    return fields.optional_text("library", sorted(path.stem for path in (RULES / "libraries").glob("*.toml")))


def _complete(fields: Fields, base: Header) -> tuple[str, ...]:
    value = fields.raw.get("complete")
    if isinstance(value, bool):
        return (str(fields.raw.get("vocabulary", base.vocabulary)),) if value else ()
    return base.complete if value is None else fields.texts("complete", VOCABULARIES)
