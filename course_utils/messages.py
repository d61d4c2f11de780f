"""A message in words: for printing, for the views and for a check's feedback."""

from collections.abc import Mapping
from typing import Any

from langchain_core.messages import BaseMessage, RemoveMessage, ToolMessage

_REMOVE_ALL = "__remove_all__"  # LangGraph's REMOVE_ALL_MESSAGES, which is slow to import
_MEDIA = ("image", "audio", "video", "file")


def role(message: BaseMessage) -> str:
    return getattr(message, "role", None) or message.type.removesuffix("MessageChunk").lower()


def call_text(name: str, arguments: Mapping[str, Any]) -> str:
    return f"{name}({', '.join(f'{key}={value!r}' for key, value in arguments.items())})"


def said(message: BaseMessage, *, ids: bool = False) -> str:
    """Its text, then a line per attachment and tool call. `ids` pairs calls with results."""
    if isinstance(message, RemoveMessage):
        what = "all messages" if message.id == _REMOVE_ALL else "one message"
        return str(message.id) if ids else what
    if isinstance(message, ToolMessage) and ids:
        status = " error" if message.status == "error" else ""
        return f"[{message.tool_call_id}{status}] {message.text}"
    calls = [f"[{id_}] {text}" if ids else text for id_, text in _calls(message)]
    blocks = message.content_blocks if isinstance(message.content, list) else []
    media = [f"[{block['type']}]" for block in blocks if block["type"] in _MEDIA]
    return "\n".join(filter(None, [message.text, *media, *calls]))


def brief(message: BaseMessage, *, with_text: bool) -> str:
    """Its role and the ids that it refers to, as in `ai(call_1)`, and perhaps its content."""
    ids = [id_ for id_, _ in _calls(message)]
    if isinstance(message, RemoveMessage):
        ids = [str(message.id)]
    elif isinstance(message, ToolMessage):
        ids = [message.tool_call_id]
    label = f"{role(message)}({', '.join(ids)})" if ids else role(message)
    return f"{label} {message.content!r}" if with_text and message.content else label


def _calls(message: BaseMessage) -> list[tuple[str, str]]:
    """The id and the words of each tool call, with those whose arguments could not be read."""
    return [
        (str(call["id"]), call_text(call["name"], call["args"]))
        for call in getattr(message, "tool_calls", [])
    ] + [
        (str(call["id"]), f"{call['name']}(invalid arguments: {call['args']})")
        for call in getattr(message, "invalid_tool_calls", [])
    ]
