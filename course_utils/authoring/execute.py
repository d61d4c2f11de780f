"""Runs a lesson the same way on every author's machine."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError
from nbformat import NotebookNode

from course_utils.errors import CourseError

SECONDS_PER_CELL = 120
_PERSONAL = ("COURSE_", "LGCOURSE_", "OPENAI_", "LANGSMITH_", "LANGCHAIN_", "DATABASE_", "REDIS_")


def strict_environment() -> dict[str, str]:
    """This process's environment without anyone's keys or servers, for a strict kernel."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_PERSONAL)}
    return kept | {"PYTHONSTARTUP": str(Path(__file__).with_name("strict_startup.py"))}


def execute(path: Path, environment: Mapping[str, str]) -> NotebookNode:
    """The notebook with new outputs. It runs in a copy of its folder, out of reach of `.env`."""
    notebook = nbformat.read(path, as_version=4)
    with TemporaryDirectory() as scratch:
        others = shutil.ignore_patterns("*.ipynb", ".env")
        folder = shutil.copytree(path.parent, Path(scratch) / "lesson", ignore=others)
        client = NotebookClient(
            notebook,
            timeout=SECONDS_PER_CELL,
            record_timing=False,
            store_widget_state=False,
            coalesce_streams=True,
            extra_arguments=["--log-level=ERROR"],
        )
        try:
            return client.execute(cwd=str(folder), env=dict(environment))
        except (CellExecutionError, CellTimeoutError, DeadKernelError) as error:
            raise CourseError(f"{path} does not run to its end.\n{error}") from error
