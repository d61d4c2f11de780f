"""Harsher forms of a case. A criterion asks for them with `also=[BLOCKS, BRACES]`.

The messages in the case are changed for the judge. Those that a judge makes itself go through
`dressed`, and its model comes from `scripted_model`.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from course_utils.checking.trial import Condition, current_trial

T = TypeVar("T")


def _each_message(change: Callable[[BaseMessage], Any], value: Any) -> Any:
    """`value`, with the content of each message that has text replaced by `change(message)`."""
    if isinstance(value, BaseMessage):
        has_text = value.content and isinstance(value.content, str)
        return value.model_copy(update={"content": change(value)}) if has_text else value
    if type(value) is dict:
        return {key: _each_message(change, item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_each_message(change, item) for item in value)
    return value


def _blocks(message: BaseMessage) -> list[dict[str, str]]:
    # Two blocks, and a third from a model, so that neither the first nor the last is the text.
    start, space, last_word = message.text.rpartition(" ")
    blocks = [{"type": "text", "text": text} for text in (start + space, last_word) if text]
    thought = {"type": "reasoning", "reasoning": "Thinking."}
    return [thought, *blocks] if isinstance(message, AIMessage) else blocks


def _braces(message: BaseMessage) -> str:
    return message.text + " {gift} :-}" * isinstance(message, HumanMessage)


def in_blocks(value: T) -> T:
    """`value` with its messages' text in blocks, whatever the condition."""
    return _each_message(_blocks, value)


BLOCKS = Condition(
    "This works while a message's content is a string, but newer models and MCP tools give a list "
    "of blocks. Read message.text, which is a string for both.",
    in_blocks,
)
BRACES = Condition(
    "This works until the customer's text has a brace in it. That text must not become part of a "
    "template or a format string. Pass it in as a value.",
    partial(_each_message, _braces),
)


def dressed(value: T) -> T:
    """`value`, with its messages as the present condition has them."""
    condition = current_trial().condition
    return condition.change(value) if condition else value


def scripted_model(script: Iterable[Any] = (), **options: Any) -> Any:
    """`offline_model`. Under BLOCKS, its replies and their chunks come as blocks."""
    from course_utils.model import offline_model  # Lessons 1 and 2 need no model.

    model = offline_model(script, **options)
    if current_trial().condition is BLOCKS:
        model.output_version = "v1"
    return model
