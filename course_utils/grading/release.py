"""Turns a solved notebook into the student's copy, with nbgrader's own preprocessors."""

import re
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode
from nbgrader import preprocessors
from nbgrader.converters import GenerateAssignment

from course_utils.grading.defaults import become_nbgraders_defaults
from course_utils.grading.rehearsal import Rehearsal
from course_utils.grading.validation import NoteCheckPoints
from course_utils.notebook.cells import STARTER_BLOCK
from course_utils.notebook.metadata import fingerprint
from course_utils.notebook.shapes import Notebook

_SOLUTION_BLOCK = re.compile(r"(?ms)^ *### BEGIN SOLUTION\n.*?^ *### END SOLUTION\n?")


class ClearSolutions(preprocessors.ClearSolutions):
    """Where a cell has a starter block, the student gets that code in place of the usual stub."""

    def _replace_solution_region(self, cell: NotebookNode, language: str) -> bool:
        if not STARTER_BLOCK.search(cell.source):
            return super()._replace_solution_region(cell, language)
        source, solutions = _SOLUTION_BLOCK.subn("", cell.source)
        if not solutions or self.begin_solution_delimeter in source:
            raise RuntimeError(f"A starter block needs a whole solution block:\n{cell.source}")
        cell.source = STARTER_BLOCK.sub(_uncomment, source).rstrip()
        return True


def _uncomment(block: re.Match[str]) -> str:
    return re.sub(r"(?m)^(?: *#$|( *)# ?)", r"\1", block[1])


class Stamp(preprocessors.NbGraderPreprocessor):
    """Records which lesson a copy is, and what it held before anyone typed in it."""

    def preprocess(self, nb: Notebook, resources: Any) -> tuple[Notebook, Any]:
        lesson = resources["nbgrader"]["notebook"]
        nb["metadata"]["lgcourse"] = {"lesson": lesson, "fingerprint": fingerprint(nb)}
        return nb, resources


become_nbgraders_defaults()  # Every nbgrader_config.py imports this module.
PREPROCESSORS = [
    Rehearsal,
    NoteCheckPoints,
    *(
        ClearSolutions if step is preprocessors.ClearSolutions else step
        for step in GenerateAssignment.preprocessors.default()
    ),
    Stamp,
]
_NEED_A_COURSE = (
    Rehearsal,
    preprocessors.IncludeHeaderFooter,
    preprocessors.InstantiateTests,
    preprocessors.SaveCells,
)


def student_copy(solved: Path) -> NotebookNode:
    """What `nbgrader generate_assignment` would write, without touching a folder or a gradebook."""
    notebook = nbformat.read(solved, as_version=4)
    resources = {"nbgrader": {"notebook": solved.stem}}
    for step in PREPROCESSORS:
        if step not in _NEED_A_COURSE:
            notebook, resources = step().preprocess(notebook, resources)
    return notebook
