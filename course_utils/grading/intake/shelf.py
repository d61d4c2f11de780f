"""Changes to a module's submissions, in their folders and in the gradebook alike."""

import shutil
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count
from pathlib import Path

from nbgrader.api import Gradebook, SubmittedAssignment
from nbgrader.coursedir import CourseDirectory
from nbgrader.utils import rmtree

from course_utils.grading.course import student_folder
from course_utils.grading.intake.author import Author, spellings
from course_utils.grading.intake.identity import earlier_holders, student_ids
from course_utils.grading.intake.receipt import Receipt, read_receipts
from course_utils.grading.intake.register import Register
from course_utils.grading.wording import listed, some_of

_REPLACED = "replaced"


@dataclass
class Shelf:
    """One module's submissions."""

    course: CourseDirectory
    module: str
    gradebook: Gradebook
    register: Register
    remarks: list[str]
    receipts: dict[str, Receipt] = field(init=False)
    due: datetime | None = field(init=False)

    def __post_init__(self) -> None:
        assignment = self.gradebook.find_assignment(self.module)
        self.due = assignment.duedate
        self.receipts = read_receipts(self.course, self.module)
        self._graded: dict[str, SubmittedAssignment] = {
            submission.student_id: submission for submission in assignment.submissions
        }
        others = (it.name for it in self.gradebook.assignments if it.name != self.module)
        self._others = [read_receipts(self.course, module) for module in others]

    def folder(self, student: str, step: str = "") -> Path:
        step = step or self.course.submitted_directory
        return student_folder(self.course, step, student, self.module)

    def identify(self, new: list[Receipt]) -> dict[Author, str]:
        """Each author's student. Earlier work of theirs under another id is moved to that one."""
        held = earlier_holders(new, self.receipts)
        authors = [receipt.author for receipt in new]
        ids = student_ids(authors, held, self.receipts, self._others, self.register)
        for author, old in held.items():
            if ids[author] == old:
                continue
            if self.folder(ids[author]).exists() or ids[author] in self._graded:
                self.remarks.append(
                    f"{old} seems to be {ids[author]}, who has other work for {self.module}. "
                    "Both are kept."
                )
                ids[author] = old
            else:
                self._move(old, ids[author])
        return ids

    def _move(self, old: str, new: str) -> None:
        course = self.course
        steps = [course.submitted_directory, course.autograded_directory, course.feedback_directory]
        for step in [*steps, _REPLACED]:
            source, target = self.folder(old, step), self.folder(new, step)
            if source.exists() and not target.exists():
                source.parent.with_name(new).mkdir(exist_ok=True)
                source.rename(target)
                if not any(source.parent.iterdir()):
                    source.parent.rmdir()
        self.receipts[new] = self.receipts.pop(old)
        if submission := self._graded.pop(old, None):
            before = submission.student
            submission.student = self.gradebook.update_or_create_student(new)
            self._graded[new] = submission
            if not before.submissions and old not in self.register.people:
                self.gradebook.db.delete(before)
            self.gradebook.db.commit()
        self.remarks.append(f"{old}'s work for {self.module} is now under {new}, with its scores.")

    def worksheet_time(self, student: str, receipt: Receipt) -> str:
        """Moodle's time, unless it is that of other work, and so from an older worksheet."""
        time = self.register.time_of(receipt.author)
        earlier = (it.get(student) for it in [self.receipts, *self._others])
        is_stale = any(it and it.time == time and it.digests != receipt.digests for it in earlier)
        return "" if is_stale else time

    def update(self, student: str, receipt: Receipt) -> bool:
        """Save the receipt of files that stay. Returns whether their time has changed."""
        retimed = receipt.stamp(self.folder(student), self.due, self.register.records.timezone)
        if retimed:
            self._forget_grading(student)
        receipt.write(self.folder(student))
        self.receipts[student] = receipt
        return retimed

    def put(self, student: str, staged: Path, receipt: Receipt) -> None:
        """Move files into submitted/, setting aside any that are there."""
        target = self.folder(student)
        receipt.write(staged)
        if target.exists():
            self._set_aside(student, staged)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(staged, target)
        self.update(student, receipt)

    def _set_aside(self, student: str, staged: Path) -> None:
        target, old = self.folder(student), self.folder(student, _REPLACED)
        old.mkdir(parents=True, exist_ok=True)
        kept = next(path for number in count(1) if not (path := old / str(number)).exists())
        before, now = (len(list(folder.glob("*.ipynb"))) for folder in (target, staged))
        self._forget_grading(student)
        shutil.move(target, kept)
        fewer = f" It had {before} notebooks, and the new one has {now}." if now < before else ""
        self.remarks.append(
            f"{student}'s earlier submission is now in {kept.relative_to(self.course.root)}.{fewer}"
        )
        notebooks = self._graded[student].notebooks if student in self._graded else []
        if any(it.manual_score is not None for notebook in notebooks for it in notebook.grades):
            self.remarks.append(
                "  Your manual scores for it still apply. Check them in Formgrader."
            )

    def _forget_grading(self, student: str) -> None:
        """nbgrader skips a student whom it has graded, and never clears a time of submission."""
        if (graded := self.folder(student, self.course.autograded_directory)).exists():
            rmtree(str(graded))
        if submission := self._graded.get(student):
            submission.timestamp = None
            self.gradebook.db.commit()

    def closing_remarks(self) -> list[str]:
        """What the instructor still has to do before the module's scores can go back."""
        register, remarks = self.register, []
        strangers = [
            f"{student}{self._could_be(it.author)}"
            for student, it in self.receipts.items()
            if student not in register.people and not it.members and not it.author.anonymous
        ]
        if register.people:
            remarks += listed(f"Handed in {self.module}, but not matched to the roster:", strangers)
        namesakes: dict[object, list[str]] = defaultdict(list)
        for student, it in self.receipts.items():
            if student not in register.people and not it.author.anonymous:
                namesakes[min(spellings(it.author.name, accents=False), default=student)] += [
                    student
                ]
        remarks += listed(
            "Kept apart, though their names are alike. If they are one student, delete the older "
            f"work from {self.course.submitted_directory}/:",
            [" and ".join(it) for it in namesakes.values() if self._may_be_one(it)],
        )
        hidden = [student for student, it in self.receipts.items() if it.author.anonymous]
        if 0 < len(hidden) < len(self.receipts):
            remarks.append(
                f"Still anonymous: {some_of(hidden)}. If one of them has handed in again under "
                "their name, the anonymous work is outdated, and is not handed back."
            )
        moodle = [(s, it) for s, it in self.receipts.items() if it.author.system == "Moodle"]
        if (untimed := [student for student, it in moodle if not it.time]) and self.due:
            remarks.append(
                f"No time is known for {some_of(untimed)}, so their work counts as on time. Give "
                f"the current grading worksheet of {self.module} to `lgcourse roster`."
            )
        return remarks

    def _may_be_one(self, students: list[str]) -> bool:
        authors = [self.receipts[student].author for student in students]
        return len(authors) > 1 and not all(author.has_lasting_id for author in authors)

    def _could_be(self, author: Author) -> str:
        like = self.register.students_like(author)
        return f", who could be {' or '.join(sorted(like))}" if like else ""
