from typing import TypedDict

from langgraph.graph import START, StateGraph
from pydantic import BaseModel

from tests.catalogue import right, wrong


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


@right("build_checkout")
def with_an_async_node():
    async def ship(state):
        return state | {"shipping": 5 * (state["subtotal"] < 40)}

    return checkout(ship=ship).compile()


@wrong("build_checkout", "From a subtotal of 40")
def ships_by_the_price():
    return checkout(ship=lambda state: {"shipping": 5 * (state["price"] < 40)}).compile()


@wrong("build_checkout", "that spelling everywhere")
def copies_the_wrong_spelling():
    return checkout(ship=lambda state: {"shipping": 5 * (state["sub_total"] < 40)}).compile()


@wrong("build_checkout", "for the whole order")
def wraps_each_item():
    return checkout(wrap=lambda s: {"wrapping": 3 * s["quantity"] * s.get("gift", 0)}).compile()


@wrong("build_checkout", "Below a subtotal of 40")
def counts_the_wrapping():
    return checkout(
        ship=lambda s: {"shipping": 5 * (s["subtotal"] + 3 * s.get("gift", 0) < 40)}
    ).compile()


@wrong("build_checkout", "price times quantity")
def takes_none_for_one():
    return checkout(add_up=lambda s: {"subtotal": s["price"] * (s["quantity"] or 1)}).compile()


@wrong("build_checkout", "still hold the input")
def changes_the_quantity():
    return checkout(
        add_up=lambda s: {"subtotal": s["price"] * s["quantity"], "quantity": 1}
    ).compile()
