"""The folder that a student works in."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path

from course_utils.errors import CourseError
from course_utils.notebook.files import may_hold_work, read_notebook
from course_utils.notebook.metadata import about, fingerprint
from course_utils.paths import COURSE, NOTEBOOKS, lessons_in


@dataclass
class Changes:
    added: list[Path] = field(default_factory=list)
    refreshed: list[Path] = field(default_factory=list)
    kept_though_older: list[Path] = field(default_factory=list)


def copy_lessons(folder: Path) -> Changes:
    """Add the notebooks that `folder` lacks, and refresh those that nobody has typed in."""
    changes = Changes()
    try:
        for source in [NOTEBOOKS / "index.ipynb", *lessons_in(NOTEBOOKS)]:
            name = source.relative_to(NOTEBOOKS)
            target = folder / name
            if not target.exists():
                changes.added.append(name)
            elif _generated_as(target) == fingerprint(read_notebook(source)):
                continue
            elif may_hold_work(target):
                changes.kept_though_older.append(name)
                continue
            else:
                changes.refreshed.append(name)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
        if not (folder / ".env.example").exists():
            shutil.copyfile(COURSE / ".env.example", folder / ".env.example")
    except OSError as error:
        raise CourseError(f"The lessons cannot be copied into {folder}: {error}") from error
    return changes


def _generated_as(path: Path) -> str | None:
    try:
        return about(read_notebook(path)).get("fingerprint")
    except CourseError:
        return None
