"""Lesson 6: when to summarize, what a summary loses, and the summarizing graph."""

from collections.abc import Callable
from copy import deepcopy
from random import Random
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.messages.utils import count_tokens_approximately
from langgraph.graph import END

from course_utils.checking import Case, Exercise, Wrong, describe, expect, expect_graph, outline
from course_utils.exercises.histories import (
    asking_for,
    expect_messages,
    gist,
    history,
    random_turns,
    states_of,
    turn_starts,
)

Answer = Callable[..., Any]
Messages = list[BaseMessage]

route_by_tokens = Exercise(
    "route_by_tokens",
    hints=[
        "Look at the last message's `tool_calls` first, and count tokens only if there are none.",
        "Find the position of the latest `HumanMessage`, and pass the slice before it to "
        "`count_tokens_approximately`.",
    ],
    errors={"KeyError: 'summary'": "The summary may be absent, and this router does not need it."},
    show=outline,
)


def _weighed(old: str, latest: str, spare: int, **others: str) -> Case:
    """A case whose limit is the size of the old turns, plus `spare`."""
    max_tokens = count_tokens_approximately(history(old)) + spare
    return {"state": {"messages": history(old + latest), **others}, "max_tokens": max_tokens}


def _route(answer: Answer, state: dict[str, Any], max_tokens: int) -> Any:
    label = answer(state, max_tokens)
    if label not in ("tools", "summarize", END):
        raise Wrong(
            'The labels are "tools", "summarize" and the constant END.', got=describe(label)
        )
    return label


@route_by_tokens.criterion(
    "summarizes when the old turns are over the limit, and not before",
    # Those just under the limit come first, so that a miscount is not taken for a >=.
    examples=[_weighed("ha", "ha", 1), _weighed("ha", "ha", -1), _weighed("", "h2a", 1)]
    + [_weighed("ha", "ha", 1, summary="The customer is called Maya."), _weighed("hah", "ha", -1)]
    + [_weighed("ha", "ha", 0)],
    generate=lambda rng: _weighed(random_turns(rng, 1, 4), "h1a", rng.choice([-9, -1, 1, 9])),
    points=2,
)
def _by_size(answer: Answer, state: dict[str, Any], max_tokens: int) -> None:
    tokens = count_tokens_approximately(state["messages"][: turn_starts(state["messages"])[-1]])
    label = _route(answer, state, max_tokens)
    expected = "summarize" if tokens > max_tokens else END
    if label == expected:
        return
    if label == "tools":
        why = "Only the last message can ask for tools. Earlier calls have been answered."
    elif label == END:
        why = "The old turns are over the limit. Count the tokens of all their messages."
    elif tokens == max_tokens:
        why = "Exactly max_tokens is not over the limit."
    else:
        why = "Count only what would go: the messages before the latest HumanMessage."
    raise Wrong(why, counted=f"{tokens} old tokens", expected=repr(expected), got=repr(label))


@route_by_tokens.criterion(
    "lets a tool round finish first", examples=[_weighed("", "h", 99), _weighed("ha", "h", -5)]
)
def _tools_first(answer: Answer, state: dict[str, Any], max_tokens: int) -> None:
    state["messages"].append(asking_for(["call_1"]))
    if (label := _route(answer, state, max_tokens)) != "tools":
        raise Wrong(
            "A call is waiting for its result. That comes before anything else.",
            given=f"state = {outline(state)}\nmax_tokens = {max_tokens}",
            expected="'tools'",
            got=repr(label),
        )


lost_orders = Exercise(
    "lost_orders",
    hints=[
        '`re.findall(r"A\\d{4}", text)` lists the order numbers in a text.',
        "A message that calls a tool often has no text. Its numbers are in "
        '`call["args"]` for each of its `tool_calls`, and `str()` turns those into text.',
        "Collect the numbers in a set, subtract the set found in the summary, and sort.",
    ],
    errors={"attribute 'tool_calls'": "Only an AIMessage has tool_calls."},
)


def _mentions(rng: Random) -> Case:
    numbers = [f"A{number}" for number in rng.sample(range(1000, 9999), 5)]
    first, second, third = numbers[:3]
    return {
        "messages": [
            HumanMessage(f"Where are {first}, {second} and {third}?"),
            AIMessage(f"Do you mean {numbers[3]} or {first}?"),
        ],
        "summary": f"About {' and '.join(rng.sample(numbers, 2))}.",
    }


def _looked_up(*arguments: dict[str, Any], said: str = "", result: str = "Shipped.") -> Case:
    calls = [{"name": "lookup", "args": a, "id": f"call_{n}"} for n, a in enumerate(arguments, 1)]
    results = [ToolMessage(result, tool_call_id=call["id"]) for call in calls]
    return {"messages": [AIMessage(said, tool_calls=calls), *results], "summary": "Nothing."}


def _judge_losses(answer: Answer, messages: Messages, summary: str) -> None:
    got = answer(deepcopy(messages), summary)
    if not isinstance(got, list):
        raise Wrong("Return a list.", got=describe(got))
    said = str([(m.text, getattr(m, "tool_calls", "")) for m in messages])
    numbers = (said[at : at + 5] for at in range(len(said)) if said[at] == "A")
    expected = sorted({n for n in numbers if n[1:].isdigit() and n not in summary})
    if any(number not in expected for number in got):
        why = "A number is lost only if the messages have it and the summary does not."
    elif missed := set(expected) - set(got):
        in_text = any(number in message.text for number in missed for message in messages)
        why = (
            "A number in a message's text was missed. Look at every number of every message."
            if in_text
            else "A number in a tool call's arguments was missed. It is not in the text, and one "
            "message may hold several calls."
        )
    else:
        why = "Give each number once, in sorted order."
    expect(got, expected, why)


lost_orders.criterion(
    "finds the numbers that the summary lacks",
    examples=[
        {"messages": [HumanMessage("A1002 or A1001?")], "summary": summary}
        for summary in ("", "A1001.", "A1001, A1002 and A1003.")
    ]
    + [{"messages": [SystemMessage("The open order is A1004.")], "summary": ""}],
    generate=_mentions,
    points=2,
)(_judge_losses)

lost_orders.criterion(
    "looks in tool calls and results",
    examples=[
        _looked_up({"order_id": "A1001"}),
        _looked_up({"customer": "omar"}, result="A1003"),
        _looked_up({"orders": ["A1004", "A1005"], "count": 2}),
        _looked_up({"order_id": "A1001"}, {"order_id": "A1002"}, said="A1003 can wait."),
    ],
)(_judge_losses)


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
