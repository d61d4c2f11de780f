"""The circumstances of the case that is being tried, for the kit to read from any thread."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Condition:
    """A way in which real life is harsher than a plain case.

    It is tried only after the plain cases have passed, so a failure has this cause. Those that
    only `change` the case are tried together, in their order, and apart if that fails.
    """

    diagnosis: str
    change: Callable[[Any], Any] | None = None


@dataclass(frozen=True)
class Trial:
    conditions: tuple[Condition, ...] = ()
    is_async: bool = False

    def changed(self, value: Any) -> Any:
        for condition in self.conditions:
            value = condition.change(value) if condition.change else value
        return value


class NeedsAsync(BaseException):
    """The case must start again with `is_async`. Not an `Exception`, so that no judge stops it."""


_trials = [Trial()]


def current_trial() -> Trial:
    return _trials[-1]


@contextmanager
def during(trial: Trial) -> Iterator[None]:
    _trials.append(trial)
    try:
        yield
    finally:
        _trials.pop()
