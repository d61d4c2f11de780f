import asyncio
from collections import defaultdict
from typing import TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Command
from pydantic import BaseModel

from course_utils.shop import ORDERS
from tests.catalogue import right, wrong

TRY_LATER = "The carrier is not answering. Please try later."


class Request(TypedDict):
    order_id: str


class Reply(TypedDict):
    reply: str


class Tracking(Request, Reply, total=False):
    left: int


def tracker(attempt, max_attempts, known=ORDERS, **schemas):
    def begin(state):
        if state["order_id"] not in known:
            return {"reply": "I cannot find that order."}
        return {"left": max_attempts}

    def ask(state):
        if place := attempt(state["order_id"]):
            return {"reply": f"Last seen: {place}"}
        if state["left"] == 1:
            return {"reply": TRY_LATER}
        return {"left": state["left"] - 1}

    builder = StateGraph(Tracking, **{"input_schema": Request, "output_schema": Reply} | schemas)
    builder.add_node(begin).add_node(ask).add_edge(START, "begin")
    for node in ("begin", "ask"):
        builder.add_conditional_edges(node, lambda state: END if "reply" in state else "ask")
    return builder.compile()


@right("build_tracker")
def counts_down(ask_carrier, max_attempts):
    return tracker(ask_carrier, max_attempts)


@wrong("build_tracker", "exactly max_attempts times")
def one_too_many(ask_carrier, max_attempts):
    return tracker(ask_carrier, max_attempts + 1)


@wrong("build_tracker", "never gives up")
def no_way_out(ask_carrier, max_attempts):
    return tracker(ask_carrier, 0)


@wrong("build_tracker", "loop with an edge")
def loops_in_the_node(ask_carrier, max_attempts):
    def keep_asking(order_id):
        return next(filter(None, (ask_carrier(order_id) for _ in range(max_attempts))), None)

    return tracker(keep_asking, 1)


@wrong("build_tracker", "Keep the count in the state")
def counts_outside_the_state(ask_carrier, max_attempts):
    attempts = iter(range(max_attempts))
    return tracker(lambda order: next(attempts, -1) >= 0 and ask_carrier(order), max_attempts)


@wrong("build_tracker", "output schema")
def leaks_its_keys(ask_carrier, max_attempts):
    return tracker(ask_carrier, max_attempts, output_schema=None)


@wrong("build_tracker", "input schema")
def takes_any_key(ask_carrier, max_attempts):
    return tracker(ask_carrier, max_attempts, input_schema=None)


@wrong("build_tracker", "this function's state is annotated")
def names_the_input_schema(ask_carrier, max_attempts):
    def ask(state: Request):
        return {"left": state["left"] - 1}

    builder = StateGraph(Tracking).add_sequence([("begin", lambda _: {"left": max_attempts}), ask])
    return builder.add_edge(START, "begin").compile()


@right("build_tracker")
def async_with_commands(ask_carrier, max_attempts):
    async def ask(state):
        if state["order_id"] not in ORDERS:
            return {"reply": "I cannot find that order."}
        left = state.get("left", max_attempts) - 1
        if place := await asyncio.to_thread(ask_carrier, state["order_id"]):
            return {"reply": place}
        return Command(update={"left": left}, goto="ask") if left else {"reply": TRY_LATER}

    builder = StateGraph(Tracking, input_schema=Request, output_schema=Reply)
    return builder.add_node(ask).add_edge(START, "ask").compile()


def counting_outside(ask_carrier, max_attempts, resets_first):
    attempts = defaultdict(int)

    def begin(state):
        if resets_first:
            attempts[state["order_id"]] = 0

    def ask(state):
        order_id = state["order_id"]
        if order_id not in ORDERS:
            return {"reply": "I cannot find that order."}
        attempts[order_id] += 1
        place = ask_carrier(order_id)
        if not place and attempts[order_id] < max_attempts:
            return Command(goto="ask")
        attempts[order_id] = 0
        return {"reply": place or TRY_LATER}

    builder = StateGraph(Tracking, input_schema=Request, output_schema=Reply)
    return builder.add_sequence([begin, ask]).add_edge(START, "begin").compile()


@wrong("build_tracker", "cut short by an exception")
def resets_on_the_way_out(ask_carrier, max_attempts):
    return counting_outside(ask_carrier, max_attempts, resets_first=False)


@wrong("build_tracker", "two runs of the graph overlap")
def resets_on_the_way_in(ask_carrier, max_attempts):
    return counting_outside(ask_carrier, max_attempts, resets_first=True)


@wrong("build_tracker", "Branch before")
def goes_by_the_look_of_the_number(ask_carrier, max_attempts):
    return tracker(ask_carrier, max_attempts, known={f"A{n}" for n in range(1000, 2000)})


@wrong("build_tracker", "with the in operator")
def looks_the_order_up(ask_carrier, max_attempts):
    return tracker(
        lambda order: ORDERS[order] and ask_carrier(order), max_attempts, {*ORDERS, "A1006"}
    )


@wrong("build_tracker", "own recursion_limit is too low")
def with_a_fixed_limit(ask_carrier, max_attempts):
    return counts_down(ask_carrier, max_attempts).with_config(recursion_limit=10)


@right("build_tracker")
def with_a_limit_that_grows(ask_carrier, max_attempts):
    return counts_down(ask_carrier, max_attempts).with_config(recursion_limit=max_attempts + 5)


@wrong("build_tracker", "own recursion_limit is too low")
def has_a_fixed_limit(ask_carrier, max_attempts):
    return tracker(ask_carrier, max_attempts).with_config(recursion_limit=50)


@wrong("build_tracker", "still an attempt")
def repeats_after_an_exception(ask_carrier, max_attempts):
    def attempt(order_id):
        try:
            return ask_carrier(order_id)
        except ConnectionError:
            return ask_carrier(order_id)

    return tracker(attempt, max_attempts)


@right("build_tracker")
def tidies_the_number(ask_carrier, max_attempts):
    return tracker(ask_carrier, max_attempts, {*ORDERS, *map(str.lower, ORDERS)})


@wrong("build_tracker", "input schema")
def validates_its_private_keys(ask_carrier, max_attempts):
    class Checked(BaseModel):
        order_id: str
        reply: str = ""

    loop = tracker(ask_carrier, max_attempts)
    builder = StateGraph(Checked, output_schema=Reply).add_edge(START, "track")
    builder.add_node("track", lambda state: loop.invoke({"order_id": state.order_id}))
    return builder.compile()


@wrong("build_tracker", "input schema")
def lets_a_caller_add_attempts(ask_carrier, max_attempts):
    def ask(state):
        if state["order_id"] not in ORDERS:
            return {"reply": "I cannot find that order."}
        left = state.get("left", max_attempts) - 1
        if place := ask_carrier(state["order_id"]):
            return {"reply": place}
        return Command(update={"left": left}, goto="ask") if left else {"reply": TRY_LATER}

    return StateGraph(Tracking, output_schema=Reply).add_node(ask).add_edge(START, "ask").compile()
