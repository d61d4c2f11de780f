"""What the lessons import. Each name loads on first use, so that the command line starts fast."""

import sys
from importlib import import_module
from typing import Any

_HOMES = {
    "check": "learner",
    "hint": "learner",
    "solution": "learner",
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


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


if "IPython" in sys.modules:
    import_module(f"{__name__}.kernel").prepare()
