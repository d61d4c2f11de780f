"""An instructor's course folder: making one, and finding things in it."""

import glob
import os
import secrets
import shutil
import tempfile
from pathlib import Path
from unittest.mock import patch

from nbgrader.api import Gradebook
from nbgrader.converters import GenerateAssignment, NbGraderException
from nbgrader.coursedir import CourseDirectory
from nbgrader.dbutil import ALEMBIC_DIR
from traitlets.config import Config, PyFileConfigLoader

from course_utils.errors import CourseError
from course_utils.paths import COURSE, NOTEBOOKS, SOLUTIONS, lessons_in

_CONFIG = "nbgrader_config.py"
_EXCHANGE_SETTING = """
# On a shared server, name a folder that the students can write to, and give them the same line.
c.Exchange.root = __file__.removesuffix("nbgrader_config.py") + "exchange"
"""
_GITIGNORE = """\
# Keys, the seed of the graded cases, and everything about students.
.env
.grading-seed
gradebook.db*
/*.csv
/*.xlsx
*.zip
/autograded/
/exchange/
/feedback/
/replaced/
/reports/
/submitted/

.ipynb_checkpoints/
__pycache__/
"""


def create_course(root: Path) -> list[str]:
    """Add what `root` lacks of a whole course, and name what was added. Nothing is replaced."""
    root = root.resolve()
    if set(str(root)) & set("*?["):
        raise CourseError(f"nbgrader cannot work in {root}. Choose a path without *, ? or [.")
    texts = {
        _CONFIG: (COURSE / _CONFIG).read_text(encoding="utf-8") + _EXCHANGE_SETTING,
        ".gitignore": _GITIGNORE,
        ".grading-seed": secrets.token_hex(16) + "\n",
    }
    try:
        # Only its owner may enter, since it will hold grades and students' work.
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        added = [name for name in [*texts, "exchange"] if not (root / name).exists()]
        (root / "exchange").mkdir(exist_ok=True)
        for name in texts.keys() & added:
            (root / name).touch(mode=0o600 if name == ".grading-seed" else 0o666)
            (root / name).write_text(texts[name], encoding="utf-8")
        return added + _add_modules(_load(root))
    except OSError as error:
        raise CourseError(f"The course cannot be written to {root}: {error}") from error


def _add_modules(course: CourseDirectory) -> list[str]:
    source = Path(course.root, course.source_directory)
    release = Path(course.root, course.release_directory)
    known = _modules(course)
    added = []
    for module in sorted({lesson.parent.name for lesson in lessons_in(SOLUTIONS)}):
        if module not in known or not (source / module).is_dir() or not (release / module).is_dir():
            _copy_missing(SOLUTIONS / module, source / module)
            # nbgrader empties the folder that it generates into, which might hold someone's work.
            with tempfile.TemporaryDirectory() as scratch:
                _generate(course, module, scratch)
                _copy_missing(Path(scratch, module), release / module)
            added.append(module)
    for original in [*NOTEBOOKS.glob("*.ipynb"), COURSE / ".env.example"]:
        if not (copy := release / original.name).exists():
            shutil.copyfile(original, copy)
            added.append(copy.name)
    return added


def _copy_missing(source: Path, target: Path) -> None:
    for file in source.rglob("*"):
        name = file.relative_to(source)
        wanted = not any(part.startswith((".", "__pycache__")) for part in name.parts)
        if wanted and file.is_file() and not (target / name).exists():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target / name)


def _generate(course: CourseDirectory, module: str, release_directory: str) -> None:
    scratch = CourseDirectory(
        config=course.config,
        root=course.root,
        assignment_id=module,
        release_directory=release_directory,
    )
    try:
        GenerateAssignment(coursedir=scratch, config=course.config).start()
    except NbGraderException as error:
        raise CourseError(f"nbgrader could not generate {module}. {error}") from error


def open_course(root: Path, module: str | None = None) -> CourseDirectory:
    """nbgrader's view of the course in `root`, whose gradebook must have any module given."""
    if not (root / _CONFIG).is_file():
        raise CourseError(
            f"{root} is not a course folder. Go to yours, or make one with `lgcourse init DIR`."
        )
    course = _load(root)
    modules = _modules(course)
    if module is not None and module not in modules:
        known = f"It has {', '.join(modules)}." if modules else "`lgcourse init .` fills it."
        raise CourseError(f"The gradebook has no module {module!r}. {known}")
    return course


def _load(root: Path) -> CourseDirectory:
    try:
        config: Config = PyFileConfigLoader(_CONFIG, path=str(root)).load_config()
    except Exception as error:
        raise CourseError(f"{root / _CONFIG} has a mistake: {error!r}") from error
    return CourseDirectory(config=config, root=os.path.abspath(root))


def _modules(course: CourseDirectory) -> list[str]:
    # For a new gradebook nbgrader runs `alembic`, which is on PATH only in an active environment.
    with (
        patch("nbgrader.api.get_alembic_version", _schema_version),
        Gradebook(course.db_url, course.course_id) as gradebook,
    ):
        return sorted(assignment.name for assignment in gradebook.assignments)


def _schema_version() -> str | None:
    from alembic.script import ScriptDirectory

    return ScriptDirectory(ALEMBIC_DIR).get_current_head()


def student_folder(course: CourseDirectory, step: str, student: str, module: str) -> Path:
    return Path(course.root, step, student, module)


def student_folders(course: CourseDirectory, step: str, module: str) -> dict[str, Path]:
    """Each student's folder for a module under `step`, such as submitted/."""
    folders = Path(course.root, step).glob(f"[!.]*/{glob.escape(module)}/")
    return {folder.parent.name: folder for folder in sorted(folders)}
