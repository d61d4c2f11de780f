"""Tells whose a file is where people, and not an LMS, named the folders.

A student's name is that of a folder, that of a zip file, or the start of "Ana López - x.ipynb".
Above it may be folders for the class or its sections, and below it the student's own.
"""

import io
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from course_utils.grading.intake.author import Author
from course_utils.grading.intake.files import ZIP_ERRORS, Entry, Unclear, zip_entries
from course_utils.grading.intake.names import Upload
from course_utils.grading.intake.unpack import MAX_STUDENT_BYTES, MAX_STUDENT_FILES
from course_utils.grading.wording import some_of
from course_utils.notebook.metadata import about

_COURSE_FOLDERS = "langgraph-course course notebooks solutions submitted before-fetch feedback work"
_COPY_SUFFIX = re.compile(r"(?i)\s*\(\d\d?\)$|[ -]+copy$")
_COPY_MARKS = re.compile(r"(?i)ipynb|copy( of)?|checkpoint|\(\d+\)|-(Copy)?\d\b|[\W_]")
# Each notebook in a file: the names inside the file that lead to it, and its lesson.
_Notebooks = list[tuple[tuple[str, ...], str]]


@dataclass
class _File:
    entry: Entry
    names: tuple[str, ...]  # those in its path that could be a student's, outermost first
    notebooks: _Notebooks

    def upload(self, depth: int) -> Upload:
        """As a file of the student who is named at this depth."""
        parts, name = self.entry.path.parts, self.names[depth]
        own = parts[depth + 1 :] or [parts[-1].removeprefix(f"{name} - ")]
        return Upload(Author("folder", name), PurePosixPath(*own), parts[:depth])


@dataclass
class FolderLayout:
    modules: Collection[str]
    lessons: Collection[str]
    is_on_roster: Callable[[str], bool]

    def uploads(self, entries: list[Entry]) -> list[Upload | None]:
        files = [self._file(entry) for entry in entries]
        if not any(file.notebooks for file in files):  # They may have another extension.
            files = [replace(it, notebooks=[((), it.entry.path.name)]) for it in files]
        found = dict(self._students(files, 0))
        return [found.get(entry) for entry in entries]

    def _students(self, files: list[_File], depth: int) -> Iterator[tuple[Entry, Upload]]:
        """The students that are named at this depth or, if those are not students, below it."""
        units = _by_name(files, depth)
        held = {name: self._holders(unit, depth) for name, unit in units.items()}
        with_work = [held[name] for name in units if any(file.notebooks for file in units[name])]
        alone = len(with_work) == 1
        # Where one folder plainly is a student's, so are those beside it.
        among_students = not alone and any(len(it) < 2 or "" in it for it in with_work)
        for name, unit in units.items():
            if (first := _COPY_SUFFIX.sub("", name)) != name and first in units:
                raise Unclear(
                    f"{first} and {name} may be one student or two. Remove or rename one."
                )
            if self.is_on_roster(name) or not self._is_above_students(
                unit, depth, held[name], alone, among_students
            ):
                yield from ((file.entry, file.upload(depth)) for file in unit)
            else:
                yield from self._students(unit, depth + 1)

    def _is_above_students(
        self,
        unit: list[_File],
        depth: int,
        holders: dict[str, set[str]],
        alone: bool,
        among_students: bool,
    ) -> bool:
        below = {inner for file in unit for inner in file.names[depth + 1 :]}
        if self._is_course_name(unit[0].names[depth]) or any(map(self.is_on_roster, below)):
            return True
        named = {it: lessons for it, lessons in holders.items() if it in below}
        if "" in holders:  # A lesson lies here under its own name, as in a student's folder.
            unclear = _repeats(named)
        elif alone and _repeats(named):
            return True
        else:
            unclear = _repeats(holders) or bool(named) and not among_students
        if unclear:
            folder = "/".join(unit[0].names[: depth + 1])
            raise Unclear(
                f"{folder} could be one student, or hold the work of students called "
                f"{some_of(sorted(filter(None, holders)), 3)}. Load the class list with "
                "`lgcourse roster`, or import a folder whose top level has one folder or zip file "
                "per student."
            )
        return False

    def _holders(self, unit: list[_File], depth: int) -> dict[str, set[str]]:
        """The lessons under each name, at the first level below `depth` that has several."""
        trails = [
            ([it for it in file.names[depth + 1 :] + inner if not self._is_course_name(it)], lesson)
            for file in unit
            for inner, lesson in file.notebooks
        ]
        levels: list[dict[str, set[str]]] = []
        for level in range(max((len(trail) for trail, _ in trails), default=0)):
            levels.append(defaultdict(set))
            for trail, lesson in trails:
                levels[-1]["".join(trail[level : level + 1])].add(lesson)
            if len(levels[-1]) > 1:
                return levels[-1]
        return levels[0] if levels else {}

    def _is_course_name(self, name: str) -> bool:
        known = [*self.modules, *self.lessons, *_COURSE_FOLDERS.split()]
        return _COPY_MARKS.sub("", name).casefold() in {_COPY_MARKS.sub("", it) for it in known}

    def _file(self, entry: Entry) -> _File:
        folders = entry.path.parent.parts
        owner, dash, own = entry.path.name.partition(" - ")
        if dash and not self._lesson_in(owner) and (entry.is_notebook or entry.is_zip):
            names, stem = (*folders, owner), PurePosixPath(own).stem
        else:
            names, stem = (*folders, entry.path.stem) if entry.is_zip else folders, entry.path.stem
        notebooks: _Notebooks = [((stem,), self._lesson_of(entry))] if entry.is_notebook else []
        if entry.is_zip and entry.size <= MAX_STUDENT_BYTES:
            notebooks = [((), "")]
            with suppress(*ZIP_ERRORS, OSError, ValueError):  # Unpacking reports what is wrong.
                inside = [it for it in zip_entries(io.BytesIO(entry.read())) if it.is_notebook]
                notebooks = [
                    ((*it.path.parent.parts, it.path.stem), self._lesson_of(it))
                    for it in inside[:MAX_STUDENT_FILES]
                ]
        return _File(entry, names, notebooks)

    def _lesson_in(self, name: str) -> str:
        return max((it for it in self.lessons if it in name), key=len, default="")

    def _lesson_of(self, notebook: Entry) -> str:
        if lesson := self._lesson_in(notebook.path.name):
            return lesson
        if not notebook.refusal and notebook.size <= MAX_STUDENT_BYTES:
            with suppress(Exception):  # Grading reports a file that is no notebook.
                return str(about(json.loads(notebook.read()))["lesson"])
        return notebook.path.name.rpartition(" - ")[2]


def _repeats(holders: dict[str, set[str]]) -> bool:
    """Whether two of them have the same lesson, as two students would."""
    copies = Counter(lesson for lessons in holders.values() for lesson in lessons)
    return max(copies.values(), default=0) > 1


def _by_name(files: list[_File], depth: int) -> dict[str, list[_File]]:
    units = defaultdict(list)
    for file in files:
        if len(file.names) > depth:
            units[file.names[depth]].append(file)
    return units
