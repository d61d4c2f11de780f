"""What the lessons import. Each name loads on first use, so that the command line starts fast."""

import sys
from typing import TYPE_CHECKING

from course_utils.lazy import lazy_names

if TYPE_CHECKING:
    from course_utils.display.chat import chat as chat
    from course_utils.display.history import checkpoint_history as checkpoint_history
    from course_utils.display.plots import plot_tokens as plot_tokens
    from course_utils.display.progress import progress as progress
    from course_utils.display.steps import step_through as step_through
    from course_utils.display.text import show_error as show_error
    from course_utils.display.text import show_messages as show_messages
    from course_utils.display.timeline import event_timeline as event_timeline
    from course_utils.model import get_embeddings as get_embeddings
    from course_utils.model import get_model as get_model
    from course_utils.model import offline_model as offline_model
    from course_utils.student.asking import check as check
    from course_utils.student.asking import hint as hint
    from course_utils.student.asking import solution as solution
else:
    _HOMES = {
        "check": "student.asking",
        "hint": "student.asking",
        "solution": "student.asking",
        "get_model": "model",
        "offline_model": "model",
        "get_embeddings": "model",
        "show_error": "display.text",
        "show_messages": "display.text",
        "step_through": "display.steps",
        "chat": "display.chat",
        "checkpoint_history": "display.history",
        "event_timeline": "display.timeline",
        "plot_tokens": "display.plots",
        "progress": "display.progress",
    }
    __all__ = list(_HOMES)
    __getattr__, __dir__ = lazy_names(__name__, _HOMES)

if "IPython" in sys.modules:
    from course_utils.student.session import prepare

    prepare()
