from random import Random
from typing import Any

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect
from course_utils.checking.kit.conditions import BLOCKS, LONG_TEXT, REAL_MESSAGES
from course_utils.checking.kit.replies import expect_no_prompt, expect_prompted
from course_utils.checking.trial import current_trial
from course_utils.exercises.l03_messages._shared import (
    LOST_CALL,
    Messages,
    conversation,
    expect_gained,
    expect_whole,
    one_turn,
    reply,
    talk,
    turns_of,
    whole_turns,
    with_ids,
)
from course_utils.shop import ORDERS

build_order_desk = Exercise(
    "build_order_desk",
    hints=[
        "Inherit from `MessagesState` and add `order_id`. Two nodes in a row will do: one notes "
        "the order, and one calls the model.",
        "The first node keeps those of `ORDER_NUMBER.findall(...)` that are in `ORDERS`. If there "
        "are none it returns `{}`, which changes nothing.",
        'The second node reads `state.get("order_id")`, adds a sentence to the prompt if there is '
        "one, and returns only the reply.",
    ],
    errors={
        "^KeyError: 'order_id'": "order_id is absent until an order is named. Read it with get().",
        r"^KeyError: 'A\d": "A customer can name an order that does not exist. Skip it.",
        **LOST_CALL,
    },
)


def _asks(*texts: str, **carried: str) -> Case:
    return {"inputs": {"messages": talk(*texts), **carried}}


def _names_orders(rng: Random) -> Case:
    old, first, last = rng.sample(list(ORDERS), 3)
    unknown = f"A{rng.randint(2000, 9999)}"
    return _asks(f"Not {first} but {last}, or {unknown}, A1006, A0001", order_id=old) | {
        "expected_order": last
    }


_NEW_ORDER = [
    _asks("Where is A1002?") | {"expected_order": "A1002"},
    _asks("A1001,A1005,A1003,A1001", order_id="A1001") | {"expected_order": "A1001"},
    _asks("A1004", "Hello", "A1001\n(A1003)/A1005 please") | {"expected_order": "A1005"},
]
_NO_NEW_ORDER = [
    _asks("Is it A9999, or 1002?") | {"expected_order": None},
    _asks("A1001", "Or A1003?", "Neither") | {"expected_order": None},
    _asks("Is it A1006?", order_id="A1003") | {"expected_order": "A1003"},
    _asks("A1001", "Or A1003?", "Neither", order_id="A1002") | {"expected_order": "A1002"},
]


def _expect_one_reply(stored: Messages, given: Messages) -> None:
    expect_no_prompt(stored)
    why = "messages keeps what it had, and gains the model's reply as an AI message."
    expect_gained(stored, given, [reply()], why)


@build_order_desk.criterion(
    "adds one reply to the conversation",
    generate=conversation,
    count=1,
    also=REAL_MESSAGES,
)
def _converses(answer: Answer, messages: Messages) -> None:
    for given, stored in whole_turns(answer, messages):
        _expect_one_reply(stored, given)
    if current_trial().conditions:
        return
    corrected = talk("Hi") + talk("Hey")
    if len(one_turn(answer, {"messages": corrected})[0]["messages"]) > 2:
        why = "A correction stands beside its original. The reducer must be add_messages."
        raise Wrong(why, given=f"messages = {with_ids(corrected)}")


@build_order_desk.criterion(
    "notes the last real order named",
    examples=_NEW_ORDER,
    generate=_names_orders,
    count=1,
    also=[LONG_TEXT, BLOCKS],
)
def _notes_order(answer: Answer, inputs: dict[str, Any], expected_order: str) -> None:
    why = "order_id becomes the last order in the newest message that is also in ORDERS."
    lost = {"The result has no order_id. Is it returned, and is it a key of the schema?": None}
    expect(one_turn(answer, inputs)[0].get("order_id"), expected_order, why, lost)


@build_order_desk.criterion("otherwise leaves order_id alone", examples=_NO_NEW_ORDER, guard=True)
def _keeps_order(answer: Answer, inputs: dict[str, Any], expected_order: str | None) -> None:
    why = "The newest message names no real order, so the update must leave order_id out."
    inputs["messages"][-1].id = "A1005"
    by_id = {"A message's id was taken for an order. Search only the message's text.": "A1005"}
    order_id = one_turn(answer, inputs)[0].get("order_id", "absent")
    expect(order_id, expected_order or "absent", why, by_id)


@build_order_desk.criterion(
    "tells the model about that order, and no other",
    examples=[_NEW_ORDER[0], *_NO_NEW_ORDER[1:]],
    generate=_names_orders,
    count=1,
    points=2,
)
def _briefs_model(answer: Answer, inputs: dict[str, Any], expected_order: str | None) -> None:
    is_new = expected_order != inputs.get("order_id")
    (result, request), *later = turns_of(answer, [inputs, *[{"messages": talk("Hi")}] * is_new])
    expect_prompted(request)
    prompt = request.messages[0].text
    if expected_order and not (
        expected_order in prompt and ORDERS[expected_order]["status"] in prompt.lower()
    ):
        raise Wrong(
            "The system message must give the number and status of the order that is open now, "
            "even one named in this very turn. (A node sees order_id only if the schema that its "
            "state is annotated with has that key.)",
            sent=describe(prompt),
        )
    if any(number in prompt for number in ORDERS if number != expected_order):
        raise Wrong("The system message tells of an order that is not open.", sent=describe(prompt))
    for _, stranger in later:
        if any(expected_order in message.text for message in stranger.messages):
            why = "The next customer's model was told of this order. Build each prompt in its run."
            raise Wrong(why, sent=describe(stranger.messages))
    if expected_order:  # With an order open, an answer may take another path.
        expect_whole(request, inputs["messages"])
        _expect_one_reply(result["messages"], inputs["messages"])
