"""Writes one student's files into a folder, laid out as nbgrader expects them."""

import hashlib
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from course_utils.grading.intake.files import MB, ZIP_ERRORS, Entry, is_clutter, zip_entries

MAX_STUDENT_BYTES = 100 * MB
MAX_STUDENT_FILES = 200
# nbgrader believes these files, so a student must not be able to supply them.
_NBGRADER_FILES = {"timestamp.txt", "submission_secret.txt"}


@dataclass
class Unpacked:
    digests: dict[str, str] = field(default_factory=dict)
    size: int = 0
    problems: list[str] = field(default_factory=list)


def unpack(files: list[Entry], module: str, folder: Path) -> Unpacked:
    """Write `files`, and the contents of any zip among them, into `folder`."""
    result = Unpacked()
    files = [e for e in _opened(files, result.problems) if not any(map(is_clutter, e.path.parts))]
    taken: set[str] = set()
    left_out = []
    # Notebooks go first, so that a video or a virtual environment cannot crowd them out.
    for entry in sorted(_lifted(files, module), key=lambda e: (not _is_notebook(e), e.size)):
        if len(result.digests) >= MAX_STUDENT_FILES or result.size + entry.size > MAX_STUDENT_BYTES:
            left_out.append(entry.path)
            continue
        path = _free_name(entry.path, taken)
        try:
            content = entry.read()
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
        except (*ZIP_ERRORS, OSError) as error:
            reason = error.strerror if isinstance(error, OSError) else error
            result.problems.append(f"{entry.path} could not be unpacked ({reason})")
            continue
        result.size += len(content)
        result.digests[str(path)] = hashlib.sha256(content).hexdigest()
    if left_out:
        others = f" and {len(left_out) - 1:,} more files" if left_out[1:] else ""
        result.problems.append(
            f"{left_out[0]}{others} would pass the limit of "
            f"{MAX_STUDENT_BYTES // MB} MB and {MAX_STUDENT_FILES} files a student"
        )
    return result


def _is_notebook(entry: Entry) -> bool:
    return ".ipynb" in entry.path.name.lower()


def _opened(files: list[Entry], problems: list[str]) -> Iterator[Entry]:
    """Each file, with a zip replaced by its contents. A zip within that one stays packed."""
    room = MAX_STUDENT_BYTES
    for entry in files:
        if entry.path.suffix.lower() != ".zip" or entry.size > room:
            yield entry
            continue
        room -= entry.size
        try:
            contents = list(zip_entries(io.BytesIO(entry.read())))
        except (*ZIP_ERRORS, OSError, ValueError):
            problems.append(f"{entry.path} is not a readable zip file")
            yield entry
            continue
        if refused := [inner for inner in contents if inner.refusal]:
            problems.append(f"{refused[0].path} in {entry.path} was refused: {refused[0].refusal}")
            yield entry
        for inner in contents:
            if not inner.refusal:
                yield replace(inner, path=entry.path.parent / inner.path)


def _lifted(files: list[Entry], module: str) -> Iterator[Entry]:
    """Move the notebooks to the top, and with them whatever they have beside and below them."""
    homes = {entry.path.parent for entry in files if _is_notebook(entry)}
    # From a whole course folder, only this module's part is wanted at the top.
    homes = {home for home in homes if home.name == module} or homes
    for entry in files:
        home = next((parent for parent in entry.path.parents if parent in homes), ".")
        yield replace(entry, path=entry.path.relative_to(home))


def _free_name(path: PurePosixPath, taken: set[str]) -> PurePosixPath:
    """A name that Windows can hold and that no other file has, even where case is ignored."""
    first = path = PurePosixPath(re.sub(r'[\\<>:"|?*\x00-\x1f]', "_", str(path)))
    if path.parts[0].casefold() in _NBGRADER_FILES:
        first = path = PurePosixPath(f"student_{path}")
    copies = 1
    while str(path).casefold() in taken:
        copies += 1
        path = first.with_stem(f"{first.stem} ({copies})")
    taken.add(str(path).casefold())
    return path
