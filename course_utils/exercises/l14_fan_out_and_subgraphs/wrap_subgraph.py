from copy import deepcopy
from random import Random
from typing import Any

from langchain_core.messages import (
    AIMessage,
    HumanMessage,
    RemoveMessage,
    SystemMessage,
    ToolMessage,
)
from langgraph.graph import START, MessagesState, StateGraph, add_messages

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect
from course_utils.checking.kit.calls import calling, tool_call
from course_utils.checking.kit.graphs import run

wrap_subgraph = Exercise(
    "wrap_subgraph",
    hints=[
        "Define the node inside `wrap_subgraph` and return it. In the node, invoke the subgraph "
        "and compare the ids before and after.",
        "Returning the subgraph's messages takes care of additions and edits. Add a "
        "`RemoveMessage` for each id that it no longer has.",
    ],
    errors={
        "ID that doesn't exist": "The parent can only remove a message that it has. "
        "Remove the ids that are in its state and not in the subgraph's result."
    },
)


def _message(id: str, text: str = "Yes.", name: str | None = None) -> Any:
    """The id's last digit decides the role. Most have one text, so only ids tell them apart."""
    fields: dict[str, Any] = {"id": id, "name": name}
    if id.endswith("0"):
        return SystemMessage(text, **fields)
    if id.endswith("7"):
        return calling(tool_call("lookup_order"), text=text.removeprefix("Yes."), id=id)
    if id.endswith("8"):
        return ToolMessage(text, tool_call_id="call_1", **fields)
    return (AIMessage if id.endswith("4") else HumanMessage)(text, **fields)


def _changes(rng: Random) -> Case:
    ids = [f"m{number}" for number in rng.sample(range(100), 4)]
    chosen = rng.sample(ids, len(ids))
    removes = chosen[: rng.randint(1, 2)]
    return {"ids": ids, "removes": removes, "edits": chosen[2:3], "adds": ["new"]}


def _run_wrapped(answer: Answer, ids: list[str], **changes: list[str]) -> None:
    removes, edits, signs, adds = (
        changes.get(it, []) for it in ("removes", "edits", "signs", "adds")
    )
    written = [_message(it, "Edited.") for it in edits]
    written += [_message(it, name="maya") for it in signs]
    written += map(_message, adds)
    update: Any = [*map(RemoveMessage, removes), *written]
    runs = []

    def change(state: MessagesState) -> dict[str, Any]:
        runs.append([message.id for message in state["messages"]])
        return {"messages": deepcopy(update) if runs[-1] == ids else []}

    node = answer(StateGraph(MessagesState).add_node(change).add_edge(START, "change").compile())
    if not (callable(node) or hasattr(node, "invoke")):
        raise Wrong("wrap_subgraph must return the node, a function.", got=describe(node))
    parent: Any = StateGraph(MessagesState).add_node("node", node).add_edge(START, "node").compile()
    given: Any = [*map(_message, ids)]
    got = run(parent, {"messages": deepcopy(given)})["messages"]
    expect(runs, [ids], "The subgraph must run exactly once, on all of the parent's messages.")
    if set(removes) & {message.id for message in got}:
        why = (
            "A shorter list deletes nothing. The parent needs a RemoveMessage for each id that is "
            "gone, even if another message has the same text."
        )
    elif any(message in given for message in got if message.id in edits + signs):
        why = "An edit keeps the id, and may keep the text, so a filter on those loses the edit."
    elif set(adds) - {message.id for message in got}:
        why = "What the subgraph added is missing. A slice at the old length can miss it."
    else:
        why = "The parent's messages must end up the same as the subgraph's."
    expect(got, add_messages(given, update), why, show=_listed)
    if not (adds and removes):
        return
    stranger = [HumanMessage("Hello.", id="other")]
    why = "The next conversation was affected by this one. Keep nothing between runs."
    expect(run(parent, {"messages": stranger})["messages"], stranger, why, show=_listed)


def _listed(messages: Any) -> str:
    return ", ".join(f"{m.id}: {m.text!r}" + f" by {m.name}" * bool(m.name) for m in messages)


wrap_subgraph.criterion(
    "passes on removals",
    examples=[{"ids": ["m1", "m2"], "removes": it} for it in (["m1"], ["m2"], ["m1", "m2"])],
)(_run_wrapped)
wrap_subgraph.criterion(
    "passes on additions and edits",
    examples=[
        {"ids": ["m1"]},
        {"ids": [], "adds": ["m1"]},
        {"ids": ["m1", "m2"], "edits": ["m1"], "signs": ["m2"]},
    ],
    guard=True,
)(_run_wrapped)
wrap_subgraph.criterion(
    "passes on all three at once",
    examples=[
        {
            "ids": [f"m{number}" for number in range(30)],
            "removes": [f"m{number}" for number in (0, *range(4, 17), 29)],
            "edits": ["m1", "m18", "m20", "m24"],
            "adds": [f"m{number}" for number in range(50, 34, -1)],
        }
    ],
    generate=_changes,
    count=1,
)(_run_wrapped)
