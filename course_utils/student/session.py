"""What importing `course_utils` sets up in a notebook."""

import sys
from typing import Any

from course_utils.model.settings import apply_tracing


def prepare() -> None:
    apply_tracing()
    shell = sys.modules["IPython"].get_ipython()
    if shell is not None:
        # Left alone, a bare graph draws itself by posting its structure to a web service.
        formatter = shell.display_formatter.mimebundle_formatter
        formatter.for_type_by_name("langgraph.pregel.main", "Pregel", _draw)


def _draw(graph: Any) -> dict[str, Any]:
    from course_utils.display.diagram import bundle

    return bundle(graph)
