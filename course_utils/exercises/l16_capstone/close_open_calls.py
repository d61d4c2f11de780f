from typing import Any

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

from course_utils.checking import Answer, Case, Exercise, Wrong, expect, outline
from course_utils.checking.kit.calls import calling, tool_call
from course_utils.checking.kit.histories import expect_messages
from course_utils.checking.kit.purity import call_purely

_CUT_SHORT = "This call was cut short, and may not have run."

close_open_calls = Exercise(
    "close_open_calls",
    hints=[
        "First collect the `tool_call_id` of every result. Then build the new list in one pass.",
        "Straight after copying an AI message, append a result for each of its calls that is not "
        "in that set.",
    ],
    errors={"no attribute 'tool_calls'": "Only an AIMessage has tool_calls."},
    show=outline,
)


def _cut_history(*rounds: str) -> Case:
    """A turn for each round. A call is answered ("a"), empty ("0"), failed ("e") or open ("-")."""
    messages: list[Any] = []
    for turn, calls in enumerate(rounds):
        ids = {f"c{turn}{place or ''}": mark for place, mark in enumerate(calls)}
        look_ups = (tool_call("lookup_order", id_, order_id="A1") for id_ in ids)
        messages += [HumanMessage("Where?"), calling(*look_ups, text="Let me see." * (turn % 2))]
        messages += [
            ToolMessage(
                "ok" * (mark != "0"), tool_call_id=id_, status="error" if mark == "e" else "success"
            )
            for id_, mark in ids.items()
            if mark != "-"
        ]
    return {"messages": messages}


def _untidy_history() -> Case:
    """Long, with results out of order, and with every kind of message after an open call."""
    messages = _cut_history("-aaa-", *[""] * 9)["messages"]
    messages[2:5] = messages[4:1:-1]
    endings: list[list[Any]] = [[AIMessage("Sorry.")], [SystemMessage("Be kind.")], [], []]
    for number, following in enumerate(endings):
        messages += [calling(tool_call("refund_order", f"r{number}")), *following]
    return {"messages": messages}


def _closes(answer: Answer, messages: list[Any]) -> None:
    before = list(messages)
    closed = expect_messages(call_purely(answer, messages=messages))
    if closed is messages:
        raise Wrong("This is the argument itself. Return a new list, even if nothing is open.")
    originals = {*map(id, before)}  # Comparing messages is slow, and only a copy needs it.
    kept: list[Any] = []
    new: list[Any] = []
    for message in closed:
        (kept if id(message) in originals or message in before else new).append(message)
    expect(kept, before, "Every message must stay, in its order.", show=outline)
    waiting: list[str] = []
    for message in [*closed, HumanMessage("The end")]:
        if not isinstance(message, ToolMessage):
            if waiting:
                why = "A call has no result directly after its message."
                raise Wrong(why, call=waiting[0], got=outline(closed))
            waiting = [call["id"] for call in getattr(message, "tool_calls", [])]
        elif message.tool_call_id in waiting:
            waiting.remove(message.tool_call_id)
        else:
            why = "A result stands apart from its call. It must follow that call's message."
            if sum(getattr(m, "tool_call_id", None) == message.tool_call_id for m in closed) > 1:
                why = "A call that had a result was given a second."
            raise Wrong(why, got=outline(closed))
    for added in new:
        why = "What you add is a ToolMessage that says CUT_SHORT, with an error status."
        expect((added.content, getattr(added, "status", None)), (_CUT_SHORT, "error"), why)


close_open_calls.criterion(
    "closes a call at the end", examples=[_cut_history("-"), _cut_history("a", "--")]
)(_closes)
close_open_calls.criterion(
    "closes calls anywhere, and only the open ones",
    examples=[
        _cut_history("-", ""),
        _cut_history("-0", "e"),
        _cut_history("a-"),
        _untidy_history(),
    ],
    generate=lambda rng: _cut_history(*rng.choices(["", "a", "-", "a-", "-a", "aa", "-a-"], k=4)),
    count=3,
)(_closes)
close_open_calls.criterion(
    "leaves a whole history as it is",
    examples=[_cut_history(), _cut_history("", "aa"), {"messages": [SystemMessage("Be kind.")]}],
    guard=True,
)(_closes)
