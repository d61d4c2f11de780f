"""Reads a thread's checkpoints as a tree: the shape of it all, and the contents of the newest."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.pregel import Pregel
from langgraph.types import StateSnapshot

from course_utils.display.markup import count
from course_utils.display.running import adopt_saver, at_newest
from course_utils.display.values import (
    contrast,
    describe,
    differ,
    is_messages,
    message_changes,
    one_line,
    state_of,
)

# Every checkpoint holds the whole state, so a page of long conversations has fewer rows.
_PAGE_ROWS, _FEWEST_ROWS, _PAGE_ITEMS = 40, 5, 5000
_NEWS = 64  # characters
# These savers keep the ids outside the serialized data.
_PLAIN_IDS = tuple(f"langgraph.checkpoint.{name}" for name in ("memory", "sqlite", "postgres"))


@dataclass
class CheckpointRow:
    number: int  # in the order of saving
    branch: str  # the lines of the tree
    snapshot: StateSnapshot
    cause: str
    next: str
    news: str

    def columns(self) -> list[str]:
        return [
            f"{self.branch} #{self.number}",
            str(_step(self.snapshot)),
            self.cause,
            self.next,
            self.news,
        ]

    def errors(self) -> list[str]:
        return [f"{task.name} raised {task.error}" for task in self.snapshot.tasks if task.error]


class _Unread:
    """Stands in for a saver's serializer, to list checkpoints without loading their values."""

    def loads_typed(self, data: Any) -> dict[str, Any]:
        return {"channel_versions": {}}


class CheckpointTree:
    def __init__(
        self, graph: Pregel, config: RunnableConfig, parents: dict[str, str | None]
    ) -> None:
        self.graph, self.config = graph, config
        # Reading builds the next node's input, which a Pydantic state may refuse.
        unchecked = {name: node.copy({"mapper": None}) for name, node in graph.nodes.items()}
        self._reader = graph.copy({"nodes": unchecked})
        self.size = len(parents)
        self.unread = list(parents)  # oldest first
        self._parents = {id_: it if it in parents else None for id_, it in parents.items()}
        self._branches = _branches(self._parents)
        self._snapshots: dict[str, StateSnapshot] = {}
        self._rows: dict[str, CheckpointRow] = {}

    @classmethod
    async def open(cls, graph: Pregel, config: RunnableConfig) -> CheckpointTree:
        saver: Any = graph.checkpointer
        if type(saver).__module__.startswith(_PLAIN_IDS):
            saver = adopt_saver(saver, serde=_Unread())
        settings = config["configurable"]
        thread = {
            "thread_id": str(settings["thread_id"]),
            "checkpoint_ns": settings.get("checkpoint_ns", ""),
        }
        links = [
            (_id(saved.config), saved.parent_config and _id(saved.parent_config))
            async for saved in saver.alist({"configurable": thread})
        ]
        tree = cls(graph, at_newest(config, **thread), dict(reversed(links)))
        await tree.read_page()
        return tree

    @property
    def rows(self) -> list[CheckpointRow]:
        """Those read so far, in the order of the tree."""
        return [self._rows[id_] for id_ in self._branches if id_ in self._rows]

    async def read_page(self) -> None:
        """Read the newest of the checkpoints that are still unread."""
        read = items = 0
        while self.unread and read < _PAGE_ROWS and (read < _FEWEST_ROWS or items < _PAGE_ITEMS):
            id_, number = self.unread[-1], len(self.unread)
            snapshot = await self._read(id_)
            parent = await self._read(above) if (above := self._parents[id_]) else None
            state = state_of(self.graph, snapshot.values)
            self._rows[id_] = CheckpointRow(
                number,
                self._branches[id_],
                snapshot,
                _cause(snapshot, parent),
                _next(self.graph, snapshot, parent, newest=number == self.size),
                _news(state_of(self.graph, parent.values if parent else None), state),
            )
            self.unread.pop()
            read += 1
            items += sum(len(it) for it in state.values() if isinstance(it, list | dict))

    async def _read(self, id_: str) -> StateSnapshot:
        if id_ not in self._snapshots:
            config = at_newest(self.config, checkpoint_id=id_)
            self._snapshots[id_] = await self._reader.aget_state(config)
        return self._snapshots[id_]


