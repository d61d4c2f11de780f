import asyncio
import re
from typing import TypedDict

import ipywidgets as widgets
from langchain_core.callbacks import adispatch_custom_event
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

from course_utils import event_timeline, offline_model
from tests.display.graphs import Basket, add_tea, agent, chain, find, on_screen, talker


def test_spans_nest_and_can_be_filtered():
    view = event_timeline(agent(offline_model()), {"messages": "Where are orders A1001 and A1002?"})
    assert re.sub(r"\d+ chunks", "n chunks", repr(view)).splitlines()[:7] == [
        "LangGraph [chain]",
        "  agent [chain]",
        "    ChatOpenAI [chat_model] n chunks",
        "    tools_condition [chain]",
        "  tools [chain]",
        "    lookup_order [tool]",
        "    lookup_order [tool]",
    ]
    kind, node = find(view, widgets.Dropdown)
    assert (kind.label, node.label) == ("all", "all")
    kind.value = "tool"
    assert on_screen(view).endswith("on_tool_end ×2 · on_tool_start ×2")
    assert "ChatOpenAI" not in on_screen(view)
    node.value = "agent"
    assert on_screen(view).endswith("No event matches both filters.")


def test_parallel_nodes_overlap_and_keep_their_own_custom_events():
    both_running = asyncio.Barrier(2)

    async def work(state, config):
        await both_running.wait()
        await adispatch_custom_event(f"{config['metadata']['langgraph_node']}_done", {})

    builder = StateGraph(Basket).add_node("wrap", work).add_node("bill", work)
    view = event_timeline(builder.add_edge(START, "wrap").add_edge(START, "bill").compile(), {})
    _, bill, _, wrap, _ = view.spans
    assert max(bill.start, wrap.start) < min(bill.end, wrap.end)
    assert repr(view).splitlines()[1:] == [
        "  bill [chain]",
        "    bill_done [custom]",
        "  wrap [chain]",
        "    wrap_done [custom]",
    ]


def test_a_run_that_raises_shows_what_did_not_end():
    view = event_timeline(chain(Basket, pay=lambda state: state["card"]), {})
    assert repr(view).endswith("  pay [chain] (failed)\nraised KeyError: 'card'")


def test_a_run_has_the_graphs_own_recursion_limit():
    assert not event_timeline(talker(30), {"messages": "Go"}).error
    limited = talker(30).with_config(recursion_limit=5)
    assert "limit of 5" in event_timeline(limited, {"messages": "Go"}).error


def test_a_hand_off_and_a_pause_are_no_failures():
    desk = chain(Basket, hand=lambda _: Command(graph=Command.PARENT, goto="ask"))
    builder = StateGraph(Basket).add_node("desk", desk).add_node("ask", lambda _: interrupt("OK?"))
    view = event_timeline(builder.add_edge(START, "desk").compile(), {})
    assert [span.outcome for span in view.spans] == ["paused", *["handed off"] * 3, "paused"]


def test_it_says_where_streaming_events_changes_the_run():
    class Total(TypedDict):
        total: int

    inner = StateGraph(Basket, output_schema=Total).add_node(add_tea).add_edge(START, "add_tea")
    view = event_timeline(chain(Basket, price=inner.compile()), {"total": 0})
    assert repr(view).endswith("the output_schema of price, which may also write items.")
