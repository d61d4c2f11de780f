"""Lesson 3: merging messages by id, and what is stored against what is sent."""

import inspect
from collections.abc import Callable
from copy import deepcopy
from random import Random
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langgraph.graph import add_messages

from course_utils.checking import (
    Case,
    Exercise,
    Wrong,
    describe,
    expect,
    expect_graph,
    expect_type,
)
from course_utils.exercises.reducers import expect_pure
from course_utils.model import offline_model
from course_utils.shop import ORDERS, PRODUCTS, SYSTEM_PROMPT

Answer = Callable[..., Any]
Messages = list[Any]


def _with_ids(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(item, BaseMessage) for item in value):
        return f"[{', '.join(f'{message.id}: {describe(message)}' for message in value)}]"
    return describe(value)


def _talk(*texts: str) -> Messages:
    """The customer and the model in turn, with the ids m1, m2 and so on."""
    roles = [HumanMessage, AIMessage]
    return [roles[at % 2](text, id=f"m{at + 1}") for at, text in enumerate(texts)]


def _chatter(rng: Random, length: int) -> Messages:
    return _talk(*(f"{rng.randint(2, 99)} {rng.choice(list(PRODUCTS))}" for _ in range(length)))


merge_messages = Exercise(
    "merge_messages",
    hints=[
        "Work on a copy of `current`. For each message of `update`, look for its id in the copy, "
        "which by then may hold earlier messages of the update.",
        "A dictionary keeps a key in its place when you assign to it again. Key one by "
        "`message.id`, fill it from both lists, and return its values as a list.",
    ],
    errors={"not subscriptable": 'A message is an object: write message.id, not message["id"].'},
    show=_with_ids,
)


def _names_in(answer: Answer) -> tuple[str, ...]:
    return answer.__code__.co_names if inspect.isfunction(answer) else ()


def _expect_merged(answer: Answer, current: Messages, update: Messages, why: str) -> None:
    if answer is add_messages or "add_messages" in _names_in(answer):
        raise Wrong("That is LangGraph's own reducer. This once, do the merging yourself.")
    expected = add_messages(list(current), list(update))
    ids = [message.id for message in update]
    mistakes = {
        "The replacement moved to the end. It takes the old message's place.": [
            *(message for message in current if message.id not in ids),
            *update,
        ],
        "The old message stayed. Where an id is seen again, the newer message wins.": [
            *current,
            *(message for message in update if message.id not in [old.id for old in current]),
        ],
    }
    got = expect_type(answer(list(current), list(update)), list)
    expect(got, expected, why, mistakes if len(set(ids)) == len(ids) else None, _with_ids)


def _new_only(rng: Random) -> Case:
    talk, cut = _chatter(rng, 5), rng.randint(0, 4)
    rng.shuffle(talk)
    return {"current": talk[:cut], "update": talk[cut:]}


def _edits(rng: Random) -> Case:
    update = rng.sample(_chatter(rng, 5), 3)
    return {"current": _chatter(rng, 3), "update": update}


@merge_messages.criterion(
    "appends messages with new ids",
    examples=[
        {"current": _talk("Hi"), "update": []},
        {"current": _talk("Yes"), "update": [HumanMessage("Yes", id="m2")]},
    ],
    generate=_new_only,
    count=8,
)
def _appends(answer: Answer, current: Messages, update: Messages) -> None:
    why = "A message with a new id goes on the end, even if its words are not new."
    _expect_merged(answer, current, update, why)


@merge_messages.criterion(
    "replaces a message where it stands",
    examples=[{"current": _talk("Hi", "Hello"), "update": _talk("Hey")}],
    generate=_edits,
    count=8,
)
def _replaces(answer: Answer, current: Messages, update: Messages) -> None:
    why = "A message whose id is in current replaces that one, and the rest are appended."
    _expect_merged(answer, current, update, why)


@merge_messages.criterion(
    "copes with an id that comes twice in the update",
    examples=[{"current": [], "update": _talk("Hi") + _talk("Hey")}],
    generate=lambda rng: {
        "current": _chatter(rng, 1),
        "update": _chatter(rng, 3) + _chatter(rng, 2),
    },
    count=3,
)
def _twice(answer: Answer, current: Messages, update: Messages) -> None:
    why = "Once the update itself has brought an id, a later message with it takes its place."
    _expect_merged(answer, current, update, why)


@merge_messages.criterion("leaves both arguments unchanged", generate=_edits, count=4, guard=True)
def _merges_purely(answer: Answer, current: Messages, update: Messages) -> None:
    expect_pure(answer, current, update)


mask_cards = Exercise(
    "mask_cards",
    hints=[
        "`add_messages` replaces a message when the update has one with the same id.",
        "For each `HumanMessage` with a card in it, make `HumanMessage(masked_text, "
        'id=message.id)`. Return the list of those under `"messages"`.',
    ],
    show=_with_ids,
)


