"""The instructor's side of nbgrader's exchange."""

import os
import shutil
from pathlib import Path
from typing import Any

from nbgrader.exchange import default
from nbgrader.utils import ignore_patterns, temp_attrs

from course_utils.grading.wording import some_of

# What `nbgrader submit` adds to a submission, and what its feedback is then addressed by.
EXCHANGE_FILES = ("timestamp.txt", "submission_secret.txt")


class Collect(default.ExchangeCollect):
    def do_copy(self, src: str, dest: str, log: Any = None) -> None:
        """Leaves out links, which nbgrader would follow with the instructor's rights."""
        course = self.coursedir
        unwanted = ignore_patterns(course.ignore, course.include, course.max_file_size, self.log)

        def left_out(folder: str, names: list[str]) -> list[str]:
            links = [name for name in names if os.path.islink(Path(folder, name))]
            return links + unwanted(folder, [name for name in names if name not in links])

        if not os.path.islink(src):
            shutil.copytree(src, dest, symlinks=True, ignore=left_out)


class ReleaseFeedback(default.ExchangeReleaseFeedback):
    def copy_files(self) -> None:
        """Passes over imported work, at which nbgrader would stop for the whole class."""
        course = self.coursedir
        pattern = f"{course.student_id or '*'}/{course.assignment_id}/"
        folders = sorted(Path(course.root, course.feedback_directory).glob(pattern))
        imported = [
            folder.parent.name
            for folder in folders
            if not all((folder / name).is_file() for name in EXCHANGE_FILES)
        ]
        if imported:
            say = self.fail if len(imported) == len(folders) else self.log.warning
            say(
                f"The work of {some_of(imported)} did not come through the exchange, so its "
                f"feedback cannot go back that way. Use `lgcourse hand-back {course.assignment_id} "
                f"SHEET`, or send the pages in {course.feedback_directory}/."
            )
        excluded = ",".join([course.student_id_exclude, *imported])
        with temp_attrs(course, student_id_exclude=excluded):
            super().copy_files()
