"""Records a run as supersteps: which nodes ran, what they wrote, and the state on either side."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from langgraph.channels import BinaryOperatorAggregate
from langgraph.pregel import Pregel
from langgraph.types import Command

from course_utils.display.running import has_saver
from course_utils.display.values import describe, describe_error, is_messages, state_of

# Values are put into words at once, because a later node or reducer may change them in place.
Frozen = str | list[BaseMessage]


@dataclass
class Step:
    before: dict[str, Frozen]
    nodes: list[str] = field(default_factory=list)
    writes: list[tuple[str, str, Frozen]] = field(default_factory=list)  # node, key, value
    after: dict[str, Frozen] | None = None  # None if the run stopped in this step
    error: str = ""
    interrupt: str = ""


def _freeze(value: Any) -> Frozen:
    if isinstance(value, BaseMessage):
        return [value]
    return list(value) if is_messages(value) else describe(value)


def _freeze_state(values: Any) -> dict[str, Frozen]:
    return {key: _freeze(value) for key, value in state_of(values).items()}


async def record(graph: Pregel, inputs: Any, config: RunnableConfig, context: Any) -> list[Step]:
    """Step 0 is the input. A run that raises or pauses ends on the step where it did."""
    state = _freeze_state((await graph.aget_state(config)).values) if has_saver(graph) else {}
    given = _freeze_state(inputs.update if isinstance(inputs, Command) else inputs)
    steps = [Step(state, ["__start__"], [("", key, value) for key, value in given.items()])]
    number = None
    tasks: dict[str, tuple[bool, str]] = {}  # by id: whether a Send made it, and its node
    results: dict[str, list[tuple[str, Frozen]]] = {}
    data: Any

    def close() -> None:
        # Parallel nodes finish in any order; their writes are applied in the order of the tasks.
        for task, (_, node) in sorted(tasks.items(), key=lambda item: item[1]):
            steps[-1].nodes.append(node)
            steps[-1].writes += [(node, *write) for write in results.get(task, [])]
        tasks.clear()

    try:
        async for mode, data in graph.astream(
            inputs, config, context=context, stream_mode=["debug", "values"]
        ):
            if mode == "values":
                if not (isinstance(data, dict) and "__interrupt__" in data):
                    steps[-1].after = state = _freeze_state(data)
            elif data["type"] == "task":
                if data["step"] != number:
                    close()
                    steps[-1].after, number = state, data["step"]
                    steps.append(Step(state))
                task = data["payload"]
                tasks[task["id"]] = ("__pregel_push" in task["triggers"], task["name"])
            elif data["type"] == "task_result":
                task = data["payload"]
                results[task["id"]] = _writes(task["result"])
                if task["interrupts"]:
                    steps[-1].interrupt = describe(task["interrupts"][0]["value"])
    except Exception as error:
        steps[-1].error = describe_error(error)
    close()
    if steps[-1].interrupt:
        steps[-1].after = None
    elif not steps[-1].error:
        steps[-1].after = state
    return steps


def _writes(result: dict[str, Any]) -> list[tuple[str, Frozen]]:
    return [
        (key, _freeze(write))
        for key, value in result.items()
        for write in (value.get("$writes", [value]) if isinstance(value, dict) else [value])
    ]


def reducer_name(graph: Pregel, key: str) -> str:
    channel = graph.channels.get(key)
    if not isinstance(channel, BinaryOperatorAggregate):
        return "no reducer" if type(channel).__name__ == "LastValue" else type(channel).__name__
    reducer = channel.operator.func if isinstance(channel.operator, partial) else channel.operator
    name = getattr(reducer, "__name__", type(reducer).__name__)
    if getattr(reducer, "__module__", "") == "_operator":
        return f"operator.{name}"
    return "add_messages" if name == "_add_messages" else name
