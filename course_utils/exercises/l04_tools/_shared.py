"""What this lesson's checks share."""

from collections.abc import Callable
from random import Random
from typing import Any

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import BaseTool, ToolException, tool

from course_utils.checking import Wrong, describe, expect
from course_utils.checking.kit.calls import NameAndArgs, calling, tool_call
from course_utils.checking.kit.conditions import PADDING
from course_utils.checking.kit.faults import outages

FAULTS = {type(error).__name__: type(error) for error in outages()} | {
    kind.__name__: kind for kind in (LookupError, ToolException, TypeError, ZeroDivisionError)
}


def asking(calls: list[NameAndArgs], text: str = "") -> AIMessage:
    """The calls have no ids, so the model's provider gives them some."""
    return calling(*(tool_call(name, "", **arguments) for name, arguments in calls), text=text)


def tool_results(messages: list[Any]) -> list[ToolMessage]:
    return [message for message in messages if isinstance(message, ToolMessage)]


# Making a tool is slow, so each case copies one of these and gives it a function of its own.
@tool("break_down")
def _break_down(kind: str, text: str) -> str:
    """Raise an exception of this kind."""
    raise NotImplementedError


@tool("pack")
def _pack(box: int) -> str:
    """Pack a box."""
    raise NotImplementedError


def breaker() -> tuple[BaseTool, list[str]]:
    """A tool that fails, and the list of the exceptions that it has raised."""
    raised = []

    def break_down(kind: str, text: str) -> str:
        raised.append(kind)
        raise OSError(28, text) if kind == "OSError" else FAULTS[kind](text)

    return _break_down.model_copy(update={"func": break_down}), raised


def expect_tried_once(raised: list[str], calls: int) -> None:
    if len(raised) > calls:
        why = "A call that failed was run again. A refund that timed out may have been paid."
        raise Wrong(why, got=f"attempts: {describe(raised)}")


def packer(before_result: Callable[[int], None] = lambda box: None) -> tuple[BaseTool, list[int]]:
    """A tool, and the list of the boxes that it has been asked to pack."""
    packed = []

    def pack(box: int) -> str:
        packed.append(box)
        before_result(box)
        return f"Box {box} is packed."

    return _pack.model_copy(update={"func": pack}), packed


def pack_call(box: int) -> NameAndArgs:
    return "pack", {"box": box}


def fault(kind: str, rng: Random) -> NameAndArgs:
    return "break_down", {"kind": kind, "text": f"fault {rng.randint(100, 999)}: {PADDING}the end"}


def expect_error(result: ToolMessage, words: str, why: str) -> None:
    expect(result.status, "error", 'The result of a call that failed has status="error".')
    if words not in result.text:
        if words[:30] in result.text:
            why = "The exception's text was cut short. Pass all of it on."
        raise Wrong(why, expected=f"content with {describe(words)}", got=describe(result))


LAST_WORD = "That is all I know."


def script(rounds: list[list[NameAndArgs]]) -> list[Any]:
    """A model may speak as it calls, so text alone does not mean that it has finished."""
    return [*(asking(calls, "One moment.") for calls in rounds), LAST_WORD]
