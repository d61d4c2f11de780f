import asyncio
import operator
import threading
from typing import Annotated, TypedDict

import ipywidgets as widgets
import pytest
from langchain_core.messages import AIMessage, RemoveMessage, SystemMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_stream_writer
from langgraph.graph import MessagesState
from langgraph.types import interrupt

from course_utils import chat, offline_model
from course_utils.errors import CourseError
from tests.display.graphs import (
    THREAD,
    Basket,
    add_tea,
    agent,
    chain,
    echo,
    find,
    on_screen,
    press,
    press_and_wait,
    send,
    type_and_send,
)


def until_shown(view, text):
    """An event that is set once `text` has been on the screen."""
    seen = threading.Event()
    for widget in find(view, widgets.HTML):
        widget.observe(lambda _: text in on_screen(view) and seen.set(), "value")
    return seen


def test_it_shows_what_the_model_was_sent_rather_than_the_state():
    model = offline_model(["Hello Maya", "Who?"])

    class State(MessagesState):
        summary: str

    def reply(state):
        answer = model.invoke([SystemMessage("Be kind."), state["messages"][-1]])
        old = [RemoveMessage(message.id) for message in state["messages"][:-1]]
        return {"messages": [*old, answer], "summary": "She likes tea."}

    view = chat(chain(State, reply=reply), say=["I'm Maya", "My name?"])
    tokens = view.thread.state["messages"][-1].usage_metadata["input_tokens"]
    assert (
        f"reply 2 messages, {tokens} tokens system Be kind. human My name? Summary She"
        in on_screen(view)
    )
    assert repr(view).splitlines() == [
        "human (no longer in state): I'm Maya",
        "ai (no longer in state): Hello Maya",
        "human: My name?",
        "ai: Who?",
        "summary: She likes tea.",
        f"reply sent 2 messages, {tokens} tokens",
    ]


def test_tool_progress_and_tokens_show_before_the_turn_ends():
    @tool
    def lookup_order(order_id: str) -> str:
        """Look up where an order is."""
        get_stream_writer()("Asking the carrier")
        assert progress.wait(60)
        return "It is in Leeds."

    view = chat(agent(offline_model(), [lookup_order]))
    progress = until_shown(view, "running … lookup_order(order_id='A1001') progress … Asking")
    tokens = until_shown(view, "agent … It")
    send(view, "Where is order A1001?")
    assert progress.is_set() and tokens.is_set()
    assert "…" not in on_screen(view)
    assert "tool It is in Leeds. Tool definitions: lookup_order" in on_screen(view)


@pytest.mark.parametrize(
    ("label", "options", "answer"),
    [
        ("Approve", {}, "{'action': 'approve'}"),
        ("Reject", {}, "{'action': 'reject'}"),
        ("Reject", {"reject": False}, "False"),
    ],
)
def test_the_buttons_resume_an_interrupt(label, options, answer):
    graph = chain(MessagesState, ask=lambda _: {"messages": [AIMessage(f"Got {interrupt('OK?')}")]})
    view = chat(graph, say="Refund me", **options)
    assert repr(view).endswith("waiting on: 'OK?'")
    press_and_wait(view, label)
    assert f"Got {answer}" in on_screen(view)
    assert label not in [button.description for button in find(view, widgets.Button)]


def test_threads_are_apart_and_a_named_one_opens_with_its_past():
    graph = chain(MessagesState, InMemorySaver(), echo=echo)
    graph.invoke({"messages": "oolong"}, THREAD)
    view = chat(graph, THREAD)
    press(view, "New thread")
    send(view, "rooibos")
    assert "You said rooibos" in on_screen(view) and "oolong" not in on_screen(view)
    find(view, widgets.Dropdown)[0].index = 0
    assert "You said oolong" in on_screen(view) and "rooibos" not in on_screen(view)
    assert len(graph.get_state(THREAD).values["messages"]) == 2


def test_an_error_shows_in_place_and_the_chat_goes_on():
    def fussy(state):
        int(state["messages"][-1].text)
        return echo(state)

    view = chat(chain(MessagesState, fussy=fussy))
    send(view, "two")
    send(view, "2")
    assert "base 10: 'two' human 2 ai You said 2" in on_screen(view)


def test_stop_ends_a_turn_that_hangs():
    began = threading.Event()

    async def hang(state):
        began.set()
        await asyncio.Event().wait()

    view = chat(chain(MessagesState, hang=hang))
    stopped = until_shown(view, "Stopped.")
    type_and_send(view, "Hello?")
    assert began.wait(60)
    press(view, "Stop")
    assert stopped.wait(60)


def test_a_graph_without_messages_is_refused():
    with pytest.raises(CourseError, match="`messages` key"):
        chat(chain(Basket, tea=add_tea))


@pytest.mark.parametrize("inside", [False, True], ids=["node", "subgraph"])
@pytest.mark.parametrize("reopened", [False, True], ids=["same view", "new view"])
def test_after_an_error_a_question_stays_and_takes_no_answer_that_would_be_ignored(
    inside, reopened
):
    def pay(state):
        if interrupt("Pay?")["action"] == "approve":
            raise ConnectionError("The bank is down")
        return {"messages": [AIMessage("Not paid.")]}

    graph = chain(
        MessagesState, InMemorySaver(), pay=chain(MessagesState, pay=pay) if inside else pay
    )
    view = chat(graph, THREAD, say="Refund me")
    press_and_wait(view, "Approve")
    view = chat(graph, THREAD) if reopened else view
    assert repr(view).endswith("waiting on: 'Pay?'")
    assert "Reject" not in [button.description for button in find(view, widgets.Button)]
    press_and_wait(view, "Try again")
    assert repr(view).count("The bank is down") == 2
    press_and_wait(view, "Ask again")
    press_and_wait(view, "Reject")
    assert repr(view).endswith("ai: Not paid.")


def test_a_message_with_a_picture_and_a_list_item_that_is_no_message():
    class State(TypedDict):
        messages: Annotated[list, operator.add]

    picture = AIMessage([{"type": "text", "text": "Look"}, {"type": "image", "url": "tea.png"}])
    view = chat(chain(State, add=lambda _: {"messages": [picture, 3]}), say="Hi")
    assert repr(view) == "human: Hi\nai: Look [image]\nint: 3"
