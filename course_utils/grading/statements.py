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
_BAD_CODE = (SyntaxError, ValueError, RecursionError, MemoryError)
# Code that uses one of these can reach any name.
_REFLECTION = {"eval", "exec", "globals", "locals", "vars", "get_ipython", "_"}


@dataclass(frozen=True)
class Statement:
    binds: frozenset[str]
    reads: frozenset[str]
    reads_when_called: frozenset[str] = frozenset()
    # `x` in `x.add(1)` or `x[0] = 1`.
    alters: frozenset[str] = frozenset()
    # Whether it always binds its names, so that their earlier values are gone.
    replaces: bool = False
    # Whether it only defines something that calls do not change: a function, a number, the model.
    is_definition: bool = False
    is_opaque: bool = False
    import_line: str | None = None


def parses(source: str) -> bool:
    return _parse(source) is not None


def names_bound(source: str) -> set[str]:
    return {name for statement in statements_of(source) for name in statement.binds}


def names_read(source: str) -> set[str]:
    return {name for statement in statements_of(source) for name in statement.reads}


@lru_cache(maxsize=1024)
def statements_of(source: str) -> tuple[Statement, ...]:
    """A cell that is not plain Python, for a magic or a mistake, is one opaque statement."""
    if (parsed := _parse(source)) is not None:
        return tuple(_analyse(node, code) for node, code in parsed)
    defined = re.findall(r"(?m)^(?:(?:async def|def|class) +(\w+)|(\w+) *[:=])", source)
    words = frozenset(re.findall(r"\w+", source))
    return (Statement(frozenset(a or b for a, b in defined), words, words, is_opaque=True),)


def _parse(source: str) -> list[tuple[ast.stmt, CodeType]] | None:
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    try:
        with warnings.catch_warnings(action="ignore"):
            return [
                (node, compile(ast.Module([node], []), "<cell>", "exec", flags))
                for node in ast.parse(source).body
            ]
    except _BAD_CODE:
        return None


def _analyse(node: ast.stmt, code: CodeType) -> Statement:
    binds, reads, inner_reads = set(), set(), set()
    for scope in _scopes(code):
        for step in dis.get_instructions(scope):
            if step.opname in ("LOAD_NAME", "LOAD_GLOBAL", "DELETE_NAME"):
                (reads if scope is code else inner_reads).add(step.argval)
            elif step.opname == "STORE_NAME" and scope is code:
                binds.add(step.argval)
            elif step.opname == "STORE_GLOBAL":  # as `global x` does: calling it changes x
                binds.add(step.argval)
                reads.add("globals")
    is_import = isinstance(node, ast.Import | ast.ImportFrom)
    # `import a.b` adds to `a`, so it does not replace an earlier `import a.c`.
    replaces = isinstance(node, (*_DEFINITIONS, ast.Assign)) and not isinstance(node, ast.Import)
    return Statement(
        binds=frozenset(binds),
        reads=frozenset(reads | inner_reads),
        reads_when_called=frozenset(inner_reads),
        alters=frozenset(_altered(node)),
        replaces=replaces,
        is_definition=_is_definition(node),
        is_opaque=bool((reads | inner_reads) & _REFLECTION) or (is_import and _is_sweeping(node)),
        import_line=ast.unparse(node) if is_import else None,
    )


def _scopes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _scopes(constant)


def _is_sweeping(node: ast.stmt) -> bool:
    return isinstance(node, ast.ImportFrom) and (
        node.module == "__future__" or node.names[0].name == "*"
    )


def _is_definition(node: ast.stmt) -> bool:
    match node:
        case ast.Assign(targets=[ast.Name()], value=ast.Constant()):
            return True
        case ast.Assign(targets=[ast.Name()], value=ast.Call(func=ast.Name(id="get_model"))):
            return True
        case ast.FunctionDef() | ast.AsyncFunctionDef():  # `@app.get(...)` changes `app`
            return not any("." in ast.unparse(it) for it in node.decorator_list)
    return isinstance(node, _DEFINITIONS)


def _altered(node: ast.stmt) -> Iterator[str]:
    match node:
        case ast.Expr(value=ast.Call(func=ast.Attribute() as method)):
            targets: list[ast.expr] = [method]
        case ast.Assign() | ast.Delete():
            targets = node.targets
        case ast.AugAssign():
            targets = [node.target]
        case _:
            return
    for target in targets:
        root = target
        while isinstance(root, ast.Attribute | ast.Subscript):
            root = root.value
        if isinstance(root, ast.Name) and root is not target:
            yield root.id
