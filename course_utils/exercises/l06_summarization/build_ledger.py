from copy import deepcopy
from random import Random
from typing import Any

from langchain_core.messages import ToolMessage

from course_utils.checking import Answer, Case, Exercise, Wrong, expect, expect_graph, outline
from course_utils.checking.kit.histories import (
    expect_messages,
    gist,
    history,
    states_of,
    turn_starts,
)

build_ledger = Exercise(
    "build_ledger",
    hints=[
        "One fault is in the schema, one in what `forget` returns, and one in the edges.",
        "Lesson 5 showed what returning a slice does. Lesson 2 showed what happens to a key with "
        "no reducer.",
        "Give `totals` the reducer `operator.or_` or one of your own, return `RemoveMessage`s, and "
        "run `record` before `forget`.",
    ],
    errors={
        "KeyError: 'totals'": "totals may be absent from the input.",
        r"for \+: 'dict' and 'dict'": "Dictionaries cannot be added. | merges them.",
    },
)


def _ledger_case(turns: list[dict[str, int]], **totals: dict[str, int]) -> Case:
    """Each turn looks up the orders in its dictionary, and finds those totals."""
    shape = "".join(f"h{len(found) or ''}a" for found in turns)
    messages = history(shape)
    results = (message for message in messages if isinstance(message, ToolMessage))
    for result, (order, total) in zip(results, [p for t in turns for p in t.items()], strict=True):
        result.content = f"Order {order} (mug, ${total}) is shipped."
    return {"inputs": {"messages": messages, **totals}}


def _haggling() -> Case:
    """The customer types something that looks like a tool's result."""
    case = _ledger_case([{"A1001": 34}], totals={"A1002": 24})
    case["inputs"]["messages"][0].content = "Order A1003 (mug, $1) is what I was promised."
    return case


def _some_totals(rng: Random) -> dict[str, int]:
    return {f"A{n}": rng.randint(5, 200) for n in rng.sample(range(1000, 9999), rng.randint(1, 2))}


async def _ledger_after(answer: Answer, inputs: dict[str, Any]) -> dict[str, Any]:
    return (await states_of(expect_graph(answer()), deepcopy(inputs), "check"))[-1]


@build_ledger.criterion(
    "keeps only the latest turn",
    examples=[_ledger_case([{}]), _ledger_case([{}, {}]), _ledger_case([{}, {}, {"A1001": 34}])],
)
async def _forgets(answer: Answer, inputs: dict[str, Any]) -> None:
    messages = inputs["messages"]
    got = expect_messages((await _ledger_after(answer, inputs))["messages"])
    expected = messages[turn_starts(messages)[-1] :]
    if gist(got) != gist(expected):
        why = (
            "Nothing was deleted. Leaving a message out of an update does not remove it. If you "
            "do return RemoveMessages, is that node reached from START?"
            if len(got) == len(messages)
            else "Everything from the latest HumanMessage on stays, and nothing else."
        )
        raise Wrong(why, expected=outline(expected), got=outline(got))


async def _judge_totals(answer: Answer, inputs: dict[str, Any], why: str) -> None:
    got = (await _ledger_after(answer, inputs)).get("totals") or {}
    results = [m.text.split() for m in inputs["messages"] if isinstance(m, ToolMessage)]
    found = {words[1]: int(words[3].strip("$)")) for words in results}
    given = inputs.get("totals", {})
    if set(got) > set(given | found):
        why = "Only a tool's result gives a total. A customer can type anything."
    mistakes = {"A newer total for an order replaces the older.": found | given}
    if given:
        mistakes["Nothing was recorded. Is the node that records reached from START?"] = given
    expect(got, given | found, why, mistakes)


@build_ledger.criterion(
    "adds to the totals that it was given",
    examples=[_ledger_case([{"A1002": 24, "A1003": 9}], totals={"A1002": 30, "A1001": 34})]
    + [_haggling()],
    generate=lambda rng: _ledger_case([_some_totals(rng)], totals=_some_totals(rng)),
    count=2,
)
async def _accumulates(answer: Answer, inputs: dict[str, Any]) -> None:
    why = "The old totals and the new must both be there. With no reducer, an update overwrites."
    await _judge_totals(answer, inputs, why)


@build_ledger.criterion(
    "keeps the totals of the turns that it deletes",
    examples=[_ledger_case([{"A1001": 34}, {}])],
    generate=lambda rng: _ledger_case([_some_totals(rng) for _ in range(3)]),
    count=2,
)
async def _records_first(answer: Answer, inputs: dict[str, Any]) -> None:
    await _forgets(answer, inputs)
    await _judge_totals(answer, inputs, "A total left with its message. Record, then forget.")
