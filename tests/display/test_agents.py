"""The views, on what `create_agent` builds."""

import ipywidgets as widgets
import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, wrap_model_call, wrap_tool_call
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver

from course_utils import chat, checkpoint_history, event_timeline, offline_model, step_through
from tests.display.graphs import THREAD, find, on_screen, press_and_wait

ASK = {"messages": "Refund my orders"}


@tool
async def refund(order_id: str) -> str:
    """Refund an order. This tool is async only."""
    return f"Refunded {order_id}"


def agent(*middleware, orders=("A1", "A2"), tools=(refund,)):
    calls = [{"name": "refund", "args": {"order_id": it}, "id": it} for it in orders]
    model = offline_model([AIMessage("", tool_calls=calls), "Done."])
    return create_agent(model, tools, middleware=middleware, checkpointer=InMemorySaver())


def approval(allowed=True, **options):
    return HumanInTheLoopMiddleware({"refund": allowed}, **options)


@pytest.mark.parametrize("show", [step_through, event_timeline])
def test_a_request_for_approval_names_its_calls(show):
    graph = agent(approval())
    assert repr(show(graph, ASK, THREAD)).endswith(
        "paused for approval of refund(order_id='A1') and refund(order_id='A2')"
    )
    assert "after_model (interrupt)" in repr(checkpoint_history(graph, THREAD))


@pytest.mark.parametrize(("label", "refunds"), [("Approve", 2), ("Reject", 0)])
def test_one_click_decides_every_call_of_a_request(label, refunds):
    view = chat(agent(approval()), say=ASK["messages"])
    press_and_wait(view, label)
    assert repr(view).count("tool: Refunded") == refunds
    assert "ai: Done." in repr(view)


def test_calls_that_ask_one_by_one_are_decided_one_by_one():
    view = chat(agent(approval(interrupt_mode="per_call")), say=ASK["messages"])
    assert repr(view).count("waiting on: approval of refund") == 2
    next(it for it in find(view, widgets.Button) if it.description == "Reject").click()
    view.turn.result(timeout=60)
    press_and_wait(view, "Approve")
    assert "Refunded A2" in repr(view) and "Refunded A1" not in repr(view)


def test_a_request_that_no_button_can_answer_says_so():
    view = chat(agent(approval({"allowed_decisions": ["edit"]})), say=ASK["messages"])
    assert "allows neither approve nor reject" in on_screen(view)


def test_middleware_with_only_sync_hooks_runs_as_under_invoke():
    @tool
    def refund(order_id: str) -> str:
        """Refund an order."""
        return "Refunded"

    @wrap_model_call
    def around_model(request, handler):
        seen.append("model")
        return handler(request)

    @wrap_tool_call
    def around_tool(request, handler):
        seen.append("tool")
        return handler(request)

    seen = []
    view = chat(agent(around_model, around_tool, orders=["A1"], tools=[refund]), say="Refund")
    assert seen == ["model", "tool", "model"]
    assert "tool: Refunded\nai: Done." in repr(view)
