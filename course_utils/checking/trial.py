"""The circumstances of the case that is being tried, for the kit to read from any thread."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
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
    undoing: ExitStack = field(default_factory=ExitStack, init=False)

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
        with trial.undoing:
            yield
    finally:
        _trials.pop()


@contextmanager
def changing(*patches: AbstractContextManager[Any]) -> Iterator[None]:
    """For changes to the whole process. They end with the trial even if the answer never does."""
    with ExitStack() as stack:
        current_trial().undoing.callback(stack.close)
        for patch in patches:
            stack.enter_context(patch)
        yield
