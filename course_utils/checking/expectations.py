"""What a criterion calls to say that an answer is wrong, and why."""

from collections.abc import Callable, Mapping
from typing import Any

from langgraph.graph import StateGraph
from langgraph.pregel import Pregel

from course_utils.checking.describe import describe
from course_utils.checking.honesty import screen
from course_utils.checking.wrong import Wrong


def expect(
    got: Any,
    expected: Any,
    diagnosis: str,
    mistakes: Mapping[str, Any] | None = None,
    show: Callable[[Any], str] = describe,
) -> None:
    """Raise `Wrong` unless the two are equal.

    `mistakes` maps the sentence for a known mistake to the value that the mistake gives.
    """
    if screen(got) != expected:
        known = (sentence for sentence, value in (mistakes or {}).items() if got == value)
        raise Wrong(next(known, diagnosis), expected=show(expected), got=show(got))


def expect_type[T](got: Any, kind: type[T]) -> T:
    if isinstance(got, kind):
        return got
    if got is None:
        diagnosis = "Your answer returned None. Does every path through it reach a return?"
    else:
        diagnosis = "Your answer returned the wrong type of value."
    raise Wrong(diagnosis, expected=f"type {kind.__name__}", got=describe(got))


def expect_graph(got: Any) -> Any:
    """`got`, if it is a compiled graph."""
    if isinstance(got, StateGraph):
        raise Wrong("This is the builder, which cannot run. Return builder.compile().")
    if not isinstance(got, Pregel):
        raise Wrong(
            "Your answer must return the compiled graph itself.",
            expected="a compiled graph",
            got=describe(got),
        )
    return got
