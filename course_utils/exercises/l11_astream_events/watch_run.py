from contextlib import suppress
from random import Random
from typing import Any, TypedDict

from langchain_core.callbacks import adispatch_custom_event
from langchain_core.runnables import ensure_config
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph

from course_utils.checking import Answer, Case, Exercise, Wrong, expect
from course_utils.checking.kit.graphs import on_thread
from course_utils.checking.kit.streams import PiecesModel
from course_utils.exercises.l11_astream_events._shared import result

watch_run = Exercise(
    "watch_run",
    hints=[
        "Two faults are in the `if`. The third is an argument that is never used.",
        "The root's last event is an `on_chain_end` whose `parent_ids` is empty. The config is "
        "the second argument of `astream_events`.",
    ],
    errors={
        "Checkpointer requires": "The config never reached the graph. Pass it on.",
        "No checkpointer set": "The graph may have no checkpointer. Take the state from an event.",
        "(NoneType|bool).*await": "on_event is an ordinary function. Call it without await.",
        "The line is dead": "The graph handled this error. An error event does not end a run.",
        "KeyError: 'output'": "Only an end event has an output. Test the event's kind too.",
    },
)


class _Bill(TypedDict):
    total: int
    order_id: str


def _bill(rng: Random) -> Case:
    return {"total": rng.randint(10, 99)}


async def _ask_carrier() -> None:
    await adispatch_custom_event("audit", "A1")
    await PiecesModel(pieces=["Hi"]).ainvoke("Hi")
    raise ConnectionError("The line is dead.")


_CARRIER = StructuredTool(
    coroutine=_ask_carrier, name="carrier", description="Asks.", args_schema={}
)
_POSTAGE = (
    StateGraph(_Bill).add_node("post", lambda state: {"total": 5}).add_edge(START, "post").compile()
)


async def _watch(
    answer: Answer, total: int, name: str, thread: str | None = None, asks_carrier: bool = False
) -> None:
    runs: list[Any] = []
    events: list[Any] = []

    def on_event(event: Any) -> bool:
        events.append(event)
        return True

    async def add_postage(state: _Bill) -> dict[str, Any]:
        runs.append(ensure_config())
        if asks_carrier:
            with suppress(ConnectionError):
                await _CARRIER.ainvoke({})
        postage = await _POSTAGE.ainvoke(state)
        return {"total": state["total"] + postage["total"]}

    builder = StateGraph(_Bill).add_node(add_postage).add_edge(START, "add_postage")
    graph = builder.compile(InMemorySaver() if thread else None, name=name)
    config = (
        on_thread(thread, shop="Leeds") | {"tags": ["shop"], "metadata": {"till": 2}}
        if thread
        else {}
    )
    state = await result(answer(graph, {"total": total, "order_id": "A1"}, config, on_event))
    mistakes = {
        "No event matched. The root ends with on_chain_end, whatever its name, and its "
        "parent_ids is an empty list.": None,
        "This is an inner graph's state. The root has no parent_ids.": {
            "total": 5,
            "order_id": "A1",
        },
    }
    why = "The final state is the output in the root's end event."
    expect(state, {"total": total + 5, "order_id": "A1"}, why, mistakes)
    expect(len(runs), 1, "The graph must run only once.", show="runs: {}".format)
    depths = [len(e["parent_ids"]) for e in events if e["event"].endswith(("_start", "_end"))]
    kinds, due = {event["event"] for event in events}, {"on_chain_stream"}
    if asks_carrier:
        due |= {"on_chat_model_stream", "on_custom_event", "on_tool_error"}
    if depths != [0, 1, *[2, 3, 3] * asks_carrier, 2, 3, 3, 2, 1, 0] or not due <= kinds:
        raise Wrong("on_event must be given every event, once, the last one included.")
    [seen] = runs
    kept = "shop" in seen["tags"] and "shop" in seen["configurable"] and "till" in seen["metadata"]
    if thread and not (kept and seen["recursion_limit"] == 40):
        raise Wrong("A config holds more than the thread. Pass all of it on, unchanged.")


@watch_run.criterion("passes on the events and returns the final state", generate=_bill, count=1)
async def _default_name(answer: Answer, total: int) -> None:
    await _watch(answer, total, "LangGraph", asks_carrier=True)

    async def fail(state: _Bill) -> None:
        raise TimeoutError

    failing = StateGraph(_Bill).add_node(fail).add_edge(START, "fail").compile()
    with suppress(TimeoutError):
        await result(answer(failing, {"total": total}, {}, lambda event: None))
        raise Wrong("The run failed, so there is no final state. Let the error through.")


@watch_run.criterion("finds the root under any name", generate=_bill, count=1)
async def _any_name(answer: Answer, total: int) -> None:
    await _watch(answer, total, "add_postage")


@watch_run.criterion("runs with the config", generate=_bill, count=1)
async def _with_config(answer: Answer, total: int) -> None:
    await _watch(answer, total, "LangGraph", thread="maya-1")
