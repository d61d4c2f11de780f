"""A student's points, read from the check results in their saved notebooks."""

import os
from collections.abc import Container
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path

from course_utils.errors import CourseError
from course_utils.notebook.cells import grade_id, points
from course_utils.notebook.files import read_notebook
from course_utils.notebook.metadata import about
from course_utils.notebook.shapes import About
from course_utils.paths import NOTEBOOKS, lessons_in
from course_utils.student.work import not_run, shares
from course_utils.student.workspace import BEFORE_FETCH


@dataclass
class Standing:
    module: str
    title: str
    points: dict[str, float]  # what each exercise is worth, in the lesson's order
    path: Path | None = None  # within the student's folder
    shares: dict[str, float] = field(default_factory=dict)  # from 0 to 1, for each one attempted
    not_run: list[str] = field(default_factory=list)  # answered, but its check shows no result
    unreadable: bool = False

    @property
    def score(self) -> float:
        return round(sum(worth * self.shares.get(id_, 0) for id_, worth in self.points.items()), 2)

    @property
    def max_score(self) -> float:
        return sum(self.points.values())

    @property
    def to_do(self) -> list[str]:
        return [id_ for id_ in self.points if self.shares.get(id_) != 1]

    @property
    def is_begun(self) -> bool:
        return bool(self.shares or self.not_run)

    @property
    def mark(self) -> str:
        if self.unreadable:
            return "!"
        return "○" if not self.is_begun else "◐" if self.to_do else "✓"

    @property
    def remark(self) -> str:
        if self.path is None:
            return "not in this folder"
        if self.unreadable:
            return f"{self.path.name} cannot be read as a notebook"
        # Points from an earlier run are kept, but the answer may have changed since.
        to_do = [id_ for id_ in self.to_do if id_ not in self.not_run]
        groups = {"to do": to_do, "not run": [id_ for id_ in self.points if id_ in self.not_run]}
        listed = (f"{label}: {', '.join(ids)}" for label, ids in groups.items() if ids)
        return "; ".join(listed) if self.is_begun else ""


@dataclass
class _Copy:
    """One file's standing, with what tells which lesson it is."""

    standing: Standing
    stamp: About
    exercises: set[str]


def read_progress(folder: Path) -> list[Standing]:
    """Every lesson in teaching order. Of several copies of one, the best counts."""
    course = {path.stem: _read(path, NOTEBOOKS) for path in lessons_in(NOTEBOOKS)}
    lessons = {
        name: Standing(it.standing.module, it.standing.title, it.standing.points)
        for name, it in course.items()
    }
    owners = {id_: name for name, it in course.items() for id_ in it.exercises}
    copies = [_read(path, folder) for path in _notebooks_under(folder)]
    # Some editors drop the stamp. Such a copy comes last, and is known by its exercises.
    for copy in sorted(copies, key=lambda it: "lesson" not in it.stamp):
        found, name = copy.standing, _name(copy, course, owners)
        if name not in lessons and not found.points:
            continue  # A scratch notebook. With points, it is a lesson that an instructor added.
        owners.update({id_: name for id_ in copy.exercises if id_ not in owners})
        known = lessons.setdefault(name, found)
        found.module = known.module
        if name in course:
            stock = course[name]
            found.title = stock.standing.title
            # A deleted check is still owed, but another version of the lesson has its own checks.
            if copy.stamp.get("fingerprint") in (None, stock.stamp.get("fingerprint")):
                found.points = stock.standing.points | found.points
        if known.path is None or found.score > known.score:
            lessons[name] = found
    return [lessons[name] for name in sorted(lessons, key=lambda it: (lessons[it].module, it))]


def _notebooks_under(folder: Path) -> list[Path]:
    """Those where `start` puts them come first, so that they win a tie."""
    found = []
    for parent, folders, files in os.walk(folder):
        folders[:] = [it for it in folders if not it.startswith(".") and it != BEFORE_FETCH]
        found += [Path(parent, it) for it in files if fnmatch(it, "[!.]*.ipynb")]
    usual = {folder / path.relative_to(NOTEBOOKS) for path in lessons_in(NOTEBOOKS)}
    return sorted(
        found, key=lambda path: (path not in usual, len(path.parts), len(path.name), path)
    )


def _read(path: Path, folder: Path) -> _Copy:
    standing = Standing(path.parent.name, path.stem, {}, path.relative_to(folder))
    try:
        notebook = read_notebook(path)
        cells, stamp = notebook["cells"], about(notebook)
        if not stamp and any("### BEGIN SOLUTION" in cell["source"] for cell in cells):
            return _Copy(standing, {}, set())  # The published solutions are nobody's work.
        prose = (cell["source"] for cell in cells if cell["cell_type"] == "markdown")
        titles = (text[2:].partition("\n")[0] for text in prose if text.startswith("# "))
        standing.title = next(titles, path.stem).replace("`", "")
        standing.points = {
            id_.removesuffix("-check"): points(cell)
            for cell in cells
            if (id_ := grade_id(cell) or "").endswith("-check")
        }
        standing.shares, standing.not_run = shares(notebook), not_run(notebook)
        return _Copy(standing, stamp, {*standing.points, *standing.shares})
    except CourseError, KeyError, TypeError, ValueError:
        standing.unreadable = True
        return _Copy(standing, {}, set())


def _name(copy: _Copy, course: Container[str], owners: dict[str, str]) -> str:
    """What all the copies of one lesson have in common."""
    assert copy.standing.path is not None
    name = str(copy.stamp.get("lesson", copy.standing.path.stem))
    if name in course:
        return name
    if "lesson" not in copy.stamp and (known := copy.exercises & owners.keys()):
        return owners[min(known)]
    return f"{name} {copy.standing.title}"  # An instructor may use one file name in each module.


def next_lesson(lessons: list[Standing]) -> Standing | None:
    """The first lesson with something left to do."""
    return next((lesson for lesson in lessons if lesson.to_do or lesson.unreadable), None)


def total(lessons: list[Standing]) -> str:
    earned, possible = sum(it.score for it in lessons), sum(it.max_score for it in lessons)
    return f"{earned:g} of {possible:g} points"


def status_text(folder: Path) -> str:
    lessons = read_progress(folder)
    if not any(lesson.path for lesson in lessons):
        raise CourseError(f"There are no lessons in {folder}. `lgcourse start` copies them in.")
    return as_text(lessons)


def as_text(lessons: list[Standing]) -> str:
    width = max((len(lesson.title) for lesson in lessons), default=0)
    lines = [
        f"{it.mark} {it.title:<{width}}  {it.score:>3g} of {it.max_score:<3g} {it.remark}".rstrip()
        for it in lessons
    ]
    lines += ["", f"{total(lessons)}, as last saved."]
    if (lesson := next_lesson(lessons)) is None:
        lines.append("You have finished the course.")
    else:
        lines.append(f"Next: {lesson.path.as_posix() if lesson.path else lesson.title}")
    return "\n".join(lines)
