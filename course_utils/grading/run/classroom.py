"""Grades a whole class: warm kernels on every core, and one writer of the gradebook."""

import json
import os
from collections.abc import Generator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path

from nbgrader.api import Gradebook
from nbgrader.utils import rmtree
from tqdm import tqdm

from course_utils.errors import CourseError
from course_utils.grading.course import open_course
from course_utils.grading.gradebook.access import sole_grader
from course_utils.grading.gradebook.hand_scores import HandScores
from course_utils.grading.gradebook.penalties import settle_penalties
from course_utils.grading.gradebook.saving import Saver
from course_utils.grading.grader import Grader, give_up
from course_utils.grading.repair.files import files_in
from course_utils.grading.repair.submission import repaired_notebooks
from course_utils.grading.run.folder import copy_into
from course_utils.grading.run.kernel.launcher import Launcher
from course_utils.grading.run.receipts import receipt_path, receipts_due, students_of
from course_utils.notebook.files import read_notebook, write_notebook
from course_utils.notebook.metadata import about, add_note, read_notes
from course_utils.notebook.shapes import Notebook


def grade_class(
    root: Path, module: str, *, force: bool = False, launcher: Launcher | None = None
) -> list[str]:
    """Grade each submission that is new or has changed, and return those students.

    Everyone's late penalty is brought up to date. `launcher` is one that had a head start.
    """
    course = open_course(root, module)
    if not (students := students_of(course, module)):
        raise CourseError(
            f"There is no {course.submitted_directory}/<student>/{module}. "
            f"Bring the work in with `lgcourse import {module} PATH`."
        )
    with ExitStack() as stack:
        stack.enter_context(sole_grader(course))
        grader = Grader(course, module, config=course.config)
        grader.require_confinement()
        gradebook = stack.enter_context(Gradebook(course.db_url, course.course_id))
        for student in students:
            grader.timestamp(student)  # A bad one stops the run before it starts.
        for student in students if force else []:
            receipt_path(grader, student).unlink(missing_ok=True)
        before = {student: _changes(grader, student) for student in students}
        if receipts := receipts_due(grader, gradebook):
            launcher = launcher or stack.enter_context(Launcher())
            launcher.prepare(grader.settings())
            _grade(grader, gradebook, launcher, receipts, before)
        _withdraw_scores_without_work(grader, gradebook, students)
        settle_penalties(gradebook, module, course.config)
    return list(receipts)


def _changes(grader: Grader, student: str) -> int:
    """It differs after any change to the student's files, even one that was undone."""
    files = files_in(grader.folder(grader.course.submitted_directory, student))
    return hash(tuple((path, path.stat().st_ctime_ns) for path in files))


def _withdraw_scores_without_work(grader: Grader, gradebook: Gradebook, present: list[str]) -> None:
    """A folder may have been another student's. Its graded notebooks stay, as the only copy."""
    graded = students_of(grader.course, grader.module, grader.course.autograded_directory)
    for student in set(graded) - set(present):
        if receipt_path(grader, student).exists():
            folder = grader.folder(grader.course.autograded_directory, student)
            notebooks = [read_notebook(it) for it in folder.glob("*.ipynb")]
            for notebook in notebooks:
                _blame_machine(notebook, "The work that was graded is no longer in submitted/.")
                write_notebook(notebook, folder / f"{about(notebook)['lesson']}.ipynb")
            Saver(gradebook, grader.module).save(student, notebooks, None)
            receipt_path(grader, student).unlink()


def _blame_machine(notebook: Notebook, text: str) -> None:
    add_note(notebook, "machine", text, needs_look=True)
    give_up(notebook)


def _grade(
    grader: Grader,
    gradebook: Gradebook,
    launcher: Launcher,
    receipts: dict[str, str],
    before: dict[str, int],
) -> None:
    hand_scores = HandScores(grader.course, grader.module, gradebook)
    saver = Saver(gradebook, grader.module)
    with closing(_graded(grader, launcher, list(receipts))) as graded:
        title = f"Grading {grader.module}"
        for student, notebooks in tqdm(graded, title, len(receipts), unit=" students"):
            has_changed = _changes(grader, student) != before[student]
            for notebook in notebooks:
                if has_changed:
                    _blame_machine(notebook, "Its files changed during grading. Grade again.")
                hand_scores.mark_outdated(student, about(notebook)["lesson"], notebook)
            _write(grader, student, notebooks)
            saver.save(student, notebooks, grader.timestamp(student))
            if not any(note["kind"] == "machine" for it in notebooks for note in read_notes(it)):
                receipt_path(grader, student).write_text(receipts[student])


def _graded(
    grader: Grader, launcher: Launcher, students: list[str]
) -> Generator[tuple[str, list[Notebook]]]:
    """Each student's notebooks, as they are finished. Only a few are in memory at a time."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    workers = (cores or 1) + 1  # One more than there are cores, because checks also wait.
    waiting = iter(students)
    begun: dict[str, list[Notebook]] = {}
    running: dict[Future[None], str] = {}
    with ThreadPoolExecutor(workers) as pool, closing(launcher):
        while True:
            for student in islice(waiting, workers + 1 - len(begun)):
                submitted = grader.folder(grader.course.submitted_directory, student)
                begun[student] = repaired_notebooks(submitted, grader.lessons)
                for notebook in begun[student]:
                    running[pool.submit(grader.job(notebook, student), launcher)] = student
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                future.result()
                if (student := running.pop(future)) not in running.values():
                    yield student, begun.pop(student)


def _write(grader: Grader, student: str, notebooks: list[Notebook]) -> None:
    folder = grader.folder(grader.course.autograded_directory, student)
    if folder.exists():
        receipt_path(grader, student).unlink(missing_ok=True)
        rmtree(folder)
    folder.mkdir(parents=True)
    copy_into(folder, grader.support_files(student))
    for notebook in notebooks:
        path = folder / f"{about(notebook)['lesson']}.ipynb"
        path.write_text(json.dumps(notebook), encoding="utf-8")
