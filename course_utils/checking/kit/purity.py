"""An answer that must leave its arguments as they were."""

from copy import deepcopy
from typing import Any

from course_utils.checking import Answer, expect


def call_purely(answer: Answer, why: str | None = None, /, **arguments: Any) -> Any:
    """What `answer(*arguments.values())` returns, if it changes none of them at any depth."""
    before = deepcopy(arguments)
    result = answer(*arguments.values())
    for name, value in arguments.items():
        changed = f"Your answer changed {name} in place. Build a new value."
        expect(value, before[name], why or changed)
    return result


def expect_pure(reducer: Answer, current: Any, update: Any) -> Any:
    return call_purely(reducer, current=current, update=update)
