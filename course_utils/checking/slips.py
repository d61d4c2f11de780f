"""Beginners' slips of Python, which can spoil the answer to any exercise.

They are looked for only in an answer that has failed, and only in forms that are never meant.
"""

import ast
import linecache
from collections.abc import Iterator
from typing import Any

from course_utils.checking.describe import shorten
from course_utils.checking.reach import functions_reached
from course_utils.checking.wrong import Wrong

Function = ast.FunctionDef | ast.AsyncFunctionDef

_IN_PLACE = {"update", "append", "extend", "insert", "sort", "reverse", "clear"}
_COROUTINES = {
    *("ainvoke", "abatch", "aget_state", "aupdate_state", "adelete_thread"),
    *("aget", "aput", "asearch", "adelete", "adispatch_custom_event"),
}


def find_slip(answer: Any) -> Wrong | None:
    functions = list(_definitions(answer))
    nodes = [node for function, _ in functions for node in ast.walk(function)]
    called_for_effect = {
        ast.unparse(node.value.func)
        for node in nodes
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
    }
    for outer, lines in functions:
        for function in ast.walk(outer):
            if isinstance(function, Function):
                is_used = function.name not in called_for_effect
                for node, diagnosis in _slips(function, lines, is_used):
                    line = lines[node.lineno - 1].strip()
                    where = f"line {node.lineno}, in {function.name}: {line}"
                    return Wrong(diagnosis, at=shorten(where))
    return None


def _definitions(answer: Any) -> Iterator[tuple[Function, list[str]]]:
    for function in functions_reached(answer):
        code = function.__code__
        lines = linecache.getlines(code.co_filename)
        try:
            tree = ast.parse("".join(lines))
        except SyntaxError:
            continue
        for node in ast.walk(tree):
            if isinstance(node, Function) and _first_line(node) == code.co_firstlineno:
                yield node, lines


def _first_line(function: Function) -> int:
    return min([function.lineno, *(it.lineno for it in function.decorator_list)])


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """All that is inside a function, but not inside a function that it defines."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, Function | ast.Lambda | ast.ClassDef):
            yield child
            yield from _own_nodes(child)


def _slips(function: Function, lines: list[str], is_used: bool) -> Iterator[tuple[Any, str]]:
    nodes = list(_own_nodes(function))
    for node in nodes:
        match node:
            case ast.Return(value=value) | ast.Assign(value=value) if _has_stray_comma(
                value, lines
            ):
                why = "A comma at the end of this line makes a tuple of one item. Delete the comma."
                yield node, why
            case ast.Return(value=value) | ast.Assign(value=value) | ast.Dict(values=[value]) if (
                is_used and (method := _method(value)) in _IN_PLACE
            ):
                why = f"{method}() changes its object in place and returns None, so this is None."
                yield node, f"{why} Build a new value, as with | or +."
            case (
                ast.Expr(value=value) | ast.Attribute(value=value) | ast.Subscript(value=value)
            ) if _method(value) in _COROUTINES:
                yield node, NO_AWAIT
    gives = (ast.Return, ast.Yield, ast.YieldFrom)
    gives_nothing = not any(isinstance(it, gives) and it.value for it in nodes)
    if is_used and gives_nothing and _ends_on_print(function.body[-1]):
        why = "print only shows a value. The caller gets None unless you return it."
        yield function.body[-1], why


NO_AWAIT = "An async function was called without await, which gives a coroutine and not its result."


def _method(value: ast.expr | None) -> str | None:
    match value:
        case ast.Call(func=ast.Attribute(attr=name)):
            return name
    return None


def _has_stray_comma(value: ast.expr | None, lines: list[str]) -> bool:
    if not isinstance(value, ast.Tuple) or len(value.elts) != 1:
        return False
    return (ast.get_source_segment("".join(lines), value) or "").endswith(",")


def _ends_on_print(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(value=ast.Call(func=ast.Name(id="print"))):
            return True
        case ast.If(body=body, orelse=[*_, otherwise]):
            return _ends_on_print(body[-1]) and _ends_on_print(otherwise)
    return False
