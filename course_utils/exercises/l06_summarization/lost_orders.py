import re
from random import Random
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from course_utils.checking import Answer, Case, Exercise, expect, expect_type
from course_utils.checking.kit.calls import calling, tool_call
from course_utils.checking.kit.conditions import BLOCKS, LONG_TEXT, PADDING

Messages = list[BaseMessage]

_PHOTO = {"type": "image", "mime_type": "image/png", "base64": "iVBORw0K/A7003+g"}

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
    calls = [tool_call("lookup", f"call_{n}", **args) for n, args in enumerate(arguments, 1)]
    status = "error" if result.startswith("Error") else "success"
    results = [ToolMessage(result, tool_call_id=call["id"], status=status) for call in calls]
    return {"messages": [calling(*calls, text=said), *results], "summary": "Nothing."}


def _judge_losses(answer: Answer, messages: Messages, summary: str) -> None:
    texts = [str(message.text) for message in messages]
    calls = [call["args"] for m in messages for call in getattr(m, "tool_calls", ())]
    numbers = re.findall(r"A\d{4}", f"{texts} {calls}")
    expected = sorted({number for number in numbers if number not in summary})
    got = expect_type(answer(messages, summary), list)
    if {"A7001", "A7002"} & set(map(str, got)):
        why = "Part of an id was taken for an order. Search only the text and the calls' args."
    elif "A7003" in got:
        why = "That came from a photo's data, which is in .content. Read message.text."
    elif any(number not in numbers and str(number) not in summary for number in got):
        why = "This is not an order number of any message. If you join texts, put a space between."
    elif any(number not in expected for number in got):
        why = "A number is lost only if the messages have it and it is nowhere in the summary."
    elif missed := set(expected) - set(got):
        in_text = any(number in text for number in missed for text in texts)
        why = (
            "A number in a message's text was missed. Look at every number of every message."
            if in_text
            else "A number in a tool call's arguments was missed. It is not in the text, it may "
            "be a key, lie at any depth or follow a line break, and one message may hold "
            "several calls."
        )
    else:
        why = "Give each number once, in sorted order."
    expect(got, expected, why)


lost_orders.criterion(
    "finds the numbers that the summary lacks",
    examples=[
        {"messages": [HumanMessage("A1002 or A1001?")], "summary": summary}
        for summary in ("", "A1001.", "Orders:\nA1001/A1002 (and A1003).", "1001 g, A100.")
    ]
    + [
        {
            "messages": [HumanMessage(f"#A{1030 - n}-") for n in range(30)],
            "summary": "x" * 2000 + " A1009",
        }
    ]
    + [{"messages": [], "summary": "A1001"}]
    + [{"messages": [SystemMessage("The open order is A0004.")], "summary": ""}]
    + [
        {
            "messages": [HumanMessage("A1001, in A4 paper, to flat B2001 or a2002 in 2030.")],
            "summary": "",
        }
    ]
    + [{"messages": [HumanMessage([{"type": "text", "text": "A1001"}, _PHOTO])], "summary": ""}],
    generate=_mentions,
    count=5,
    points=2,
    also=[LONG_TEXT, BLOCKS],
)(_judge_losses)

lost_orders.criterion(
    "looks in tool calls and results",
    examples=[
        _looked_up({"order_id": "A1001"}),
        _looked_up({"customer": "omar"}, result="A1003"),
        _looked_up({"customer": "omar"}, result="Error: A1003 is locked."),
        _looked_up({"orders": ["A1004", "A1005"], "count": 2}),
        _looked_up({"order_id": "A1001"}, {"order_id": "A1002"}, said="A1003 can wait."),
        _looked_up({"filter": {"notes": ["about A1002 or A1003"]}}),
        _looked_up({"refunds": {"A1001": 34}}, {"A1002": "refund"}),
        _looked_up(*({"order_id": f"A100{n}"} for n in range(5)), {"note": PADDING + "A1005"})
        | {"summary": "A1002 is late."},
        {
            "messages": [
                m for n in range(12) for m in _looked_up({"id": f"A10{n:02}"})["messages"]
            ],
            "summary": "Nothing.",
        },
        _looked_up({"note": "Cracked:\nA1002"}),
        {"messages": [HumanMessage("Is it plan A"), AIMessage("1000 grams.")], "summary": ""},
        {
            "messages": [
                calling(tool_call("lookup", "call-A7001", order_id="A1001"), id="run-A7002"),
                ToolMessage("Shipped.", tool_call_id="call-A7001"),
            ],
            "summary": "Nothing.",
        },
    ],
    also=[LONG_TEXT, BLOCKS],
)(_judge_losses)