def _card(rng: Random) -> str:
    return rng.choice(["", " "]).join(str(rng.randint(1000, 9999)) for _ in range(4))


def _expect_masked(answer: Answer, messages: Messages, cards: list[str]) -> None:
    update = answer({"messages": deepcopy(messages)})
    if isinstance(update, list):
        why = 'A node returns an update: put the list in a dict, under "messages".'
        raise Wrong(why, got=describe(update))
    if update is not None or cards:
        expect_type(update, dict)
    after: Any = add_messages(list(messages), (update or {}).get("messages", []))
    if len(after) > len(messages):
        raise Wrong(
            "A message was added beside the original. To replace one, give it the same id.",
            got=describe(after),
        )
    places, places_before = ([f"{m.id}: {m.type}" for m in side] for side in (after, messages))
    expect(places, places_before, "Each message keeps its place, its role and its id.")
    for old, new in zip(messages, after, strict=True):
        text = old.content
        if isinstance(old, HumanMessage):
            for card in cards:
                text = text.replace(card, "[card]")
            why = "Every card number, in each of the customer's messages, becomes [card]."
        else:
            why = "Only the customer's messages are masked."
        expect(new.content, text, why)


_CARD = "4000 1234 5678 9010"


@mask_cards.criterion(
    "replaces the message that holds a card",
    generate=lambda rng: {"card": _card(rng)},
    count=4,
)
def _one_card(answer: Answer, card: str) -> None:
    _expect_masked(answer, _talk(f"Refund {card}, please."), [card])


@mask_cards.criterion(
    "masks all of the customer's cards, and nothing else",
    examples=[
        {"messages": _talk(_CARD, "Oh.", "Sorry.")},
        {"messages": _talk(f"{_CARD} or {_CARD}", "Oh.", _CARD)},
        {"messages": _talk(_CARD, f"Your parcel is number {_CARD}.")},
        {"messages": [SystemMessage(f"Our account is {_CARD}.", id="m0"), *_talk(_CARD)]},
    ],
    points=2,
)
def _every_card(answer: Answer, messages: Messages) -> None:
    _expect_masked(answer, messages, [_CARD])


@mask_cards.criterion("leaves the state and clean messages unchanged", guard=True)
def _masks_purely(answer: Answer) -> None:
    _expect_masked(answer, _talk("Where is A1002?", "On its way."), [])
    state = {"messages": _talk(_CARD)}
    answer(state)
    why = "The node edited the state that it was given. Make a new message with the same id."
    expect(state, {"messages": _talk(_CARD)}, why)


def _conversation(rng: Random) -> Case:
    return {"messages": _chatter(rng, rng.choice([3, 5]))}


def _said(messages: Messages) -> list[str]:
    return [describe(message) for message in messages]


def _expect_said(got: Messages, expected: Messages, why: str) -> None:
    expect(_said(got), _said(expected), why, show=lambda lines: ", ".join(lines) or "nothing")


_REPLY = "Let me see."


def _one_turn(answer: Answer, inputs: dict[str, Any]) -> tuple[dict[str, Any], Messages]:
    """A run's result, and what the model was sent."""
    model = offline_model([_REPLY])
    result = expect_graph(answer(model)).invoke(deepcopy(inputs), {"recursion_limit": 20})
    why = "A run makes one call, to the model that your function was given."
    expect(len(model.provider.requests), 1, why, show="calls: {}".format)
    return result, model.provider.requests[0].messages


def _expect_prompted(sent: Messages) -> None:
    if sent[0].type != "system" or SYSTEM_PROMPT not in sent[0].text:
        why = "What the model is sent must start with a system message that has SYSTEM_PROMPT."
        raise Wrong(why, sent=describe(sent))


def _expect_whole(sent: Messages, messages: Messages) -> None:
    _expect_prompted(sent)
    why = "A model knows only what it is sent. After the prompt, send the whole conversation."
    _expect_said(sent[1:], messages, why)


def _expect_no_prompt(stored: Messages) -> None:
    if any(message.type == "system" for message in stored):
        why = "The system prompt was stored. Send it to the model, and leave it out of the update."
        raise Wrong(why, stored=describe(stored))


build_assistant = Exercise(
    "build_assistant",
    hints=[
        "Look at three things in turn: the list that the model is sent, the list that `answer` "
        "returns, and when each message object is made.",
        "`add_messages` takes a bare string for the customer's words, and a message whose id it "
        "has seen for a correction.",
        'Send `[prompt, *state["messages"]]`, return `[reply]`, and make the sign-off\'s '
        "`AIMessage` inside its node.",
    ],
)

_SIGN_OFF = "Is there anything else?"


@build_assistant.criterion("sends the whole conversation", generate=_conversation, count=2)
def _sends_all(answer: Answer, messages: Messages) -> None:
    _expect_whole(_one_turn(answer, {"messages": messages})[1], messages)


