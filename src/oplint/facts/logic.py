"""Three-valued logic: None is 'the file does not say', and never collapses into true or false."""

from collections.abc import Iterable
from typing import TypeAlias

Truth: TypeAlias = bool | None


def all_hold(truths: Iterable[Truth]) -> Truth:
    result: Truth = True
    for truth in truths:
        if truth is False:
            return False
        if truth is None:
            result = None
    return result


def any_holds(truths: Iterable[Truth]) -> Truth:
    return negate(all_hold(map(negate, truths)))


def negate(truth: Truth) -> Truth:
    return None if truth is None else not truth
