"""Harsher forms of a case. A criterion asks for them with `also=REAL_MESSAGES`.

The messages in the case are changed for the judge. Those that a judge makes itself go through
`dressed`, and its model comes from `scripted_model`. In a list, BLOCKS comes last, because the
others change only text that is a string.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from course_utils.checking.trial import Condition, current_trial

# Longer than the limits that people reach for, and with no word that a check looks for.
PADDING = "Blah " * 420


def _each_message(change: Callable[[Any], dict[str, Any]], value: Any) -> Any:
    """`value`, with each message's fields updated by `change(message)`."""
    if isinstance(value, BaseMessage):
        return value.model_copy(update=change(value))
    if type(value) is dict:
        return {key: _each_message(change, item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_each_message(change, item) for item in value)
    return value


def _of_text(change: Callable[[BaseMessage], Any]) -> Callable[[Any], Any]:
    """What replaces the content of each message that has text by `change(message)`."""

    def update(message: BaseMessage) -> dict[str, Any]:
        has_text = message.content and isinstance(message.content, str)
        return {"content": change(message)} if has_text else {}

    return partial(_each_message, update)


def _blocks(message: BaseMessage) -> list[dict[str, str]]:
    # Two blocks, and a third from a model, so that neither the first nor the last is the text.
    start, space, last_word = message.text.rpartition(" ")
    blocks = [{"type": "text", "text": text} for text in (start + space, last_word) if text]
    thought = {"type": "reasoning", "reasoning": "Thinking."}
    return [thought, *blocks] if isinstance(message, AIMessage) else blocks


def _long(message: BaseMessage) -> str:
    is_json = message.text.startswith(("{", "["))
    return (" " * len(PADDING) if is_json else PADDING) + message.text


def _talking(message: BaseMessage) -> dict[str, Any]:
    is_silent_call = getattr(message, "tool_calls", None) and not message.content
    return {"content": "One moment."} if is_silent_call else {}


def in_blocks[T](value: T) -> T:
    """`value` with its messages' text in blocks, whatever the condition."""
    return _of_text(_blocks)(value)


CALLS_WITH_TEXT = Condition(
    "This works until a model writes text and calls a tool in one message, as real ones do. "
    "Only tool_calls tells whether a message makes a call.",
    partial(_each_message, _talking),
)
FAILED_RESULTS = Condition(
    'This works until a tool\'s result has status="error". That is still the result of its call, '
    "so treat it as you do the others.",
    partial(_each_message, lambda it: {"status": "error"} if it.type == "tool" else {}),
)
SAME_WORDS = Condition(
    "This works until two messages have the same text. They are still two messages, so tell them "
    "apart by their id or their place.",
    _of_text(lambda it: "Yes."),
)
BRACES = Condition(
    "This works until the customer's text has a brace in it. That text must not become part of a "
    "template or a format string. Pass it in as a value.",
    _of_text(lambda it: it.text + " {gift} :-}" * isinstance(it, HumanMessage)),
)
LONG_TEXT = Condition(
    "This works until a message is long. Use all of its text, and cut none of it off.",
    _of_text(_long),
)
UNTIDY_TEXT = Condition(
    "This works until a message has line breaks, or spaces at its ends. Keep its text as it is.",
    _of_text(lambda it: f" \n{it.text}  \n"),
)
BLOCKS = Condition(
    "This works while a message's content is a string, but newer models and MCP tools give a list "
    "of blocks. Read message.text, which is a string for both.",
    in_blocks,
)
REAL_MESSAGES = [CALLS_WITH_TEXT, FAILED_RESULTS, BRACES, LONG_TEXT, UNTIDY_TEXT, BLOCKS]


def real_messages_but(*left_out: Condition) -> list[Condition]:
    return [it for it in REAL_MESSAGES if it not in left_out]


def dressed[T](value: T) -> T:
    """`value`, with its messages as the present conditions have them."""
    return current_trial().changed(value)


def scripted_model(script: Iterable[Any] = (), **options: Any) -> Any:
    """`offline_model`. Under BLOCKS, its replies and their chunks come as blocks."""
    from course_utils.model import chat, direct  # Lessons 1 and 2 need no model.

    model = direct.made_direct(chat.offline_model(script, **options))
    if BLOCKS in current_trial().conditions:
        model.output_version = "v1"
    return model
