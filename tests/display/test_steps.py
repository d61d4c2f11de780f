import asyncio
import operator
import sys
from dataclasses import dataclass
from typing import Annotated, TypedDict

import ipywidgets as widgets
import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, Overwrite, Send, interrupt
from pydantic import BaseModel

from course_utils import step_through
from tests.display.graphs import (
    THREAD,
    Basket,
    add_tea,
    chain,
    find,
    on_screen,
    press,
    talker,
    words,
)


def test_each_key_shows_before_update_and_after_with_its_reducer():
    graph = chain(Basket, tea=add_tea, empty=lambda _: {"items": Overwrite([])})
    view = step_through(graph, {"total": 5, "items": ["mug"]})
    assert "Step 1 of 2: tea" in on_screen(view)
    assert "total no reducer 5 17 17" in on_screen(view)
    assert "items operator.add ['mug'] ['sencha'] ['mug', 'sencha']" in on_screen(view)
    press(view, "›")
    assert "total no reducer 17 unchanged" in on_screen(view)
    assert "['mug', 'sencha'] Overwrite([]) []" in on_screen(view)
    assert repr(view).splitlines()[3:6] == [
        "step 1: tea",
        "  items: ['mug'] → ['mug', 'sencha']",
        "  total: 5 → 17",
    ]


def test_messages_are_marked_added_replaced_and_removed():
    changes = [RemoveMessage("1"), AIMessage("Good day", id="2"), AIMessage("More?")]
    graph = chain(MessagesState, edit=lambda _: {"messages": changes})
    view = step_through(graph, {"messages": [HumanMessage("Hi", id="1"), AIMessage("Yo", id="2")]})
    for shown in (on_screen(view), words(view.html())):
        for part in ("add_messages", "Hi removed", "Good day replaced", "More? added"):
            assert part in shown


def test_parallel_nodes_share_a_step_and_are_listed_in_the_order_of_their_writes():
    async def slow(state):
        await asyncio.sleep(0.01)
        return {"items": [state]}

    builder = StateGraph(Basket).add_node("a", lambda _: {"items": ["mug"]}).add_node(slow)
    builder.add_edge(START, "a")
    builder.add_conditional_edges(START, lambda _: [Send("slow", "z"), Send("slow", "y")], ["slow"])
    shown = on_screen(step_through(builder.compile(), {}))
    assert "Step 1 of 1: a, slow ×2" in shown
    assert "from a ['mug'] from slow ['z'] from slow ['y'] ['mug', 'z', 'y']" in shown


def test_a_run_that_raises_opens_on_its_error():
    view = step_through(chain(Basket, tea=add_tea, pay=lambda state: state["card"]), {"total": 0})
    assert "Step 2 of 2: pay" in on_screen(view)
    assert repr(view).endswith("step 2: pay\n  raised KeyError: 'card'")


def test_a_node_that_exits_does_not_break_later_views():
    with pytest.raises(SystemExit):
        step_through(chain(Basket, leave=lambda _: sys.exit()), {})
    assert "0 → 12" in repr(step_through(chain(Basket, tea=add_tea), {"total": 0}))


def test_clashing_writes_are_both_shown():
    builder = StateGraph(Basket).add_node("a", lambda _: {"total": 1}).add_node("b", add_tea)
    view = step_through(builder.add_edge(START, "a").add_edge(START, "b").compile(), {"total": 0})
    assert "0 from a 1 from b 12 run stopped" in on_screen(view)
    assert "raised InvalidUpdateError" in on_screen(view)


def test_an_interrupt_and_its_resume():
    graph = chain(
        Basket, InMemorySaver(), tea=add_tea, ask=lambda _: {"total": interrupt("Price?")}
    )
    assert repr(step_through(graph, {"total": 0}, THREAD)).endswith("paused by interrupt('Price?')")
    resumed = step_through(graph, Command(resume=9), THREAD)
    assert repr(resumed) == "step 0: input\nstep 1: ask\n  total: 12 → 9"


def test_a_reducer_that_mutates_does_not_rewrite_earlier_steps():
    class State(TypedDict):
        items: Annotated[list, lambda old, new: operator.iadd(old, new)]

    view = step_through(chain(State, tea=lambda _: {"items": ["sencha"]}), {"items": ["mug"]})
    assert repr(view).endswith("items: ['mug'] → ['mug', 'sencha']")


class Checked(BaseModel):
    total: int


@dataclass
class Plain:
    total: int


@pytest.mark.parametrize("schema", [Checked, Plain])
def test_other_schemas_and_a_context(schema):
    graph = chain(
        schema, tip=lambda state, runtime: {"total": state.total + runtime.context["tip"]}
    )
    view = step_through(graph, schema(total=3), context={"tip": 2})
    assert repr(view) == "step 0: input\n  total: unset → 3\nstep 1: tip\n  total: 3 → 5"


def test_a_long_run_stays_short_on_the_page_and_keeps_every_step():
    view = step_through(talker(120), {"messages": "Go"})
    find(view, widgets.IntSlider)[0].value = 100
    assert "… 97 messages ai Line 97 ai Line 98 ai Line 99 ai Line 100 added" in on_screen(view)
    assert "… 109 more steps" in repr(view)
    assert len(view.html()) < 20_000


def test_a_pydantic_default_is_shown_as_the_node_saw_it():
    class Order(BaseModel):
        total: int = 3

    view = step_through(chain(Order, tip=lambda state: {"total": state.total + 1}), {})
    assert repr(view).endswith("step 1: tip\n  total: 3 (default) → 4")


def test_an_entrypoint_shows_its_calls_and_which_ones_a_resume_skips():
    @task
    def double(number):
        return number * 2

    @entrypoint(checkpointer=InMemorySaver())
    def price(number):
        return double(number).result() + interrupt("Tip?")

    assert repr(step_through(price, 21, THREAD)).splitlines() == [
        "price(21) did not finish",
        "  double(21) → 42",
        "paused by interrupt('Tip?')",
    ]
    resumed = step_through(price, Command(resume=1), THREAD)
    assert repr(resumed) == "price(21) → 43\n  double(21) → 42 (saved earlier)"
