from random import Random
from typing import Any

from langgraph.graph import START, StateGraph

from course_utils.checking import Case, Exercise, Wrong, expect, expect_type

support_state = Exercise(
    "support_state",
    hints=[
        "Only `orders` needs a reducer: `Annotated[list[str], your_function]`.",
        "Walk through `current + update`. For each number, drop any earlier copy and then append "
        "it. Slice at the end.",
    ],
)


def _after_updates(schema: Any, *updates: dict[str, Any]) -> dict[str, Any]:
    builder: Any = StateGraph(expect_type(schema, type))
    if set(builder.channels) == {"messages"}:
        raise NotImplementedError
    # The router makes LangGraph run each reducer twice, as the agent's will.
    builder.add_node("write", lambda state: updates[1]).add_edge(START, "write")
    result = builder.add_conditional_edges("write", lambda state: []).compile().invoke(updates[0])
    if missing := [key for key in updates[1] if key not in (result or {})]:
        raise Wrong("An update was dropped, since the state lacks its key.", key=missing[0])
    return result


@support_state.criterion("replaces customer, summary and approved, and adds messages")
def _plain_keys(schema: Any) -> None:
    first = {"customer": "maya", "summary": "Old.", "approved": ["call_1"]}
    second = {"customer": "omar", "summary": "New.", "approved": ["call_2"]}
    result = _after_updates(schema, first | {"messages": ["Hi"]}, second | {"messages": ["Ho"]})
    why = "These keys are replaced. An old approval that stayed on could pay a new refund."
    expect({key: result[key] for key in second}, second, why)
    expect(len(result["messages"]), 2, "messages must keep its reducer. Extend MessagesState.")
    empty = {"customer": "", "summary": "", "approved": []}
    result = _after_updates(schema, first, empty)
    why = "An empty update replaces the old value too, or no approval could be taken back."
    expect({key: result[key] for key in empty}, empty, why)


def _mentions(rng: Random, most: int) -> Case:
    numbers = [f"A{number}" for number in rng.sample(range(1000, 9999), most)]
    return {"current": rng.sample(numbers, min(most, 5) - 1), "update": rng.choices(numbers, k=4)}


def _merges(schema: Any, current: list[str], update: list[str]) -> None:
    mentions, given = current + update, list(update)
    got = _after_updates(schema, {"orders": current}, {"orders": update})["orders"]
    expect(update, given, "The reducer changed its argument.")
    by_latest = [number for at, number in enumerate(mentions, 1) if number not in mentions[at:]]
    mistakes = {
        "The update replaced the list, so orders has no reducer.": update,
        "Only the last MAX_ORDERS are kept.": by_latest,
        "Each number stands only once.": mentions,
        "A number that is mentioned again moves to the end.": list(dict.fromkeys(mentions))[-5:],
        "Repeats used up some of the places. Drop them first, and only then cut the list.": [
            number for number in by_latest if number in mentions[-5:]
        ],
    }
    expect(got, by_latest[-5:], "Keep the last MAX_ORDERS, in order of latest mention.", mistakes)
    if not current:
        got = _after_updates(schema, {"orders": update}, {})["orders"]
        why = (
            "A thread's first update skipped the reducer, since LangGraph could not make an empty "
            "value of its type. Write list[str], with no | None."
        )
        expect(got, by_latest, "A thread's first update may repeat a number.", {why: update})


support_state.criterion(
    "keeps each order once, the latest last",
    examples=[
        {"current": ["A1"], "update": ["A2"]},
        {"current": ["A1", "A2"], "update": ["A3", "A1"]},
        {"current": ["A1", "A2"], "update": ["A3", "A4", "A3"]},
        {"current": ["A1", "A2", "A3"], "update": []},
        {"current": [], "update": ["A1", "A2", "A3", "A1", "A4", "A2"]},
    ],
    generate=lambda rng: _mentions(rng, 4),
    count=2,
)(_merges)
support_state.criterion(
    "keeps only the last five",
    examples=[
        {"current": ["A1", "A2", "A3", "A4", "A5"], "update": update}
        for update in (["A6"], ["A5", "A4", "A5"], [f"A{n}" for n in range(16, 9, -1)] + ["A1"])
    ],
    generate=lambda rng: _mentions(rng, 12),
    count=1,
)(_merges)
