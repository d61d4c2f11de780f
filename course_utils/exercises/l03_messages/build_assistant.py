from copy import deepcopy

from langchain_core.messages import HumanMessage

from course_utils.checking import Answer, Exercise, expect, expect_graph
from course_utils.checking.kit.conditions import BLOCKS, LONG_TEXT, REAL_MESSAGES, scripted_model
from course_utils.checking.kit.graphs import run
from course_utils.checking.kit.replies import expect_no_prompt, expect_prompted, expect_said
from course_utils.exercises.l03_messages._shared import (
    LOST_CALL,
    REPLY,
    SIGN_OFF,
    Messages,
    conversation,
    expect_gained,
    one_turn,
    reply,
    talk,
    whole_turns,
)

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
    errors=LOST_CALL,
)


@build_assistant.criterion(
    "sends the whole conversation",
    generate=conversation,
    count=1,
    also=REAL_MESSAGES,
)
def _sends_all(answer: Answer, messages: Messages) -> None:
    for given, stored in whole_turns(answer, messages):
        kept = [message for message in stored if message.type != "system"][: len(given)]
        expect_said(kept, given, "The state keeps every message that it had, as it was.")


@build_assistant.criterion("sends the system prompt without storing it")
def _prompt_is_not_stored(answer: Answer) -> None:
    result, request = one_turn(answer, {"messages": talk("Hi")})
    expect_prompted(request)
    expect_no_prompt(result["messages"])


@build_assistant.criterion(
    "stores the reply as the model's", generate=conversation, count=1, also=[LONG_TEXT, BLOCKS]
)
def _stores_reply(answer: Answer, messages: Messages) -> None:
    result, _ = one_turn(answer, {"messages": messages})
    why = "A run adds the reply and then the sign-off, both as AI messages."
    expect_gained(result["messages"], messages, [reply(), SIGN_OFF], why)


@build_assistant.criterion("signs off on every turn")
def _signs_off(answer: Answer) -> None:
    model = scripted_model([REPLY, REPLY])
    graph = expect_graph(answer(model))
    first = run(graph, {"messages": talk("Hi")})["messages"]
    expect(first[-1].text, SIGN_OFF, "A turn ends with SIGN_OFF.")
    given = [*first, *(HumanMessage("Hi") for _ in range(12))]
    second = run(graph, {"messages": deepcopy(given)})["messages"]
    why = "The second sign-off replaced the first. A message object that is reused keeps its id."
    expect(second[-1].text, SIGN_OFF, why)
    why = "A second turn keeps all of the first, and adds a reply and a sign-off of its own."
    expect([m.text for m in second].count(SIGN_OFF), 2, why, show="sign-offs: {}".format)
    expect([m.text for m in second].count(REPLY), 2, why, show="replies: {}".format)
