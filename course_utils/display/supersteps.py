"""Records a run as supersteps: which nodes ran, what they wrote, and the state on either side."""

from asyncio import CancelledError
from collections import defaultdict, deque
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, get_args

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from langgraph.channels import BinaryOperatorAggregate
from langgraph.constants import END, START
from langgraph.errors import GraphRecursionError
from langgraph.pregel import Pregel
from langgraph.types import Command

from course_utils.display.pauses import PauseWatcher
from course_utils.display.running import has_saver
from course_utils.display.values import (
    describe,
    describe_error,
    differ,
    is_entrypoint,
    is_messages,
    reused_result,
    state_of,
)

_RETURN = "__return__"  # the channel that a `@task` writes its result to
_HANDLED = "__error_source_node__"  # marks a task whose error went to its error handler
_NO_RESULT = {"__interrupt__", "__resume__", "__error__"}
# The outcomes of a task whose code did not run this time.
Skipped = Literal["cached", "saved earlier", "raised earlier"]


class Frozen:
    """A value, put into words at once, because a later node or reducer may change it in place."""

    def __init__(self, value: Any, remark: str = "") -> None:
        listed = [value] if isinstance(value, BaseMessage) else value
        self.value = value
        self.messages = list(listed) if is_messages(listed) else []
        self.text = "" if self.messages else describe(value) + remark


State = dict[str, Frozen]


@dataclass
class Task:
    """One run of a node, or one call of a `@task` or an `@entrypoint`."""

    node: str
    sent: bool = False  # by a Send
    call: str = ""  # with its arguments; empty for a node
    outcome: Literal["did not finish", "ran", "raised"] | Skipped = "did not finish"
    writes: list[tuple[str, Frozen]] = field(default_factory=list)
    error: str = ""

    @property
    def skipped(self) -> bool:
        return self.outcome in get_args(Skipped)


@dataclass
class Step:
    before: State
    tasks: dict[str, Task] = field(default_factory=dict)
    after: State | None = None  # None if the run stopped in this step
    defaults: State = field(default_factory=dict)  # what nodes saw for keys that `before` lacks
    error: str = ""
    pauses: list[str] = field(default_factory=list)

    @property
    def nodes(self) -> list[Task]:
        """By name and then the Sends, which is the order of their writes. Error handlers last."""
        nodes = (task for task in self.tasks.values() if not task.call)
        return sorted(nodes, key=lambda task: (task.sent, "" if task.sent else task.node))

    @property
    def calls(self) -> list[Task]:
        return [task for task in self.tasks.values() if task.call]

    @property
    def is_input(self) -> bool:
        return START in self.tasks

    def old(self, key: str) -> Frozen | None:
        return self.before.get(key) or self.defaults.get(key)

    def changed(self, key: str) -> bool:
        if self.after is None:
            return False
        old, new = self.before.get(key), self.after.get(key)
        if old is None or new is None:
            return old is not new
        return old.text != new.text or differ(old.messages or old.value, new.messages or new.value)

    def keys_to_show(self) -> list[str]:
        """Those written, and those that changed with no write that the stream tells of."""
        written = [key for task in self.nodes for key, _ in task.writes]
        others = self.before if self.tasks else self.before | (self.after or {})
        return list(dict.fromkeys([*written, *filter(self.changed, others)]))


async def record(graph: Pregel, inputs: Any, config: RunnableConfig, context: Any) -> list[Step]:
    """Step 0 is the input. A run that raises or pauses ends on the step where it did."""
    recorder, watcher = _Recorder(graph), PauseWatcher()
    await recorder.begin(inputs, config)
    # Otherwise a node's result is not streamed when the graph raises just after it.
    eager = graph.copy({"stream_eager": True})
    modes: Any = ["debug", "updates", "values"]
    data: Any
    failure = None
    try:
        async for mode, data in eager.astream(inputs, config, context=context, stream_mode=modes):
            if mode == "updates":
                watcher.take(data)
            recorder.take(mode, data)
    except Exception as error:
        failure = error
    recorder.end(failure, await watcher.describe(graph, config))
    return recorder.steps


