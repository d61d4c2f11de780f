from typing import TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

from tests.catalogue import right, wrong


class State(TypedDict):
    order_id: str
    amount: int
    fee: int
    approved: bool
    blocked: bool


def agrees(who):
    return interrupt({"ask": who}) == {"action": "approve"}


def release(
    name="review",
    first=lambda state: agrees("manager"),
    then=lambda state: state["amount"] <= 50 or agrees("finance"),
    fee=lambda state, shop: state.get("fee", 0),
    blocked=lambda state, shop: shop.is_blocked(state["order_id"]),
):
    def build(shop, saver):
        def quote(state):
            order = state["order_id"]
            is_blocked = shop.is_blocked(order)
            return {"amount": shop.total(order), "fee": shop.fee(order), "blocked": is_blocked}

        def review(state):
            return {"approved": first(state)}

        async def settle(state):
            if state["approved"] and not blocked(state, shop):
                shop.pay(state["order_id"], state["amount"] - fee(state, shop))

        def finance(state):
            return {"approved": state["approved"] and then(state)}

        builder = StateGraph(State).add_sequence([quote, (name, review), finance, settle])
        return builder.add_edge(START, "quote").compile(saver)

    return build


def finance_first(state):
    return (state["amount"] <= 50 or agrees("finance")) and agrees("manager")


def not_rejected(state):
    return interrupt({"ask": "manager"})["action"] != "reject"


right("build_release", "asks_finance_in_a_new_node")(release())

for name, diagnosis, options in [
    ("still_renames", "named review", {"name": "ask_staff"}),
    ("still_needs_the_fee", "lack this key", {"fee": lambda state, shop: state["fee"]}),
    ("gives_no_default", "a default of 0", {"fee": lambda state, shop: state.get("fee")}),
    ("charges_old_threads", "with no fee", {"fee": lambda s, shop: shop.fee(s["order_id"])}),
    ("drops_the_fee", "less the fee", {"fee": lambda state, shop: 0}),
    ("screens_early", "A blocked order", {"blocked": lambda state, shop: state.get("blocked")}),
    (
        "screens_twice",
        "may be lifted",
        {"blocked": lambda s, shop: s.get("blocked") or shop.is_blocked(s["order_id"])},
    ),
    ("still_asks_finance_first", "wrong question", {"first": finance_first, "then": bool}),
    (
        "takes_the_fee_off_first",
        "wrong question",
        {"then": lambda s: s["amount"] - s.get("fee", 0) <= 50 or agrees("finance")},
    ),
    ("pays_unless_rejected", "wrong question", {"first": not_rejected}),
    (
        "ignores_finance",
        "may lead to",
        {"then": lambda s: s["amount"] <= 50 or [agrees("finance")]},
    ),
]:
    wrong("build_release", diagnosis, name)(release(**options))
