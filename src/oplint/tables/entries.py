"""Parsing one entry, with its dtype rows and limits."""

import re
from collections.abc import Mapping, Sequence

from oplint.dtypes import DTYPES, canonical_dtype
from oplint.facts.conditions import Condition
from oplint.facts.matchers import parse_matcher
from oplint.facts.paths import OPERAND_GROUPS, FactError, parse_fact
from oplint.tables.fields import Fields, hint
from oplint.tables.records import Entry, Limit, Signature, Span
from oplint.tables.vocabularies import default_operands

SHARED_KEYS = ("limits", "other_dtypes", "stage", "fix", "source", "evidence")
_ENTRY_KEYS = (
    *SHARED_KEYS,
    *("inputs", "outputs", "signatures", "types", "since", "until", "supported", "message"),
    *("custom", "register", "accelerated", "like", "notes"),
)
_LIMIT_KEYS = ("when", "require", "effect", "stage", "since", "until", "message", "fix", "source", "group")
_ROW_KEYS = ("when", "effect", "since", "until", "message", "fix", "kernel")
_EFFECTS = (
    *("op-limit", "wrong-result", "unsupported-dtype", "unsupported-op"),
    *("undetermined", "host-fallback", "caveat", "usage-note"),
)
_STAGES = ("load", "invoke", "abort")
_EVIDENCE = ("measured", "source", "manual", "inferred")
_REGISTER = re.compile(r"Add\w+(\([^;\r\n]*\))?", re.ASCII)


class EntryParser:
    def __init__(self, vocabulary: str, op: str, fields: Fields, releases: Sequence[str]) -> None:
        self._vocabulary = vocabulary
        self._op = op
        self._fields = fields
        self._releases = releases
        inputs, outputs = default_operands(vocabulary, op)
        self._inputs = fields.texts("inputs") if "inputs" in fields.raw else inputs
        self._outputs = fields.texts("outputs") if "outputs" in fields.raw else outputs
        self._operands = [name.rstrip("*") for name in (*self._inputs, *self._outputs, *OPERAND_GROUPS)]

    def parse(self) -> Entry:
        fields = self._fields
        fields.allow(_ENTRY_KEYS)
        variables, limits = fields.child("types"), fields.child("limits")
        types = {name: _dtypes(variables, name, {}) for name in variables.raw}
        register = fields.optional_text("register")
        if register is not None and not _REGISTER.fullmatch(register):
            fields.complain("register", "must be a method such as AddConv2D, or one AddCustom(...) call.")
        return Entry(
            vocabulary=self._vocabulary,
            op=self._op,
            inputs=self._inputs,
            outputs=self._outputs,
            signatures=tuple(self._signature(row, types) for row in fields.children("signatures")),
            limits=tuple(self._limit(name, limits.child(name)) for name in limits.raw),
            span=self._span(fields),
            supported=fields.flag("supported", True),
            custom=fields.flag("custom", (register or "").startswith("AddCustom(")),
            register=register,
            accelerated=self._accelerated(),
            other_dtypes=fields.text("other_dtypes", "unsupported-dtype", _EFFECTS),
            stage=fields.optional_text("stage", _STAGES),
            message=fields.text("message"),
            fix=fields.text("fix"),
            source=fields.text("source"),
            evidence=fields.text("evidence", "source", _EVIDENCE),
            notes=fields.texts("notes"),
        )

    def _span(self, fields: Fields) -> Span:
        since, until = (fields.optional_text(key, self._releases) for key in ("since", "until"))
        if since and until and self._releases.index(since) >= self._releases.index(until):
            fields.complain("until", f"must be a later release than since = '{since}'.")
        return Span(since, until)

    def _signature(self, row: Fields, types: Mapping[str, tuple[str, ...]]) -> Signature:
        row.allow([*self._operands, *_ROW_KEYS], "operand")
        operands = [key for key in row.raw if key in self._operands and row.raw[key] != "any"]
        tied = (tuple(key for key in operands if row.raw[key] == variable) for variable in types)
        extras = row.child("", {key: value for key, value in row.raw.items() if key not in self._operands})
        return Signature(
            dtypes={key: _dtypes(row, key, types) for key in operands},
            tied=tuple(group for group in tied if group),
            span=self._span(extras),
            when=self._conditions(extras.child("when")),
            effect=extras.optional_text("effect", _EFFECTS),
            message=extras.text("message"),
            fix=extras.text("fix"),
            kernel=extras.texts("kernel"),
        )

    def _limit(self, name: str, fields: Fields) -> Limit:
        fields.allow(_LIMIT_KEYS)
        if not fields.raw.keys() & {"when", "require", "message", "since", "until"}:
            fields.complain("", "a limit needs `require`, `when` or a `message`.")
        return Limit(
            name=name,
            when=self._conditions(fields.child("when")),
            require=tuple(map(self._conditions, fields.children("require"))),
            effect=fields.text("effect", "op-limit", _EFFECTS),
            stage=fields.optional_text("stage", _STAGES),
            span=self._span(fields),
            message=fields.text("message"),
            fix=fields.text("fix"),
            source=fields.text("source"),
            group=fields.text("group"),
        )

    def _accelerated(self) -> Limit | None:
        value = self._fields.raw.get("accelerated", False)
        if isinstance(value, bool):
            return Limit("accelerated") if value else None
        return self._limit("accelerated", self._fields.child("accelerated"))

    def _conditions(self, fields: Fields) -> tuple[Condition, ...]:
        conditions = []
        for name, spec in fields.raw.items():
            try:
                conditions.append(self._condition(name, spec))
            except FactError as error:
                fields.complain(f'"{name}"', str(error))
        return tuple(conditions)

    def _condition(self, name: str, spec: object) -> Condition:
        fact = parse_fact(name)
        condition = Condition(fact, parse_matcher(_respell_dtypes(spec) if name.endswith(".dtype") else spec))
        for used in (fact, condition.matcher.other):
            if used and used.operand is not None and used.operand not in self._operands:
                raise FactError(f"no operand '{used.operand}'.{hint(used.operand, self._operands)}")
        return condition


def _dtype(name: str) -> str:
    dtype = canonical_dtype(name)
    if dtype is None:
        raise FactError(f"unknown dtype '{name}'.{hint(name, DTYPES)}")
    return dtype


def _dtypes(fields: Fields, key: str, types: Mapping[str, tuple[str, ...]]) -> tuple[str, ...]:
    dtypes: list[str] = []
    for name in fields.texts(key):
        try:
            dtypes += types[name] if name in types else DTYPES if name == "any" else [_dtype(name)]
        except FactError as error:
            fields.complain(key, str(error))
    return tuple(dict.fromkeys(dtypes))


def _respell_dtypes(spec: object) -> object:
    if isinstance(spec, list):
        return [_dtype(item) if isinstance(item, str) else item for item in spec]
    if isinstance(spec, dict) and "not" in spec:
        return {**spec, "not": _respell_dtypes(spec["not"])}
    return _dtype(spec) if isinstance(spec, str) else spec
