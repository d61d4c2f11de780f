"""`checkpoint_history`: a thread's checkpoints as a tree, to inspect and replay from."""

from collections import defaultdict
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import ipywidgets as widgets
from langchain_core.runnables import RunnableConfig
from langgraph.pregel import Pregel
from langgraph.types import StateSnapshot

from course_utils.display.markup import count, div, span, table
from course_utils.display.running import adopt, finish, has_saver, start
from course_utils.display.values import (
    describe,
    describe_error,
    is_messages,
    messages_html,
    one_line,
    state_of,
)
from course_utils.display.view import View, button, row
from course_utils.errors import CourseError

_STATIC_ROWS = 40


def checkpoint_history(graph: Pregel, config: RunnableConfig, *, context: Any = None) -> "History":
    """Show the checkpoints of the thread that `config` names, oldest first."""
    graph = adopt(graph)
    if not has_saver(graph):
        raise CourseError("This graph keeps no checkpoints. Compile it with checkpointer=...")
    settings = dict(config.get("configurable", {}))
    if "thread_id" not in settings:
        raise CourseError('The config names no thread: {"configurable": {"thread_id": ...}}.')
    settings.pop("checkpoint_id", None)  # it would narrow the history to that one checkpoint
    history = History(graph, {**config, "configurable": settings}, context)
    finish(history.load())
    return history


@dataclass
class Entry:
    number: int  # in the order of saving
    branch: str  # the lines of the tree
    cause: str
    snapshot: StateSnapshot
    news: str

    @property
    def next(self) -> str:
        paused = " (interrupt)" if self.snapshot.interrupts else ""
        return (", ".join(dict.fromkeys(self.snapshot.next)) or "END").replace(
            "__start__", "START"
        ) + paused

    def columns(self) -> list[str]:
        step = (self.snapshot.metadata or {}).get("step")
        return [f"{self.branch} #{self.number}", str(step), self.cause, self.next, self.news]


def _id(config: RunnableConfig | None) -> str | None:
    return config["configurable"]["checkpoint_id"] if config else None


def _tree(snapshots: list[StateSnapshot]) -> list[Entry]:
    """Depth first. A checkpoint's first child carries its line on; later ones are forks."""
    by_id = {_id(snapshot.config): snapshot for snapshot in snapshots}
    children = defaultdict(list)
    for number, snapshot in enumerate(snapshots, 1):
        parent_id = _id(snapshot.parent_config)
        children[parent_id if parent_id in by_id else None].append((number, snapshot))
    entries = []
    waiting = [(root, 0, False) for root in reversed(children[None])]
    while waiting:
        (number, snapshot), depth, forked = waiting.pop()
        parent = by_id.get(_id(snapshot.parent_config))
        branch = "│ " * (depth - 1) + "├─●" if forked else "│ " * depth + "●"
        entries.append(
            Entry(number, branch, _cause(snapshot, parent), snapshot, _news(snapshot, parent))
        )
        offspring = children[_id(snapshot.config)]
        waiting += [(first, depth, False) for first in offspring[:1]]
        waiting += [(fork, depth + 1, True) for fork in reversed(offspring[1:])]
    return entries


def _cause(snapshot: StateSnapshot, parent: StateSnapshot | None) -> str:
    source = (snapshot.metadata or {}).get("source", "")
    if source == "loop" and parent:
        return ", ".join(dict.fromkeys(parent.next)).replace("__start__", "START")
    return {"update": "update_state"}.get(source, source)


def _news(snapshot: StateSnapshot, parent: StateSnapshot | None) -> str:
    """What this checkpoint holds that its parent does not."""
    before = state_of(parent.values if parent else None)
    news: list[str] = []
    for key, value in state_of(snapshot.values).items():
        old = before.get(key, [])
        if is_messages(value):
            if not isinstance(old, list) or len(old) != len(value) or old != value:
                news.insert(0, f"{count(len(value), 'message')}, {describe(value[-1])}")
        elif describe(old) != describe(value):
            news.append(f"{key}={describe(value)}")
    return one_line("; ".join(news), 64)


