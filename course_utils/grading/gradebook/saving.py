"""Writes a graded notebook into nbgrader's gradebook, leaving manual scores and comments alone."""

from datetime import datetime
from typing import Any

import nbformat
from nbgrader.api import Comment, Grade, Gradebook, Student, SubmittedAssignment, SubmittedNotebook
from nbgrader.utils import compute_checksum

from course_utils.grading.run.marking import score
from course_utils.notebook.cells import about_cell, grade_id, is_graded, nbgrader_fields, role
from course_utils.notebook.metadata import about, was_not_handed_in
from course_utils.notebook.shapes import Notebook


class Saver:
    """Does what nbgrader's SaveAutoGrades does, with far fewer queries and commits."""

    def __init__(self, gradebook: Gradebook, module: str) -> None:
        self._db = gradebook.db
        assignment = gradebook.find_assignment(module)
        self._module_id = assignment.id
        self._lesson_ids = {lesson.name: lesson.id for lesson in assignment.notebooks}
        # By lesson: the names of its cells of each kind, by their ids.
        self._cells = {
            lesson.name: [
                {cell.id: cell.name for cell in cells}
                for cells in (lesson.grade_cells, lesson.solution_cells, lesson.task_cells)
            ]
            for lesson in assignment.notebooks
        }

    def save(self, student: str, notebooks: list[Notebook], timestamp: datetime | None) -> None:
        """All of the student's scores, or none."""
        self._row(Student, id=student)
        submission = self._row(
            SubmittedAssignment, assignment_id=self._module_id, student_id=student
        )
        submission.timestamp = timestamp or submission.timestamp
        for notebook in notebooks:
            self._save_notebook(submission, notebook)
        self._db.commit()

    def _row(self, table: Any, **key: str) -> Any:
        if (row := self._db.query(table).filter_by(**key).one_or_none()) is None:
            self._db.add(row := table(**key))
            self._db.flush()
        return row

    def _cell_rows(self, table: Any, notebook_id: str, names: dict[str, str]) -> dict[str, Any]:
        # Naming the cells lets the database use its index, so a large class is no slower.
        query = self._db.query(table).filter(table.cell_id.in_(names))
        found = {row.cell_id: row for row in query.filter_by(notebook_id=notebook_id)}
        new = {it: table(cell_id=it, notebook_id=notebook_id) for it in names.keys() - found}
        self._db.add_all(new.values())
        return {names[cell_id]: row for cell_id, row in (found | new).items()}

    def _save_notebook(self, submission: SubmittedAssignment, notebook: Notebook) -> None:
        lesson = about(notebook)["lesson"]
        row = self._row(
            SubmittedNotebook, notebook_id=self._lesson_ids[lesson], assignment_id=submission.id
        )
        graded, answers, tasks = self._cells[lesson]
        with self._db.no_autoflush:
            grades = self._cell_rows(Grade, row.id, graded | tasks)
            comments = self._cell_rows(Comment, row.id, answers | tasks)
        is_missing = was_not_handed_in(notebook)
        for task in map(grades.__getitem__, tasks.values()):
            task.auto_score = 0 if is_missing else None
        for cell in notebook["cells"]:
            name = grade_id(cell) or ""
            if is_graded(cell):
                grades[name].auto_score = score(cell)
            if grade := grades.get(name):
                is_unscored = grade.auto_score is None and grade.manual_score is None
                is_outdated = "outdated_hand_score" in about_cell(cell)
                grade.needs_manual_grade = is_unscored or is_outdated
            if role(cell) == "answer":
                checksum = compute_checksum(nbformat.from_dict(cell))
                untouched = checksum == nbgrader_fields(cell)["checksum"]
                comments[name].auto_comment = "No response." if untouched else None
