"""The names that a cell's statements define and use, found without running anything."""

import ast
import dis
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType

_DEFINITIONS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
# From Python 3.14 on, a class's annotations use the last of these.
_READS = {"LOAD_NAME", "LOAD_GLOBAL", "DELETE_NAME", "LOAD_FROM_DICT_OR_GLOBALS"}


@dataclass(frozen=True)
class Statement:
    binds: frozenset[str]
    reads: frozenset[str]
    reads_when_called: frozenset[str]
    # `x` in `x.add(1)` or `x[0] = 1`.
    alters: frozenset[str]
    # It always binds its names, so their earlier values are gone.
    replaces: bool = False
    # It only defines something that use does not change: a function, a type, the model.
    is_definition: bool = False
    # What it defines is not fully known, as with a magic or `import *`.
    is_opaque: bool = False
    import_line: str | None = None


def parse(source: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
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
    return (Statement(frozenset(a or b for a, b in defined), words, words, words, is_opaque=True),)


def _parse(source: str) -> list[tuple[ast.stmt, CodeType]] | None:
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    try:
        with warnings.catch_warnings(action="ignore"):
            return [
                (node, compile(ast.Module([node], []), "<cell>", "exec", flags))
                for node in ast.parse(source).body
            ]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _analyse(node: ast.stmt, code: CodeType) -> Statement:
    binds: set[str] = set()
    reads: set[str] = set()
    inner_reads: set[str] = set()
    globals_set: set[str] = set()
    for scope in _scopes(code):
        for step in dis.get_instructions(scope):
            if step.opname in _READS:
                (reads if scope is code else inner_reads).add(step.argval)
            elif step.opname == "STORE_NAME" and scope is code:
                binds.add(step.argval)
            elif step.opname == "STORE_GLOBAL":
                globals_set.add(step.argval)
    # `import a.b` adds to `a`, so it does not replace an earlier `import a.c`.
    replaces = isinstance(node, (*_DEFINITIONS, ast.Assign)) and not isinstance(node, ast.Import)
    return Statement(
        binds=frozenset(binds | globals_set),
        reads=frozenset(reads | inner_reads),
        reads_when_called=frozenset(inner_reads),
        alters=frozenset(_altered(node)),
        replaces=replaces and not globals_set,
        is_definition=_is_definition(node) and not globals_set,
        is_opaque=isinstance(node, ast.ImportFrom)
        and (node.module == "__future__" or node.names[0].name == "*"),
        import_line=ast.unparse(node) if isinstance(node, ast.Import | ast.ImportFrom) else None,
    )


def _scopes(code: CodeType) -> Iterator[CodeType]:
    waiting = [code]
    while waiting:
        yield (scope := waiting.pop())
        waiting += [constant for constant in scope.co_consts if isinstance(constant, CodeType)]


def _is_definition(node: ast.stmt) -> bool:
    match node:
        case ast.Assign(targets=[ast.Name()], value=ast.Constant()):
            return True
        case ast.Assign(targets=[ast.Name()], value=ast.Call(func=ast.Name(id="get_model"))):
            return True
        case ast.Assign(targets=[ast.Name()], value=ast.Subscript(value=ast.Name(id=generic))):
            return generic in ("Annotated", "Literal")
        case ast.FunctionDef() | ast.AsyncFunctionDef():  # `@app.get(...)` changes `app`
            parts = (part for decorator in node.decorator_list for part in ast.walk(decorator))
            return not any(isinstance(part, ast.Attribute) for part in parts)
    return isinstance(node, _DEFINITIONS)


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
