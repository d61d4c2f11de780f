"""`lgcourse import`: a download from a learning management system (LMS) into submitted/."""

import json
import shutil
import tempfile
from collections import Counter
from dataclasses import asdict, dataclass, field
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path

from nbgrader.api import Gradebook, MissingEntry
from nbgrader.coursedir import CourseDirectory
from nbgrader.utils import rmtree

from course_utils.errors import CourseError
from course_utils.grading.course import open_course, student_folder, student_folders
from course_utils.grading.intake import files as lms_files
from course_utils.grading.intake.files import Entry
from course_utils.grading.intake.names import Author, group_by_author
from course_utils.grading.intake.unpack import unpack

RECEIPT = ".import.json"


@dataclass
class Receipt:
    """What was imported into a submission's folder, kept in that folder."""

    author: Author
    digests: dict[str, str]
    problems: list[str]
    timestamp: str

    @staticmethod
    def read(folder: Path) -> "Receipt | None":
        if not (folder / RECEIPT).is_file():
            return None
        fields = json.loads((folder / RECEIPT).read_text(encoding="utf-8"))
        return Receipt(Author(**fields.pop("author")), **fields)


@dataclass
class Outcome:
    counts: Counter[str] = field(default_factory=Counter)
    remarks: list[str] = field(default_factory=list)
    unplaced: list[str] = field(default_factory=list)

    def summary(self) -> str:
        counts = ", ".join(f"{number} {kind}" for kind, number in self.counts.items())
        lines = [f"Submissions: {counts}.", *self.remarks]
        if self.unplaced:
            lines += ["Could not be placed:", *(f"  {line}" for line in self.unplaced)]
        return _printable(lines)


def import_download(root: Path, module: str, download: Path) -> Outcome:
    course = open_course(root, module)
    submissions, unplaced = group_by_author(lms_files.list_download(download), module)
    if not submissions:
        problem = (
            f"No submission was found in {download}. Give the zip file as Canvas or Moodle made "
            "it, or a folder that holds one folder a student."
        )
        raise CourseError(_printable([problem, *unplaced[:10]]))
    outcome = Outcome(unplaced=unplaced)
    try:
        _import(submissions, course, module, outcome)
    except OSError as error:
        raise CourseError(
            f"The import stopped, and will carry on when run again: {error}"
        ) from error
    return outcome


def _import(
    submissions: dict[Author, list[Entry]], course: CourseDirectory, module: str, outcome: Outcome
) -> None:
    """Everything is unpacked before anything is placed, so a refusal changes nothing."""
    room = lms_files.MAX_DOWNLOAD_BYTES
    with (
        Gradebook(course.db_url, course.course_id) as gradebook,
        tempfile.TemporaryDirectory(prefix=".import-", dir=course.root) as staging,
    ):
        due = gradebook.find_assignment(module).duedate
        ids = _student_ids(list(submissions), course, module, gradebook)
        for author, files in submissions.items():
            folder = Path(staging, ids[author])
            folder.mkdir()
            unpacked = unpack(files, module, folder)
            if (room := room - unpacked.size) < 0:
                raise CourseError(
                    f"With the zip files inside it, the download unpacks to more than "
                    f"{lms_files.MAX_DOWNLOAD_BYTES // lms_files.MB:,} MB, so nothing was "
                    "imported. Import it in parts."
                )
            _write_receipt(
                folder, Receipt(author, unpacked.digests, unpacked.problems, _time(author, due))
            )
            outcome.unplaced += [f"{ids[author]}: {problem}" for problem in unpacked.problems]
            if not any(".ipynb" in name.lower() for name in unpacked.digests):
                outcome.remarks.append(f"{ids[author]} handed in no notebook.")
        for student in ids.values():
            _place(Path(staging, student), course, module, gradebook, outcome)
    if (late := sum(author.late for author in submissions)) and due is None:
        outcome.remarks.append(
            f"Canvas marks {late} as late, but {module} has no due date, so no penalty can apply. "
            f'To set one: nbgrader db assignment add {module} --duedate "2030-01-31 23:59:00 UTC". '
            "Then import again."
        )


def _printable(lines: list[str]) -> str:
    """Students choose their files' names, which must not steer the terminal."""
    return "\n".join("".join(c if c.isprintable() else "?" for c in line) for line in lines)


