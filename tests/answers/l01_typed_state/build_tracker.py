from typing import TypedDict

from langgraph.graph import END, START, StateGraph

from course_utils.shop import ORDERS
from tests.catalogue import right, wrong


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
            return {"reply": "The carrier is not answering. Please try later."}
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
