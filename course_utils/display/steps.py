"""`step_through`: a slider over the supersteps of one run."""

from typing import Any

import ipywidgets as widgets
from langchain_core.runnables import RunnableConfig
from langgraph.pregel import Pregel

from course_utils.display import step_parts as parts
from course_utils.display.diagram import Diagram
from course_utils.display.markup import span, table
from course_utils.display.running import adopt, finish, on_a_thread
from course_utils.display.supersteps import Step, record
from course_utils.display.values import is_entrypoint
from course_utils.display.view import View, button, row

_STATIC_STEPS = 12


def step_through(
    graph: Pregel, inputs: Any, config: RunnableConfig | None = None, *, context: Any = None
) -> StepThrough:
    """Run `graph` once, and show what each superstep did to the state.

    An `@entrypoint` has no state, so what is shown is each call of a `@task`, and its result.
    """
    graph = adopt(graph)
    steps = finish(record(graph, inputs, on_a_thread(graph, config), context))
    return (TaskCalls if is_entrypoint(graph) else StepThrough)(graph, steps)


class StepThrough(View):
    def __init__(self, graph: Pregel, steps: list[Step]) -> None:
        self.graph, self.steps, self.diagram = graph, steps, Diagram(graph)

    def text(self) -> str:
        lines = []
        for number, step in self._excerpt():
            if step is None:
                lines.append(f"… {number} more steps")
                continue
            lines.append(f"step {number}: {parts.who(step)}")
            inside = [*parts.call_lines(step), *parts.key_lines(step), *parts.ending_lines(step)]
            lines += [f"  {line}" for line in inside]
        return "\n".join(lines)

    def html(self) -> str:
        rows = []
        for number, step in self._excerpt():
            if step is None:
                rows.append([span("note", f"… {number} more steps")])
                continue
            lines = [parts.cells(self.graph, step, key, last=0) for key in parts.keys(step)]
            if more := parts.calls_html(step) + parts.ending_html(step):
                lines.append([more])
            title = f"{span('note', str(number))} <b>{span('name', parts.who(step))}</b>"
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
            picture.value = self.diagram.html([task.node for task in step.nodes])
            title.value = f"Step {slider.value} of {last}: <b>{span('name', parts.who(step))}</b>"
            keys = {*step.before, *step.defaults, *(step.after or {}), *parts.keys(step)}
            in_order = dict.fromkeys([*self.graph.channels, *parts.keys(step)])
            rows = [parts.cells(self.graph, step, key, last=4) for key in in_order if key in keys]
            changes.value = (
                table("step", ["Key", "Before", "→ Update", "→ After"], rows)
                + parts.calls_html(step)
                + parts.ending_html(step)
            )

        def move(by: int) -> None:
            slider.value += by

        if self.steps[-1].error or self.steps[-1].pauses:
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


class TaskCalls(StepThrough):
    """The run of an `@entrypoint`, which is a single superstep."""

    def text(self) -> str:
        step = self.steps[-1]
        calls = "\n  ".join(parts.call_lines(step)) or "Nothing ran."
        return "\n".join([calls, *parts.ending_lines(step)])

    def html(self) -> str:
        calls = parts.calls_html(self.steps[-1]) or span("note", "Nothing ran.")
        return self.diagram.html() + calls + parts.ending_html(self.steps[-1])

    def controls(self) -> list[widgets.Widget]:
        return [widgets.HTML(self.html())]
