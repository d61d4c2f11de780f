"""Short, stable wording for state values, messages and errors."""

import dataclasses
import re
from collections.abc import Iterable, Mapping
from html import escape
from itertools import islice
from typing import Any, TypeGuard

from langchain_core.messages import BaseMessage, RemoveMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Overwrite
from pydantic import BaseModel

from course_utils.display.markup import count, div, span

_ITEMS = 12
_UNSTABLE = re.compile(r" at 0x[0-9a-fA-F]+|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def one_line(text: str, limit: int = 100) -> str:
    """For a view's plain text: without the addresses and ids that differ from run to run."""
    return shorten(" ".join(_UNSTABLE.sub("", text[: limit * 10]).split()), limit)


def is_messages(value: Any) -> TypeGuard[list[BaseMessage]]:
    return isinstance(value, list) and bool(value) and all(map(_is_message, value))


def _is_message(value: Any) -> bool:
    return BaseMessage in type(value).__mro__  # isinstance is slow on Pydantic classes


def describe(value: Any, depth: int = 3) -> str:
    """Like `repr`, but bounded, with sets in order and messages without their ids."""
    if isinstance(value, BaseMessage):
        return f"{role(value)}: {shorten(said(value), 200)}"
    if isinstance(value, Overwrite):
        return f"Overwrite({describe(value.value, depth)})"
    if isinstance(value, BaseModel) or dataclasses.is_dataclass(type(value)):
        fields = getattr(value, "__dict__", None)
        if fields and depth:
            parts = (f"{name}={describe(item, depth - 1)}" for name, item in fields.items())
            return f"{type(value).__name__}({_some(parts, len(fields))})"
    if not isinstance(value, Mapping | list | tuple | set) or not value:
        return shorten(repr(value), 300)
    if not depth:
        return "…"
    if isinstance(value, Mapping):
        parts = (f"{key!r}: {describe(item, depth - 1)}" for key, item in value.items())
        return f"{{{_some(parts, len(value))}}}"
    if isinstance(value, set):
        return f"{{{_some(sorted(describe(item, depth - 1) for item in value), len(value))}}}"
    # A list grows at its end, so that is the part to show.
    skipped = [f"… {len(value) - _ITEMS} more"] if len(value) > _ITEMS else []
    inside = ", ".join(skipped + [describe(item, depth - 1) for item in value[-_ITEMS:]])
    return f"[{inside}]" if isinstance(value, list) else f"({inside})"


def _some(parts: Iterable[str], total: int) -> str:
    more = f", … {total - _ITEMS} more" if total > _ITEMS else ""
    return ", ".join(islice(parts, _ITEMS)) + more


def describe_error(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def role(message: BaseMessage) -> str:
    return message.type.removesuffix("MessageChunk").lower()


def said(message: BaseMessage) -> str:
    """A message's text, and the tools that it calls."""
    if isinstance(message, RemoveMessage):
        return "all messages" if message.id == REMOVE_ALL_MESSAGES else "one message"
    calls = [call_text(call["name"], call["args"]) for call in getattr(message, "tool_calls", [])]
    return "\n".join(filter(None, [message.text, *calls]))


def call_text(name: str, arguments: Mapping[str, Any]) -> str:
    return f"{name}({', '.join(f'{key}={value!r}' for key, value in arguments.items())})"


def message_html(message: BaseMessage, mark: str = "", limit: int = 140) -> str:
    """One message on a line. `mark` is "added", "replaced" or "removed"."""
    text = escape(shorten(said(message), limit))
    if getattr(message, "tool_calls", None):
        text = text.replace("(", "(<wbr>")
    badge = f" {span('badge', mark)}" if mark else ""
    return (
        f'<div class="lg-message lg-{mark or "kept"}">{span("role", role(message))} '
        f"<span>{f'<del>{text}</del>' if mark == 'removed' else text}{badge}</span></div>"
    )


def messages_html(messages: list[BaseMessage], marks: Mapping[int, str], last: int) -> str:
    """The marked messages (by position) and the last few; the others are only counted."""
    marked = sorted(marks)
    shown = {*marked[:6], *marked[-6:], *range(max(len(messages) - last, 0), len(messages))}
    lines, previous = [], -1
    for position in [*sorted(shown), len(messages)]:
        if skipped := position - previous - 1:
            lines.append(div("note", f"{'… ' if shown else ''}{count(skipped, 'message')}"))
        if position in shown:
            lines.append(message_html(messages[position], marks.get(position, "")))
        previous = position
    return "".join(lines)


def state_of(values: Any) -> dict[str, Any]:
    """A state as a dict, whatever its schema."""
    if isinstance(values, Mapping):
        return {key: value for key, value in values.items() if key != "__interrupt__"}
    if isinstance(values, BaseModel) or dataclasses.is_dataclass(type(values)):
        return dict(vars(values))
    return {} if values is None else {"__root__": values}
