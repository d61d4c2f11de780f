"""Tells whose a file is from the name that an LMS gave it."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from course_utils.grading.intake.author import Author
from course_utils.grading.intake.files import ZIP_ERRORS, Entry, Unclear
from course_utils.grading.intake.times import read_time
from course_utils.text import common_start

# "Ana López_518_assignsubmission_file" is a folder, or the start of a file's name.
_MOODLE = re.compile(r"(?P<name>[^_]+)(?:_(?P<id>\d+))?_assignsubmission_[a-z]+_?(?P<file>.*)")
# "Module 1_alopez_attempt_2027-01-05-23-30-00", then a file's name, or .txt for the receipt.
_BLACKBOARD = re.compile(
    r"(?P<head>.+?_.+?)_attempt_(?P<day>\d{4}-\d\d-\d\d)-(?P<clock>\d\d-\d\d-\d\d)"
    r"(?:_(?P<file>.+)|\.txt)"
)
# "4211-9073 - Ana Lopez - Jan 5, 2027 1130 PM" is a folder, or the start of a file's name.
_BRIGHTSPACE = re.compile(r"(?P<id>\d+)-\d+ - (?P<fields>.+)")
_BRIGHTSPACE_TIME = re.compile(r"(.*\b20\d\d\b.*\s\d\d?)[:_h]?(\d\d\b\D*)")
# lopezana_LATE_4211_90733_01_typed_state-1.ipynb: name, user id, file id, the file's own name.
# Anonymous grading has anon_x7Kq2 for the name and user id. Typed answers have no file id.
_CANVAS_FILE = r"(?:(?P<file_id>[1-9]\d*)_(?P<file>.+)|(?P<typed>(?:text|link)\.html))"
_CANVAS_ANONYMOUS = re.compile(rf"(?:LATE_)?anon_(?P<id>[A-Za-z0-9]{{5}})_{_CANVAS_FILE}")
_CANVAS_IDS = re.compile(rf"(?<![^_])(?=(?P<id>[1-9]\d*)_{_CANVAS_FILE}$)")
# Canvas marks a file whose name the student has uploaded before.
_UPLOAD_MARK = re.compile(r"-(?:\d+|[0-9a-f-]{36})(?=\.(?:ipynb|py)$)")
_LONG_ID = 5  # digits, which a file id has on any but the smallest Canvas site


@dataclass(frozen=True)
class Upload:
    """One file of a download, once it is known whose it is."""

    author: Author
    path: PurePosixPath | None  # among the author's files; None for the LMS's own record
    folder: tuple[str, ...]  # where in the download the author's name stands
    time: str = ""  # in ISO form, with no zone
    file_id: str = ""  # Canvas's


def lms_uploads(
    entries: list[Entry], lessons: Collection[str], canvas_ids: Collection[str]
) -> list[Upload | None]:
    """What each entry is, if an LMS named most of them. Otherwise an empty list."""
    paths = [entry.path for entry in entries]
    readers: list[Callable[[], list[Upload | None]]] = [
        lambda: _moodle(paths),
        lambda: _blackboard(entries),
        lambda: [_brightspace(path) for path in paths],
        lambda: _canvas(paths, lessons, canvas_ids),
    ]
    counted = sum(path.name != "index.html" for path in paths)  # Brightspace adds one.
    for read in readers:
        if sum(map(bool, uploads := read())) > counted / 2:
            return uploads
    return []


def unmarked(names: list[str]) -> list[str]:
    """Canvas's names without their upload marks, unless these tell two files apart."""
    plain = [_UPLOAD_MARK.sub("", name) for name in names]
    return plain if len(set(plain)) == len(plain) else names


def _first(pattern: re.Pattern[str], path: PurePosixPath) -> tuple[re.Match[str] | None, int]:
    """The outermost part of the path that fits, and its depth."""
    matches = ((pattern.fullmatch(part), depth) for depth, part in enumerate(path.parts))
    return next((it for it in matches if it[0]), (None, 0))


def _moodle(paths: list[PurePosixPath]) -> list[Upload | None]:
    uploads: list[Upload | None] = []
    for path in paths:
        match, depth = _first(_MOODLE, path)
        if match and (own := PurePosixPath(match["file"], *path.parts[depth + 1 :])).parts:
            author = Author("Moodle", match["name"], match["id"] or "")
            uploads.append(Upload(author, own, path.parts[:depth]))
        else:
            uploads.append(None)
    # With names hidden, everyone is called "Participant", in the teacher's language.
    authors = {upload.author for upload in uploads if upload}
    names = {author.name for author in authors}
    if len(names) == 1 and (names == {"Participant"} or len(authors) > 1 and " " not in min(names)):
        return [it and replace(it, author=replace(it.author, anonymous=True)) for it in uploads]
    return uploads


