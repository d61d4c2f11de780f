"""What a student is shown of one graded lesson: their own cells, the diagnoses and the comments.

Tests and tasks appear as they were released, and nothing that a cell printed appears at all, since
it could quote a hidden test.
"""

from dataclasses import dataclass, field

from course_utils.grading.gradebook.reading import LessonScore, Mark
from course_utils.notebook.cells import grade_id, role
from course_utils.notebook.metadata import about, read_notes
from course_utils.notebook.results import RESULT_MIME, saved_errors
from course_utils.notebook.shapes import Cell, Notebook, Output


@dataclass
class Part:
    """One graded cell, and the student's cells since the one before."""

    name: str = "Other cells"
    mark: Mark | None = None
    # Each with what it raised.
    work: list[tuple[Cell, list[str]]] = field(default_factory=list)
    given: Cell | None = None  # the task, or a test that is not a check
    results: list[str] = field(default_factory=list)  # of checks, as HTML
    errors: list[str] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)

    @property
    def outcome(self) -> str:
        if not self.mark or self.mark.score is None:
            return "ungraded"
        earned = self.mark.score - self.mark.extra
        return "full" if earned >= self.mark.points else "part" if earned else "none"


@dataclass
class Feedback:
    student: str
    lesson: str
    score: LessonScore
    file: str | None  # the one that was graded
    notes: list[str]
    parts: list[Part]

    @property
    def total(self) -> float:
        return max(0, self.score.earned - self.score.penalty)


def feedback_on(
    graded: Notebook, released: Notebook, student: str, lesson: str, score: LessonScore
) -> Feedback:
    given = {grade_id(cell): cell for cell in released["cells"]}
    ours = {"", *(cell["source"].strip() for cell in released["cells"])}
    # By id, since the student's copy may be of a release with other words.
    prose = {cell.get("id", "") for cell in released["cells"] if cell["cell_type"] == "markdown"}
    file = about(graded).get("file")
    parts = [Part()]
    for cell in graded["cells"]:
        part, name = parts[-1], grade_id(cell) or ""
        is_ours = name or cell["source"].strip() in ours or cell.get("id") in prose
        if role(cell) == "answer" or not is_ours:
            if file is not None:
                part.work.append((cell, list(map(_told, saved_errors(cell)))))
        elif name in score.marks and name in given and file is not None:
            _add_outcome(part, cell, given[name])
        if name in score.comments:
            part.comments.append(score.comments[name])
        if name in score.marks:
            part.name, part.mark = name.removesuffix("-check"), score.marks[name]
            parts.append(Part())
    notes = [note["text"] for note in read_notes(graded)]
    shown = [part for part in parts if part.mark or part.work or part.comments]
    return Feedback(student, lesson, score, file, notes, shown)


def _add_outcome(part: Part, test: Cell, released: Cell) -> None:
    visible = released["source"]
    hides = test["source"].strip() != visible.strip()
    if not hides or "check(" in visible:
        bundles = (output.get("data", {}) for output in test.get("outputs", []))
        part.results = ["".join(it.get("text/html", "")) for it in bundles if RESULT_MIME in it]
    for error in saved_errors(test):
        is_safe = not hides or error["ename"] == "NotGraded" or error["evalue"] in visible
        told = _told(error) if is_safe else error["ename"]
        part.errors.append(f"{told} (some of the tests are hidden)" if hides else told)
    part.given = None if part.results or not visible.strip() else released


def _told(error: Output) -> str:
    return f"{error['ename']}: {error['evalue']}".removeprefix("NotGraded: ").rstrip(": ")
