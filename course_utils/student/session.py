"""What importing `course_utils` sets up in a notebook."""

import os
import sys
from typing import Any

from course_utils.lazy import skip_slow_grammar
from course_utils.model.settings import apply_tracing
from course_utils.offline import stop_version_checks
from course_utils.student.resuming import Resuming
from course_utils.student.stale import StaleAnswers


def prepare() -> None:
    apply_tracing()
    stop_version_checks()
    skip_slow_grammar()
    shell = sys.modules["IPython"].get_ipython()
    if shell is None:
        return
    formats = shell.display_formatter
    # Left alone, a bare graph draws itself by posting its structure to a web service.
    formats.mimebundle_formatter.for_type_by_name("langgraph.pregel.main", "Pregel", _draw)
    if os.environ.get("NBGRADER_EXECUTION") == "validate":
        formats.ipython_display_formatter.for_type_by_name(
            "course_utils.checking.result", "CheckResult", _tell_validator
        )
    StaleAnswers(shell).install()
    Resuming(shell).install()


def _draw(graph: Any) -> dict[str, Any]:
    from course_utils.display.diagram import bundle

    return bundle(graph)


def _tell_validator(result: Any) -> None:
    """Validate passes a test that shows nothing, and quotes only what a test writes to stderr."""
    if result.status != "passed":
        print(result.feedback, file=sys.stderr, flush=True)
