"""What this lesson's checks share."""

from random import Random
from typing import Any

from langchain_core.messages import AIMessage, ToolCall, ToolMessage
from langchain_core.tools import BaseTool, ToolException, tool

from course_utils.checking import Wrong, describe, expect

Call = tuple[str, dict[str, Any]]

FAULTS = {
    kind.__name__: kind for kind in (LookupError, TimeoutError, ToolException, ZeroDivisionError)
}


def asking(calls: list[Call], first_id: int = 1) -> AIMessage:
    made = [
        ToolCall(name=name, args=arguments, id=f"call_{number}")
        for number, (name, arguments) in enumerate(calls, first_id)
    ]
    return AIMessage("", tool_calls=made)


def tool_results(messages: list[Any]) -> list[ToolMessage]:
    return [message for message in messages if isinstance(message, ToolMessage)]


@tool
def break_down(kind: str, text: str) -> str:
    """Raise an exception of this kind."""
    raise FAULTS[kind](text)


def packer() -> tuple[BaseTool, list[int]]:
    """A tool, and the list of the boxes that it has been asked to pack."""
    packed = []

    @tool
    def pack(box: int) -> str:
        """Pack a box."""
        packed.append(box)
        return f"Box {box} is packed."

    return pack, packed


def pack_call(box: int) -> Call:
    return "pack", {"box": box}


def fault(kind: str, rng: Random) -> Call:
    return "break_down", {"kind": kind, "text": f"fault {rng.randint(100, 999)}"}


def expect_error(result: ToolMessage, words: str, why: str) -> None:
    expect(result.status, "error", 'The result of a call that failed has status="error".')
    if words not in result.text:
        raise Wrong(why, expected=f"content with {words!r}", got=describe(result))


LAST_WORD = "That is all I know."


def script(rounds: list[list[Call]]) -> list[Any]:
    return [*(asking(calls, 10 * at + 1) for at, calls in enumerate(rounds)), LAST_WORD]
