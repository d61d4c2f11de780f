from collections.abc import Callable
from random import Random
from typing import Any

from langchain_core.messages import HumanMessage, RemoveMessage
from langgraph.graph import START, MessagesState, StateGraph

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect

wrap_subgraph = Exercise(
    "wrap_subgraph",
    hints=[
        "Define the node inside `wrap_subgraph` and return it. In the node, invoke the subgraph "
        "and compare the ids before and after.",
        "Returning the subgraph's messages takes care of additions and edits. Add a "
        "`RemoveMessage` for each id that it no longer has.",
    ],
    errors={"ID that doesn't exist": "The parent can only remove a message that it has."},
)


def _changes(*kinds: str) -> Callable[[Random], Case]:
    def generate(rng: Random) -> Case:
        ids = [f"m{number}" for number in rng.sample(range(100), 4)]
        chosen = rng.sample(ids, len(ids))
        picks = {"removes": chosen[: rng.randint(1, 2)], "edits": chosen[2:3], "adds": ["new"]}
        return {"ids": ids} | {kind: picks[kind] for kind in kinds}

    return generate


def _run_wrapped(answer: Answer, ids: list[str], **changes: list[str]) -> None:
    removes, edits, adds = (changes.get(kind, []) for kind in ("removes", "edits", "adds"))
    runs = []

    def change(state: MessagesState) -> dict[str, Any]:
        runs.append([message.id for message in state["messages"]])
        written = [HumanMessage(f"{it} edited", id=it) for it in edits]
        written += [HumanMessage(it, id=it) for it in adds]
        return {"messages": [*(RemoveMessage(id=it) for it in removes), *written]}

    node = answer(StateGraph(MessagesState).add_node(change).add_edge(START, "change").compile())
    if not (callable(node) or hasattr(node, "invoke")):
        raise Wrong("wrap_subgraph must return the node, a function.", got=describe(node))
    parent: Any = StateGraph(MessagesState).add_node("node", node).add_edge(START, "node").compile()
    result = parent.invoke({"messages": [HumanMessage(it, id=it) for it in ids]})
    expect(runs, [ids], "The subgraph must run exactly once, on all of the parent's messages.")
    got = [message.text for message in result["messages"]]
    expected = [f"{it} edited" if it in edits else it for it in ids + adds if it not in removes]
    if set(removes) & set(got):
        why = "A shorter list deletes nothing. The parent needs a RemoveMessage of its own."
    elif set(edits) & set(got):
        why = "An edited message keeps its id, so passing on only new ids loses the edit."
    elif set(adds) - set(got):
        why = "What the subgraph added is missing. A slice at the old length can miss it."
    else:
        why = "The parent's messages must end up the same as the subgraph's."
    expect(got, expected, why)


wrap_subgraph.criterion(
    "passes on removals",
    examples=[{"ids": ["m1", "m2"], "removes": it} for it in (["m1"], ["m2"], ["m1", "m2"])],
    generate=_changes("removes"),
    count=2,
)(_run_wrapped)
wrap_subgraph.criterion(
    "passes on additions and edits",
    examples=[{"ids": ["m1"]}, {"ids": ["m1"], "adds": ["m2"]}, {"ids": ["m1"], "edits": ["m1"]}],
    guard=True,
)(_run_wrapped)
wrap_subgraph.criterion(
    "passes on all three at once", generate=_changes("removes", "edits", "adds"), count=3
)(_run_wrapped)
