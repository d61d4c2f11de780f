"""Feedback files, under the names by which an LMS finds whose they are."""

import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator

from course_utils.grading.intake.receipt import Receipt
from course_utils.grading.intake.sheet import Row
from course_utils.grading.report_feedback import feedback_notebook, feedback_page
from course_utils.grading.reports.feedback import Feedback

Files = Iterator[tuple[str, str | bytes]]


def for_moodle(row: Row, lessons: list[Feedback]) -> Files:
    folder = f"{_letters(row.name, ' ')}_{row.participant}_assignsubmission_file"
    for feedback in lessons:
        yield f"{folder}/{feedback.lesson}.html", feedback_page(feedback)


def for_canvas(receipt: Receipt, lessons: list[Feedback]) -> Files:
    """Canvas takes a file only in answer to an upload, and shows it under that upload's name."""
    uploads = receipt.file_ids
    ids = {name: file_id for file_id, name in uploads.items()}
    # For a lesson that came inside a zip, or did not come at all.
    other = max(uploads, key=lambda it: (_is_zip(uploads[it]), ".ipynb" in uploads[it].lower()))
    answers = defaultdict(list)
    for feedback in lessons:
        answers[ids.get(feedback.file or "", other)].append(feedback)
    for file_id, answer in answers.items():
        start = f"{_letters(receipt.author.name, '')}_{receipt.author.lms_id}_{file_id}_feedback"
        if _is_zip(uploads[file_id]):
            yield f"{start}.zip", _zipped(answer)
        else:
            yield f"{start}.ipynb", feedback_notebook(answer)


def _letters(name: str, space: str) -> str:
    """Both systems cut a file's name at `_` and read the numbers, so a name must have neither."""
    return space.join(re.findall(r"[^\W\d_]+", name))[:60] or "student"


def _is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def _zipped(lessons: list[Feedback]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for feedback in lessons:
            archive.writestr(f"{feedback.lesson}.html", feedback_page(feedback))
    return content.getvalue()
