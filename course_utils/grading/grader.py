"""The settings and the steps that all ways of grading share."""

import ast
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

from nbgrader.coursedir import CourseDirectory
from nbgrader.utils import parse_utc
from traitlets import Bool, Float, Int
from traitlets.config import LoggingConfigurable

from course_utils.errors import CourseError
from course_utils.grading.lesson import Lesson, load_lessons
from course_utils.grading.run.folder import (
    Layout,
    copy_into,
    layout_of,
    merged,
    without_notebooks,
    without_solved,
)
from course_utils.grading.run.kernel import confinement
from course_utils.grading.run.kernel.launcher import Kernel, Launcher
from course_utils.grading.run.kernel.messages import Settings, Start
from course_utils.grading.run.marking import fail, leave_ungraded, score
from course_utils.grading.run.scoring import Scoring
from course_utils.notebook.cells import is_demonstration, is_graded, points, role
from course_utils.notebook.metadata import about, add_note, read_notes
from course_utils.notebook.shapes import Notebook
from course_utils.notebook.statements import parse
from course_utils.paths import COURSE

_LEAST_FREE_BYTES = 8 * 2**20
_FULL_DISK = re.compile(r"No space left on device|Disk quota exceeded|disk is full|disk I/O error")


def module_seed(root: Path, module: str) -> str:
    """Each module has its own, so that one which a student digs out is of no use for the next."""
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
        except ValueError, OverflowError:
            raise CourseError(
                f"{path} must hold a time, such as 2027-01-31 17:00:00 UTC."
            ) from None

    def folder(self, step: str, student: str = ".") -> Path:
        return Path(self.course.format_path(step, student, self.module))

    def settings(self) -> Settings:
        course = self.course
        steps = [course.source_directory, course.submitted_directory, course.autograded_directory]
        secrets = [course.root, *(Path(course.root, step) for step in steps), COURSE, Path.home()]
        tests = "\n".join(c["source"] for it in self.lessons for c in it.cells if role(c) == "test")
        return Settings(
            seed=self.seed,
            imports=list(dict.fromkeys(line for it in self.lessons for line in _imports(it))),
            exercises=re.findall(r"""check\(\s*["'](\w+)""", tests),
            confine=self.confine,
            secrets=list(map(str, secrets)),
            megabytes=self.megabytes,
        )

    def support_files(self, student: str, beside: Path = Path()) -> Layout:
        """All but the notebooks. The instructor's files are put in `beside`, and they win."""
        editable = self.config.Autograde.get("exclude_overwriting", {}).get(self.module, [])
        given = without_notebooks(layout_of(self.folder(self.course.source_directory)))
        given = {beside / name: it for name, it in given.items() if name not in map(Path, editable)}
        own = layout_of(self.folder(self.course.submitted_directory, student))
        return merged(given, without_notebooks(own))

    def _files_for(self, notebook: Notebook, student: str, beside: Path) -> Layout:
        files = self.support_files(student, beside)
        code = (cell["source"] for cell in notebook["cells"] if cell["cell_type"] == "code")
        if not any(re.search(r"%run|ipynb|run_line_magic", source) for source in code):
            return files
        own = layout_of(self.folder(self.course.submitted_directory, student))
        released = layout_of(self.folder(self.course.release_directory))
        return merged(files, without_solved(own), {beside / n: it for n, it in released.items()})

    def job(self, notebook: Notebook, student: str) -> Callable[[Launcher], None]:
        """The work of running a repaired notebook in place, which any thread may do."""
        if (file := about(notebook)["file"]) is None:
            return lambda _: give_up(notebook)
        scoring = Scoring(notebook, self.cell_seconds, self.notebook_seconds)
        beside = Path(file).parent
        files = self._files_for(notebook, student, beside)
        room: list[int] = []

        @contextmanager
        def new_kernel(launcher: Launcher) -> Iterator[Kernel]:
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
                (Path(name) / ".env").touch()  # The search for one ends here.
                (working := name / beside).mkdir(parents=True, exist_ok=True)
                copy_into(Path(name), files)
                with launcher.kernel(Start(folder=name, working_folder=str(working))) as kernel:
                    room.append(shutil.disk_usage(name).free)
                    yield kernel
                    room.append(shutil.disk_usage(name).free)

        def run(launcher: Launcher) -> None:
            try:
                scoring.run(partial(new_kernel, launcher))
            except CourseError, OSError:
                raise  # The machine's fault, such as a full disk, so no student's score.
            except Exception as error:
                text = f"Running it went wrong: {error!r:.200}"
                add_note(notebook, "ungraded", text, needs_look=True)
                give_up(notebook)
            _blame_a_full_disk(notebook, min(room, default=_LEAST_FREE_BYTES))

        return run


def _imports(lesson: Lesson) -> Iterator[str]:
    """Those of the cells that run for everyone, the reference answers included."""
    for cell in (lesson.solved or lesson.released)["cells"]:
        if cell["cell_type"] == "code" and not is_demonstration(cell):
            for node in ast.walk(parse(cell["source"]) or ast.Module([], [])):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    yield ast.unparse(node)


def _blame_a_full_disk(notebook: Notebook, free_bytes: int) -> None:
    lost = [it for it in notebook["cells"] if role(it) == "test" and score(it) != points(it)]
    outputs = (cell.get("outputs") for cell in notebook["cells"])
    if lost and (free_bytes < _LEAST_FREE_BYTES or _FULL_DISK.search(str(list(outputs)))):
        text = f"The disk of {tempfile.gettempdir()} was full. Make room, and grade again."
        for test in lost:
            leave_ungraded(notebook, test, "machine", text)


def give_up(notebook: Notebook) -> None:
    """For the reason in its last note. Work that was not handed in scores 0, and other none."""
    note = read_notes(notebook)[-1]
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell["outputs"] = []
        if is_graded(cell) and note["kind"] != "missing":
            leave_ungraded(notebook, cell, note["kind"], note["text"])
        elif role(cell) == "test":
            fail(cell, note["text"])
