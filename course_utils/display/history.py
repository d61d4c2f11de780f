"""`checkpoint_history`: a thread's checkpoints as a tree, to inspect and replay from."""

from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any

import ipywidgets as widgets
from langchain_core.runnables import RunnableConfig
from langgraph.pregel import Pregel

from course_utils.display.checkpoints import CheckpointRow, CheckpointTree
from course_utils.display.markup import count, div, span, table
from course_utils.display.pauses import paused_by
from course_utils.display.running import (
    adopt,
    at_newest,
    finish,
    has_saver,
    on_a_thread,
    settings_of,
    start,
)
from course_utils.display.values import (
    describe_error,
    in_full,
    is_messages,
    messages_html,
    one_line,
    shorten,
    state_of,
)
from course_utils.display.view import View, button, one_of, row
from course_utils.errors import CourseError

_HEADINGS = ["Checkpoint", "Step", "Saved after", "Next", "What changed"]


def checkpoint_history(graph: Pregel, config: RunnableConfig, *, context: Any = None) -> History:
    """Show the checkpoints of the thread that `config` names, oldest first.

    A long thread opens on its newest checkpoints, and a button reads earlier ones.
    """
    graph = adopt(graph)
    if not has_saver(graph):
        raise CourseError("This graph keeps no checkpoints. Compile it with checkpointer=...")
    if "thread_id" not in settings_of(graph, config):
        raise CourseError('The config names no thread: {"configurable": {"thread_id": ...}}.')
    return History(finish(CheckpointTree.open(graph, on_a_thread(graph, config))), context)


class History(View):
    def __init__(self, tree: CheckpointTree, context: Any) -> None:
        self.tree, self.context = tree, context
        self.working: Future[None] | None = None  # on a replay, or on reading earlier checkpoints

    def _lines(self) -> list[str]:
        rows = [_HEADINGS, *(entry.columns() for entry in self.tree.rows)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return ["  ".join(map(str.ljust, cells, widths, strict=True)).rstrip() for cells in rows]

    def _left_out(self) -> list[str]:
        unread = len(self.tree.unread)
        return [f"… {count(unread, 'earlier checkpoint')}"] if unread else []

    def _errors(self) -> list[str]:
        return [f"#{it.number}: {error}" for it in self.tree.rows for error in it.errors()]

    def text(self) -> str:
        if not self.tree.size:
            return "This thread has no checkpoints."
        heading, *lines = self._lines()
        errors = (one_line(error, 160) for error in self._errors())
        return "\n".join([heading, *self._left_out(), *lines, *errors])

    def html(self) -> str:
        if not self.tree.size:
            return div("note", self.text())
        kinds = ["branch", "note", "name", "name", "prose"]
        rows = [list(map(span, kinds, entry.columns(), strict=True)) for entry in self.tree.rows]
        notes = "".join(div("note", line) for line in self._left_out())
        errors = "".join(div("error", error) for error in self._errors())
        return notes + table("history", _HEADINGS, rows) + errors

    def controls(self) -> list[widgets.Widget]:
        if not self.tree.size:
            return [widgets.HTML(self.html())]
        self._heading, self._state, self._outcome = widgets.HTML(), widgets.HTML(), widgets.HTML()
        self._list = widgets.Select(layout={"width": "auto"}, _dom_classes=["lg-tree"])
        self._list.observe(self._show_state, "index")
        self._earlier = button("Show earlier", lambda: self._work(self._read_earlier))
        self._buttons = row()
        self._show_tree(self.tree.size)
        tree = widgets.VBox([self._heading, self._list], _dom_classes=["lg-sideways"])
        return [widgets.Box([tree], _dom_classes=["lg-scroll"]), self._buttons, self._state]

    def _show_tree(self, chosen: int) -> None:
        (self._replay_button,) = one_of({"Replay": lambda: self._work(self._replay)})
        earlier = [self._earlier] if self.tree.unread else []
        self._buttons.children = [self._replay_button, *earlier, self._outcome]
        # A list box would squeeze ordinary spaces.
        heading, *lines = (line.replace(" ", "\N{NO-BREAK SPACE}") for line in self._lines())
        self._heading.value = div("tree-heading", heading)
        self._list.options, self._list.rows = lines, max(2, min(len(lines), 14))
        numbers = [entry.number for entry in self.tree.rows]
        self._list.index = numbers.index(chosen) if chosen in numbers else None
        self._list.disabled = self._earlier.disabled = False
        self._show_state()

    @property
    def _chosen(self) -> CheckpointRow:
        return self.tree.rows[self._list.index]

    def _show_state(self, _: Any = None) -> None:
        if self._list.index is None or self._list.disabled:
            return
        entry = self._chosen
        rows = [
            [
                span("name", key),
                messages_html(value, {}, 8)
                if is_messages(value)
                else div("value", shorten(in_full(value), 4000)),
            ]
            for key, value in state_of(self.tree.graph, entry.snapshot.values).items()
        ]
        self._state.value = (
            table("state", ["Key", f"Value at #{entry.number}"], rows)
            + "".join(div("pause", paused_by(asked)) for asked in entry.snapshot.interrupts)
            + "".join(div("error", error) for error in entry.errors())
        )
        self._replay_button.description = f"Replay from #{entry.number}"
        self._replay_button.disabled = not entry.snapshot.next

    def _work(self, job: Callable[[CheckpointRow], Coroutine[Any, Any, int]]) -> None:
        """Lock the controls while `job` runs, then pick the checkpoint that it names."""
        entry = self._chosen

        async def work() -> None:
            chosen = entry.number
            try:
                chosen = await job(entry)
            except Exception as error:  # a closed database, say
                self._outcome.value = div("error", describe_error(error))
            self._show_tree(chosen)
            self.update_static_form()

        self._list.disabled = self._earlier.disabled = self._replay_button.disabled = True
        self._outcome.value = span("note", "Running …")
        self.working = start(work())

    async def _read_earlier(self, _: CheckpointRow) -> int:
        newest_unread = len(self.tree.unread)
        await self.tree.read_page()
        self._outcome.value = ""
        return newest_unread

    async def _replay(self, entry: CheckpointRow) -> int:
        old, failure = self.tree, ""
        config = at_newest(old.config, **entry.snapshot.config["configurable"])
        try:
            await old.graph.ainvoke(None, config, context=self.context)
        except Exception as error:
            failure = div("error", describe_error(error))
        self.tree = await CheckpointTree.open(old.graph, old.config)
        saved = count(self.tree.size - old.size, "new checkpoint")
        self._outcome.value = failure or span("note", f"Replaying #{entry.number} saved {saved}.")
        return self.tree.size
