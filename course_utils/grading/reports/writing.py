"""After grading: each student's feedback, the CSV of scores and the class report."""

import os
import shutil
import statistics
from collections import defaultdict
from pathlib import Path

from nbgrader.api import Gradebook
from nbgrader.coursedir import CourseDirectory

from course_utils.errors import CourseError
from course_utils.grading.course import student_folder, student_folders
from course_utils.grading.gradebook.reading import LessonScore, read_scores
from course_utils.grading.intake.receipt import Receipt
from course_utils.grading.report_feedback import write_feedback
from course_utils.grading.report_html import pages
from course_utils.grading.reports.spreadsheet import scores_csv
from course_utils.grading.reports.tally import ExerciseTally, Remark, Student
from course_utils.notebook.cells import grade_id
from course_utils.notebook.files import read_notebook
from course_utils.notebook.metadata import read_notes, was_not_handed_in
from course_utils.notebook.shapes import Notebook

Exercises = dict[tuple[str, str], ExerciseTally]


def write_reports(course: CourseDirectory, module: str) -> str:
    """Write them all, reading one notebook at a time, and return a summary to print."""
    with Gradebook(course.db_url, course.course_id) as gradebook:
        assignment = gradebook.find_assignment(module)
        lessons, points = sorted(nb.name for nb in assignment.notebooks), assignment.max_score
        students = _students(course, module, gradebook)
        scores = read_scores(gradebook, module)
    exercises: Exercises = defaultdict(ExerciseTally)
    folder = Path(course.root, "reports")
    table, report = folder / f"{module}.csv", folder / f"{module}.html"
    try:
        for student in students:
            for lesson in lessons if student.handed_in else []:
                score = scores.get((student.id, lesson))
                _add_lesson(course, module, lesson, student, score, exercises)
        # The sort is stable, so a lesson's exercises stay in the notebook's order.
        exercises = dict(sorted(exercises.items(), key=lambda item: item[0][0]))
        folder.mkdir(exist_ok=True)
        report.write_bytes(_class_page(module, points, students, exercises))
        table.write_bytes(scores_csv(students, list(exercises), points))
    except OSError as error:
        raise CourseError(
            f"The grades are saved, but a report cannot be written: {error}. "
            "If a spreadsheet has the file open, close it. Then run this again."
        ) from error
    final = sum(student.total is not None for student in students)
    return (
        f"Students: {len(students)}. With a final score: {final}. "
        f"To look at: {sum(bool(student.looks) for student in students)}.\n"
        f"Report    {report}\nScores    {table}\n"
        f"Feedback  {student_folder(course, course.feedback_directory, 'STUDENT', module)}"
    )


def _students(course: CourseDirectory, module: str, gradebook: Gradebook) -> list[Student]:
    """Everyone who handed this module in, or whom the gradebook knows."""
    submitted = student_folders(course, course.submitted_directory, module)
    students = {name: Student(name, "", "", handed_in=True) for name in submitted}
    for known in gradebook.students:
        name = " ".join(filter(None, [known.first_name, known.last_name]))
        students[known.id] = Student(known.id, name, known.lms_user_id or "", known.id in submitted)
    for submission in gradebook.assignment_submissions(module):
        students[submission.student_id].handed_in = True
        students[submission.student_id].late = submission.total_seconds_late > 0
    for name, folder in submitted.items():
        if receipt := Receipt.read(folder):
            student, author = students[name], receipt.author
            student.name = student.name or author.name
            student.lms_id = author.lms_id or student.lms_id
            student.late |= author.late and not receipt.timestamp
            student.looks += [Remark(f"On import: {problem}.") for problem in receipt.problems]
    return sorted(students.values(), key=lambda student: student.id.casefold())


def _add_lesson(
    course: CourseDirectory,
    module: str,
    lesson: str,
    student: Student,
    score: LessonScore | None,
    exercises: Exercises,
) -> None:
    """Write the feedback on one notebook, and count it for the student and for the class."""
    graded = student_folder(course, course.autograded_directory, student.id, module)
    graded /= f"{lesson}.ipynb"
    page = student_folder(course, course.feedback_directory, student.id, module) / f"{lesson}.html"
    if score is None or not graded.exists():
        student.complete = False
        student.looks.append(Remark(f"{lesson} could not be graded."))
        page.unlink(missing_ok=True)  # It would be about an earlier submission.
        return
    notebook = read_notebook(graded)
    write_feedback(page, graded, notebook, student.id, score)
    # `nbgrader release_feedback` needs these two to address the feedback.
    submitted = student_folder(course, course.submitted_directory, student.id, module)
    for name in ("timestamp.txt", "submission_secret.txt"):
        if (submitted / name).exists():
            shutil.copyfile(submitted / name, page.with_name(name))

    link = Path(os.path.relpath(page, Path(course.root, "reports"))).as_posix()
    for text, needs_look in _remarks(notebook, score):
        (student.looks if needs_look else student.repairs).append(Remark(text, lesson, link))
    student.penalty += score.penalty
    student.complete &= score.complete
    absent = was_not_handed_in(notebook)
    student.lacks_a_lesson |= absent
    for cell in notebook["cells"]:
        if (cell_id := grade_id(cell)) and (mark := score.marks.get(cell_id)):
            tally = exercises[lesson, cell_id]
            if mark.by_hand or not absent:
                student.marks[lesson, cell_id] = mark
                tally.add(mark, cell)


def _remarks(notebook: Notebook, score: LessonScore) -> list[tuple[str, bool]]:
    remarks = [(note["text"], note["needs_look"]) for note in read_notes(notebook)]
    if waiting := [name for name, mark in score.marks.items() if mark.score is None]:
        remarks.append((f"Give a score in Formgrader to: {', '.join(sorted(waiting))}.", True))
    if score.flagged:
        remarks.append(("Flagged in Formgrader.", True))
    return remarks


def _class_page(module: str, points: float, students: list[Student], exercises: Exercises) -> bytes:
    totals = [student.total for student in students if student.total is not None]
    bands = [0] * 11
    for total in totals if points else []:
        bands[min(10, int(round(10 * total / points, 6)))] += 1
    page = pages.get_template("class.html").render(
        module=module,
        points=points,
        students=students,
        exercises=exercises,
        totals=totals,
        median=statistics.median(totals or [0]),
        bands=bands,
    )
    return page.encode(errors="replace")
