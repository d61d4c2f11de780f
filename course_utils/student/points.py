"""A student's points, read from the check results in their saved notebooks."""

from dataclasses import dataclass, field
from pathlib import Path

from course_utils.errors import CourseError
from course_utils.notebook.cells import grade_id, points
from course_utils.notebook.files import read_notebook
from course_utils.notebook.metadata import about
from course_utils.notebook.results import saved_results
from course_utils.notebook.shapes import Notebook
from course_utils.paths import NOTEBOOKS, lessons_in


@dataclass
class Standing:
    module: str
    title: str
    points: dict[str, float]  # what each exercise is worth, in the lesson's order
    path: Path | None = None  # within the student's folder
    shares: dict[str, float] = field(default_factory=dict)  # from 0 to 1, for each one attempted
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
    def mark(self) -> str:
        if self.unreadable:
            return "!"
        return "○" if not self.shares else "◐" if self.to_do else "✓"

    @property
    def remark(self) -> str:
        if self.path is None:
            return "not in this folder"
        if self.unreadable:
            return f"{self.path.name} cannot be read as a notebook"
        return f"to do: {', '.join(self.to_do)}" if self.shares and self.to_do else ""


def read_progress(folder: Path) -> list[Standing]:
    """Every lesson in teaching order. Of several copies of one, the best counts."""
    lessons = {}
    for path in lessons_in(NOTEBOOKS):
        try:
            lessons[path.stem] = _outline(read_notebook(path), path)
        except CourseError:  # on Binder the student works in these very files
            lessons[path.stem] = Standing(path.parent.name, path.stem, {})
    # A notebook that was downloaded and brought back often lands beside the index, or renamed.
    paths = [*lessons_in(folder), *sorted(folder.glob("[!.]*.ipynb"))]
    for path in sorted(paths, key=lambda path: path.stem not in lessons):
        try:
            notebook = read_notebook(path)
            name = about(notebook).get("lesson", path.stem)
            copy = _outline(notebook, path)
            copy.shares = _shares(notebook)
        except (CourseError, AttributeError, KeyError, TypeError):
            name, copy = path.stem, Standing(path.parent.name, path.stem, {}, unreadable=True)
        copy.path = path.relative_to(folder)
        if known := lessons.get(name):
            copy.module, copy.title = known.module, known.title
            copy.points = known.points | copy.points
            if known.path is None or copy.score > known.score:
                lessons[name] = copy
        elif copy.points:  # a lesson that an instructor has added
            lessons[name] = copy
    return [lessons[name] for name in sorted(lessons, key=lambda it: (lessons[it].module, it))]


def _outline(notebook: Notebook, path: Path) -> Standing:
    cells = notebook["cells"]
    prose = (cell["source"] for cell in cells if cell["cell_type"] == "markdown")
    title = next((text[2:].partition("\n")[0] for text in prose if text.startswith("# ")), None)
    worth = {
        id_.removesuffix("-check"): points(cell)
        for cell in cells
        if (id_ := grade_id(cell) or "").endswith("-check")
    }
    return Standing(path.parent.name, (title or path.stem).replace("`", ""), worth)


def _shares(notebook: Notebook) -> dict[str, float]:
    """An exercise's own check cell decides. If that has no result, the copy that ran last does."""
    results = [
        ((cell.get("id") == f"{result['exercise']}-check", cell["execution_count"] or 0), result)
        for cell in notebook["cells"]
        for result in saved_results(cell)
    ]
    latest = {result["exercise"]: result for _, result in sorted(results, key=lambda it: it[0])}
    return {
        exercise: result["score"] / (result["max_score"] or 1)
        for exercise, result in latest.items()
        if result["status"] != "not_attempted"
    }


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
