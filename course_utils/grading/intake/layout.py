"""Sorts the files of a download into submissions, or refuses if it cannot be sure."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from course_utils.grading.intake.author import Author
from course_utils.grading.intake.files import UNREADABLE, Entry, Unclear
from course_utils.grading.intake.folders import FolderLayout
from course_utils.grading.intake.names import Upload, lms_uploads, unmarked
from course_utils.grading.intake.register import Register


@dataclass
class Submission:
    author: Author
    files: list[Entry]
    time: str  # of the last upload
    file_ids: dict[str, str]  # each file's name, by Canvas's id for it
    outdated: int  # how many files a later upload of the same name took the place of


def submissions_in(
    entries: list[Entry], modules: Collection[str], lessons: Collection[str], register: Register
) -> tuple[list[Submission], list[str]]:
    """The submissions, and a line for each file that is nobody's."""
    unplaced = [f"{entry.path}: {entry.refusal}" for entry in entries if entry.refusal]
    entries = [entry for entry in entries if not entry.refusal]
    uploads = lms_uploads(entries, lessons, register.by_canvas_id)
    uploads = uploads or FolderLayout(modules, lessons, register.knows).uploads(entries)
    by_author: dict[Author, list[tuple[Upload, Entry]]] = defaultdict(list)
    for entry, upload in zip(entries, uploads, strict=True):
        if upload:
            by_author[upload.author].append((upload, entry))
        elif entry.path.name != "index.html":
            unplaced.append(f"{entry.path}: its name and folder do not say whose it is")
    return list(map(_submission, by_author.values())), unplaced


def _submission(files: list[tuple[Upload, Entry]]) -> Submission:
    first, first_entry = files[0]
    if UNREADABLE in first.author.name + first.author.lms_id:
        raise Unclear(
            f"The name in {first_entry.path} is not in UTF-8, and the download does not say what "
            "it is in. Add --encoding with that of the computer that packed it, such as cp850 "
            "(Western Europe), cp852, cp866, cp932 (Japanese) or gbk (Chinese)."
        )
    for upload, entry in files:
        if (upload.folder, upload.author.name) != (first.folder, first.author.name):
            raise Unclear(
                f"{first_entry.path} and {entry.path} may be from one student or from two. "
                "Import one download at a time, and give each student's folder its own name."
            )
    # Only where every time is known can an upload be said to replace another.
    dated = all(upload.time for upload, _ in files)
    newest = {upload.path: upload.time for upload, _ in sorted(files, key=lambda it: it[0].time)}
    own = [(upload, entry) for upload, entry in files if upload.path]
    kept = [(it, entry) for it, entry in own if not dated or it.time == newest[it.path]]
    names = [str(upload.path) for upload, _ in kept]
    if first.author.system == "Canvas":
        names = unmarked(names)
    named = list(zip(names, kept, strict=True))
    return Submission(
        replace(first.author, late=any(upload.author.late for upload, _ in files)),
        [replace(entry, path=PurePosixPath(name)) for name, (_, entry) in named],
        max(newest.values()) if dated else "",
        {upload.file_id: name for name, (upload, _) in named if upload.file_id},
        len(own) - len(kept),
    )
