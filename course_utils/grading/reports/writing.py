"""After grading: each student's feedback, the CSV of scores and the class report."""

import hashlib
import shutil
import statistics
from functools import cache
from pathlib import Path

from nbgrader.coursedir import CourseDirectory

from course_utils.errors import CourseError
from course_utils.grading.course import student_folder
from course_utils.grading.exchange import EXCHANGE_FILES
from course_utils.grading.report_feedback import feedback_page
from course_utils.grading.report_html import TEMPLATES, pages
from course_utils.grading.reports.results import Results
from course_utils.grading.reports.spreadsheet import scores_csv


def write_reports(course: CourseDirectory, module: str) -> str:
    """Write them all, and return a summary to print."""
    results = Results(course, module)
    students = list(results.students.values())
    folder = Path(course.root, "reports")
    table, report = folder / f"{module}.csv", folder / f"{module}.html"
    try:
        for student in students:
            if student.handed_in:
                _write_feedback(results, student.id)
        folder.mkdir(exist_ok=True)
        _write_class_page(results, report)
        table.write_bytes(scores_csv(students, list(results.exercises), results.points))
    except OSError as error:
        raise CourseError(
            f"The grades are saved, but a report cannot be written: {error}. "
            "If a spreadsheet has the file open, close it. Then run this again."
        ) from error
    counted = [student for student in students if not student.group]
    final = sum(student.total is not None for student in counted)
    return (
        f"Students: {len(counted)}. With a final score: {final}. "
        f"To look at: {sum(bool(student.looks) for student in counted)}.\n"
        f"Report    {report}\nScores    {table}\n"
        f"Feedback  {student_folder(course, course.feedback_directory, 'STUDENT', module)}"
    )


def _write_feedback(results: Results, student: str) -> None:
    """Write each page, unless its last line shows that it was made from the same things."""
    course = results.course
    folder = student_folder(course, course.feedback_directory, student, results.module)
    submitted = student_folder(course, course.submitted_directory, student, results.module)
    for lesson in results.lessons:
        page = folder / f"{lesson}.html"
        if not (graded := results.graded(student, lesson)):
            page.unlink(missing_ok=True)  # It would be about an earlier submission.
            continue
        file = graded.stat()
        inputs = student, file.st_mtime_ns, file.st_size, results.scores[student, lesson], _design()
        stamp = f"\n<!-- {hashlib.sha256(ascii(inputs).encode()).hexdigest()} -->\n".encode()
        is_current = page.exists() and page.read_bytes().endswith(stamp)
        if not is_current and (feedback := results.feedback(student, lesson)):
            folder.mkdir(parents=True, exist_ok=True)
            page.write_bytes(feedback_page(feedback).encode() + stamp)
    # `nbgrader release_feedback` needs these to address the feedback.
    for name in EXCHANGE_FILES if folder.exists() else []:
        (folder / name).unlink(missing_ok=True)
        if (submitted / name).exists():
            shutil.copyfile(submitted / name, folder / name)


@cache
def _design() -> int:
    return max(template.stat().st_mtime_ns for template in TEMPLATES.iterdir())


def _write_class_page(results: Results, path: Path) -> None:
    students = [student for student in results.students.values() if not student.group]
    totals = [student.total for student in students if student.total is not None]
    bands = [0] * 11
    for total in totals if results.points else []:
        bands[min(10, int(round(10 * total / results.points, 6)))] += 1
    page = pages.get_template("class.html").stream(
        results=results,
        students=students,
        totals=totals,
        median=statistics.median(totals or [0]),
        bands=bands,
    )
    page.dump(str(path), encoding="utf-8", errors="replace")
