from copy import deepcopy
from random import Random

from langchain_core.messages import HumanMessage, SystemMessage, ToolMessage
from langgraph.graph import START, MessagesState, StateGraph

from course_utils.checking import Answer, Exercise, Wrong, describe, expect, expect_type
from course_utils.checking.kit.conditions import BLOCKS, BRACES, LONG_TEXT, dressed
from course_utils.checking.kit.graphs import run
from course_utils.checking.kit.nodes import call_node
from course_utils.checking.trial import current_trial
from course_utils.exercises.l03_messages._shared import Messages, talk, with_ids

mask_cards = Exercise(
    "mask_cards",
    hints=[
        "`add_messages` replaces a message when the update has one with the same id.",
        "For each `HumanMessage` with a card in it, make `HumanMessage(masked_text, "
        'id=message.id)`. Return the list of those under `"messages"`.',
    ],
    show=with_ids,
)


def _card(rng: Random) -> str:
    return rng.choice(["", " "]).join(str(rng.randint(1000, 9999)) for _ in range(4))


def _text(text: str) -> dict[str, str]:
    return {"type": "text", "text": text}


def _expect_masked(answer: Answer, messages: Messages, cards: list[str]) -> None:
    given = deepcopy(messages)  # An edit in place counts here, as in a graph. The guard finds it.
    update = call_node(answer, {"messages": given})
    if isinstance(update, list):
        why = 'A node returns an update: put the list in a dict, under "messages".'
        raise Wrong(why, got=describe(update))
    if update is not None or cards:
        expect_type(update, dict)
    if update and "messages" not in update:
        raise Wrong('The key of the update must be "messages".', got=describe(update))
    builder = StateGraph(MessagesState).add_node("mask", lambda state: update)
    after = run(builder.add_edge(START, "mask").compile(), {"messages": given})["messages"]
    if len(after) > len(messages):
        raise Wrong(
            "A message was added beside the original. To replace one, give it the same id.",
            got=describe(after),
        )
    others = {m.id for m in messages if not isinstance(m, HumanMessage)}
    if any(m.id in others and isinstance(m, HumanMessage) for m in after):
        why = "Mask only the HumanMessages. Another message was replaced by one, and lost its role."
        raise Wrong(why, got=describe(after))
    places, places_before = ([f"{m.id}: {m.type}" for m in side] for side in (after, messages))
    expect(places, places_before, "Each message keeps its place, its role and its id.")
    for old, new in zip(messages, after, strict=True):
        text = str(old.text)
        if isinstance(old, HumanMessage):
            for card in cards:
                text = text.replace(card, "[card]")
            why = "Every card number, in each of the customer's messages, becomes [card]."
        else:
            why = "Only the customer's messages are masked."
        expect(str(new.text), text, why)


_CARD, _OTHER, _UNEVEN = "4000 1234 5678 9010", "5100000000000008", "4111 11111111 1111"
_CROWDED = f" Not [card],\n{_UNEVEN}  or ({_CARD}), {_OTHER}, {_CARD}. Ref 12345678901234567890 "
_PHOTO = {"type": "image", "url": "mug.png"}
_RESULT = ToolMessage(f"Parcel {_CARD} is shipped.", tool_call_id="c1", id="m3")


@mask_cards.criterion(
    "replaces the message that holds a card",
    generate=lambda rng: {"card": _card(rng)},
    count=1,
    also=[BRACES, LONG_TEXT, BLOCKS],
)
def _one_card(answer: Answer, card: str) -> None:
    _expect_masked(answer, dressed(talk(f"Refund {card}, please.")), [card])
    if BLOCKS in current_trial().conditions:
        with_a_photo = HumanMessage([_text("Pay with "), _PHOTO, _text(card)], id="m1")
        _expect_masked(answer, [with_a_photo], [card])


@mask_cards.criterion(
    "masks all of the customer's cards, and nothing else",
    examples=[
        {"messages": talk(_CARD, "Oh.", "Sorry.")},
        {"messages": talk(_CROWDED, "Oh.", *[_OTHER, "Oh."] * 13, _UNEVEN)},
        {"messages": [*talk(_CARD, f"Your parcel is number {_CARD}."), _RESULT]},
        {"messages": [SystemMessage(f"Our account is {_CARD}.", id="m0"), *talk(_CARD)]},
    ],
    points=2,
)
def _every_card(answer: Answer, messages: Messages) -> None:
    _expect_masked(answer, messages, [_CARD, _OTHER, _UNEVEN])


@mask_cards.criterion("leaves the state and clean messages unchanged", guard=True, also=[BLOCKS])
def _masks_purely(answer: Answer) -> None:
    _expect_masked(answer, talk(" Where is A1002? Call 0113 4960 000. ", "On its way."), [])
    messages = dressed([*talk(f"{_CARD} again", "Oh."), HumanMessage([_text(_OTHER)], id="m3")])
    state = {"messages": deepcopy(messages)}
    call_node(answer, state)
    why = (
        "The node edited the state that it was given. Make a new message with the same id, and "
        "new content."
    )
    expect(state, {"messages": messages}, why)
