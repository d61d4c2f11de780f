"""The settings and the steps that all ways of grading share."""

import hashlib
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import nbformat
from nbgrader.coursedir import CourseDirectory
from nbgrader.utils import parse_utc
from traitlets import Bool, Float, Int
from traitlets.config import LoggingConfigurable

from course_utils.errors import CourseError
from course_utils.grading.lesson import Lesson, load_lessons
from course_utils.grading.repair.submission import files_in, is_notebook
from course_utils.grading.run.execution import Execution
from course_utils.grading.run.kernel import confinement
from course_utils.grading.run.kernel.launcher import Kernel, Launcher
from course_utils.grading.run.marking import fail, leave_ungraded
from course_utils.notebook.cells import is_graded, role
from course_utils.notebook.metadata import about, add_note, read_notes
from course_utils.notebook.shapes import Notebook
from course_utils.notebook.statements import statements_of
from course_utils.paths import COURSE


def module_seed(root: Path, module: str) -> str:
    """A student's code can print its seed into the feedback, so each module has its own."""
    path = root / ".grading-seed"
    secret = path.read_bytes().strip() if path.is_file() else b""
    if not secret:
        raise CourseError(
            f"{path} is missing or empty, so the graded cases would be the public ones. "
            "Restore it, or delete it and run `lgcourse init .` for a new seed, "
            "which may change some scores."
        )
    return hashlib.sha256(secret + b"/" + module.encode()).hexdigest()[:32]


class Grader(LoggingConfigurable):
    """Grades one module's notebooks. Set its options in nbgrader_config.py, as `c.Grader.*`."""

    confine = Bool(True, help="Whether students' code is confined.").tag(config=True)
    cell_seconds = Float(30, help="How long one cell may run.").tag(config=True)
    notebook_seconds = Float(300, help="How long one notebook may run.").tag(config=True)
    megabytes = Int(2048, help="A confined kernel's address space.").tag(config=True)

    def __init__(self, course: CourseDirectory, module: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.course, self.module = course, module
        self.seed = module_seed(Path(course.root), module)
        self.lessons = load_lessons(course, module)

    def require_confinement(self) -> None:
        if self.confine and (reason := confinement.obstacle()):
            raise CourseError(
                f"Students' code cannot be confined on this system: {reason}. Grade on another, or "
                "set `c.Grader.confine = False` in nbgrader_config.py to let their code read and "
                "change all that you can."
            )

    def timestamp(self, student: str) -> datetime | None:
        path = self.folder(self.course.submitted_directory, student) / "timestamp.txt"
        try:
            text = path.read_text(encoding="utf-8-sig").strip() if path.is_file() else ""
            return parse_utc(text) if text else None
        except (ValueError, OverflowError):
            raise CourseError(
                f"{path} must hold a time, such as 2027-01-31 17:00:00 UTC."
            ) from None

    def folder(self, step: str, student: str = ".") -> Path:
        return Path(self.course.format_path(step, student, self.module))

    def launcher(self) -> Launcher:
        code = [c["source"] for it in self.lessons for c in it.cells if c["cell_type"] == "code"]
        imports = [it.import_line for source in code for it in statements_of(source)]
        course = self.course
        steps = [course.source_directory, course.submitted_directory, course.autograded_directory]
        secrets = [course.root, *(Path(course.root, step) for step in steps), COURSE, Path.home()]
        return Launcher(
            self.seed,
            imports=list(dict.fromkeys(filter(None, imports))),
            exercises=re.findall(r"""check\(\s*["'](\w+)""", "\n".join(code)),
            confine=self.confine,
            secrets=list(map(str, secrets)),
            megabytes=self.megabytes,
        )

    def support_files(self, student: str) -> dict[Path, Path]:
        """What lies beside the notebooks, by name. The instructor's copy of a file wins."""
        editable = self.config.Autograde.get("exclude_overwriting", {}).get(self.module, [])
        given = _beside_notebooks(self.folder(self.course.source_directory))
        given = {name: path for name, path in given.items() if name not in map(Path, editable)}
        own = _beside_notebooks(self.folder(self.course.submitted_directory, student))
        return given | {
            name: path
            for name, path in own.items()
            if not any(name.is_relative_to(it) or it.is_relative_to(name) for it in given)
        }

    def copy_support_files(self, student: str, folder: Path) -> None:
        for name, path in self.support_files(student).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, folder / name)

    def job(self, notebook: Notebook, lesson: Lesson, student: str) -> Callable[[Launcher], None]:
        """The work of running a repaired notebook in place, which any thread may do."""
        if about(notebook)["file"] is None:
            return lambda _: _give_up(notebook)
        execution = Execution(notebook, lesson, self.cell_seconds, self.notebook_seconds)

        def run(launcher: Launcher) -> None:
            try:
                execution.run(partial(self._kernel, launcher, student))
                nbformat.validate(notebook)
            except (CourseError, OSError):
                raise  # The machine's fault, such as a full disk, so no student's score.
            except Exception as error:
                text = f"Running it went wrong: {error!r:.200}"
                add_note(notebook, "ungraded", text, needs_look=True)
                _give_up(notebook)

        return run

    @contextmanager
    def _kernel(self, launcher: Launcher, student: str) -> Iterator[Kernel]:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
            folder = Path(name)
            (folder / ".env").touch()  # The search for one ends here.
            self.copy_support_files(student, folder)
            with launcher.kernel(folder) as kernel:
                yield kernel


def _beside_notebooks(folder: Path) -> dict[Path, Path]:
    files = {path.relative_to(folder): path for path in files_in(folder)}
    return {
        name: path
        for name, path in files.items()
        if not any(map(is_notebook, [name, *name.parents]))
    }


def _give_up(notebook: Notebook) -> None:
    """Work that was not handed in scores 0. Work that could not be run has no score."""
    note = read_notes(notebook)[-1]
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell["outputs"] = []
        if is_graded(cell) and note["kind"] != "missing":
            leave_ungraded(notebook, cell, note["kind"], note["text"])
        elif role(cell) == "test":
            fail(cell, note["text"])