class _Recorder:
    def __init__(self, graph: Pregel) -> None:
        self.graph = graph
        self.steps: list[Step] = []
        self._state: State = {}
        self._number: int | None = None
        self._saved: dict[str, dict[str, Any]] = {}  # by task: its writes in an earlier run
        self._previous: list[str] = []
        self._silent: dict[str, None] = {}  # this step's tasks that have sent no result, in order
        self._reused: list[tuple[str, list[tuple[str, Frozen]]]] = []

    def _freeze(self, values: Any) -> State:
        return {key: Frozen(value) for key, value in state_of(self.graph, values).items()}

    async def begin(self, inputs: Any, config: RunnableConfig) -> None:
        if has_saver(self.graph):
            await self._read_thread(config)
        if isinstance(inputs, Command):
            given = [(key, Frozen(value)) for key, value in inputs._update_as_tuples()]
        else:
            given = list(self._freeze(inputs).items())
        self.steps = [Step(self._state, {START: Task(START, outcome="ran", writes=given)})]

    async def _read_thread(self, config: RunnableConfig) -> None:
        saver: Any = self.graph.checkpointer
        snapshot = await self.graph.aget_state(config)
        if not (saved := await saver.aget_tuple(snapshot.config)):
            return
        if snapshot.tasks:  # Asked for by its id, it lacks the writes of a half-finished step.
            snapshot = await self.graph.aget_state(snapshot.config)
        self._state = self._freeze(snapshot.values)
        for task, channel, value in saved.pending_writes or []:
            self._saved.setdefault(task, {})[channel] = value
        if (previous := saved.checkpoint["channel_values"].get("__previous__")) is not None:
            self._previous = [f"previous={describe(previous)}"]

    def take(self, mode: str, data: Any) -> None:
        if mode == "values":
            self._take_state(data)
        elif mode == "updates":
            for node, result in reused_result(data).items():
                self._take_reused(node, result)
        elif data["type"] == "task":
            if data["step"] != self._number:
                self._close_step()
                self.steps[-1].after, self._number = self._state, data["step"]
                self.steps.append(Step(self._state))
            self._take_start(data["payload"])
        elif data["type"] == "task_result":
            self._take_result(data["payload"])

    def _take_state(self, values: Any) -> None:
        if isinstance(values, dict) and "__interrupt__" in values:
            return
        if self.steps[-1].after is not None:  # A node tagged as hidden sends no other event.
            self._close_step()
            self.steps.append(Step(self._state))
        self.steps[-1].after = self._state = self._freeze(values)

    def _take_start(self, event: dict[str, Any]) -> None:
        step, name, given = self.steps[-1], event["name"], event["input"]
        task = step.tasks[event["id"]] = Task(name, sent="__pregel_push" in event["triggers"])
        if _HANDLED in self._saved.get(event["id"], {}):  # Only its handler runs again.
            task.outcome = "raised earlier"
        else:
            self._silent[event["id"]] = None
        match given:
            case (tuple(by_place), dict(by_name)) if task.sent:
                named = (f"{key}={describe(value)}" for key, value in by_name.items())
                task.call = f"{name}({', '.join([*map(describe, by_place), *named])})"
                # When its caller runs again, a finished task sends no result.
                if _RETURN in (saved := self._saved.get(event["id"], {})):
                    task.outcome, task.writes = "saved earlier", [(END, Frozen(saved[_RETURN]))]
            case _ if is_entrypoint(self.graph):
                takes = getattr(self.graph.nodes[name].bound, "func_accepts", ())
                previous = self._previous if "previous" in takes else []
                task.call = f"{name}({', '.join([describe(given), *previous])})"
            case _ if not task.sent:
                for key, value in state_of(self.graph, given).items():
                    if key not in step.before and key in self.graph.stream_channels_list:
                        step.defaults[key] = Frozen(value, " (default)")

    def _take_result(self, event: dict[str, Any]) -> None:
        # An error handler is the one node whose start is not streamed.
        task = self.steps[-1].tasks.setdefault(event["id"], Task(event["name"], sent=True))
        self._silent.pop(event["id"], None)
        if event["interrupts"] or isinstance(event["error"], CancelledError):
            return
        task.outcome = "raised" if event["error"] else "ran"
        task.error = describe_error(event["error"]) if event["error"] else ""
        task.writes = [
            (key, Frozen(write))
            for key, value in event["result"].items()
            for write in (value.get("$writes", [value]) if isinstance(value, dict) else [value])
        ]

    def _take_reused(self, node: str, result: Any) -> None:
        calls = [task for task in self.steps[-1].calls if task.node == node]
        if calls:  # A call is looked up in the cache as it is made.
            calls[-1].outcome, calls[-1].writes = "cached", [(END, Frozen(result))]
            return
        several = isinstance(result, list) and not isinstance(self.graph.stream_channels, str)
        updates = result if several else [result]
        self._reused.append(
            (node, [it for update in updates for it in self._freeze(update).items()])
        )

    def _close_step(self) -> None:
        """A reused result names only its node. It belongs to a task that sent no result."""
        tasks = self.steps[-1].tasks
        saved = {id_ for id_ in self._silent if self._saved.get(id_, {}).keys() - _NO_RESULT}
        silent: dict[str, deque[str]] = defaultdict(deque)
        for id_ in sorted(self._silent, key=lambda id_: id_ not in saved):
            silent[tasks[id_].node].append(id_)
        for node, writes in self._reused:
            id_ = silent[node].popleft() if silent[node] else node
            task = tasks.setdefault(id_, Task(node, sent=True))
            task.outcome, task.writes = "saved earlier" if id_ in saved else "cached", writes
        self._silent, self._reused = {}, []

    def end(self, error: Exception | None, pauses: list[str]) -> None:
        self._close_step()
        last = self.steps[-1]
        last.error, last.pauses = describe_error(error) if error else "", pauses
        outcomes = {task.outcome for task in last.nodes}
        out_of_steps = isinstance(error, GraphRecursionError) and "raised" not in outcomes
        stopped = "did not finish" in outcomes or (error and not out_of_steps)
        last.after = None if stopped else self._state
        if len(self.steps) > 1:
            self.steps[0].defaults = self.steps[1].defaults


def reducer_name(graph: Pregel, key: str) -> str:
    channel = graph.channels.get(key)
    if not isinstance(channel, BinaryOperatorAggregate):
        return "no reducer" if type(channel).__name__ == "LastValue" else type(channel).__name__
    reducer = channel.operator.func if isinstance(channel.operator, partial) else channel.operator
    name = getattr(reducer, "__name__", type(reducer).__name__)
    if getattr(reducer, "__module__", "") == "_operator":
        return f"operator.{name}"
    return "add_messages" if name == "_add_messages" else name
