"""Finding the entry that a user means by an op's name."""

from typing import NamedTuple

from oplint.errors import OplintError
from oplint.lowering.counterparts import counterparts
from oplint.tables import Target
from oplint.tables.records import Entry
from oplint.wording import did_you_mean


class Found(NamedTuple):
    entry: Entry
    owner: Target  # the target, or its host for an op that only the host has
    converted_from: str | None = None


def _key(name: str) -> str:
    return name.lower().replace("_", "")


def find_op(target: Target, name: str) -> Found:
    """By its own name, an ONNX or TFLite name that converts to it, another spelling, or its `Add*` method."""
    entries: dict[str, Found] = {}
    for owner in filter(None, (target, target.host)):
        for entry in owner.entries():
            known = entries.get(entry.op)
            if known is None or (owner.has_kernel(entry) and not known.owner.has_kernel(known.entry)):
                entries[entry.op] = Found(entry, owner)
    if name in entries:
        return entries[name]
    foreign = counterparts(target.header.vocabulary)
    methods = {_key(found.entry.register): op for op, found in entries.items() if found.entry.register}
    spellings = methods | {_key(op): op for op in (*foreign, *entries)}
    meant = name if name in foreign else spellings.get(_key(name), name)
    if meant in entries:
        return entries[meant]
    if foreign.get(meant) in entries:
        return entries[foreign[meant]]._replace(converted_from=meant)
    raise OplintError(
        _not_listed(target, meant, foreign, [*entries, *(op for op in foreign if foreign[op] in entries)])
    )


def _not_listed(target: Target, name: str, foreign: dict[str, str], names: list[str]) -> str:
    header, listing = target.header, f"`oplint targets {target.id}` lists its ops."
    if name not in foreign:
        return f"{target.id} lists no op '{name}'.{did_you_mean(name, names)} {listing}"
    converted = "" if foreign[name] == name else f", which {name} converts to"
    if header.vocabulary in header.complete:
        return f"{target.id} has no kernel for {foreign[name]}{converted}. {listing}"
    return f"no source says whether {target.id} has {foreign[name]}{converted}. {listing}"
