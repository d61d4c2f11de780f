import threading

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from course_utils.checking.kit.graphs import on_thread
from course_utils.checking.saving import saving_at_once


def saved_by(saver):
    builder = StateGraph(MessagesState).add_node("reply", lambda state: {"messages": "Hello"})
    graph = builder.add_edge(START, "reply").compile(saver)
    graph.invoke({"messages": "Hi"}, on_thread())
    history = graph.get_state_history(on_thread())
    return [(it.next, [message.text for message in it.values["messages"]]) for it in history]


def test_the_same_checkpoints_are_saved_with_no_thread(monkeypatch):
    expected = saved_by(InMemorySaver())
    monkeypatch.setattr(threading.Thread, "start", lambda _: pytest.fail("A thread started."))
    with saving_at_once():
        assert saved_by(InMemorySaver()) == expected


def test_a_failed_save_still_ends_the_run():
    saver = InMemorySaver()
    saver.serde = None
    with saving_at_once(), pytest.raises(AttributeError, match="dumps_typed"):
        saved_by(saver)
