"""Runs every notebook under nbval, and makes a skipped test fail in CI."""

import os
from copy import deepcopy
from tempfile import TemporaryDirectory
from unittest.mock import patch

import nbformat
import pytest
from nbval.kernel import CURRENT_ENV_KERNEL_NAME, RunningKernel
from nbval.plugin import IPyNbFile

from course_utils.authoring.execute import strict_environment
from course_utils.notebook.results import RESULT_MIME
from course_utils.paths import NOTEBOOKS, SOLUTIONS

# Drawings differ with the fonts at hand. Each has a text/plain form, and that is compared.
DRAWN = ("text/html", "image/svg+xml", "text/vnd.mermaid")


class Lesson(IPyNbFile):
    def setup(self):
        self.skip_compare += DRAWN
        self.folder = TemporaryDirectory()
        with patch.dict(os.environ, strict_environment(), clear=True):
            self.kernel = RunningKernel(CURRENT_ENV_KERNEL_NAME, cwd=self.folder.name)

    def teardown(self):
        super().teardown()
        self.folder.cleanup()


class StudentLesson(Lesson):
    """Unanswered, it must print what the solved lesson prints, and score 0 at each check."""

    def collect(self):
        solved = nbformat.read(SOLUTIONS / self.path.relative_to(NOTEBOOKS), as_version=4)
        solved_cells = {cell.id: cell for cell in solved.cells}
        self.skip_compare += (RESULT_MIME,)
        for item in super().collect():
            twin = deepcopy(solved_cells[item.cell.id])
            item.cell.execution_count, item.cell.outputs = twin.execution_count, twin.outputs
            if twin.metadata.get("nbgrader", {}).get("grade"):
                item.cell.outputs[0].data["text/plain"] = "0.0"
            item.add_marker("slow")
            yield item


def pytest_collect_file(file_path, parent):
    if file_path.suffix == ".ipynb":
        kind = StudentLesson if file_path.is_relative_to(NOTEBOOKS) else Lesson
        return kind.from_parent(parent, path=file_path)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _without_skips((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _without_skips((yield))


def _without_skips(report):
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"CI may skip nothing: {report.longrepr}"
    return report