def _id(config: RunnableConfig) -> str:
    return config["configurable"]["checkpoint_id"]


def _step(snapshot: StateSnapshot) -> int:
    return (snapshot.metadata or {}).get("step", -1)


def _names(nodes: tuple[str, ...]) -> str:
    return ", ".join(dict.fromkeys(nodes)).replace("__start__", "START")


def _branches(parents: dict[str, str | None]) -> dict[str, str]:
    """Depth first. A checkpoint's first child carries its line on; later ones are forks."""
    children = defaultdict(list)
    for id_, parent in parents.items():
        children[parent].append(id_)
    branches = {}
    waiting = [(root, 0, False) for root in reversed(children[None])]
    while waiting:
        id_, depth, forked = waiting.pop()
        branches[id_] = "│ " * (depth - 1) + "├─●" if forked else "│ " * depth + "●"
        waiting += [(first, depth, False) for first in children[id_][:1]]
        waiting += [(fork, depth + 1, True) for fork in reversed(children[id_][1:])]
    return branches


def _cause(snapshot: StateSnapshot, parent: StateSnapshot | None) -> str:
    source = (snapshot.metadata or {}).get("source", "")
    if source != "loop":
        return "update_state" if source == "update" else source
    # With durability="exit", only the last step of a run is saved.
    return _names(parent.next) if parent and _step(snapshot) == _step(parent) + 1 else "a run"


def _next(
    graph: Pregel, snapshot: StateSnapshot, parent: StateSnapshot | None, newest: bool
) -> str:
    def stops(breakpoints: Any, nodes: tuple[str, ...]) -> bool:
        return any(
            node != "__start__" and (breakpoints == "*" or node in breakpoints) for node in nodes
        )

    in_a_run = (snapshot.metadata or {}).get("source") == "loop"
    marks = {
        "interrupt": snapshot.interrupts,
        "error": any(task.error for task in snapshot.tasks),
        "breakpoint": in_a_run
        and (
            stops(graph.interrupt_before_nodes, snapshot.next)
            or (parent and stops(graph.interrupt_after_nodes, parent.next))
        ),
    }
    mark = ", ".join(name for name, holds in marks.items() if holds)
    if not mark and newest and in_a_run and snapshot.next:
        mark = "waiting"
    return (_names(snapshot.next) or "END") + (f" ({mark})" if mark else "")


def _news(before: dict[str, Any], after: dict[str, Any]) -> str:
    """What a checkpoint holds that its parent does not. Every key that changed has its share."""
    changed = [key for key in after if differ(before.get(key, []), after[key])]
    changed.sort(key=lambda key: not is_messages(after[key]))
    gone = [f"{key} unset" for key in before if key not in after]
    news = [_key_news(key, before, after, _NEWS) for key in changed]
    if len("; ".join(news + gone)) > _NEWS and len(news) > 1:
        share = max((_NEWS + 2) // len(news) - 2, 20)
        news = [_key_news(key, before, after, share) for key in changed]
    return "; ".join(news + gone)


def _key_news(key: str, before: dict[str, Any], after: dict[str, Any], limit: int) -> str:
    old, new = before.get(key), after[key]
    if is_messages(new):
        gone, fresh = message_changes(old if is_messages(old) else [], new)
        what = (
            describe(new[max(fresh)]) if fresh else f"{len(gone)} removed" if gone else "reordered"
        )
        return one_line(f"{count(len(new), 'message')}, {what}", limit)
    room = max(limit - len(key) - 1, 12)
    return f"{key}={one_line(contrast(old, new, room)[1], room)}"
