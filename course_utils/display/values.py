"""Short, stable wording for state values, messages and errors."""

import dataclasses
import re
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from html import escape
from itertools import islice
from typing import Any, TypeGuard

from langchain_core.messages import BaseMessage
from langgraph.constants import END
from langgraph.pregel import Pregel
from langgraph.types import Overwrite
from pydantic import BaseModel

from course_utils.display.markup import count, div, span
from course_utils.messages import role, said
from course_utils.text import common_start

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


def describe(value: Any, depth: int = 3, *, whole: bool = False) -> str:
    """Like `repr`, with sets in order and messages without their ids. Bounded unless `whole`."""
    items, characters = (sys.maxsize, sys.maxsize) if whole else (12, 300)

    def inner(item: Any) -> str:
        return describe(item, depth - 1, whole=whole)

    def some(parts: Iterable[str], total: int) -> str:
        more = f", … {total - items} more" if total > items else ""
        return ", ".join(islice(parts, items)) + more

    if isinstance(value, BaseMessage):
        return f"{role(value)}: {shorten(said(value), characters)}"
    if isinstance(value, Overwrite):
        return f"Overwrite({describe(value.value, depth, whole=whole)})"
    if (fields := fields_of(value)) and depth:
        parts = (f"{name}={inner(item)}" for name, item in fields.items())
        return f"{type(value).__name__}({some(parts, len(fields))})"
    if not isinstance(value, Mapping | list | tuple | set) or not value:
        return shorten(repr(value), characters)
    if not depth:
        return "…"
    if isinstance(value, Mapping):
        parts = (f"{key!r}: {inner(item)}" for key, item in value.items())
        return f"{{{some(parts, len(value))}}}"
    if isinstance(value, set):
        return f"{{{some(sorted(map(inner, value)), len(value))}}}"
    # A list grows at its end, so that is the part to show.
    skipped = [f"… {len(value) - items} more"] if len(value) > items else []
    inside = ", ".join([*skipped, *map(inner, value[-items:])])
    return f"[{inside}]" if isinstance(value, list) else f"({inside})"


def in_full(value: Any) -> str:
    return describe(value, 8, whole=True)


def differ(old: Any, new: Any) -> bool:
    with suppress(Exception):  # Comparing arrays raises.
        if (same := bool(old == new)) or is_messages(new):
            return not same
    # NaN is unequal to itself, and so is the copy of many an object.
    return in_full(old) != in_full(new)


def contrast(old: Any, new: Any, limit: int) -> tuple[str, str]:
    """Two values in `limit` characters each, cut so that their first difference shows."""
    texts = [in_full(value) for value in (old, new)]
    shared = len(common_start(texts))
    if max(map(len, texts)) > limit and shared > limit * 2 // 3:
        texts = ["…" + text[shared - limit // 3 :] for text in texts]
    return shorten(texts[0], limit), shorten(texts[1], limit)


def message_changes(
    old: list[BaseMessage], new: list[BaseMessage]
) -> tuple[dict[int, str], dict[int, str]]:
    """By position: the messages of `old` that went, and those of `new` that came or changed."""
    was, now = positions(old), positions(new)
    gone = {at: "removed" for key, at in was.items() if key not in now}
    fresh = {
        at: "replaced" if key in was else "added"
        for key, at in now.items()
        if key not in was or (old[was[key]] is not new[at] and old[was[key]] != new[at])
    }
    return gone, fresh


def positions(messages: list[BaseMessage]) -> dict[object, int]:
    """A key for each message. Without `add_messages`, an id may be missing or come twice."""
    seen: Counter[object] = Counter()
    found: dict[object, int] = {}
    for at, message in enumerate(messages):
        name = message.id or (message.type, said(message))
        seen[name] += 1
        found[name, seen[name]] = at
    return found


def describe_error(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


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


def fields_of(value: Any) -> dict[str, Any]:
    """The fields of a Pydantic model or a dataclass. Other values have none."""
    if isinstance(value, BaseModel):
        return dict(value)
    if dataclasses.is_dataclass(type(value)):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
    return {}


def state_of(graph: Pregel, values: Any) -> dict[str, Any]:
    """A state or an update of `graph` as a dict, whatever its schema."""
    if values is None:
        return {}
    if isinstance(key := graph.stream_channels_asis, str):  # the state is a single value
        return {"return value" if is_entrypoint(graph) else key: values}
    return dict(values) if isinstance(values, Mapping) else fields_of(values)


def is_entrypoint(graph: Pregel) -> bool:
    return graph.stream_channels == END


def reused_result(update: dict[str, Any]) -> dict[str, Any]:
    """`{node: result}` if this chunk of the `updates` stream comes from no new run of the node."""
    if "__metadata__" not in update:
        return {}
    return {node: result for node, result in update.items() if node != "__metadata__"}
