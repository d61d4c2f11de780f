"""`lgcourse hand-back`: handback/MODULE/grades.csv and feedback.zip."""

import tempfile
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

from nbgrader.api import Gradebook

from course_utils.errors import CourseError
from course_utils.grading.course import open_course
from course_utils.grading.handback.files import Files, for_canvas, for_moodle
from course_utils.grading.handback.grades import GradeColumn, grade_column
from course_utils.grading.handback.matching import seems_a_group, work_of_rows
from course_utils.grading.intake.register import Register
from course_utils.grading.intake.sheet import Row, read_sheet, to_number
from course_utils.grading.intake.times import read_time
from course_utils.grading.reports.results import Results
from course_utils.grading.reports.tally import Student
from course_utils.grading.run.receipts import outdated_students
from course_utils.grading.wording import listed, number, printable

_UPLOADS = {
    "Canvas": ("Grades, Import", "the assignment's Re-Upload Submissions"),
    "Moodle": ("Upload grading worksheet", "Upload multiple feedback files in a zip"),
}


def write_hand_back(
    root: Path, module: str, path: Path, *, column: str = "", out_of: float | None = None
) -> str:
    """Returns a summary to print."""
    course = open_course(root, module)
    sheet = read_sheet(path)
    target = grade_column(sheet, module, column, out_of)
    results = Results(course, module)
    if not results.points:
        raise CourseError(f"{module} has no points, so there is no score to hand back.")
    with Gradebook(course.db_url, course.course_id) as gradebook:
        work = work_of_rows(sheet, results, Register(course, gradebook))
    plan = _Plan(results, target, set(outdated_students(course, module)))
    plan.make(work)
    if not plan.scores:
        problem = f"Nothing was written, since nobody in {path} has a final score for {module}."
        raise CourseError(printable([problem, *plan.remarks()]))
    folder = Path(course.root, "handback", module)
    try:
        _write(plan, folder)
    except OSError as error:
        raise CourseError(
            f"{folder} cannot be written: {error}. If a program has a file open, close it."
        ) from error
    grades, feedback = _UPLOADS[sheet.system]
    lines = [
        f"Scores for {len(plan.scores)} of {len(sheet.rows)} students, in the column "
        f"“{target.heading}”, out of {number(target.maximum)}.",
        f"Scores    {folder / 'grades.csv'}  (in {sheet.system}: {grades})",
        f"Feedback  {folder / 'feedback.zip'}  (in {sheet.system}: {feedback})",
    ]
    return printable(lines + plan.remarks())


@dataclass
class _Plan:
    """What each row gets, and what the instructor is told."""

    results: Results
    column: GradeColumn
    outdated: set[str]
    scores: dict[Row, float] = field(default_factory=dict)
    work: dict[Row, str] = field(default_factory=dict)
    untouched: list[str] = field(default_factory=list)
    looks: list[str] = field(default_factory=list)
    unmatched: list[str] = field(default_factory=list)

    def make(self, work: dict[Row, set[str]]) -> None:
        for row, found in work.items():
            if reason := self._obstacle(row, [self.results.students[it] for it in sorted(found)]):
                self.untouched.append(f"{row}: {reason}")
            else:
                self._give(row, self.results.students[min(found)])
        matched = set().union(*work.values())
        for student in self.results.students.values():
            if student.handed_in and student.id not in matched:
                receipt = self.results.receipts.get(student.id)
                hidden = receipt and receipt.author.anonymous
                self.unmatched.append(student.id + " (import it again with names)" * bool(hidden))

    def _obstacle(self, row: Row, work: list[Student]) -> str:
        if not work:
            return "handed in, but not imported" if _has_time(row) else "no work"
        if len(work) > 1:
            return f"both {work[0].id} and {work[1].id} are their work"
        if work[0].id in self.outdated:
            return f"the score is out of date. Run `lgcourse grade {self.results.module}`"
        if work[0].total is None:
            return work[0].status
        if row.cells[self.column.at].upper() == "EX":
            return "excused"
        return "the grade is locked" if row.changeable == "No" else ""

    def _give(self, row: Row, student: Student) -> None:
        column, receipt = self.column, self.results.receipts.get(student.id)
        score = round((student.total or 0) / self.results.points * column.maximum, 2)
        looks = [
            " ".join(filter(None, [it.lesson and f"{it.lesson}:", it.text])) for it in student.looks
        ]
        if column.sheet.system == "Moodle" and score > column.maximum:
            looks.append(f"{number(score)} was cut to the maximum, as Moodle takes no more.")
            score = column.maximum
        if (before := row.cells[column.at]) and to_number(before) != score:
            looks.append(f"{number(score)} replaces the sheet's {before}.")
        if receipt and not receipt.members and not row.group and seems_a_group(row, receipt.author):
            looks.append(
                f"The work is called {receipt.author.name}. If that is a group, give its members "
                "to `lgcourse roster`, so that they get the score too."
            )
        if receipt and receipt.author.system == "Moodle" and _has_time(row):
            if receipt.time and read_time(row.submitted) > receipt.time:
                looks.append("Moodle has newer work than was imported.")
            elif not receipt.time and self.results.has_due_date:
                looks.append("It counted as on time. Give this worksheet to `lgcourse roster`.")
        if column.sheet.system == "Canvas" and not (receipt and receipt.file_ids):
            looks.append("No feedback file: that needs their work imported from Canvas.")
        self.looks += [f"{row}: {look}" for look in looks]
        self.scores[row], self.work[row] = score, student.id

    def files(self) -> Files:
        sent = set()
        for row, student in self.work.items():
            found = (self.results.feedback(student, lesson) for lesson in self.results.lessons)
            receipt = self.results.receipts.get(student)
            if self.column.sheet.system == "Moodle":
                yield from for_moodle(row, list(filter(None, found)))
            elif receipt and receipt.file_ids and student not in sent:
                sent.add(student)  # Canvas gives a group's file to every member.
                yield from for_canvas(receipt, list(filter(None, found)))

    def remarks(self) -> list[str]:
        return [
            *listed("Handed back, but look at these before you upload:", self.looks),
            *listed("Left as they are:", self.untouched),
            *listed(
                "Not handed back, as no row is theirs. `lgcourse roster` links students to rows:",
                self.unmatched,
            ),
        ]


def _has_time(row: Row) -> bool:
    return any(map(str.isdigit, row.submitted))


def _write(plan: _Plan, folder: Path) -> None:
    """Both files are whole before either replaces an earlier one."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder.parent / ".gitignore").write_text("*\n")
    with tempfile.TemporaryDirectory(dir=folder) as drafts:
        Path(drafts, "grades.csv").write_bytes(plan.column.filled(plan.scores))
        with zipfile.ZipFile(Path(drafts, "feedback.zip"), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in plan.files():
                archive.writestr(name, content)
        for name in ("grades.csv", "feedback.zip"):
            Path(drafts, name).replace(folder / name)
