"""Stands in for another process, since a graded kernel may not start one."""

import ast
import builtins
import inspect
import linecache
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from typing import Any
from unittest.mock import patch

import time_machine

from course_utils.checking.reach import functions_reached, is_learners, names_in
from course_utils.checking.trial import changing

_LONG_AGO = 400 * 86400 + 3723  # Seconds, which change every field of a date and a time.


@contextmanager
def earlier_process(answer: Any) -> Iterator[Any]:
    """Gives the answer as it was in a process that ran long ago. Use `answer` after the block.

    The clock, the process id and `hash` differ, and what that process kept in memory is lost.
    It is the past and not the future, because LangGraph's checkpoint ids never go back.
    """
    real_hash, real_id = builtins.hash, os.getpid

    def salted_hash(value: Any) -> int:
        return real_hash(("salt", value) if _learner_is_asking() else value)

    with changing(
        time_machine.travel(time.time() - _LONG_AGO),
        patch("builtins.hash", salted_hash),
        patch("os.getpid", lambda: real_id() + _learner_is_asking()),
    ):
        yield _defined_again(answer)


def _learner_is_asking() -> bool:
    caller = sys._getframe(2).f_code
    return is_learners(caller.co_filename) and caller.co_name != "__hash__"


def _defined_again(answer: Any) -> Any:
    """Runs again the statements that define the answer and what it uses, in a new namespace."""
    function = inspect.unwrap(answer)
    if not inspect.isfunction(function) or not is_learners(function.__code__.co_filename):
        return answer
    reached = [it for it in functions_reached(answer) if it.__globals__ is function.__globals__]
    wanted = {function.__name__}.union(*(names_in(it.__code__) for it in reached))
    # What was defined in a cell with no function in it cannot be found, so it is copied.
    namespace = {
        name: copy(value) if name in wanted and isinstance(value, dict | list | set) else value
        for name, value in function.__globals__.items()
    }
    try:
        for filename in dict.fromkeys(it.__code__.co_filename for it in reversed(reached)):
            for statement in ast.parse("".join(linecache.getlines(filename))).body:
                if _is_plain_definition(statement, wanted):
                    exec(compile(ast.Module([statement], []), filename, "exec"), namespace)
    except Exception:
        return answer
    again: Any = namespace.get(function.__name__)
    code = getattr(inspect.unwrap(again or object), "__code__", None)
    is_same = code and code.co_firstlineno == function.__code__.co_firstlineno
    return again if is_same else answer


def _is_plain_definition(statement: ast.stmt, wanted: set[str]) -> bool:
    match statement:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
            return name in wanted
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name in wanted
    return False
