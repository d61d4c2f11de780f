"""Made-up conversations."""

from collections.abc import Iterable
from itertools import count
from random import Random
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from course_utils.checking import Wrong, describe
from course_utils.checking.kit.calls import calling, tool_call

_KINDS = {"h": (HumanMessage, "Question"), "a": (AIMessage, "Reply"), "s": (SystemMessage, "Note")}


def history(shape: str) -> list[BaseMessage]:
    """The messages that a shape such as "ha h2a h" stands for, each with its own text and id.

    `h`, `a` and `s` are human, AI and system messages. A digit is a round of that many tool calls.
    """
    messages: list[BaseMessage] = []
    call_numbers = count(1)
    for letter in shape.replace(" ", ""):
        number = len(messages) + 1
        if letter in _KINDS:
            kind, word = _KINDS[letter]
            messages.append(kind(f"{word} {number}.", id=f"m{number}"))
            continue
        call_ids = [f"call_{next(call_numbers)}" for _ in range(int(letter))]
        messages.append(asking_for(call_ids).model_copy(update={"id": f"m{number}"}))
        messages += [
            ToolMessage(f"Result {n}.", tool_call_id=call_id, id=f"m{n}")
            for n, call_id in enumerate(call_ids, number + 1)
        ]
    return messages


def asking_for(call_ids: Iterable[str], tool: str = "lookup_order") -> AIMessage:
    return calling(*(tool_call(tool, call_id, order_id="A1001") for call_id in call_ids))


def random_turns(rng: Random, fewest: int, most: int) -> str:
    """The shape of some finished turns."""
    shapes = ["ha", "ha", "h1a", "h2a", "h11a"]
    return " ".join(rng.choices(shapes, k=rng.randint(fewest, most)))


def turn_starts(messages: list[BaseMessage]) -> list[int]:
    return [at for at, message in enumerate(messages) if isinstance(message, HumanMessage)]


def gist(messages: Iterable[BaseMessage]) -> list[tuple[Any, ...]]:
    """What a model would see of these messages, for comparing two lists whatever their ids."""
    return [
        (
            message.type,
            str(message.text),
            getattr(message, "tool_call_id", None),
            [call["id"] for call in getattr(message, "tool_calls", ())],
        )
        for message in messages
    ]


def expect_messages(got: Any) -> list[BaseMessage]:
    if got is None:
        raise Wrong("A list of messages was due, and None came. Is a return or a key missing?")
    if not isinstance(got, list) or not all(isinstance(item, BaseMessage) for item in got):
        raise Wrong("This must be one flat list of message objects.", got=describe(got))
    return got