class History(View):
    _HEADINGS = ["Checkpoint", "Step", "Saved after", "Next", "What changed"]

    def __init__(self, graph: Pregel, config: RunnableConfig, context: Any) -> None:
        self.graph, self.config, self.context = graph, config, context
        self.entries: list[Entry] = []
        self.replaying: Future[None] | None = None

    async def load(self) -> None:
        newest_first = [snapshot async for snapshot in self.graph.aget_state_history(self.config)]
        self.entries = _tree(newest_first[::-1])

    def _lines(self) -> list[str]:
        rows = [self._HEADINGS, *(entry.columns() for entry in self.entries)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return ["  ".join(map(str.ljust, cells, widths)).rstrip() for cells in rows]

    def _left_out(self) -> list[str]:
        extra = len(self.entries) - _STATIC_ROWS
        return [f"… {count(extra, 'earlier checkpoint')}"] if extra > 0 else []

    def text(self) -> str:
        if not self.entries:
            return "This thread has no checkpoints."
        heading, *lines = self._lines()
        return "\n".join([heading, *self._left_out(), *lines[-_STATIC_ROWS:]])

    def html(self) -> str:
        if not self.entries:
            return div("note", self.text())
        kinds = ["branch", "note", "name", "name", "prose"]
        rows = [list(map(span, kinds, entry.columns())) for entry in self.entries[-_STATIC_ROWS:]]
        notes = "".join(div("note", line) for line in self._left_out())
        return notes + table("history", self._HEADINGS, rows)

    def controls(self) -> list[widgets.Widget]:
        if not self.entries:
            return [widgets.HTML(self.html())]
        self._heading, self._state, self._outcome = widgets.HTML(), widgets.HTML(), widgets.HTML()
        self._list = widgets.Select(layout={"width": "auto"}, _dom_classes=["lg-tree"])
        self._list.observe(self._show_state, "index")
        self._button = button("Replay", self._replay)
        self._show_tree()
        return [self._heading, self._list, row(self._button, self._outcome), self._state]

    def _show_tree(self) -> None:
        # A list box would squeeze ordinary spaces.
        heading, *lines = (line.replace(" ", "\N{NO-BREAK SPACE}") for line in self._lines())
        self._heading.value = div("tree-heading", heading)
        self._list.options, self._list.rows = lines, max(2, min(len(lines), 14))
        self._list.index = max(range(len(lines)), key=lambda at: self.entries[at].number)
        self._show_state()

    def _show_state(self, _: Any = None) -> None:
        if self._list.index is None:
            return
        entry = self.entries[self._list.index]
        rows = [
            [
                span("name", key),
                messages_html(value, {}, 8)
                if is_messages(value)
                else div("value", describe(value)),
            ]
            for key, value in state_of(entry.snapshot.values).items()
        ]
        pauses = (
            div("pause", f"interrupt({describe(i.value)})") for i in entry.snapshot.interrupts
        )
        self._state.value = table("state", ["Key", f"Value at #{entry.number}"], rows) + "".join(
            pauses
        )
        self._button.description = f"Replay from #{entry.number}"
        self._button.disabled = not entry.snapshot.next

    def _replay(self) -> None:
        entry, before = self.entries[self._list.index], len(self.entries)
        settings = self.config["configurable"] | entry.snapshot.config["configurable"]

        async def replay() -> None:
            outcome = ""
            try:
                await self.graph.ainvoke(
                    None, {**self.config, "configurable": settings}, context=self.context
                )
            except Exception as error:
                outcome = div("error", describe_error(error))
            try:
                await self.load()
            except Exception as error:  # a closed database, say
                outcome = div("error", describe_error(error))
            saved = count(len(self.entries) - before, "new checkpoint")
            self._outcome.value = outcome or span(
                "note", f"Replaying #{entry.number} saved {saved}."
            )
            self._list.disabled = False
            self._show_tree()

        self._button.disabled = self._list.disabled = True
        self._outcome.value = span("note", "Running …")
        self.replaying = start(replay())
