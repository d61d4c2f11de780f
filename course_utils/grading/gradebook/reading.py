"""The scores of a module as the gradebook has them, manual grades and penalties included."""

from dataclasses import dataclass, field

from nbgrader import api


@dataclass(slots=True)
class Mark:
    """One graded cell. It has no score if the grader gave none and nobody has graded it by hand."""

    score: float | None
    points: float
    by_hand: bool
    extra: float = 0.0  # extra credit, which the score includes


@dataclass(slots=True)
class LessonScore:
    marks: dict[str, Mark] = field(default_factory=dict)
    comments: dict[str, str] = field(default_factory=dict)
    penalty: float = 0.0
    flagged: bool = False

    @property
    def earned(self) -> float:
        return sum(mark.score or 0 for mark in self.marks.values())

    @property
    def points(self) -> float:
        return sum(mark.points for mark in self.marks.values())

    @property
    def complete(self) -> bool:
        return all(mark.score is not None for mark in self.marks.values())


def read_scores(
    gradebook: api.Gradebook, module: str, student: str | None = None
) -> dict[tuple[str, str], LessonScore]:
    """By student and lesson. Three queries in all, where nbgrader makes some for each cell."""
    notebook, submission = api.SubmittedNotebook, api.SubmittedAssignment
    wanted = (
        gradebook.db.query(submission.student_id, api.Notebook.name)
        .select_from(notebook)
        .join(submission, submission.id == notebook.assignment_id)
        .join(api.Notebook, api.Notebook.id == notebook.notebook_id)
        .filter(submission.assignment_id == gradebook.find_assignment(module).id)
    )
    if student:
        wanted = wanted.filter(submission.student_id == student)
    scores = {
        (who, lesson): LessonScore(penalty=penalty or 0.0, flagged=bool(flagged))
        for who, lesson, penalty, flagged in wanted.add_columns(
            notebook.late_submission_penalty, notebook.flagged
        )
    }
    grade, comment, cell = api.Grade, api.Comment, api.BaseCell
    for who, lesson, name, score, points, automatic, manual, extra in (
        wanted.join(grade, grade.notebook_id == notebook.id)
        .join(cell, cell.id == grade.cell_id)
        .add_columns(cell.name, grade.score, grade.max_score, grade.auto_score, grade.manual_score)
        .add_columns(grade.extra_credit)
    ):
        given = automatic is not None or manual is not None
        scores[who, lesson].marks[name] = Mark(
            score if given else None, points, manual is not None, extra or 0.0
        )
    for who, lesson, name, text in (
        wanted.join(comment, comment.notebook_id == notebook.id)
        .join(cell, cell.id == comment.cell_id)
        .filter(comment.manual_comment != "")
        .add_columns(cell.name, comment.manual_comment)
    ):
        scores[who, lesson].comments[name] = text
    return scores
