"""Tool calls, and the messages that make them."""

from typing import Any

from langchain_core.messages import AIMessage, ToolCall

NameAndArgs = tuple[str, dict[str, Any]]  # A call that a script will make.


def tool_call(name: str, call_id: str = "call_1", /, **args: Any) -> ToolCall:
    return ToolCall(name=name, args=args, id=call_id)


def calling(*calls: ToolCall, text: str = "", id: str | None = None) -> AIMessage:
    """The model's message that makes these calls."""
    message = AIMessage(text, tool_calls=list(calls))
    return message.model_copy(update={"id": id}) if id else message


def twins(name: str, /, **args: Any) -> list[ToolCall]:
    """Two calls that differ only in their ids, as when a customer wants two of a thing."""
    return [tool_call(name, call_id, **args) for call_id in ("call_1", "call_2")]
