"""What an agent's model was offered and sent, and what its run stored."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage

from course_utils.checking import Wrong, describe, expect
from course_utils.checking.kit.histories import expect_messages, gist
from course_utils.shop import SYSTEM_PROMPT


def expect_said(got: Sequence[BaseMessage], expected: Sequence[BaseMessage], why: str) -> None:
    """The same messages, whatever their ids and whether or not their text is in blocks."""
    if gist(got) != gist(expected):
        raise Wrong(why, expected=describe(list(expected)), got=describe(list(got)))


def expect_sent(request: Any, conversation: Sequence[BaseMessage]) -> None:
    """System messages apart."""
    why = "A model knows only what it is sent. Send it the whole conversation, once and in order."
    sent = [message for message in request.messages if message.type != "system"]
    expect_said(sent, [message for message in conversation if message.type != "system"], why)


def expect_prompted(request: Any) -> None:
    first = request.messages[0]
    if first.type != "system" or SYSTEM_PROMPT not in first.text:
        why = "What the model is sent must start with a system message that has SYSTEM_PROMPT."
        raise Wrong(why, sent=describe(request.messages))


def expect_no_prompt(stored: Sequence[BaseMessage]) -> None:
    if any(message.type == "system" for message in stored):
        why = "The system prompt was stored. Send it to the model, and leave it out of the update."
        raise Wrong(why, stored=describe(stored))


def expect_offered(request: Any, names: Sequence[str]) -> None:
    unbound = "The model was not told of the tools. bind_tools returns a new model: call that one."
    why = "Offer the model every tool that the exercise names, and no other tool."
    expect(sorted(request.tools), sorted(names), why, {unbound: []})
    if request.body.get("tool_choice", "auto") != "auto":
        raise Wrong("With this tool_choice a real model cannot choose between a call and a reply.")


def expect_ending(messages: Any, text: str, why: str) -> None:
    """The last message is an AI message with this text."""
    *earlier, last = expect_messages(messages)
    if (last.type, last.text) == ("human", text):
        why = "A bare string becomes a HumanMessage. Make an AIMessage of it."
    elif (last.type != "ai" or getattr(last, "tool_calls", None)) and any(
        message.text == text for message in earlier
    ):
        why += " A message object that is used twice replaces itself, so make a new one each time."
    expect_said([last], [AIMessage(text)], why)
