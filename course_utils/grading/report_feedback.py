"""A student's feedback as a page, where and as nbgrader expects it, or as a notebook."""

import json
from typing import Any

from nbconvert.exporters import Exporter
from nbgrader.api import Gradebook

from course_utils.grading.course import student_folder
from course_utils.grading.gradebook.reading import read_scores
from course_utils.grading.report_html import pages
from course_utils.grading.reports.feedback import Feedback, feedback_on
from course_utils.notebook.files import read_notebook
from course_utils.notebook.shapes import Cell, Notebook, NotebookMetadata, Output

_WARNING = "This is feedback. Do not run it, and do not save it over your own notebook."


def feedback_page(feedback: Feedback) -> str:
    page = pages.get_template("feedback.html").render(feedback=feedback)
    return page.encode(errors="replace").decode()  # JSON can hold half of a character.


def feedback_notebook(lessons: list[Feedback]) -> str:
    """For Canvas, which shows feedback under the name of the student's own file."""
    macros: Any = pages.get_template("parts.html").module
    cells = []
    for feedback in lessons:
        cells.append(_shown(_WARNING, macros.summary(feedback)))
        for part in feedback.parts:
            cells.append(_cell("markdown", f"## {part.name}"))
            for own, errors in part.work:
                cells.append(_cell(own["cell_type"], own["source"], macros.raised(errors)))
                if "attachments" in own:
                    cells[-1]["attachments"] = own["attachments"]
            cells.append(_shown(f"Feedback on {part.name}", macros.verdict(part, scored=True)))
    metadata = NotebookMetadata(kernelspec={"name": "python3", "display_name": "Python 3"})
    return json.dumps(Notebook(cells=cells, metadata=metadata, nbformat=4, nbformat_minor=4))


def _shown(title: str, html: str) -> Cell:
    return _cell("code", f"# {title}", html)


def _cell(kind: str, source: str, html: str = "") -> Cell:
    cell = Cell(cell_type=kind, source=source, metadata={})
    if kind == "code":
        data = {"text/html": f'<div class="mathjax_ignore">{html}</div>'}
        output = Output(output_type="display_data", data=data, metadata={})
        cell["outputs"], cell["execution_count"] = [output] if html.strip() else [], None
    return cell


class FeedbackExporter(Exporter):
    """Makes `nbgrader generate_feedback` and Formgrader write the same page as `lgcourse grade`."""

    def _file_extension_default(self) -> str:
        return ".html"

    def from_notebook_node(self, nb: Any, resources: Any = None, **_: Any) -> tuple[Any, Any]:
        ids = resources["nbgrader"]
        student, module, lesson = ids["student"], ids["assignment"], ids["notebook"]
        with Gradebook(ids["db_url"]) as gradebook:
            score = read_scores(gradebook, module, student)[student, lesson]
        converter: Any = self.parent
        course = converter.coursedir
        release = student_folder(course, course.release_directory, ".", module)
        feedback = feedback_on(
            nb, read_notebook(release / f"{lesson}.ipynb"), student, lesson, score
        )
        return feedback_page(feedback), self._init_resources(resources)