def _blackboard(entries: list[Entry]) -> list[Upload | None]:
    found = [_first(_BLACKBOARD, entry.path) for entry in entries]
    # An assignment's name and a username may both hold `_`. The receipts tell them apart.
    signed = {
        match["head"]: person
        for entry, (match, _) in zip(entries, found, strict=True)
        if match and not match["file"] and (person := _signature(entry, match["head"]))
    }
    heads = {match["head"] for match, _ in found if match}
    titles = {head.removesuffix(username) for head, (_, username) in signed.items()}
    title = min(titles, default=common_start(heads).rpartition("_")[0] + "_")
    if len(titles) > 1 or not all(head.startswith(title) for head in heads):
        raise Unclear("It holds Blackboard's files of several assignments. Import each by itself.")
    uploads: list[Upload | None] = []
    for entry, (match, depth) in zip(entries, found, strict=True):
        if not match:
            uploads.append(None)
            continue
        username = match["head"].removeprefix(title)
        author = Author("Blackboard", signed.get(match["head"], [username])[0], username)
        parts = entry.path.parts
        own = PurePosixPath(match["file"], *parts[depth + 1 :]) if match["file"] else None
        time = read_time(f"{match['day']} {match['clock'].replace('-', ':')}")
        uploads.append(Upload(author, own, parts[:depth], time))
    return uploads


def _signature(receipt: Entry, head: str) -> tuple[str, str] | None:
    """The name and username on a receipt's first line, "Name: Ana Lopez (alopez)"."""
    try:
        line = receipt.read().decode(errors="replace").partition("\n")[0][:300]
    except (*ZIP_ERRORS, OSError):
        return None
    match = re.fullmatch(r"[^:]*:\s*(.+) \(([^()]+)\)\s*", line)
    return (match[1], match[2]) if match and head.endswith(f"_{match[2]}") else None


def _brightspace(path: PurePosixPath) -> Upload | None:
    match, depth = _first(_BRIGHTSPACE, path)
    if not match:
        return None
    fields, inner = match["fields"].split(" - "), path.parts[depth + 1 :]
    about = fields if inner else fields[:-1]
    times = ((at, _BRIGHTSPACE_TIME.fullmatch(field)) for at, field in enumerate(about))
    at, time = next((it for it in times if it[0] and it[1]), (len(about), None))
    if not about:
        return None
    own = PurePosixPath(*inner or [" - ".join(fields[at + bool(time) :])])
    author = Author("Brightspace", about[at - 1], match["id"])
    return Upload(author, own, path.parts[:depth], read_time(time.expand(r"\1:\2")) if time else "")


def _canvas(
    paths: list[PurePosixPath], lessons: Collection[str], known_ids: Collection[str]
) -> list[Upload | None]:
    """A group's name may end in a number, and a file's name begin with one, as the ids do."""
    readings = [_canvas_readings(path) for path in paths]
    if sum(map(bool, readings)) <= len(paths) / 2:
        return []
    lengths = Counter(len(it[0].file_id) for it in readings if len(it) == 1 and it[0].file_id)
    tests: list[Callable[[Upload], bool]] = [
        lambda it: it.author.lms_id in known_ids,
        lambda it: len(it.file_id) >= _LONG_ID or not it.file_id,
        lambda it: len(it.file_id) in lengths,
        lambda it: len(it.file_id) >= _LONG_ID and len(it.author.lms_id) > 2,
        lambda it: len(it.file_id) < _LONG_ID and str(it.path).startswith(tuple(lessons)),
    ]
    uploads: list[Upload | None] = []
    for path, possible in zip(paths, readings, strict=True):
        for test in tests:
            possible = list(filter(test, possible)) or possible
        if len(possible) > 1 and len(possible[0].file_id) >= _LONG_ID:
            raise Unclear(
                f"In {path.name}, Canvas's user id could be {possible[0].author.lms_id} or "
                f"{possible[1].author.lms_id}. Give Canvas's grade export to `lgcourse roster` "
                "first."
            )
        uploads.append(possible[0] if possible else None)
    return uploads


def _canvas_readings(path: PurePosixPath) -> list[Upload]:
    name = path.name
    if anonymous := _CANVAS_ANONYMOUS.fullmatch(name):
        return [_canvas_upload(path, anonymous, "anon", name.startswith("LATE_"))]
    readings = []
    for match in _CANVAS_IDS.finditer(name):
        before = name[: match.start()].removesuffix("_")
        who = re.sub("(^|_)LATE$|_late$", "", before)
        if re.search(r"[\s.]", before):
            break  # Canvas has taken these out of a name, so the ids are behind us.
        readings.append(_canvas_upload(path, match, who, who != before))
        if who != before or not who:
            return readings[-1:]  # The ids follow the mark, or begin an anonymous name.
    return readings


def _canvas_upload(path: PurePosixPath, match: re.Match[str], name: str, late: bool) -> Upload:
    author = Author("Canvas", name or "student", match["id"], late, name in ("", "anon"))
    own = PurePosixPath(match["file"] or match["typed"])
    return Upload(author, own, path.parts[:-1], file_id=match["file_id"] or "")