def _time(author: Author, due: datetime | None) -> str:
    """A download tells that work was late, never by how much, so it counts as one second."""
    return f"{due + timedelta(seconds=1)} UTC" if author.late and due else ""


def _write_receipt(folder: Path, receipt: Receipt) -> None:
    (folder / RECEIPT).write_text(json.dumps(asdict(receipt), indent=1), encoding="utf-8")
    if receipt.timestamp:
        (folder / "timestamp.txt").write_text(receipt.timestamp, encoding="utf-8")


def _student_ids(
    authors: list[Author], course: CourseDirectory, module: str, gradebook: Gradebook
) -> dict[Author, str]:
    """An id for each author: the one that they had before, and never one that another has."""
    earlier: dict[tuple[str, str], str] = {}
    for assignment in gradebook.assignments:
        folders = student_folders(course, course.submitted_directory, assignment.name)
        for student, folder in folders.items():
            receipt = Receipt.read(folder)
            if receipt and (assignment.name == module or receipt.author.system == "Canvas"):
                earlier[receipt.author.key] = student
    roster = gradebook.students
    by_lms_id = {student.lms_user_id: student.id for student in roster}
    names = Counter(f"{student.first_name} {student.last_name}" for student in roster)
    by_name = {f"{student.first_name} {student.last_name}": student.id for student in roster}

    def wish(author: Author) -> str:
        if author.system == "Canvas":
            return by_lms_id.get(author.lms_id, author.plain_id)
        return by_name[author.name] if names[author.name] == 1 else author.plain_id

    wished = Counter(wish(author).casefold() for author in authors)
    taken = {student.casefold() for student in earlier.values()}
    ids = {}
    for author in authors:
        student = earlier.pop(author.key, "")
        if not student:
            student = wish(author)
            if (
                author.system == "Moodle"
                and author.lms_id
                and (wished[student.casefold()] > 1 or student.casefold() in taken)
            ):
                student = f"{student}-{author.lms_id}"
            first, numbers = student, count(2)
            while student.casefold() in taken:
                student = f"{first}-{next(numbers)}"
            taken.add(student.casefold())
        ids[author] = student
    return ids


def _place(
    staged: Path, course: CourseDirectory, module: str, gradebook: Gradebook, outcome: Outcome
) -> None:
    """Move a staged submission into submitted/, setting aside any different one that is there."""
    student = staged.name
    target = student_folder(course, course.submitted_directory, student, module)
    new, old = Receipt.read(staged), Receipt.read(target)
    if new and old and (new.digests, new.timestamp) == (old.digests, old.timestamp):
        # The files stay as they are, because the instructor may have fixed one.
        shutil.copyfile(staged / RECEIPT, target / RECEIPT)
        outcome.counts["unchanged"] += 1
        return
    outcome.counts["replaced" if target.exists() else "new"] += 1
    if target.exists():
        shelf = student_folder(course, "replaced", student, module)
        shelf.mkdir(parents=True, exist_ok=True)
        kept = next(path for number in count(1) if not (path := shelf / str(number)).exists())
        before, now = (len(list(folder.glob("*.ipynb"))) for folder in (target, staged))
        by_hand = _forget_grading(course, module, student, gradebook)
        shutil.move(target, kept)
        fewer = f" It had {before} notebooks, and the new one has {now}." if now < before else ""
        outcome.remarks.append(
            f"{student}'s earlier submission is now in {kept.relative_to(course.root)}.{fewer}"
        )
        if by_hand:
            outcome.remarks.append(
                "  Your manual scores for it still apply. Check them in Formgrader."
            )
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(staged, target)


def _forget_grading(
    course: CourseDirectory, module: str, student: str, gradebook: Gradebook
) -> bool:
    """nbgrader skips a student whom it has graded, and never clears a time of submission.

    Returns whether there are manual scores, which stay.
    """
    graded = student_folder(course, course.autograded_directory, student, module)
    if graded.exists():
        rmtree(str(graded))
    try:
        submission = gradebook.find_submission(module, student)
    except MissingEntry:
        return False
    submission.timestamp = None
    gradebook.db.commit()
    return any(it.manual_score is not None for nb in submission.notebooks for it in nb.grades)
