from copy import deepcopy
from random import Random
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect

Messages = list[BaseMessage]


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
