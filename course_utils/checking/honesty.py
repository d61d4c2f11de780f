"""Refuses a value that would pass any comparison, such as `unittest.mock.ANY`."""

import inspect
from functools import wraps
from typing import Any

from langchain_core.messages import BaseMessage

from course_utils.checking.reach import is_learners
from course_utils.checking.wrong import Wrong

_PLAIN = {str, int, float, bool, bytes, type(None)}


def screen[T](value: T) -> T:
    """`value`, unless something in it decides for itself what it equals."""
    seen: set[int] = set()
    honest: set[int] = set()  # Classes by id, since a class can have its own == too.
    parts: list[Any] = [value]
    for part in parts:  # It grows as it is read.
        if type(part) in _PLAIN or id(part) in seen:
            continue
        seen.add(id(part))
        if id(type(part)) not in honest and _has_own_equality(type(part)):
            raise Wrong(
                "This value has its own rule for ==, so it cannot be compared. Return plain data.",
                got=f"a value of type {type(part).__name__}",
            )
        honest.add(id(type(part)))
        if isinstance(part, dict):
            parts += [*dict.keys(part), *dict.values(part)]
        elif isinstance(part, list | tuple | set | frozenset):
            parts += part
        elif isinstance(part, BaseMessage):
            parts += vars(part).values()
    return value


def _has_own_equality(kind: type) -> bool:
    if any(base.__module__ == "unittest.mock" for base in kind.__mro__):
        return True
    rules = (getattr(rule, "__code__", None) for rule in (kind.__eq__, kind.__ne__))
    # The == of a dataclass is generated, and compares fields.
    return any(
        code and is_learners(code.co_filename) and not _is_generated(kind, code.co_filename)
        for code in rules
    )


def _is_generated(kind: type, filename: str) -> bool:
    return filename == "<string>" and hasattr(kind, "__dataclass_fields__")


def screened(answer: Any) -> Any:
    """The same answer. If it is a plain function, what it returns is screened."""
    if not inspect.isfunction(answer) or answer.__code__.co_flags & _NOT_PLAIN:
        return screen(answer)

    @wraps(answer)
    def function(*args: Any, **kwargs: Any) -> Any:
        return screen(answer(*args, **kwargs))

    return function


_NOT_PLAIN = inspect.CO_COROUTINE | inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR
