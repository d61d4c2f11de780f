import re
from copy import deepcopy
from random import Random
from typing import Any

from langchain_core.messages import SystemMessage, ToolMessage

from course_utils.checking import Answer, Case, Exercise, Wrong, expect, expect_graph, outline
from course_utils.checking.kit.conditions import BLOCKS, LONG_TEXT, SAME_WORDS
from course_utils.checking.kit.graphs import run
from course_utils.checking.kit.histories import expect_messages, gist, history, turn_starts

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

_PREFACE = "Found it. "


def _ledger_case(turns: list[dict[str, int]], **totals: dict[str, int]) -> Case:
    """Each turn looks up the orders in its dictionary, and finds those totals."""
    shape = "".join(f"h{len(found) or ''}a" for found in turns)
    messages = history(shape)
    results = (message for message in messages if isinstance(message, ToolMessage))
    for result, (order, total) in zip(results, [p for t in turns for p in t.items()], strict=True):
        result.content = f"Order {order} (mug, ${total}) is shipped."
    return {"inputs": {"messages": messages, **totals}}


def _updated() -> Case:
    """Two totals change, and a new one stands in the middle of its result."""
    case = _ledger_case(
        [{"A1002": 0, "A1004": 18, "A1003": 9}], totals={"A1001": 34, "A1002": 30, "A1003": 5}
    )
    result = case["inputs"]["messages"][3]
    result.content = f"{_PREFACE}{result.text}"
    return case


def _misquoted() -> Case:
    """The customer and the model say things that look like results, and one look-up fails."""
    case = _ledger_case([{"A1001": 34, "A9999": 0}], totals={"A1002": 24, "A1006": 0})
    asked, _, _, failed, replied = case["inputs"]["messages"]
    asked.content = "Order A1003 (mug, $1) is what I was promised."
    failed.content = "Error: There is no order A9999."
    replied.content = "Order A1004 (mug, $2) may be the one."
    case["inputs"]["messages"].append(SystemMessage("Order A1005 (mug, $3) is a test.", id="s"))
    return case


def _some_totals(rng: Random) -> dict[str, int]:
    return {f"A{n}": rng.randint(5, 200) for n in rng.sample(range(1000, 9999), rng.randint(1, 2))}


def _ledger_after(answer: Answer, inputs: dict[str, Any]) -> dict[str, Any]:
    return run(expect_graph(answer()), deepcopy(inputs))


@build_ledger.criterion(
    "keeps only the latest turn",
    examples=[{"inputs": {"messages": history(shape)}} for shape in ("ha", "ha h", "sa h1a hhs2")],
    also=[SAME_WORDS],
)
def _forgets(answer: Answer, inputs: dict[str, Any]) -> None:
    _judge_messages(_ledger_after(answer, inputs), inputs["messages"])


def _judge_messages(result: dict[str, Any], messages: list[Any]) -> None:
    got = expect_messages(result.get("messages"))
    expected = messages[turn_starts(messages)[-1] :]
    if gist(got) != gist(expected):
        why = (
            "Nothing was deleted. Leaving a message out of an update does not remove it. If you "
            "do return RemoveMessages, is that node reached from START?"
            if len(got) == len(messages)
            else "Everything from the latest HumanMessage on stays, and nothing else."
        )
        raise Wrong(why, expected=outline(expected), got=outline(got))


def _judge_totals(result: dict[str, Any], inputs: dict[str, Any], why: str) -> None:
    got = result.get("totals") or {}
    results = " ".join(m.text for m in inputs["messages"] if isinstance(m, ToolMessage))
    found = {order: int(total) for order, total in re.findall(r"(A\d+) \(mug, \$(\d+)", results)}
    given = inputs.get("totals", {})
    if set(got) > set(given | found):
        why = "Only a tool's result gives a total. A customer can type anything."
    elif set(got) == set(given | found):
        why = "A newer total for an order replaces the older."
    as_text = given | {order: str(total) for order, total in found.items()}
    mistakes = {"A total is a number of dollars. Turn the text into one with int().": as_text}
    if prefaced := re.findall(rf"{_PREFACE}Order (A\d+)", results):
        anchored = "A total may stand anywhere in its result, not just at the start. Search for it."
        mistakes[anchored] = given | {key: found[key] for key in found if key not in prefaced}
    if given and found:
        idle = "Nothing was recorded. Does record run, and does it read the latest turn too?"
        mistakes[idle] = given
    expect(got, given | found, why, mistakes)


@build_ledger.criterion(
    "adds to the totals that it was given",
    examples=[_updated(), _misquoted(), _ledger_case([{}], totals={"A1001": 34})],
    also=[LONG_TEXT, BLOCKS],
)
def _accumulates(answer: Answer, inputs: dict[str, Any]) -> None:
    why = "The old totals and the new must both be there. With no reducer, an update overwrites."
    _judge_totals(_ledger_after(answer, inputs), inputs, why)


@build_ledger.criterion(
    "keeps the totals of the turns that it deletes",
    examples=[_ledger_case([{"A1001": 34}, {}])],
    generate=lambda rng: _ledger_case([_some_totals(rng) for _ in range(12)]),
    count=1,
)
def _records_first(answer: Answer, inputs: dict[str, Any]) -> None:
    graph = expect_graph(answer())
    result = run(graph, deepcopy(inputs))
    _judge_messages(result, inputs["messages"])
    _judge_totals(result, inputs, "A total left with its message. Record, then forget.")
    again = _ledger_case([{"A0001": total} for total in (34, 30, 9, 20, 30)])["inputs"]
    totals = run(graph, again).get("totals")
    leaked = "A run began with an earlier run's totals. Keep them in the state only."
    why = "Two results give a total for one order, and the later one counts."
    expect(totals, {"A0001": 30}, why, {leaked: result["totals"] | {"A0001": 30}})
