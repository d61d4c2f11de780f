"""Values as short, stable text for feedback."""

from typing import Any

from langchain_core.messages import BaseMessage

from course_utils.messages import brief

_MOST_ITEMS = 40
_MOST_CHARACTERS = 600
_MOST_DEPTH = 5
_BRACKETS: dict[type, str] = {dict: "{}", list: "[]", tuple: "()"}


def describe(value: Any) -> str:
    """Like `repr`, but a message is its role, its call ids and its text."""
    return shorten(_write(value, with_text=True, depth=0))


def outline(value: Any) -> str:
    """Like `describe` without the messages' text: `[human, ai(call_1), tool(call_1), ai]`."""
    return shorten(_write(value, with_text=False, depth=0))


def shorten(text: str) -> str:
    return text if len(text) <= _MOST_CHARACTERS else text[:_MOST_CHARACTERS] + " …"


def _write(value: Any, with_text: bool, depth: int) -> str:
    if isinstance(value, BaseMessage):
        return brief(value, with_text=with_text)
    if isinstance(value, set):
        return "{" + ", ".join(sorted(map(repr, value))) + "}" if value else "set()"
    if type(value) not in _BRACKETS:
        return repr(value)
    if depth == _MOST_DEPTH:
        return "…"
    parts: list[str] = []
    length = 0
    for item in value:
        if len(parts) == _MOST_ITEMS or length > _MOST_CHARACTERS:
            parts.append(f"… {len(value)} in all")
            break
        part = _write(item, with_text, depth + 1)
        if isinstance(value, dict):
            part += f": {_write(value[item], with_text, depth + 1)}"
        parts.append(part)
        length += len(part)
    brackets = _BRACKETS[type(value)]
    if isinstance(value, tuple) and len(value) == 1:
        parts[0] += ","
    return brackets[0] + ", ".join(parts) + brackets[1]