@build_assistant.criterion("sends the system prompt without storing it")
def _prompt_is_not_stored(answer: Answer) -> None:
    result, sent = _one_turn(answer, {"messages": _talk("Hi")})
    _expect_prompted(sent)
    _expect_no_prompt(result["messages"])


@build_assistant.criterion("stores the reply as the model's", generate=_conversation, count=1)
def _stores_reply(answer: Answer, messages: Messages) -> None:
    result, _ = _one_turn(answer, {"messages": messages})
    stored = [message for message in result["messages"] if message.type != "system"]
    if describe(HumanMessage(_REPLY)) in _said(stored):
        why = "The reply was stored as the customer's. A bare string becomes a HumanMessage."
    else:
        why = "A run adds the reply and then the sign-off, both as AI messages."
    _expect_said(stored, [*messages, AIMessage(_REPLY), AIMessage(_SIGN_OFF)], why)


@build_assistant.criterion("signs off on every turn")
def _signs_off(answer: Answer) -> None:
    graph = expect_graph(answer(offline_model([_REPLY, _REPLY])))
    messages: Messages = []
    for why in (
        "A turn ends with SIGN_OFF.",
        "The second sign-off replaced the first. A message object that is reused keeps its id.",
    ):
        inputs = {"messages": [*messages, HumanMessage("Hi")]}
        messages = graph.invoke(inputs, {"recursion_limit": 20})["messages"]
        expect(messages[-1].text, _SIGN_OFF, why)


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
        r"^KeyError: 'A\d": "A customer can name an order that does not exist. Pass over it.",
    },
)


def _asks(*texts: str, **carried: str) -> Case:
    return {"inputs": {"messages": _talk(*texts), **carried}}


def _names_orders(rng: Random) -> Case:
    old, first, last = rng.sample(list(ORDERS), 3)
    unknown = f"A{rng.randint(2000, 9999)}"
    return _asks(f"Not {first} but {last}, or {unknown}", order_id=old) | {"expected_order": last}


_NEW_ORDER = [
    _asks("Where is A1002?") | {"expected_order": "A1002"},
    _asks("Hi", "Hello", "Where is A1004?") | {"expected_order": "A1004"},
]
_NO_NEW_ORDER = [
    _asks("Hi") | {"expected_order": None},
    _asks("Is it A9999?") | {"expected_order": None},
    _asks("Any news?", order_id="A1004") | {"expected_order": "A1004"},
    _asks("A1001", "Or A1003?", "Neither", order_id="A1002") | {"expected_order": "A1002"},
]


@build_order_desk.criterion("adds one reply to the conversation", generate=_conversation, count=2)
def _converses(answer: Answer, messages: Messages) -> None:
    result, sent = _one_turn(answer, {"messages": messages})
    _expect_whole(sent, messages)
    _expect_no_prompt(result["messages"])
    why = "messages keeps what it had, and gains the model's reply as an AI message."
    _expect_said(result["messages"], [*messages, AIMessage(_REPLY)], why)
    corrected = _talk("Hi") + _talk("Hey")
    if len(_one_turn(answer, {"messages": corrected})[0]["messages"]) > 2:
        why = "A correction stands beside its original. The reducer must be add_messages."
        raise Wrong(why, given=f"messages = {_with_ids(corrected)}")


@build_order_desk.criterion(
    "notes the last real order named", examples=_NEW_ORDER, generate=_names_orders, count=2
)
def _notes_order(answer: Answer, inputs: dict[str, Any], expected_order: str) -> None:
    why = "order_id becomes the last order in the newest message that is also in ORDERS."
    expect(_one_turn(answer, inputs)[0].get("order_id"), expected_order, why)


@build_order_desk.criterion("otherwise leaves order_id alone", examples=_NO_NEW_ORDER, guard=True)
def _keeps_order(answer: Answer, inputs: dict[str, Any], expected_order: str | None) -> None:
    why = "The newest message names no real order, so the update must leave order_id out."
    expect(_one_turn(answer, inputs)[0].get("order_id", "absent"), expected_order or "absent", why)


@build_order_desk.criterion(
    "tells the model about that order, and no other",
    examples=[_NEW_ORDER[0], _NO_NEW_ORDER[0], _NO_NEW_ORDER[2]],
    generate=_names_orders,
    count=2,
    points=2,
)
def _briefs_model(answer: Answer, inputs: dict[str, Any], expected_order: str | None) -> None:
    _, sent = _one_turn(answer, inputs)
    _expect_prompted(sent)
    prompt = sent[0].text
    if expected_order and not (
        expected_order in prompt and ORDERS[expected_order]["status"] in prompt.lower()
    ):
        raise Wrong(
            "The system message must give the number and status of the order that is open now, "
            "even one named in this very turn. (A node sees order_id only if the schema that its "
            "state is annotated with has that key.)",
            sent=describe(sent[0]),
        )
    if any(number in prompt for number in ORDERS if number != expected_order):
        raise Wrong("The system message tells of an order that is not open.", sent=describe(prompt))
