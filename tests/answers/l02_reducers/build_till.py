import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Overwrite

from course_utils.shop import PRODUCTS
from tests.catalogue import right, wrong


def till(*, basket=operator.add, notes=operator.add, total=operator.add, cleared=Overwrite):
    keys = {
        "product": str,
        "basket": Annotated[list, basket],
        "total": Annotated[int, total],
        "coupons": Annotated[list, operator.add],
        "discount": int,
        "notes": Annotated[list, notes],
    }

    def scan(state):
        name = state["product"]
        price = state["total"] + PRODUCTS[name]["price"]
        return {"basket": [name], "total": price, "notes": [f"Scanned {name}"]}

    def count_stock(state):
        return {"notes": [f"{PRODUCTS[state['product']]['stock']} in stock"]}

    def redeem(state):
        return {"discount": sum(state["coupons"]), "coupons": cleared([])}

    builder = StateGraph(TypedDict("Till", keys))
    builder.add_node(scan).add_node(count_stock).add_node(redeem)
    builder.add_edge(START, "scan").add_edge(START, "count_stock")
    builder.add_conditional_edges("scan", lambda state: "redeem" if state["coupons"] else END)
    return builder.compile()


@right("build_till")
def total_without_a_reducer():
    return till(total="so far")


@wrong("build_till", "Where in Annotated")
def notes_still_plain():
    return till(total="so far", notes="for the receipt")


@wrong("build_till", "works in place adds twice")
def basket_still_in_place():
    return till(total="so far", basket=operator.iadd)


@wrong("build_till", "again by the reducer")
def total_still_added_twice():
    return till()


@wrong("build_till", "empty list adds nothing")
def coupons_still_there():
    return till(total="so far", cleared=list)


@wrong("build_till", "the line from count_stock")
def one_note_wins():
    return till(total="so far", notes=lambda current, update: update)


@wrong("build_till", "must be a list")
def clears_with_none():
    return till(total="so far", cleared=lambda _: None)


@wrong("build_till", "gains the product at the end")
def no_second_mug():
    return till(total="so far", basket=lambda old, new: list(dict.fromkeys(old + new)))


@wrong("build_till", "the line from count_stock")
def says_nothing_when_sold_out():
    return till(
        notes=lambda old, new: [it for it in old + new if it != "0 in stock"],
        total=lambda old, new: new,
    )
