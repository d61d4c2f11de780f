from random import Random
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, expect_type
from course_utils.checking.kit.calls import calling, tool_call
from course_utils.checking.kit.conditions import BLOCKS, CALLS_WITH_TEXT


def _with_arguments(messages: list[BaseMessage]) -> str:
    lines = []
    for message in messages:
        if isinstance(message, ToolMessage):
            lines.append(f"result of {message.tool_call_id}, status {message.status}")
        elif calls := getattr(message, "tool_calls", None):
            lines.append(", ".join(f"{c['id']}: {c['name']}({c['args']})" for c in calls))
        else:
            lines.append(describe(message))
    return "\n".join(lines)


unsafe_refunds = Exercise(
    "unsafe_refunds",
    hints=[
        "Walk through the messages once, in order. Keep a set of the orders seen so far, and a "
        "set of the orders that a refund was asked for.",
        "A result has only a `tool_call_id`. So when a `lookup_order` call goes by, note its "
        "order under its id, and count the order as seen only when the result arrives.",
    ],
    errors={
        "attribute 'tool_calls'": "Only an AIMessage has tool_calls.",
        "KeyError: 'order_id'": "Other tools have other arguments. Look at the call's name first.",
    },
    show=_with_arguments,
)

_TOOLS = {"look": "lookup_order", "refund": "refund_order", "track": "track_parcel"}
_TOOLS |= {name: name for name in ("lookup_order_notes", "refund_order_status")}


def _case(*rounds: str, **unsafe: str) -> Case:
    """A round is calls such as "look A1001, refund A1003", or "human" for a new turn.

    A call that ends in "fails" has an error as its result, and one that ends in "lost" has none.
    One that ends in "empty" succeeds with no text.
    `unsafe` maps the id of each unsafe call to the reason.
    """
    messages: list[BaseMessage] = [SystemMessage("Be kind."), HumanMessage("Refund my order.")]
    made = 0
    for text in rounds:
        if text == "human":
            messages += [AIMessage("Anything else?"), HumanMessage("Yes, please.")]
            continue
        calls, results = [], []
        for verb, subject, *fate in map(str.split, text.split(", ")):
            made += 1
            args = {"order_id": subject} if verb in _TOOLS else {"product": subject}
            calls.append(tool_call(_TOOLS.get(verb, verb), f"c{made}", **args))
            status: Any = "error" if fate == ["fails"] else "success"
            if fate != ["lost"]:
                # Only the status tells a failure, and only the id tells whose result this is.
                said = "Error: none. It replaces A1001." if status == "success" else "It is done."
                said *= fate != ["empty"]
                results.append(ToolMessage(said, tool_call_id=f"c{made}", status=status))
        messages += [calling(*calls), *reversed(results)]
    return {"messages": messages, "_unsafe": unsafe}


def _judge(answer: Answer, messages: list[BaseMessage], _unsafe: dict[str, str]) -> None:
    got = expect_type(answer(messages), list)
    rows = {"expected": describe(list(_unsafe)), "got": describe(got)}
    calls = [call for message in messages for call in getattr(message, "tool_calls", ())]
    refunds = [call["id"] for call in calls if call["name"] == "refund_order"]
    if any(item not in refunds for item in got):
        raise Wrong("The list must hold the ids of refund_order calls, and nothing else.", **rows)
    for call_id, why in _unsafe.items():
        if call_id not in got:
            raise Wrong(why, **rows)
    if any(item not in _unsafe for item in got):
        raise Wrong("A safe call was listed: it is the first refund of an order seen.", **rows)
    expect(got, list(_unsafe), "List each unsafe call once, in the order they were made.")


_UNSEEN = "A refund with no earlier lookup of that same order was missed."
_TOO_SOON = "The lookup's result had not arrived when the model asked for this refund."
_FAILED = "A lookup whose result is an error shows the model nothing."
_AGAIN = "A second call to refund the same order was missed."


def _two_orders(rng: Random) -> Case:
    seen, other = (f"A{number}" for number in rng.sample(range(1000, 9999), 2))
    return _case(f"look {seen}", f"refund {other}, refund {seen}", c2=_UNSEEN)


unsafe_refunds.criterion(
    "finds the refunds of orders that were not looked up",
    examples=[
        _case(),
        _case("refund A1001", c1=_UNSEEN),
        _case("look A1001", "refund A1001"),
        _case("track A1001, lookup_order_notes A1001", "refund A1001", c3=_UNSEEN),
        _case("look A1001", "refund_order_status A1001, refund_order_status A1003", "refund A1001"),
        _case("look A10012, look A100, look a1001", "refund A1001", c4=_UNSEEN),
        _case("look A1001", "look A1003", "refund A1001", "refund A1003"),
        _case("refund A1001", "look A1001", c1=_UNSEEN),
        _case("look A1001", "human", "check_stock mug, look A1001", "refund A1001 lost"),
        _case("look A1001", *["human"] * 13, "refund A1001"),
        _case("check_stock mug", ", ".join(f"refund A{n}" for n in range(1012, 1000, -1)))
        | {"_unsafe": {f"c{n}": _UNSEEN for n in range(2, 14)}},
    ],
    generate=_two_orders,
    count=3,
    also=[CALLS_WITH_TEXT, BLOCKS],
)(_judge)

unsafe_refunds.criterion(
    "counts a lookup only once it has succeeded",
    examples=[
        _case("look A1001, refund A1001", c2=_TOO_SOON),
        _case("look A1001 lost", "human", "refund A1001", c2=_TOO_SOON),
        _case("look A1001 fails", "refund A1001", c2=_FAILED),
        _case("look A1001 fails, look A1003", "refund A1003, refund A1001", c4=_FAILED),
        _case("look A1001, look A1003 fails", "refund A1003, refund A1001", c3=_FAILED),
        _case("look A1001", "look A1001 fails", "refund A1001"),
        _case("look A1001 fails", "look A1001 empty", "refund A1001"),
        _case("look A1001, look A1001 fails, track A1001 fails", "refund A1001"),
    ],
)(_judge)

unsafe_refunds.criterion(
    "finds a second refund of one order",
    examples=[
        _case("look A1001", "refund A1001, refund A1001", c3=_AGAIN),
        _case("look A1001", "refund A1001 fails", "human", "refund A1001", c3=_AGAIN),
        _case("refund A1001", "look A1001", "refund A1001", c1=_UNSEEN, c3=_AGAIN),
        _case("refund A1001", "refund A1001", c1=_UNSEEN, c2=_AGAIN),
        _case("look A1001", "refund A1001 lost", "look A1001", "refund A1001", c4=_AGAIN),
        _case(
            "look A1001, look A1003",
            "refund A1001, refund A1003, refund A1001, refund A1001",
            c5=_AGAIN,
            c6=_AGAIN,
        ),
    ],
)(_judge)
