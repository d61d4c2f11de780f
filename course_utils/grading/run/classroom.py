"""Grades a whole class: warm kernels on every core, and one writer of the gradebook."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from pathlib import Path

from nbgrader.api import Gradebook
from nbgrader.utils import parse_utc, rmtree
from tqdm import tqdm

from course_utils.errors import CourseError
from course_utils.grading.course import open_course, student_folders
from course_utils.grading.gradebook.saving import save_scores
from course_utils.grading.grader import Grader
from course_utils.grading.repair.submission import files_in, repaired_notebooks
from course_utils.grading.run.kernel.launcher import Launcher
from course_utils.notebook.shapes import Notebook

# Written last into a student's autograded folder: a digest of all that the scores came from.
_RECEIPT = ".graded"


def grade_class(root: Path, module: str, *, force: bool = False) -> list[str]:
    """Grade each submission that is new or has changed. Returns those students."""
    course = open_course(root, module)
    grader = Grader(course, module, config=course.config)
    excluded = course.student_id_exclude.split(",")
    students = [
        s for s in student_folders(course, course.submitted_directory, module) if s not in excluded
    ]
    if not students:
        raise CourseError(
            f"There is no {course.submitted_directory}/<student>/{module}. "
            f"Bring the work in with `lgcourse import {module} PATH`."
        )
    try:
        with Gradebook(course.db_url, course.course_id) as gradebook:
            receipts = _due(grader, gradebook, students, force)
            if receipts:
                _grade(grader, gradebook, receipts)
    except OSError as error:
        raise CourseError(f"Grading stopped, and will carry on when run again: {error}") from error
    return list(receipts)


def _due(grader: Grader, gradebook: Gradebook, students: list[str], force: bool) -> dict[str, str]:
    """The students to grade, each with the receipt that they will get."""
    course = grader.course
    recorded = {it.student_id for it in gradebook.find_assignment(grader.module).submissions}
    limits = [grader.confine, grader.cell_seconds, grader.notebook_seconds, grader.megabytes]
    terms = json.dumps([grader.seed, limits, [lesson.cells for lesson in grader.lessons]]).encode()
    due = {}
    for student in students:
        submitted = grader.folder(course.submitted_directory, student)
        _timestamp(submitted)  # A bad one stops the run before it starts.
        digest = hashlib.sha256(terms)
        for path in sorted({*files_in(submitted), *grader.support_files(student).values()}):
            with path.open("rb") as file:
                digest.update(os.fsencode(path.name) + hashlib.file_digest(file, "sha256").digest())
        receipt = grader.folder(course.autograded_directory, student) / _RECEIPT
        is_done = student in recorded and receipt.is_file()
        if force or not is_done or receipt.read_text() != digest.hexdigest():
            due[student] = digest.hexdigest()
    if force:  # So that a plain run finishes the job, should this one be interrupted.
        for student in due:
            (grader.folder(course.autograded_directory, student) / _RECEIPT).unlink(missing_ok=True)
    return due


def _timestamp(submitted: Path) -> dict[str, object]:
    path = submitted / "timestamp.txt"
    try:
        text = path.read_text(encoding="utf-8-sig").strip() if path.is_file() else ""
        return {"timestamp": parse_utc(text)} if text else {}
    except (ValueError, OverflowError):
        raise CourseError(f"{path} must hold a time, such as 2027-01-31 17:00:00 UTC.") from None


def _grade(grader: Grader, gradebook: Gradebook, receipts: dict[str, str]) -> None:
    # One more than there are cores, because checks also wait.
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    workers = (cores or 1) + 1
    running: dict[Future[list[Notebook]], str] = {}
    with (
        ThreadPoolExecutor(workers) as pool,
        grader.launcher() as launcher,
        tqdm(total=len(receipts), desc=f"Grading {grader.module}", unit=" students") as bar,
    ):
        waiting: Iterator[str] = iter(receipts)
        while True:
            # Only a few students' work is in memory at a time.
            for student in islice(waiting, workers + 1 - len(running)):
                running[pool.submit(_prepare(grader, student), launcher)] = student
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                student = running.pop(future)
                _save(grader, gradebook, student, future.result(), receipts[student])
                bar.update()


def _prepare(grader: Grader, student: str) -> Callable[[Launcher], list[Notebook]]:
    submitted = grader.folder(grader.course.submitted_directory, student)
    notebooks = repaired_notebooks(submitted, grader.lessons)
    jobs = [grader.job(*pair, student) for pair in zip(notebooks, grader.lessons, strict=True)]

    def run(launcher: Launcher) -> list[Notebook]:
        for job in jobs:
            job(launcher)
        return notebooks

    return run


def _save(
    grader: Grader, gradebook: Gradebook, student: str, notebooks: list[Notebook], receipt: str
) -> None:
    course = grader.course
    folder = grader.folder(course.autograded_directory, student)
    if folder.exists():
        (folder / _RECEIPT).unlink(missing_ok=True)
        rmtree(folder)
    folder.mkdir(parents=True)
    grader.copy_support_files(student, folder)
    for lesson, notebook in zip(grader.lessons, notebooks, strict=True):
        (folder / f"{lesson.name}.ipynb").write_text(json.dumps(notebook), encoding="utf-8")

    timestamp = _timestamp(grader.folder(course.submitted_directory, student))
    gradebook.update_or_create_student(student)
    with gradebook.db.no_autoflush:  # SQLAlchemy warns of the half-made rows otherwise.
        submission = gradebook.update_or_create_submission(grader.module, student, **timestamp)
    for notebook in notebooks:
        save_scores(gradebook, submission, notebook, grader.config)
    gradebook.db.commit()
    (folder / _RECEIPT).write_text(receipt)
