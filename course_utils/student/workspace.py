"""The folder that a student works in."""

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from course_utils.errors import CourseError
from course_utils.notebook.files import may_hold_work, read_notebook, write_notebook
from course_utils.notebook.metadata import about
from course_utils.notebook.shapes import About
from course_utils.paths import COURSE, NOTEBOOKS, lessons_in

DEFAULT_FOLDER = "langgraph-course"
FETCHED = ".fetched"  # Each module as it last came from an exchange.
BEFORE_FETCH = "before-fetch"  # The student's files that a fetch replaced.
# The fingerprints of version 1.0.0, whose `start` did not mark its copies as shipped.
_SHIPPED_UNMARKED = {
    *("b32e8dc18ec9a412", "4e800da6b9f3cfc8", "184f646843d9a1cf", "d40d99d2617e6627"),
    *("79e60e3d8a558922", "1341e06c4b235f5f", "d0f1de45b6fb4d56", "92e40e90e469a1eb"),
    *("8327b6044c1b4c1b", "00779af0a45732f6", "c38154b2311f1145", "0154626ff0cd9822"),
    *("7882c36bbfc87c17", "d5ca07da9693b5b1", "9bc4281f9c7175d0", "bb1b7cc9151185e8"),
    *("f255e87527d6e649",),
}


@dataclass
class Changes:
    added: list[Path] = field(default_factory=list)
    refreshed: list[Path] = field(default_factory=list)
    kept: dict[str, list[Path]] = field(default_factory=dict)  # by the reason


def course_folders(*others: str) -> list[Path]:
    """The folders near this one that hold a module, nearest first."""
    here = Path.cwd()
    nearby = [here, *(here / name for name in (DEFAULT_FOLDER, *others)), *here.parents]
    modules = {lesson.parent.name for lesson in lessons_in(NOTEBOOKS)}
    return [folder for folder in nearby if any(os.path.isdir(folder / it) for it in modules)]


def work_folder(*others: str) -> Path:
    """The nearest course folder, or else the default. One with an index comes first."""
    return max(
        course_folders(*others),
        key=lambda folder: (folder / "index.ipynb").exists(),
        default=Path.cwd() / DEFAULT_FOLDER,
    )


def copy_lessons(folder: Path) -> Changes:
    """Add the notebooks that `folder` lacks, and refresh our own that nobody has typed in."""
    changes = Changes()
    try:
        for source in [NOTEBOOKS / "index.ipynb", *lessons_in(NOTEBOOKS)]:
            name = source.relative_to(NOTEBOOKS)
            if (folder / FETCHED / name.parts[0]).is_dir():
                continue
            target, notebook = folder / name, read_notebook(source)
            if not target.exists():
                changes.added.append(name)
            elif stamp_of(target).get("fingerprint") == about(notebook)["fingerprint"]:
                continue
            elif reason := _why_keep(target):
                changes.kept.setdefault(reason, []).append(name)
                continue
            else:
                changes.refreshed.append(name)
            # An instructor's copy never has this mark, since generating one writes the record anew.
            about(notebook)["shipped"] = True
            write_notebook(notebook, target)
        if not (folder / ".env.example").exists():
            shutil.copyfile(COURSE / ".env.example", folder / ".env.example")
    except OSError as error:
        raise CourseError(f"The lessons cannot be copied into {folder}: {error}") from error
    return changes


def _why_keep(path: Path) -> str | None:
    try:
        stamp = about(read_notebook(path))
    except CourseError:
        return "cannot be read as a notebook"
    if not stamp.get("shipped") and stamp.get("fingerprint") not in _SHIPPED_UNMARKED:
        return "was saved or made elsewhere, such as by your instructor"
    return "has your work in it" if may_hold_work(path) else None


def stamp_of(path: Path) -> About:
    """What a file says of its own origin. Nothing, unless it is a notebook."""
    try:
        return about(read_notebook(path))
    except CourseError:
        return {}
