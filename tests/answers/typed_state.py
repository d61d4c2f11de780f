from typing import TypedDict

from langgraph.graph import END, START, StateGraph
from pydantic import BaseModel

from course_utils.shop import ORDERS
from tests.catalogue import right, wrong


@right("quote_refund")
def by_shares(state):
    halves = (state["days"] < 31) + (state["days"] < 61)
    return {"refund": int(state["total"] * halves / 2)}


@wrong("quote_refund", "Return the update")
def assigns(state):
    state["refund"] = by_shares(state)["refund"]


@wrong("quote_refund", "A node returns a dict")
def bare_number(state):
    return by_shares(state)["refund"]


@wrong("quote_refund", "only the keys that change")
def whole_state(state):
    return state | by_shares(state)


@wrong("quote_refund", "Day 30 itself")
def strict_bounds(state):
    return by_shares(state | {"days": state["days"] + 1})


@wrong("quote_refund", "keeps the 50 cents")
def true_division(state):
    return {"refund": state["total"] / 2} if 30 < state["days"] <= 60 else by_shares(state)


@wrong("quote_refund", "plain dict")
def attributes(state):
    return {"refund": state.total if state.days <= 30 else 0}


@right("route_claim")
def by_pattern(state):
    match state:
        case {"refund": 0}:
            return "decline"
        case {"flagged": True}:
            return "review"
    return "pay" if state["refund"] <= 50 else "review"


@wrong("route_claim", "state.get()")
def indexes_the_flag(state):
    return "review" if state["refund"] and state["flagged"] else by_pattern(state)


@wrong("route_claim", "Test its value")
def flag_is_present(state):
    return "review" if state["refund"] and "flagged" in state else by_pattern(state)


@wrong("route_claim", "whatever the total")
def reads_the_total(state):
    return "review" if state["total"] > 50 else by_pattern(state)


@wrong("route_claim", "rules have an order")
def flag_first(state):
    return "review" if state.get("flagged") else by_pattern(state)


@wrong("route_claim", "only a label")
def returns_an_update(state):
    return {"next": by_pattern(state)}


class Checkout(TypedDict, total=False):
    price: int
    quantity: int
    gift: bool
    subtotal: int
    shipping: int
    wrapping: int


def checkout(**changed):
    nodes = {
        "add_up": lambda state: {"subtotal": state["price"] * state["quantity"]},
        "ship": lambda state: {"shipping": 5 * (state["subtotal"] < 40)},
        "wrap": lambda state: {"wrapping": 3 * state.get("gift", False)},
    }
    builder = StateGraph(Checkout).add_sequence(list((nodes | changed).items()))
    return builder.add_edge(START, "add_up")


@right("build_checkout")
def with_pydantic():
    class Order(BaseModel):
        price: int
        quantity: int
        gift: bool = False
        subtotal: int = 0
        shipping: int = 0
        wrapping: int = 0

    def charge(order):
        subtotal = order.price * order.quantity
        return {"subtotal": subtotal, "shipping": 5 * (subtotal < 40), "wrapping": 3 * order.gift}

    return StateGraph(Order).add_node(charge).add_edge(START, "charge").compile()


@wrong("build_checkout", "unknown keys are dropped")
def still_misspelt():
    return checkout(add_up=lambda s: {"sub_total": s["price"] * s["quantity"]}).compile()


@wrong("build_checkout", "has no shipping")
def still_assigns():
    return checkout(ship=lambda state: state.update(shipping=5)).compile()


@wrong("build_checkout", "default never applies")
def still_trusts_the_default():
    return checkout(wrap=lambda state: {"wrapping": 3 * state["gift"]}).compile()


@wrong("build_checkout", "Unless gift is true")
def wraps_when_the_key_is_there():
    return checkout(wrap=lambda state: {"wrapping": 3 * ("gift" in state)}).compile()


@wrong("build_checkout", "This is the builder")
def not_compiled():
    return checkout()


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
