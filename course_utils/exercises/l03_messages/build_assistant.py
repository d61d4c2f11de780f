from langchain_core.messages import AIMessage, HumanMessage

from course_utils.checking import Answer, Exercise, describe, expect, expect_graph
from course_utils.exercises.l03_messages._shared import (
    REPLY,
    Messages,
    conversation,
    expect_no_prompt,
    expect_prompted,
    expect_said,
    expect_whole,
    one_turn,
    said,
    talk,
)
from course_utils.model import offline_model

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


@build_assistant.criterion("sends the whole conversation", generate=conversation, count=2)
def _sends_all(answer: Answer, messages: Messages) -> None:
    expect_whole(one_turn(answer, {"messages": messages})[1], messages)


@build_assistant.criterion("sends the system prompt without storing it")
def _prompt_is_not_stored(answer: Answer) -> None:
    result, sent = one_turn(answer, {"messages": talk("Hi")})
    expect_prompted(sent)
    expect_no_prompt(result["messages"])


@build_assistant.criterion("stores the reply as the model's", generate=conversation, count=1)
def _stores_reply(answer: Answer, messages: Messages) -> None:
    result, _ = one_turn(answer, {"messages": messages})
    stored = [message for message in result["messages"] if message.type != "system"]
    if describe(HumanMessage(REPLY)) in said(stored):
        why = "The reply was stored as the customer's. A bare string becomes a HumanMessage."
    else:
        why = "A run adds the reply and then the sign-off, both as AI messages."
    expect_said(stored, [*messages, AIMessage(REPLY), AIMessage(_SIGN_OFF)], why)


@build_assistant.criterion("signs off on every turn")
def _signs_off(answer: Answer) -> None:
    graph = expect_graph(answer(offline_model([REPLY, REPLY])))
    messages: Messages = []
    for why in (
        "A turn ends with SIGN_OFF.",
        "The second sign-off replaced the first. A message object that is reused keeps its id.",
    ):
        inputs = {"messages": [*messages, HumanMessage("Hi")]}
        messages = graph.invoke(inputs, {"recursion_limit": 20})["messages"]
        expect(messages[-1].text, _SIGN_OFF, why)
