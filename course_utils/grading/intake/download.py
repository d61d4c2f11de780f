"""`lgcourse import`: a download from a learning management system (LMS) into submitted/."""

import tempfile
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from nbgrader.api import Gradebook

from course_utils.errors import CourseError
from course_utils.grading.course import open_course
from course_utils.grading.intake import files as lms_files
from course_utils.grading.intake.layout import Submission, submissions_in
from course_utils.grading.intake.receipt import Receipt
from course_utils.grading.intake.register import Register
from course_utils.grading.intake.shelf import Shelf
from course_utils.grading.intake.times import time_zone, zone_remark
from course_utils.grading.intake.unpack import unpack
from course_utils.grading.wording import listed, printable, some_of


@dataclass
class Outcome:
    counts: Counter[str] = field(default_factory=Counter)
    remarks: list[str] = field(default_factory=list)
    unplaced: list[str] = field(default_factory=list)

    def summary(self) -> str:
        counts = ", ".join(f"{number} {kind}" for kind, number in self.counts.items())
        unplaced = listed("Could not be placed:", self.unplaced)
        return printable([f"Submissions: {counts}.", *self.remarks, *unplaced])


def import_download(
    root: Path, module: str, download: Path, *, encoding: str = "utf-8", timezone: str = ""
) -> Outcome:
    course = open_course(root, module)
    time_zone(timezone)
    entries = lms_files.list_download(download, encoding)
    with Gradebook(course.db_url, course.course_id) as gradebook:
        register = Register(course, gradebook)
        modules = [assignment.name for assignment in gradebook.assignments]
        lessons = [notebook.name for it in gradebook.assignments for notebook in it.notebooks]
        submissions, unplaced = submissions_in(entries, modules, lessons, register)
        if not submissions:
            problem = (
                f"No submission was found in {download}. Give the zip file as your LMS made it, "
                "or a folder that holds one folder or zip file per student."
            )
            raise CourseError(printable([problem, *unplaced[:10]]))
        outcome = Outcome(unplaced=unplaced)
        register.records.timezone = timezone or register.records.timezone
        shelf = Shelf(course, module, gradebook, register, outcome.remarks)
        try:
            _import(submissions, shelf, outcome)
            if timezone:
                register.save()
        except OSError as error:
            raise CourseError(
                f"The import stopped, and will carry on when run again: {error}"
            ) from error
    if (late := sum(it.author.late for it in submissions)) and shelf.due is None:
        outcome.remarks.append(
            f"Canvas marks {late} as late, but {module} has no due date, so no penalty can apply. "
            f'To set one: nbgrader db assignment add {module} --duedate "2030-01-31 23:59:00 UTC". '
            "Then import again."
        )
    if submissions[0].author.system == "folder":
        names = [submission.author.name for submission in submissions]
        outcome.remarks.insert(0, f"These names were taken for students: {some_of(names, 10)}.")
    if any(submission.time for submission in submissions):
        outcome.remarks.append(zone_remark(register.records.timezone))
    outcome.remarks += shelf.closing_remarks()
    return outcome


def _import(submissions: list[Submission], shelf: Shelf, outcome: Outcome) -> None:
    """Everything is unpacked before anything is placed, so a refusal changes nothing."""
    room = lms_files.MAX_DOWNLOAD_BYTES
    with tempfile.TemporaryDirectory(prefix=".import-", dir=shelf.course.root) as staging:
        folders = [Path(staging, str(number)) for number in range(len(submissions))]
        receipts = []
        for it, folder in zip(submissions, folders, strict=True):
            folder.mkdir()
            unpacked = unpack(it.files, shelf.module, folder)
            if (room := room - unpacked.size) < 0:
                raise CourseError(
                    f"With the zip files inside it, the download unpacks to more than "
                    f"{lms_files.MAX_DOWNLOAD_BYTES // lms_files.MB:,} MB, so nothing was "
                    "imported. Import it in parts."
                )
            receipt = Receipt(it.author, unpacked.digests, unpacked.problems, "", it.time)
            receipt.file_ids, receipt.members = it.file_ids, shelf.register.members(it.author.name)
            receipts.append(receipt)
        ids = shelf.identify(receipts)
        for submission, receipt, folder in zip(submissions, receipts, folders, strict=True):
            student = ids[receipt.author]
            outcome.counts[_place(shelf, student, folder, receipt)] += 1
            outcome.unplaced += [f"{student}: {problem}" for problem in receipt.problems]
            if not any(".ipynb" in name.lower() for name in receipt.digests):
                outcome.remarks.append(f"{student} handed in no notebook.")
            if submission.outdated:
                outcome.remarks.append(f"{student} uploaded a file again. The last copy is used.")


def _place(shelf: Shelf, student: str, staged: Path, receipt: Receipt) -> str:
    """Returns what became of the submission."""
    old = shelf.receipts.get(student)
    receipt.time = receipt.time or shelf.worksheet_time(student, receipt)
    if old and receipt.author.anonymous and not old.author.anonymous:
        receipt.author = replace(old.author, late=receipt.author.late)
    if old and old.digests == receipt.digests:
        # The files stay as they are, because the instructor may have fixed one.
        receipt.timestamp, receipt.time = old.timestamp, old.time or receipt.time
        return "with a new time" if shelf.update(student, receipt) else "unchanged"
    is_new = not shelf.folder(student).exists()
    shelf.put(student, staged, receipt)
    return "new" if is_new else "replaced"
