"""Writes a graded notebook into nbgrader's gradebook, leaving manual scores and comments alone."""

from typing import Any

import nbformat
from nbgrader.api import Comment, Grade, Gradebook, SubmittedAssignment, SubmittedNotebook
from nbgrader.preprocessors import AssignLatePenalties
from nbgrader.utils import compute_checksum
from traitlets.config import Config

from course_utils.grading.run.marking import score
from course_utils.notebook.cells import grade_id, is_graded, nbgrader_fields, role
from course_utils.notebook.metadata import about, was_not_handed_in
from course_utils.notebook.shapes import Notebook


def save_scores(
    gradebook: Gradebook, submission: SubmittedAssignment, notebook: Notebook, config: Config
) -> None:
    """What nbgrader's SaveAutoGrades and AssignLatePenalties do, for the caller to commit."""
    lesson_name = about(notebook)["lesson"]
    lesson = next(it for it in submission.assignment.notebooks if it.name == lesson_name)
    row = (
        gradebook.db.query(SubmittedNotebook)
        .filter_by(notebook_id=lesson.id, assignment_id=submission.id)
        .one()
    )

    def rows(table: Any, cells: list[Any]) -> dict[str, Any]:
        # Naming the cells lets the database use its index, so a large class is no slower.
        names = {cell.id: cell.name for cell in cells}
        query = gradebook.db.query(table).filter(table.cell_id.in_(names))
        return {names[it.cell_id]: it for it in query.filter(table.notebook_id == row.id)}

    grades, comments = rows(Grade, lesson.grade_cells), rows(Comment, lesson.solution_cells)
    is_missing = was_not_handed_in(notebook)
    for task in rows(Grade, lesson.task_cells).values():
        task.auto_score = 0 if is_missing else None
        task.needs_manual_grade = not is_missing and task.manual_score is None
    for cell in notebook["cells"]:
        if is_graded(cell):
            grade = grades[grade_id(cell) or ""]
            grade.auto_score = score(cell)
            grade.needs_manual_grade = grade.auto_score is None or grade.manual_score is not None
        if role(cell) == "answer":
            checksum = compute_checksum(nbformat.from_dict(cell))
            untouched = checksum == nbgrader_fields(cell)["checksum"]
            comments[grade_id(cell) or ""].auto_comment = "No response." if untouched else None
    row.late_submission_penalty = None
    if (late := submission.total_seconds_late) > 0:
        gradebook.db.flush()
        gradebook.db.expire(row)
        penalties = AssignLatePenalties(config=config)
        penalties.init_plugin()
        penalty = penalties.plugin_inst.late_submission_penalty(
            submission.student_id, row.score, late
        )
        if penalty is not None:
            row.late_submission_penalty = min(max(penalty, 0), row.score)
