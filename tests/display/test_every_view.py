"""What holds for all four interactive views."""

import asyncio

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import MessagesState, StateGraph

from course_utils import chat, checkpoint_history, event_timeline, step_through
from course_utils.display.view import WIDGET_MIME
from course_utils.errors import CourseError
from tests.display.graphs import MARKUP, THREAD, chain, echo, live_html, on_screen, send, words


def history(graph, text):
    step_through(graph, {"messages": text}, THREAD)
    return checkpoint_history(graph, THREAD)


VIEWS = {
    "steps": lambda graph, text: step_through(graph, {"messages": text}, THREAD),
    "chat": lambda graph, text: chat(graph, THREAD, say=text),
    "history": history,
    "timeline": lambda graph, text: event_timeline(graph, {"messages": text}, THREAD),
}


@pytest.fixture(params=VIEWS)
def show(request):
    return VIEWS[request.param]


def test_the_bundle_has_three_forms_and_its_text_is_the_same_in_every_run(show):
    first, second = (
        show(chain(MessagesState, InMemorySaver(), echo=echo), "Hi")._repr_mimebundle_()
        for _ in range(2)
    )
    assert set(first) == {"text/plain", "text/html", WIDGET_MIME}
    assert first["text/plain"] == second["text/plain"]


def test_grading_makes_no_widget(show, monkeypatch):
    monkeypatch.setenv("NBGRADER_EXECUTION", "validate")
    monkeypatch.setenv("JPY_SESSION_NAME", "lesson.ipynb")  # nbgrader's kernels have this too
    view = show(chain(MessagesState, InMemorySaver(), echo=echo), "Hi")
    assert set(view._repr_mimebundle_()) == {"text/plain", "text/html"}
    assert "widget" not in vars(view)


def test_in_lab_the_widget_is_an_output_of_its_own_and_the_other_follows_the_chat(monkeypatch):
    outputs = []
    monkeypatch.setenv("JPY_SESSION_NAME", "lesson.ipynb")
    for home in ("course_utils.display.view", "IPython.core.display_functions"):
        monkeypatch.setattr(f"{home}.display", lambda data, **how: outputs.append(data | how))
    view = chat(chain(MessagesState, echo=echo))
    view._ipython_display_()
    send(view, "oolong")
    assert [WIDGET_MIME in output for output in outputs] == [True, False, False]
    assert outputs[1]["display_id"] == outputs[2]["display_id"] and outputs[2]["update"]
    assert outputs[2]["text/plain"] == "human: oolong\nai: You said oolong"


def test_markup_stays_text(show):
    def fail(state):
        raise ValueError(MARKUP)

    def reply(state):
        return {"messages": [AIMessage("", tool_calls=[{"name": MARKUP, "args": {}, "id": "1"}])]}

    view = show(chain(MessagesState, InMemorySaver(), **{MARKUP: reply, "fail": fail}), MARKUP)
    for html in (view.html(), live_html(view)):
        assert "<script" not in html
        assert MARKUP in words(html)


def test_a_sync_saver(show):
    with SqliteSaver.from_conn_string(":memory:") as saver:
        graph = chain(MessagesState, saver, echo=echo)
        assert "Error" not in on_screen(show(graph, "Hi"))
        assert graph.get_state(THREAD).values["messages"][-1].text == "You said Hi"


def test_an_async_saver_and_node_inside_a_running_loop_as_in_a_cell(show):
    async def reply(state):
        return echo(state)

    async def cell():
        async with AsyncSqliteSaver.from_conn_string(":memory:") as saver:
            graph = chain(MessagesState, saver, reply=reply)
            await graph.ainvoke({"messages": "one"}, THREAD)
            assert "Error" not in on_screen(show(graph, "two"))
            return await graph.ainvoke({"messages": "three"}, THREAD)

    replies = [message.text for message in asyncio.run(cell())["messages"][1::2]]
    assert replies == ["You said one", "You said two", "You said three"]


def test_a_builder_is_refused(show):
    with pytest.raises(CourseError, match=r"builder\.compile\(\)"):
        show(StateGraph(MessagesState), "Hi")


@pytest.mark.parametrize("config", [None, {"thread_id": "omar"}])
def test_a_thread_that_is_named_in_another_way_is_the_one_that_invoke_would_use(config):
    graph = chain(MessagesState, InMemorySaver(), echo=echo).with_config(THREAD)
    graph.invoke({"messages": "one"}, config)
    step_through(graph, {"messages": "two"}, config)
    event_timeline(graph, {"messages": "three"}, config)
    chat(graph, config, say="four")
    assert "8 messages, ai: You said four" in repr(checkpoint_history(graph, config or {}))
