"""A student's feedback page for one lesson, where and as nbgrader expects it."""

import hashlib
from functools import cache
from pathlib import Path
from typing import Any

from nbconvert.exporters import Exporter
from nbgrader.api import Gradebook

from course_utils.grading.gradebook.reading import LessonScore, read_scores
from course_utils.grading.report_html import TEMPLATES, pages
from course_utils.grading.reports.tally import mistakes
from course_utils.notebook.metadata import about, read_notes
from course_utils.notebook.shapes import Notebook


def feedback_page(notebook: Notebook, student: str, lesson: str, score: LessonScore) -> str:
    page = pages.get_template("feedback.html").render(
        cells=notebook["cells"],
        has_work=about(notebook).get("file", "") is not None,
        mistakes=mistakes,
        notes=read_notes(notebook),
        student=student,
        lesson=lesson,
        score=score,
    )
    return page.encode(errors="replace").decode()  # JSON can hold half of a character.


def write_feedback(
    page: Path, graded: Path, notebook: Notebook, student: str, score: LessonScore
) -> None:
    """Write the page, unless its last line shows that it was made from the same things."""
    inputs = repr((graded.stat().st_mtime_ns, graded.stat().st_size, score, _design()))
    stamp = f"\n<!-- {hashlib.sha256(inputs.encode()).hexdigest()} -->\n".encode()
    if not (page.exists() and page.read_bytes().endswith(stamp)):
        page.parent.mkdir(parents=True, exist_ok=True)
        page.write_bytes(feedback_page(notebook, student, graded.stem, score).encode() + stamp)


@cache
def _design() -> int:
    return max(template.stat().st_mtime_ns for template in TEMPLATES.iterdir())


class FeedbackExporter(Exporter):
    """Makes `nbgrader generate_feedback` and Formgrader write the same page as `lgcourse grade`."""

    def _file_extension_default(self) -> str:
        return ".html"

    def from_notebook_node(self, nb: Any, resources: Any = None, **_: Any) -> tuple[Any, Any]:
        ids = resources["nbgrader"]
        student, lesson = ids["student"], ids["notebook"]
        with Gradebook(ids["db_url"]) as gradebook:
            score = read_scores(gradebook, ids["assignment"], student)[student, lesson]
        return feedback_page(nb, student, lesson, score), self._init_resources(resources)
