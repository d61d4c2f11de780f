"""Tells whose a file is from the name that Canvas, Moodle or the instructor gave it."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from course_utils.grading.intake.files import Entry

# lopezana_LATE_4211_90733_01_typed_state-1.ipynb: name, user id, file id, the file's own name.
# Anonymous grading has anon_x7Kq2 for the name and user id. Typed answers have no file id.
_CANVAS = re.compile(
    r"(?:(?:LATE_)?anon_(?P<anonymous>[A-Za-z0-9]{5})|(?P<name>[^ ]*?)_(?:LATE_|late_)?(?P<id>\d+))"
    r"_(?:\d+_(?P<file>.+)|(?P<typed>text|link)\.html)"
)
# "Ana López_518_assignsubmission_file" is a folder, or the start of a file's name.
_MOODLE = re.compile(r"(?P<name>[^_]+)(?:_(?P<id>\d+))?_assignsubmission_[a-z]+_?(?P<file>.*)")
# Canvas numbers a file whose name the student has uploaded before.
_UPLOAD_NUMBER = re.compile(r"-\d+(?=\.(?:ipynb|py)$)")


@dataclass(frozen=True)
class Author:
    """A student as a download names them. Moodle's `lms_id` holds for one assignment only."""

    system: str
    name: str
    lms_id: str = ""
    late: bool = field(default=False, compare=False)

    @property
    def key(self) -> tuple[str, str]:
        """What stays the same when the assignment is downloaded again."""
        return self.system, self.lms_id or self.name

    @property
    def plain_id(self) -> str:
        """A student id that is safe in a path, a URL, a glob and nbgrader's unquoted CSV."""
        kept = (c if unicodedata.category(c)[0] in "LMN" or c in "._@" else " " for c in self.name)
        name = "-".join("".join(kept).split())[:48].strip("._@-") or "student"
        return f"{name}-{self.lms_id}" if self.system == "Canvas" else name


# Whose a file is, and its path among their files.
_Owner = tuple[Author, PurePosixPath] | None


def group_by_author(
    entries: list[Entry], module: str
) -> tuple[dict[Author, list[Entry]], list[str]]:
    """Each author's files under their own names, and a line for each file that is nobody's."""
    unplaced = [f"{entry.path}: {entry.refusal}" for entry in entries if entry.refusal]
    entries = [entry for entry in entries if not entry.refusal]
    owners = _owners([entry.path for entry in entries], module)
    grouped: dict[Author, list[Entry]] = defaultdict(list)
    for entry, owner in zip(entries, owners, strict=True):
        if owner:
            grouped[owner[0]].append(replace(entry, path=owner[1]))
        else:
            unplaced.append(f"{entry.path}: its name and folder do not say whose it is")
    return {author: _unnumbered(author, files) for author, files in grouped.items()}, unplaced


def _owners(paths: list[PurePosixPath], module: str) -> list[_Owner]:
    """Looks through the folders that unpacking and packing again put around a whole class."""
    inner = paths
    while inner:
        owners = [_lms_owner(path) for path in inner]
        if owners.count(None) <= len(owners) / 2:
            return owners
        folders = {path.parts[0] for path in inner if len(path.parts) > 1}
        if len(folders) > 1 and (inner is paths or module not in folders):
            return [_folder_owner(path) for path in inner]
        if len(folders) > 1 or any(len(path.parts) == 1 for path in inner):
            break
        inner = [PurePosixPath(*path.parts[1:]) for path in inner]
    return [_folder_owner(path) for path in paths]  # The top folder is a single student's.


def _lms_owner(path: PurePosixPath) -> _Owner:
    first, *rest = path.parts
    if (match := _MOODLE.fullmatch(first)) and (match["file"] or rest):
        author = Author("Moodle", match["name"], match["id"] or "")
        return author, PurePosixPath(match["file"], *rest)
    if (match := _CANVAS.fullmatch(first)) and not rest:
        id_group = "id" if match["id"] else "anonymous"
        late = bool(re.search("(^|_)LATE_|_late_$", first[: match.start(id_group)]))
        author = Author("Canvas", match["name"] or "anon", match[id_group], late)
        return author, PurePosixPath(match["file"] or f"{match['typed']}.html")
    return None


def _folder_owner(path: PurePosixPath) -> _Owner:
    first, *rest = path.parts
    return (Author("folder", first), PurePosixPath(*rest)) if rest else None


def _unnumbered(author: Author, files: list[Entry]) -> list[Entry]:
    """Canvas's files without their upload numbers, unless these tell two files apart."""
    if author.system != "Canvas":
        return files
    names = [_UPLOAD_NUMBER.sub("", str(entry.path)) for entry in files]
    if len(set(names)) < len(names):
        return files
    return [replace(e, path=PurePosixPath(name)) for e, name in zip(files, names, strict=True)]
