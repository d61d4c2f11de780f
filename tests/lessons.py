"""Lessons as test data, and their answers as objects, without a kernel."""

import ast
import linecache
import symtable
import sys
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path
from types import ModuleType

from course_utils.notebook.cells import grade_id
from course_utils.notebook.files import read_notebook
from course_utils.paths import NOTEBOOKS, SOLUTIONS, lessons_in

LESSONS = lessons_in(SOLUTIONS)
_serial = count()


def student_path(solved):
    return NOTEBOOKS / solved.relative_to(SOLUTIONS)


def lesson_path(number):
    return next(path for path in LESSONS if path.name.startswith(number))


@cache
def cells_of(path):
    return read_notebook(path)["cells"]


@dataclass(frozen=True)
class Task:
    """An exercise where it stands in its lesson."""

    lesson: Path
    id: str

    def __str__(self):
        return f"{self.lesson.stem}-{self.id}"

    def cell(self, cell_id, path=None):
        return next(cell for cell in cells_of(path or self.lesson) if grade_id(cell) == cell_id)

    @property
    def reference(self):
        return self.cell(self.id)["source"]

    @property
    def starter(self):
        return self.cell(self.id, student_path(self.lesson))["source"]

    @property
    def check_cell(self):
        return self.cell(f"{self.id}-check")

    def needs(self, source):
        """The lesson's earlier statements that define what `source` uses, in order."""
        cells = cells_of(self.lesson)
        wanted, needed = _names_used(ast.parse(source)), []
        for statement in reversed(_statements(cells[: cells.index(self.cell(self.id))])):
            if names_bound(statement) & wanted:
                wanted = (wanted - names_bound(statement)) | _names_used(statement)
                needed.insert(0, statement)
        return needed

    def load(self, source):
        """What the check cell would be given if the answer cell held `source`."""
        module = ModuleType(f"cell_{next(_serial)}")
        sys.modules[module.__name__] = module
        for text in ("\n".join(map(ast.unparse, self.needs(source))), source):
            filename = f"<cell {next(_serial)}>"
            linecache.cache[filename] = (len(text), None, text.splitlines(True), filename)
            exec(compile(text, filename, "exec"), vars(module))
        call = ast.parse(self.check_cell["source"], mode="eval").body
        return eval(ast.unparse(call.args[1]), vars(module))


TASKS = [
    Task(lesson, grade_id(cell))
    for lesson in LESSONS
    for cell in cells_of(lesson)
    if cell["metadata"].get("nbgrader", {}).get("solution")
]


def statements_of(lesson):
    return _statements(cells_of(lesson))


def _statements(cells):
    code = [cell["source"] for cell in cells if cell["cell_type"] == "code"]
    return [statement for source in code for statement in ast.parse(source).body]


def names_bound(statement):
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {(alias.asname or alias.name).partition(".")[0] for alias in statement.names}
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        names = [node for target in targets for node in ast.walk(target)]
        return {n.id for n in names if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    return set()


def _names_used(tree):
    """The global names that `tree` reads and does not define itself."""
    top = symtable.symtable(ast.unparse(tree), "<cell>", "exec")
    read, scopes = set(), [top]
    while scopes:
        scope = scopes.pop()
        scopes += scope.get_children()
        read |= {s.get_name() for s in scope.get_symbols() if s.is_referenced() and s.is_global()}
    return read - {symbol.get_name() for symbol in top.get_symbols() if symbol.is_assigned()}
