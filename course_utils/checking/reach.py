"""Which code is the learner's, and which of it an answer can reach."""

import inspect
import re
import sysconfig
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any

from course_utils.paths import PACKAGE

_LIBRARY_ROOTS = (sysconfig.get_path("stdlib"), str(PACKAGE), "<frozen")


@lru_cache(maxsize=2000)
def is_learners(filename: str) -> bool:
    return not filename.startswith(_LIBRARY_ROOTS) and not re.search(
        r"(site|dist)-packages", filename
    )


def names_in(code: CodeType) -> set[str]:
    """The names that are not local, in this code and in the functions inside it."""
    inner = (names_in(it) for it in code.co_consts if isinstance(it, CodeType))
    return set(code.co_names).union(*inner)


def functions_reached(answer: Any) -> Iterator[FunctionType]:
    """The answer first, then each of the learner's functions that it names, at any remove."""
    functions: list[FunctionType] = []
    values = [answer]
    for value in values:  # It grows as it is read.
        for _ in range(5):  # Through decorators, without asking a mock for what it would invent.
            value = inspect.getattr_static(value, "__wrapped__", value)
        if not isinstance(value, FunctionType) or value in functions:
            continue
        if is_learners(value.__code__.co_filename):
            functions.append(value)
            yield value
            values += [value.__globals__.get(name) for name in sorted(names_in(value.__code__))]
