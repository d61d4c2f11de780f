"""What this lesson's checks share."""

from copy import deepcopy
from random import Random
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from course_utils.checking import Answer, Case, Wrong, describe, expect, expect_graph
from course_utils.model import offline_model
from course_utils.shop import PRODUCTS, SYSTEM_PROMPT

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


def conversation(rng: Random) -> Case:
    return {"messages": chatter(rng, rng.choice([3, 5]))}


def said(messages: Messages) -> list[str]:
    return [describe(message) for message in messages]


def expect_said(got: Messages, expected: Messages, why: str) -> None:
    expect(said(got), said(expected), why, show=lambda lines: ", ".join(lines) or "nothing")


REPLY = "Let me see."


def one_turn(answer: Answer, inputs: dict[str, Any]) -> tuple[dict[str, Any], Messages]:
    """A run's result, and what the model was sent."""
    model = offline_model([REPLY])
    result = expect_graph(answer(model)).invoke(deepcopy(inputs), {"recursion_limit": 20})
    why = "A run makes one call, to the model that your function was given."
    expect(len(model.provider.requests), 1, why, show="calls: {}".format)
    return result, model.provider.requests[0].messages


def expect_prompted(sent: Messages) -> None:
    if sent[0].type != "system" or SYSTEM_PROMPT not in sent[0].text:
        why = "What the model is sent must start with a system message that has SYSTEM_PROMPT."
        raise Wrong(why, sent=describe(sent))


def expect_whole(sent: Messages, messages: Messages) -> None:
    expect_prompted(sent)
    why = "A model knows only what it is sent. After the prompt, send the whole conversation."
    expect_said(sent[1:], messages, why)


def expect_no_prompt(stored: Messages) -> None:
    if any(message.type == "system" for message in stored):
        why = "The system prompt was stored. Send it to the model, and leave it out of the update."
        raise Wrong(why, stored=describe(stored))
