"""A course of two small lessons, and students who hand in what a test tells them to."""

import json
import logging
import shutil
import tempfile
from copy import deepcopy
from functools import cache
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from nbgrader.api import Gradebook
from nbgrader.converters import GenerateAssignment

from course_utils.exercises import find_exercise
from course_utils.grading.course import open_course
from course_utils.grading.run.kernel.confinement import obstacle
from course_utils.notebook.cells import role
from course_utils.notebook.files import read_notebook
from course_utils.notebook.metadata import read_notes
from course_utils.notebook.results import RESULT_MIME
from course_utils.paths import COURSE

MODULE = "week"
needs_confinement = pytest.mark.skipif(bool(obstacle()), reason=f"No confinement: {obstacle()}")

MERGE = """\
def merge_preferences(current, update):
    merged = current | update

    return {key: value for key, value in merged.items() if value is not None}"""
# It earns 2 of 4 points: None removes nothing.
HALF_MERGE = "def merge_preferences(current, update):\n    return current | update"
REFUND = """\
def quote_refund(state):
    share = sum(state["days"] <= limit for limit in LIMITS)
    return {"refund": state["total"] * share // 2}"""
DOUBLE = "def double(n):\n    return 2 * n"


def nbgrader_cell(make, name, source, **marks):
    defaults = {"grade": False, "solution": False, "locked": False, "schema_version": 3}
    return make(source, id=name, metadata={"nbgrader": defaults | marks | {"grade_id": name}})


def answer(name, signature, body="    pass"):
    source = f"{signature}\n    ### BEGIN SOLUTION\n{body}\n    ### END SOLUTION"
    return nbgrader_cell(new_code_cell, name, source, solution=True)


def grade_cell(name, source, points):
    return nbgrader_cell(new_code_cell, name, source, grade=True, locked=True, points=points)


def exercise(name, solved, points):
    test = grade_cell(f"{name}-check", f'check("{name}", {name})', points)
    test.metadata.criteria_points = find_exercise(name).points
    return [answer(name, *solved.split("\n", 1)), test]


def lessons():
    hidden = "### BEGIN HIDDEN TESTS\nassert double(21) == 42\n### END HIDDEN TESTS"
    return {
        "checked": [
            new_markdown_cell("# Checked exercises", id="title"),
            new_code_cell("from course_utils import check, solution", id="imports"),
            new_code_cell("log = []\ndef record(it): log.append(it)", id="log"),
            new_code_cell(
                "shown = [1, 2]\nprint('demonstrating', shown, len(log))\nrecord(1)",
                id="demonstration",
                metadata={"tags": ["demonstration"]},
            ),
            *exercise("merge_preferences", MERGE, 4),
            new_markdown_cell("Now a refund.", id="prose"),
            new_code_cell("LIMITS = [30]", id="limits"),
            new_code_cell("LIMITS.append(60)", id="more-limits"),
            # Fewer points than its criteria add up to, so that its score is scaled.
            *exercise("quote_refund", REFUND, 1),
        ],
        "plain": [
            new_markdown_cell("# An instructor's own tests", id="title"),
            new_code_cell("print('written', file=open('note.txt', 'w'), flush=True)", id="note"),
            answer("double", *DOUBLE.split("\n", 1)),
            grade_cell("doubles", f"assert double(1) == 2\n{hidden}", 2),
            grade_cell("partly", "assert open('note.txt').read()\n0.5 * (double(0) == 0)", 1),
            nbgrader_cell(new_markdown_cell, "essay", "Why?", grade=True, solution=True, points=3),
            new_markdown_cell("And in short?", id="question"),
            nbgrader_cell(new_markdown_cell, "gist", "So.", grade=True, solution=True, points=1),
        ],
    }


class Copy:
    """A student's copy of a lesson. Each method edits it, finding a cell by its released id."""

    def __init__(self, path):
        self.notebook = read_notebook(path)
        self.cells = self.notebook["cells"]

    def at(self, name):
        return next(n for n, cell in enumerate(self.cells) if cell.get("id") == name)

    def set(self, name, source):
        self.cells[self.at(name)]["source"] = source
        return self

    def add(self, source, *, after):
        self.cells.insert(self.at(after) + 1, new_code_cell(source))
        return self

    def copy(self, name, source=None, *, after=None):
        cell = deepcopy(self.cells[self.at(name)]) | {"id": f"copy-{len(self.cells)}"}
        cell["source"] = cell["source"] if source is None else source
        self.cells.insert(self.at(after or name) + 1, cell)
        return self

    def move(self, name, *, after):
        cell = self.cells.pop(self.at(name))
        self.cells.insert(self.at(after) + 1, cell)
        return self

    def delete(self, *names):
        for name in names:
            del self.cells[self.at(name)]
        return self

    def saved(self, name, *, score=None, error=None):
        """As if the student had run this cell."""
        result = {"exercise": name.removesuffix("-check"), "status": "failed", "criteria": []}
        data = {RESULT_MIME: result | {"score": score, "max_score": 4}}
        outputs = [{"output_type": "error", "ename": error}] if error else [{"data": data}]
        self.cells[self.at(name)].update(execution_count=1, outputs=outputs)
        return self

    def each(self, change):
        for cell in self.cells:
            change(cell)
        return self

    def text(self):
        return json.dumps(self.notebook)


