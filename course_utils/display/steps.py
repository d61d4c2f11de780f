"""`step_through`: a slider over the supersteps of one run."""

from collections import Counter
from typing import Any

import ipywidgets as widgets
from langchain_core.messages import BaseMessage, RemoveMessage
from langchain_core.runnables import RunnableConfig
from langgraph.pregel import Pregel

from course_utils.display.diagram import Diagram
from course_utils.display.markup import div, span, table
from course_utils.display.running import adopt, finish, on_a_thread
from course_utils.display.supersteps import Frozen, Step, record, reducer_name
from course_utils.display.values import describe, message_html, messages_html, one_line
from course_utils.display.view import View, button, row

_STATIC_STEPS = 12


def step_through(
    graph: Pregel, inputs: Any, config: RunnableConfig | None = None, *, context: Any = None
) -> "StepThrough":
    """Run `graph` once, and show what each superstep did to the state."""
    graph = adopt(graph)
    return StepThrough(graph, finish(record(graph, inputs, on_a_thread(config), context)))


class StepThrough(View):
    def __init__(self, graph: Pregel, steps: list[Step]) -> None:
        self.graph, self.steps, self.diagram = graph, steps, Diagram(graph)

    def text(self) -> str:
        lines = []
        for number, step in self._excerpt():
            if step is None:
                lines.append(f"… {number} more steps")
                continue
            lines.append(f"step {number}: {_who(step)}")
            if step.after is not None:
                for key in _written(step):
                    change = _change(step.before.get(key), step.after.get(key))
                    lines.append(f"  {key}: {one_line(change)}")
            if ending := _ending(step):
                lines.append(f"  {one_line(ending, 160)}")
        return "\n".join(lines)

    def html(self) -> str:
        rows = []
        for number, step in self._excerpt():
            if step is None:
                rows.append([span("note", f"… {number} more steps"), "", "", "", ""])
                continue
            lines = [self._cells(step, key, last=0) for key in _written(step)]
            if _ending(step):
                lines.append(["", "", _ending_html(step), ""])
            title = f"{span('note', str(number))} <b>{span('name', _who(step))}</b>"
            for cells in lines or [["", "", span("note", "no update"), ""]]:
                rows.append([title, *cells])
                title = ""
        headings = ["Step", "Key", "Before", "→ Update", "→ After"]
        return self.diagram.html() + table("run", headings, rows)

    def controls(self) -> list[widgets.Widget]:
        last = len(self.steps) - 1
        slider = widgets.IntSlider(min(1, last), max=last, readout=False, tooltip="Step")
        picture, title, changes = widgets.HTML(), widgets.HTML(), widgets.HTML()

        def show(_: Any = None) -> None:
            step = self.steps[slider.value]
            picture.value = self.diagram.html(step.nodes)
            title.value = f"Step {slider.value} of {last}: <b>{span('name', _who(step))}</b>"
            keys = {**step.before, **(step.after or {}), **dict.fromkeys(_written(step))}
            in_order = dict.fromkeys([*self.graph.channels, *keys])
            rows = [self._cells(step, key, last=4) for key in in_order if key in keys]
            headings = ["Key", "Before", "→ Update", "→ After"]
            changes.value = table("step", headings, rows) + _ending_html(step)

        def move(by: int) -> None:
            slider.value += by

        if self.steps[-1].error:
            slider.value = last
        slider.observe(show, "value")
        show()
        back = button("‹", lambda: move(-1), tooltip="Previous step")
        forward = button("›", lambda: move(1), tooltip="Next step")
        return [picture, row(back, forward, slider, title), changes]

    def _excerpt(self) -> list[tuple[int, Step | None]]:
        """The numbered steps; a long run's middle is replaced by (how many, None)."""
        numbered: list[tuple[int, Step | None]] = list(enumerate(self.steps))
        if len(numbered) > _STATIC_STEPS + 1:
            numbered[_STATIC_STEPS - 3 : -3] = [(len(numbered) - _STATIC_STEPS, None)]
        return numbered

    def _cells(self, step: Step, key: str, last: int) -> list[str]:
        before, after = step.before.get(key), (step.after or {}).get(key)
        known = key in self.graph.channels
        name = span("name", key) + div(
            "note", reducer_name(self.graph, key) if known else "no such key"
        )
        updates = "".join(
            (div("note", f"from {node}") if len(step.nodes) > 1 else "") + _update(value, before)
            for node, written, value in step.writes
            if written == key
        )
        if not updates and (step.after is None or before == after):
            return [name, _value(before, {}, last), "", span("note", "unchanged")]
        if step.after is None:
            return [name, _value(before, {}, last), updates, span("note", "run stopped")]
        gone, new = _marks(before, after)
        return [name, _value(before, gone, last), updates, _value(after, new, last)]


def _who(step: Step) -> str:
    if step.nodes == ["__start__"]:
        return "input"
    return ", ".join(
        node if times == 1 else f"{node} ×{times}" for node, times in Counter(step.nodes).items()
    )


def _written(step: Step) -> list[str]:
    return list(dict.fromkeys(key for _, key, _ in step.writes))


def _ending(step: Step) -> str:
    if step.error:
        return f"raised {step.error}"
    return f"paused by interrupt({step.interrupt})" if step.interrupt else ""


def _ending_html(step: Step) -> str:
    return div("error" if step.error else "pause", _ending(step)) if _ending(step) else ""


def _marks(before: Frozen | None, after: Frozen | None) -> tuple[dict[int, str], dict[int, str]]:
    """By position: the messages of `before` that went, and those of `after` that are new."""
    old, new = (
        {message.id or id(message): (at, message) for at, message in enumerate(side)}
        if isinstance(side, list)
        else {}
        for side in (before, after)
    )
    gone = {at: "removed" for key, (at, _) in old.items() if key not in new}
    fresh = {
        at: "replaced" if key in old else "added"
        for key, (at, message) in new.items()
        if key not in old or (old[key][1] is not message and old[key][1] != message)
    }
    return gone, fresh


def _change(before: Frozen | None, after: Frozen | None) -> str:
    if not isinstance(before, list) and not isinstance(after, list):
        return f"{before or 'unset'} → {after or 'unset'}"
    gone, new = _marks(before, after)
    tally = Counter([*new.values(), *gone.values()])
    sizes = " → ".join(str(len(side) if isinstance(side, list) else 0) for side in (before, after))
    latest = f"; {describe(after[max(new)])}" if new and isinstance(after, list) else ""
    return f"{sizes} ({', '.join(f'{n} {mark}' for mark, n in tally.items()) or 'same'}){latest}"


def _value(value: Frozen | None, marks: dict[int, str], last: int) -> str:
    if value is None:
        return span("note", "unset")
    if isinstance(value, str):
        return div("value", value)
    return messages_html(value, marks, last)


def _update(value: Frozen, before: Frozen | None) -> str:
    if isinstance(value, str):
        return div("value", value)
    known = {message.id: message for message in before} if isinstance(before, list) else {}

    def line(message: BaseMessage) -> str:
        if isinstance(message, RemoveMessage) and message.id in known:
            target = one_line(describe(known[message.id]), 28)
            return f'<div class="lg-message">{span("role", "remove")} {span("note", target)}</div>'
        return message_html(message)

    more = div("note", f"… {len(value) - 8} more") if len(value) > 8 else ""
    return "".join(map(line, value[:8])) + more
