"""What this lesson's checks share."""

from copy import deepcopy
from random import Random
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from course_utils.checking import Answer, Case, Wrong, describe, expect, expect_graph
from course_utils.checking.kit.conditions import LONG_TEXT, PADDING, scripted_model
from course_utils.checking.kit.graphs import run
from course_utils.checking.kit.histories import history
from course_utils.checking.kit.replies import expect_prompted, expect_said, expect_sent
from course_utils.checking.trial import current_trial
from course_utils.shop import PRODUCTS

Messages = list[Any]


def with_ids(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(item, BaseMessage) for item in value):
        return f"[{', '.join(f'{message.id}: {describe(message)}' for message in value)}]"
    return describe(value)


def talk(*texts: str) -> Messages:
    """The customer and the model in turn, with the ids m1, m2 and so on."""
    roles = [HumanMessage, AIMessage]
    return [roles[at % 2](text, id=f"m{at + 1}") for at, text in enumerate(texts)]


def chatter(rng: Random, length: int) -> Messages:
    return talk(*(f"{rng.randint(2, 99)} {rng.choice(list(PRODUCTS))}" for _ in range(length)))


SIGN_OFF = "Is there anything else?"
LOST_CALL = {
    "KeyError: 'tool_call_id'|Unexpected message type: tool": "A later conversation held a tool's "
    "result, which is more than a role and a text. Send the message objects themselves."
}
# Longer than any window, with repeats, with two in a row from each side, and with a tool's result.
_LONG_TALK = [
    *history("a hh1aa"),
    *(m.model_copy(update={"id": f"n{m.id}"}) for m in talk(*["Yes.", SIGN_OFF] * 13, "Yes.")),
]


def conversation(rng: Random) -> Case:
    return {"messages": chatter(rng, rng.choice([3, 5]))}


REPLY = "Let me see.\nOne moment."


def reply() -> str:
    """What the model says under the present conditions."""
    return PADDING * (LONG_TEXT in current_trial().conditions) + REPLY


def one_turn(answer: Answer, inputs: dict[str, Any]) -> tuple[dict[str, Any], Any]:
    """A run's result, and the model's request."""
    return turns_of(answer, [inputs])[0]


def turns_of(answer: Answer, runs: list[dict[str, Any]]) -> list[tuple[dict[str, Any], Any]]:
    """`one_turn` for each input, all on one graph."""
    model = scripted_model([reply()] * len(runs))
    graph, requests, turns = expect_graph(answer(model)), model.provider.requests, []
    for inputs in runs:
        result = run(graph, deepcopy(inputs))
        why = "A run makes one call, to the model that your function was given."
        expect(len(requests), 1, why, show="calls: {}".format)
        turns.append((result, requests.pop()))
    return turns


def whole_turns(answer: Answer, messages: Messages) -> list[tuple[Messages, Messages]]:
    """What was given and stored, in this conversation and then in another customer's long one."""
    talks = [messages] if current_trial().conditions else [messages, _LONG_TALK]
    turns = turns_of(answer, [{"messages": each} for each in talks])
    expect_whole(turns[0][1], messages)
    for _, request in turns[1:]:
        if any(messages[0].text in message.text for message in request.messages):
            why = "The next customer was sent part of this conversation. Keep it in the state only."
            raise Wrong(why, sent=describe(request.messages))
        try:
            expect_whole(request, _LONG_TALK)
        except Wrong as wrong:
            wrong.rows["given"] = f"a conversation of {len(_LONG_TALK)} messages"
            raise
    return [(given, result["messages"]) for given, (result, _) in zip(talks, turns, strict=True)]


def expect_whole(request: Any, messages: Messages) -> None:
    expect_prompted(request)
    expect_sent(request, messages)
    if [message.type for message in request.messages].count("system") > 1:
        raise Wrong("Send one system message, with all in it.", sent=describe(request.messages))


def expect_gained(stored: Messages, messages: Messages, texts: list[str], why: str) -> None:
    """System messages apart, `stored` is `messages` and then these texts from the model."""
    if any(message.type == "human" and message.text in texts for message in stored):
        why = "Our words were stored as the customer's. A bare string becomes a HumanMessage."
    spoken = [message for message in stored if message.type != "system"]
    expect_said(spoken, [*messages, *map(AIMessage, texts)], why)
    why = "The earlier messages were stored again under new ids. Return only what is new."
    expect([m.id for m in spoken[: len(messages)]], [m.id for m in messages], why)
