"""The parts of one superstep, as text and as HTML."""

from collections import Counter

from langchain_core.messages import BaseMessage, RemoveMessage
from langgraph.pregel import Pregel

from course_utils.display.markup import div, span, table
from course_utils.display.supersteps import Frozen, Step, Task, reducer_name
from course_utils.display.values import (
    contrast,
    describe,
    message_changes,
    message_html,
    messages_html,
    one_line,
)

_LINE = 100  # characters of text
_MOST_CALLS = 40


def who(step: Step) -> str:
    if step.is_input:
        return "input"
    runs = Counter((task.node, _reused(task)) for task in step.nodes)
    names = (f"{node}{f' ×{n}' if n > 1 else ''}{reused}" for (node, reused), n in runs.items())
    return ", ".join(names) or "a hidden node"


def _reused(task: Task) -> str:
    return f" ({task.outcome})" if task.skipped else ""


def keys(step: Step) -> list[str]:
    """The keys worth a line. The input's include those that it left to their defaults."""
    return list(dict.fromkeys([*step.keys_to_show(), *(step.defaults if step.is_input else ())]))


def key_lines(step: Step) -> list[str]:
    if step.after is not None:
        return [f"{key}: {one_line(_change(step, key), _LINE)}" for key in keys(step)]
    return [
        f"{key}: {task.node} wrote {one_line(_words(value), _LINE)}"
        for task in ([] if step.is_input else step.nodes)
        for key, value in task.writes
    ]


def _words(value: Frozen | None) -> str:
    return "unset" if value is None else value.text or describe(value.messages)


def _messages(value: Frozen | None) -> list[BaseMessage]:
    return value.messages if value else []


def _sides(step: Step, key: str) -> tuple[Frozen | None, Frozen | None]:
    new = (step.after or {}).get(key) or step.defaults.get(key)
    return step.before.get(key) if step.is_input else step.old(key), new


def _change(step: Step, key: str) -> str:
    old, new = _sides(step, key)
    if old is None and new is None:
        return "ignored, so it stays unset"
    if not _are_messages(old, new):
        texts = _words(old), _words(new)
        if old and new and old.value is not new.value and len(" → ".join(texts)) > _LINE:
            texts = contrast(old.value, new.value, _LINE // 2 - 2)
        return " → ".join(texts)
    before, after = _messages(old), _messages(new)
    gone, fresh = message_changes(before, after)
    tally = Counter([*fresh.values(), *gone.values()])
    changes = ", ".join(f"{n} {mark}" for mark, n in tally.items()) or "same"
    latest = f"; {describe(after[max(fresh)])}" if fresh else ""
    return f"{len(before)} → {len(after)} ({changes}){latest}"


def _are_messages(*sides: Frozen | None) -> bool:
    """Whether one side has messages, and the other has messages too or is empty."""
    given = [side for side in sides if side and not side.text.startswith("[]")]
    return bool(given) and all(side.messages for side in given)


def cells(graph: Pregel, step: Step, key: str, last: int) -> list[str]:
    """The key, its value before, its updates, and its value after."""
    old, new = _sides(step, key)
    reducer = reducer_name(graph, key) if key in graph.channels else "no such key"
    name = span("name", key) + div("note", reducer)
    nodes = step.nodes
    updates = "".join(
        (div("note", f"from {task.node}") if len(nodes) > 1 else "") + _update(value, old)
        for task in nodes
        for written, value in task.writes
        if written == key
    )
    if not updates and not step.changed(key) and (old or not new):
        return [name, _value(old, {}, last), "", span("note", "unchanged")]
    if step.after is None:
        ending = "run stopped" if step.error else "run paused"
        return [name, _value(old, {}, last), updates, span("note", ending)]
    if old and new and old.text and old.text == new.text and step.changed(key):
        before, after = contrast(old.value, new.value, 300)
        return [name, div("value", before), updates, div("value", after)]
    gone, fresh = message_changes(_messages(old), _messages(new))
    return [name, _value(old, gone, last), updates, _value(new, fresh, last)]


def _value(value: Frozen | None, marks: dict[int, str], last: int) -> str:
    if value is None:
        return span("note", "unset")
    return messages_html(value.messages, marks, last) or div("value", value.text)


def _update(value: Frozen, before: Frozen | None) -> str:
    known = {message.id: message for message in _messages(before)}

    def line(message: BaseMessage) -> str:
        if isinstance(message, RemoveMessage) and message.id in known:
            target = one_line(describe(known[message.id]), 28)
            return f'<div class="lg-message">{span("role", "remove")} {span("note", target)}</div>'
        return message_html(message)

    more = div("note", f"… {len(value.messages) - 8} more") if len(value.messages) > 8 else ""
    return "".join(map(line, value.messages[:8])) + more or div("value", value.text)


def _calls(step: Step) -> list[tuple[str, str]]:
    """Each call of a `@task` or an `@entrypoint`, and what came of it."""
    calls = [(task.call, _result(task)) for task in step.calls]
    if len(calls) > _MOST_CALLS + 1:
        calls[_MOST_CALLS - 5 : -5] = [(f"… {len(calls) - _MOST_CALLS} more calls", "")]
    return calls


def _result(task: Task) -> str:
    if task.outcome in ("did not finish", "raised"):
        return f"{task.outcome} {task.error}".strip()
    return f"→ {one_line(_words(task.writes[0][1]), 160)}{_reused(task)}"


def call_lines(step: Step) -> list[str]:
    return [f"{one_line(call)} {one_line(result, 200)}".strip() for call, result in _calls(step)]


def calls_html(step: Step) -> str:
    rows = [[div("value", call), div("value", result)] for call, result in _calls(step)]
    return table("step", ["Call", "Result"], rows) if rows else ""


def _endings(step: Step) -> list[tuple[str, str]]:
    """The errors and pauses of a step, each after its kind."""
    nodes = step.nodes
    errors = [
        f"{task.node} raised {task.error}" if len(nodes) > 1 else f"raised {task.error}"
        for task in nodes
        if task.error
    ]
    if step.error and all(task.error != step.error for task in step.tasks.values()):
        errors.append(f"the graph raised {step.error}")
    return [*(("error", it) for it in errors), *(("pause", it) for it in step.pauses)]


def ending_lines(step: Step) -> list[str]:
    return [one_line(text, 160) for _, text in _endings(step)]


def ending_html(step: Step) -> str:
    return "".join(div(kind, text) for kind, text in _endings(step))
