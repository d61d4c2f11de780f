"""What this lesson's checks share."""

from collections.abc import Callable
from typing import Any

from langgraph.pregel import Pregel

from course_utils.checking import Wrong, describe

ERRORS = {
    r"'(Future|Task)' object|instances of .*'(Future|Task)'|serializable: (Future|Task)": (
        "Calling a task gives a future. Its .result() gives the value."
    ),
    "instances of '(tuple' and 'list|list' and 'tuple)'": (
        "A tuple that a task returned comes back from the saver as a list. Return a list."
    ),
    "outside of a runnable context": "A task can be called only while an entrypoint is running.",
    "without checkpointer|No checkpointer set|Received no input": (
        "Nothing was saved, so the run cannot carry on. Pass saver as the checkpointer."
    ),
}

NOT_YET = "approve later"  # Neither "approve" nor "reject", though it starts like the first.


class Outage(ConnectionError, TimeoutError, RuntimeError, ValueError, LookupError):
    """An error of every common family, so that one failure finds any narrow `except`."""


def expect_workflow(got: Any) -> Any:
    if not isinstance(got, Pregel):
        why = "Return the function that @entrypoint decorates, without calling it."
        raise Wrong(why, got=describe(got))
    return got


def expect_failure(work: Callable[[], Any], outage: Exception, why: str) -> None:
    """`work` must raise this error. Any other is the answer's own, and is passed on."""
    try:
        got = work()
    except Exception as error:
        if outage not in (error, error.__cause__):
            raise
    else:
        raise Wrong(why, expected=describe(outage), got=describe(got))
