"""Lets one grader at a time write to a course, and turns a failure to write into a sentence."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from nbgrader.coursedir import CourseDirectory
from sqlalchemy.exc import OperationalError

from course_utils.errors import CourseError


@contextmanager
def sole_grader(course: CourseDirectory) -> Iterator[None]:
    try:
        # SQLite's lock works on every system, and ends with the process that holds it.
        with closing(sqlite3.connect(Path(course.root, "gradebook.db.lock"), timeout=0)) as lock:
            _take(lock)
            yield
    except (OSError, sqlite3.Error, OperationalError) as error:
        raise CourseError(
            f"Grading stopped: {getattr(error, 'orig', error)}. Check that the disks have room and "
            "that no other program is writing to the gradebook. It carries on when run again."
        ) from error


def _take(lock: sqlite3.Connection) -> None:
    try:
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        raise CourseError(
            "Another grader is at work on this course. Run this again when it has finished."
        ) from None
