"""What was imported into a submission's folder, kept in that folder."""

import json
from dataclasses import asdict, dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

from nbgrader.coursedir import CourseDirectory

from course_utils.errors import CourseError
from course_utils.grading.course import student_folders
from course_utils.grading.intake.author import Author
from course_utils.grading.intake.times import in_utc

_NAME = ".import.json"


@dataclass
class Receipt:
    author: Author
    digests: dict[str, str]
    problems: list[str]
    timestamp: str = ""  # what was last put into timestamp.txt
    time: str = ""  # of submission, as the LMS gave it: in ISO form, with no zone
    file_ids: dict[str, str] = field(default_factory=dict)
    members: list[str] = field(default_factory=list)  # if the author is a group

    @staticmethod
    def read(folder: Path) -> Receipt | None:
        # Work that came through the exchange may hold any file, so none is believed there.
        if not (folder / _NAME).is_file() or (folder / "submission_secret.txt").exists():
            return None
        try:
            fields = json.loads((folder / _NAME).read_text(encoding="utf-8"))
            return Receipt(Author(**fields.pop("author")), **fields)
        except (ValueError, TypeError, KeyError) as error:
            raise CourseError(
                f"{folder / _NAME} is damaged. Delete it, and import the download again."
            ) from error

    def write(self, folder: Path) -> None:
        (folder / _NAME).write_text(json.dumps(asdict(self), indent=1), encoding="utf-8")

    def stamp(self, folder: Path, due: datetime | None, zone: str) -> bool:
        """Update timestamp.txt, unless the instructor wrote it. Returns whether it changed."""
        path, before = folder / "timestamp.txt", self.timestamp
        self.timestamp = ""
        if self.time:
            self.timestamp = f"{in_utc(self.time, zone)} UTC"
        elif self.author.late and due:
            # Canvas tells that work was late, never by how much, so it counts as one second.
            self.timestamp = f"{due + timedelta(seconds=1)} UTC"
        is_ours = before.encode() == (path.read_bytes() if path.exists() else b"")
        if not is_ours or self.timestamp == before:
            return False
        if self.timestamp:
            path.write_text(self.timestamp, encoding="utf-8")
        else:
            path.unlink()
        return True


def read_receipts(course: CourseDirectory, module: str) -> dict[str, Receipt]:
    """By student."""
    folders = student_folders(course, course.submitted_directory, module)
    receipts = {student: Receipt.read(folder) for student, folder in folders.items()}
    return {student: receipt for student, receipt in receipts.items() if receipt}