@cache
def empty_gradebook():
    """Made once, because nbgrader starts a program to stamp a new one with its version."""
    with tempfile.TemporaryDirectory() as folder:
        with Gradebook(f"sqlite:///{folder}/gradebook.db", "langgraph") as gradebook:
            gradebook.add_assignment(MODULE)
        return Path(folder, "gradebook.db").read_bytes()


class SmallCourse:
    def __init__(self, root: Path, settings=""):
        self.root = root
        (root / "solutions" / MODULE).mkdir(parents=True)
        shutil.copy(COURSE / "nbgrader_config.py", root)
        self.configure(f"c.Grader.confine = {not obstacle()}\n{settings}")
        (root / ".grading-seed").write_text("a private seed")
        kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
        for name, cells in lessons().items():
            notebook = new_notebook(cells=cells, metadata={"kernelspec": kernelspec})
            nbformat.write(notebook, root / "solutions" / MODULE / f"{name}.ipynb")
        (root / "gradebook.db").write_bytes(empty_gradebook())
        self.run(GenerateAssignment)

    def teach(self, paths, change=lambda cell: None):
        """Put real lessons in place of the small ones."""
        for small in (self.root / "solutions" / MODULE).iterdir():
            small.unlink()
        for path in paths:
            (self.root / "solutions" / MODULE / path.name).write_text(
                Copy(path).each(change).text()
            )
        self.run(GenerateAssignment)

    def answered(self, lesson):
        """The released copy with the reference answers in it."""
        copy = self.blank(lesson)
        for cell in Copy(self.root / "solutions" / MODULE / f"{lesson}.ipynb").cells:
            if role(cell) == "answer":
                copy.set(cell["id"], cell["source"])
        return copy

    def configure(self, settings):
        with (self.root / "nbgrader_config.py").open("a") as config:
            config.write(settings + "\n")

    def run(self, converter, **chosen):
        """Run one of nbgrader's own converters, as its command does."""
        course = open_course(self.root, MODULE)
        course.assignment_id = MODULE
        for name, value in chosen.items():
            setattr(course, name, value)
        log = logging.getLogger(__name__)
        converter(coursedir=course, config=course.config, log=log, force=True).start()

    def gradebook(self):
        return Gradebook(f"sqlite:///{self.root}/gradebook.db", "langgraph")

    def blank(self, lesson="checked"):
        return Copy(self.root / "notebooks" / MODULE / f"{lesson}.ipynb")

    def solved(self):
        return self.blank().set("merge_preferences", MERGE).set("quote_refund", REFUND)

    def hand_in(self, student, files):
        """`files` maps names to copies or text. A lone copy is saved under its lesson's name."""
        if isinstance(files, Copy):
            files = {files.notebook["metadata"]["lgcourse"]["lesson"] + ".ipynb": files}
        for name, content in files.items():
            path = self.root / "submitted" / student / MODULE / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content.text() if isinstance(content, Copy) else content, "utf-8")

    def scores(self, student, lesson="checked"):
        """The automatic scores in the lesson's order. None is one that needs manual grading."""
        order = [cell["id"] for cell in self.blank(lesson).cells]
        with self.gradebook() as gradebook:
            grades = gradebook.find_submission_notebook(lesson, MODULE, student).grades
            for grade in grades:
                assert grade.needs_manual_grade or grade.auto_score is not None
            return [it.auto_score for it in sorted(grades, key=lambda it: order.index(it.name))]

    def graded(self, student, lesson="checked"):
        return read_notebook(self.root / "autograded" / student / MODULE / f"{lesson}.ipynb")

    def notes(self, student, lesson="checked"):
        """Each note's kind, with a `!` if it needs a look."""
        notes = read_notes(self.graded(student, lesson))
        return {note["kind"] + "!" * note["needs_look"] for note in notes}

    def printed(self, student, lesson="checked"):
        cells = self.graded(student, lesson)["cells"]
        return "".join(it.get("text", "") for cell in cells for it in cell.get("outputs", []))
