"""Writes one student's files into a folder, laid out as nbgrader expects them."""

import hashlib
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from course_utils.grading.exchange import EXCHANGE_FILES
from course_utils.grading.intake.files import (
    MB,
    UNREADABLE,
    ZIP_ERRORS,
    Entry,
    is_clutter,
    zip_entries,
)

MAX_STUDENT_BYTES = 100 * MB
MAX_STUDENT_FILES = 200


@dataclass
class Unpacked:
    digests: dict[str, str] = field(default_factory=dict)
    size: int = 0
    problems: list[str] = field(default_factory=list)


def unpack(files: list[Entry], module: str, folder: Path) -> Unpacked:
    """Write `files`, and the contents of any zip among them, into `folder`."""
    result = Unpacked()
    files = [entry for entry in _opened(files, result.problems) if _is_wanted(entry)]
    taken: set[str] = set()
    left_out = []
    # Notebooks go first, so that a video or a virtual environment cannot crowd them out.
    for entry in sorted(_lifted(files, module), key=lambda e: (not e.is_notebook, e.size)):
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
        if UNREADABLE in str(path) and not entry.is_notebook:
            result.problems.append(f"{path} has a name that is not in UTF-8, so rename it by hand")
        result.size += len(content)
        result.digests[str(path)] = hashlib.sha256(content).hexdigest()
    if left_out:
        others = f" and {len(left_out) - 1:,} more files" if left_out[1:] else ""
        result.problems.append(
            f"{left_out[0]}{others} would pass the limit of "
            f"{MAX_STUDENT_BYTES // MB} MB and {MAX_STUDENT_FILES} files per student"
        )
    return result


def _is_wanted(entry: Entry) -> bool:
    """Not clutter, and not one of the solved lessons, which come with a copy of the repository."""
    if entry.is_notebook and "solutions" in entry.path.parts and entry.size < MAX_STUDENT_BYTES:
        with suppress(*ZIP_ERRORS, OSError):  # Writing it reports what is wrong.
            if b"### BEGIN SOLUTION" in entry.read():
                return False
    return not any(map(is_clutter, entry.path.parts))


def _opened(files: list[Entry], problems: list[str]) -> Iterator[Entry]:
    """Each file, with a zip replaced by its contents. A zip within that one stays packed."""
    room = MAX_STUDENT_BYTES
    for entry in files:
        if not entry.is_zip or entry.size > room:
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
    homes = {entry.path.parent for entry in files if entry.is_notebook}
    # From a whole course folder, only this module's part is wanted at the top.
    homes = {home for home in homes if home.name == module} or homes
    for entry in files:
        home = next((parent for parent in entry.path.parents if parent in homes), ".")
        yield replace(entry, path=entry.path.relative_to(home))


def _free_name(path: PurePosixPath, taken: set[str]) -> PurePosixPath:
    """A name that Windows can hold and that no other file has, even where case is ignored."""
    first = path = PurePosixPath(re.sub(r'[\\<>:"|?*\x00-\x1f]', "_", str(path)))
    if path.parts[0].casefold() in EXCHANGE_FILES:  # nbgrader would believe it.
        first = path = PurePosixPath(f"student_{path}")
    copies = 1
    while str(path).casefold() in taken:
        copies += 1
        path = first.with_stem(f"{first.stem} ({copies})")
    taken.add(str(path).casefold())
    return path
