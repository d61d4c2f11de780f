"""Finds long answers that are the reference, or each other, apart from names and layout."""

import ast
import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from nbgrader.coursedir import CourseDirectory

from course_utils.notebook.cells import grade_id, role
from course_utils.notebook.files import read_notebook
from course_utils.notebook.shapes import Notebook
from course_utils.notebook.statements import parse

# Parts of code that are not in the starter: about a dozen lines. Below it, people write alike.
_LONG = 80
_NOT_COMPARED = {"annotation", "returns", "ctx", "kind", "type_comment"}


@dataclass(frozen=True)
class SameAnswer:
    lesson: str
    exercise: str
    students: list[str]
    is_reference: bool


class CopyFinder:
    """`add` each graded notebook, then read `groups`. Only a digest of each answer is kept."""

    def __init__(self, course: CourseDirectory, module: str) -> None:
        def answers_in(step: str) -> dict[tuple[str, str], str]:
            paths = Path(course.format_path(step, ".", module)).glob("[!.]*.ipynb")
            return {
                (path.stem, name): source
                for path in paths
                for name, source in _answers(read_notebook(path))
            }

        self._starters = answers_in(course.release_directory)
        self._references = answers_in(course.source_directory)
        self._students: dict[tuple[str, str, str], list[str]] = defaultdict(list)

    def add(self, student: str, lesson: str, notebook: Notebook) -> None:
        for name, source in _answers(notebook):
            if digest := _digest_if_long(source, self._starters.get((lesson, name), "")):
                self._students[lesson, name, digest].append(student)

    def groups(self) -> list[SameAnswer]:
        found = []
        for (lesson, name, digest), students in sorted(self._students.items()):
            reference = self._references.get((lesson, name), "")
            is_reference = digest == _digest_if_long(reference, "")
            if is_reference or len(students) > 1:
                found.append(SameAnswer(lesson, name, students, is_reference))
        return found


def _answers(notebook: Notebook) -> Iterator[tuple[str, str]]:
    for cell in notebook["cells"]:
        if role(cell) == "answer" and cell["cell_type"] == "code":
            yield grade_id(cell) or "", cell["source"]


@lru_cache(maxsize=256)
def _digest_if_long(source: str, starter: str) -> str | None:
    shape = _shape(source)
    if (_triples(shape) - _triples(_shape(starter))).total() < _LONG:
        return None
    return hashlib.sha256(ascii(shape).encode()).hexdigest()


def _triples(shape: tuple[str, ...]) -> Counter[tuple[str, str, str]]:
    return Counter(zip(shape, shape[1:], shape[2:], strict=False))


@lru_cache(maxsize=64)
def _shape(source: str) -> tuple[str, ...]:
    """The code's parts in order, without its own names, annotations, comments or docstrings."""
    tree = parse(source) or ast.Module([], [])
    own = {name for node in ast.walk(tree) if (name := _name_given(node))}
    shape: list[str] = []
    waiting: list[object] = [tree]
    while waiting:
        match part := waiting.pop():
            case None | ast.Expr(value=ast.Constant()):
                pass
            case ast.Constant(value=str(text)) if text.isidentifier():  # A key or a node's name.
                shape.append("key")
            case ast.Name(id=name):
                shape.append("own" if name in own else name)
            case ast.AST():
                shape.append(type(part).__name__)
                fields = [it for name, it in ast.iter_fields(part) if name not in _NOT_COMPARED]
                is_named = isinstance(part, ast.keyword) or _name_given(part)
                waiting += [it for it in reversed(fields) if not (is_named and type(it) is str)]
            case list():
                waiting += reversed(part)
            case int():
                shape.append(hex(part))  # Python refuses to write a huge one in decimal.
            case _:
                shape.append(repr(part))
    return tuple(shape)


def _name_given(node: ast.AST) -> str | None:
    match node:
        case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
            return name
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() | ast.ExceptHandler():
            return node.name
    return None
