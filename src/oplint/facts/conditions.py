"""A fact paired with a matcher. The check, its message and the support pages all come from this one record."""

from collections.abc import Iterable
from typing import NamedTuple

from oplint.facts.logic import Truth, all_hold
from oplint.facts.matchers import Matcher, show
from oplint.facts.paths import Fact
from oplint.facts.view import NodeView


class Condition(NamedTuple):
    fact: Fact
    matcher: Matcher

    def holds(self, view: NodeView, if_absent: bool) -> Truth:
        readings = self.fact.read(view)
        if len(readings) == 1:
            return self.matcher.test(readings[0], view)
        return all_hold(self.matcher.test(reading, view) for reading in readings) if readings else if_absent

    @property
    def text(self) -> str:
        """As in 'input rank at most 4'."""
        value = self.matcher.text
        is_worded = value.startswith(("at ", "not ", "same as ", "a multiple "))
        return f"{self.fact.label}{' ' if is_worded else ' = '}{value}"

    def found(self, view: NodeView) -> str:
        """What this node has, as in 'input rank = 5'."""
        facts = (self.fact, self.matcher.other) if self.matcher.other else (self.fact,)
        return ", ".join(f"{fact.label} = {_show_all(fact, view)}" for fact in facts)


def _show_all(fact: Fact, view: NodeView) -> str:
    return " / ".join(list(dict.fromkeys(map(show, fact.read(view))))[:4]) or "absent"


def applies(when: Iterable[Condition], view: NodeView) -> Truth:
    return all_hold(condition.holds(view, if_absent=False) for condition in when)


def satisfied(require: Iterable[Condition], view: NodeView) -> Truth:
    return all_hold(condition.holds(view, if_absent=True) for condition in require)


def describe(conditions: Iterable[Condition]) -> str:
    return ", ".join(condition.text for condition in conditions)


def describe_alternatives(alternatives: Iterable[Iterable[Condition]]) -> str:
    return "; or ".join(map(describe, alternatives))
