"""The names that a cell's statements define and use, found without running anything."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType

from course_utils.notebook.bytecode import steps_of

_DEFINITIONS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
# A class's annotations use the last of these.
_READS = {"LOAD_NAME", "LOAD_GLOBAL", "DELETE_NAME", "LOAD_FROM_DICT_OR_GLOBALS"}


@dataclass(frozen=True)
class Statement:
    binds: frozenset[str]
    reads: frozenset[str]
    # `x` in `x.add(1)` or `x[0] = 1`.
    alters: frozenset[str]


def parse(source: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return None


def parses(source: str) -> bool:
    return _parse(source) is not None


def names_bound(source: str) -> set[str]:
    return {name for statement in statements_of(source) for name in statement.binds}


def names_read(source: str) -> set[str]:
    return {name for statement in statements_of(source) for name in statement.reads}


@lru_cache(maxsize=1024)
def statements_of(source: str) -> tuple[Statement, ...]:
    """A cell that is not plain Python is one statement, taken to use every word in it."""
    if (parsed := _parse(source)) is not None:
        return tuple(_analyse(node, code) for node, code in parsed)
    defined = re.findall(r"(?m)^(?:(?:async def|def|class) +(\w+)|(\w+) *[:=])", source)
    words = frozenset(re.findall(r"\w+", source))
    return (Statement(frozenset(a or b for a, b in defined), words, words),)


def _parse(source: str) -> list[tuple[ast.stmt, CodeType]] | None:
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    try:
        with warnings.catch_warnings(action="ignore"):
            return [
                (node, compile(ast.Module([node], []), "<cell>", "exec", flags))
                for node in ast.parse(source).body
            ]
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return None


def _analyse(node: ast.stmt, code: CodeType) -> Statement:
    binds: set[str] = set()
    reads: set[str] = set()
    for scope in _scopes(code):
        for step in steps_of(scope):
            if step.opname in _READS:
                reads.add(step.argval)
            elif step.opname == "STORE_GLOBAL" or (step.opname == "STORE_NAME" and scope is code):
                binds.add(step.argval)
    return Statement(frozenset(binds), frozenset(reads), frozenset(_altered(node)))


def _scopes(code: CodeType) -> Iterator[CodeType]:
    waiting = [code]
    while waiting:
        yield (scope := waiting.pop())
        waiting += [constant for constant in scope.co_consts if isinstance(constant, CodeType)]


def _altered(node: ast.stmt) -> Iterator[str]:
    """Also inside a loop or a `with`, but not in a definition, which runs nothing yet."""
    for inner in [] if isinstance(node, _DEFINITIONS) else ast.walk(node):
        match inner:
            case ast.Expr(value=ast.Call(func=ast.Attribute() as target)):
                root: ast.expr = target
            case ast.Attribute() | ast.Subscript() if not isinstance(inner.ctx, ast.Load):
                root = inner
            case _:
                continue
        while isinstance(root, ast.Attribute | ast.Subscript):
            root = root.value
        if isinstance(root, ast.Name):
            yield root.id
