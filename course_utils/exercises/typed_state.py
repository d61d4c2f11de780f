"""Lesson 1: nodes, routers, what TypedDict does not do, and a loop that ends."""

from collections.abc import Callable
from random import Random
from typing import Any

from langgraph.config import get_config

from course_utils.checking import (
    Case,
    Exercise,
    Wrong,
    describe,
    expect,
    expect_graph,
    expect_type,
)
from course_utils.shop import ORDERS

Answer = Callable[..., Any]

quote_refund = Exercise(
    "quote_refund",
    hints=[
        'Read `state["days"]` and `state["total"]`, and return a new dictionary with one key.',
        "Day 30 still earns the whole total, and day 60 still earns half, so compare with `<=`. "
        "`//` divides and rounds down.",
    ],
    errors={"AttributeError: 'dict'": 'A TypedDict is a plain dict: write state["days"].'},
)


def _claim(total: int, days: int) -> Case:
    return {"state": {"total": total, "days": days}}


def _refund(answer: Answer, state: dict[str, int]) -> Any:
    update = answer(state)
    if update is None and "refund" in state:
        raise Wrong("LangGraph never sees an assignment to the state. Return the update.")
    if isinstance(update, int | float):
        raise Wrong(
            "A node returns a dict, so that LangGraph knows which key the value is for.",
            expected='{"refund": ...}',
            got=describe(update),
        )
    if "refund" not in expect_type(update, dict):
        raise Wrong('The update has no key "refund".', got=describe(update))
    return update["refund"]


@quote_refund.criterion(
    "refunds everything up to day 30",
    examples=[_claim(34, 0), _claim(34, 30)],
    generate=lambda rng: _claim(rng.randint(10, 200), rng.randint(0, 30)),
)
def _in_full(answer: Answer, state: dict[str, int]) -> None:
    on_the_day = "Day 30 itself still earns the whole total."
    why = on_the_day if state["days"] == 30 else "Up to day 30 the refund is the whole total."
    expect(_refund(answer, dict(state)), state["total"], why)


@quote_refund.criterion(
    "refunds half up to day 60, and nothing later",
    examples=[_claim(34, 31), _claim(34, 60), _claim(34, 61), _claim(79, 45), _claim(9, 45)],
    generate=lambda rng: _claim(rng.randint(10, 200), rng.randint(31, 90)),
)
def _in_part(answer: Answer, state: dict[str, int]) -> None:
    refund, total = _refund(answer, dict(state)), state["total"]
    if state["days"] > 60:
        expect(refund, 0, "After day 60 the refund is 0.")
    else:
        mistakes = {
            "Half of an odd total must be rounded down: / keeps the 50 cents.": total / 2,
            "This rounds up. The shop rounds down.": total // 2 + 1,
        }
        expect(refund, total // 2, "From day 31 to day 60, both included, it is half.", mistakes)


@quote_refund.criterion(
    "returns only its own key, and leaves the state unchanged",
    examples=[_claim(34, 5), _claim(34, 45), _claim(34, 90)],
    guard=True,
)
def _only_an_update(answer: Answer, state: dict[str, int]) -> None:
    before = dict(state)
    _refund(answer, dict(state))
    update = answer(state)
    expect(state, before, "The node changed the state that it was given. Build a new dict.")
    expect(list(update), ["refund"], "An update holds only the keys that change, not the state.")


route_claim = Exercise(
    "route_claim",
    hints=[
        "A router returns a string, not an update. Test the three rules in the order given.",
        '`state["flagged"]` raises when the key is absent. `state.get("flagged")` gives `None`, '
        "which counts as false.",
    ],
    errors={"KeyError: 'flagged'": "A key that nobody wrote is absent. Read it with state.get()."},
)


def _quoted(refund: int, **flag: bool) -> Case:
    return {"state": {"total": 2 * refund + 1, "days": 45, "refund": refund, **flag}}


def _label(answer: Answer, state: dict[str, Any]) -> str:
    before = dict(state)
    label = answer(state)
    if isinstance(label, dict):
        raise Wrong("That is an update. A router returns only a label.", got=describe(label))
    expect(state, before, "A router only reads the state, and this one changed it.")
    return expect_type(label, str)


@route_claim.criterion(
    "pays small refunds and sends large ones to review",
    examples=[_quoted(refund) for refund in (1, 50, 51)],
    generate=lambda rng: _quoted(rng.randint(10, 99)),
)
def _by_amount(answer: Answer, state: dict[str, Any]) -> None:
    if state["refund"] > 50:
        expect(_label(answer, state), "review", "A refund of more than 50 needs a review.")
    else:
        why = "A refund from 1 to 50, 50 included, is paid, whatever the total."
        expect(_label(answer, state), "pay", why)


@route_claim.criterion(
    "reviews a claim when its flag is true",
    examples=[_quoted(51, flagged=False), _quoted(51, flagged=True)],
    generate=lambda rng: _quoted(rng.randint(1, 49), flagged=rng.random() < 0.5),
)
def _by_flag(answer: Answer, state: dict[str, Any]) -> None:
    if state["flagged"] or state["refund"] > 50:
        expect(_label(answer, state), "review", "Either reason is enough for a review.")
    else:
        unflagged = {key: value for key, value in state.items() if key != "flagged"}
        label = _label(answer, state)
        if label != "pay":
            _by_amount(answer, unflagged)  # The fault may have nothing to do with the flag.
        expect(label, "pay", "The flag is there, but it is False. Test its value.")


@route_claim.criterion(
    "declines a refund of 0, and only that",
    examples=[_quoted(0), _quoted(0, flagged=False), _quoted(0, flagged=True)],
)
def _nothing_to_pay(answer: Answer, state: dict[str, Any]) -> None:
    order = {"The rules have an order: with nothing to pay there is nothing to review.": "review"}
    expect(_label(answer, dict(state)), "decline", "A refund of 0 is declined.", order)
    owed = state | {"refund": 1}
    if _label(answer, owed) == "decline":
        raise Wrong("A claim with money due was declined.", given=f"state = {describe(owed)}")


build_checkout = Exercise(
    "build_checkout",
    hints=[
        "A fault may show only in a later node. For each node, ask which keys it reads, what "
        "update it returns, and whether the schema has that key.",
        "Compare the spelling in `add_up` with the schema. Then look at what `ship` returns.",
        "The `= False` in a `TypedDict` does nothing, so `wrap` must cope with a missing `gift`.",
    ],
    errors={
        "KeyError: 'subtotal'": "Nothing has written subtotal. An update's unknown keys are "
        "dropped, so look at the node before this one.",
        "KeyError: 'gift'": "A TypedDict's default never applies, so gift is absent.",
    },
)


def _basket(rng: Random) -> Case:
    order = {"price": rng.randint(5, 30), "quantity": rng.randint(1, 4), "gift": rng.random() < 0.5}
    return {"order": order}


def _charged(answer: Answer, order: dict[str, Any], key: str) -> Any:
    result = expect_graph(answer()).invoke(order, {"recursion_limit": 20})
    if key not in result:
        raise Wrong(
            f"The result has no {key}. A value is kept only if a node returns it, "
            "under a key that the schema has.",
            got=describe(result),
        )
    return result[key]


@build_checkout.criterion("adds up the subtotal", generate=_basket, count=3)
def _subtotal(answer: Answer, order: dict[str, Any]) -> None:
    subtotal = order["price"] * order["quantity"]
    expect(_charged(answer, order, "subtotal"), subtotal, "The subtotal is price times quantity.")


@build_checkout.criterion(
    "charges for shipping below 40",
    examples=[{"order": {"price": price, "quantity": 1, "gift": False}} for price in (39, 40)],
    generate=_basket,
    count=3,
)
def _shipping(answer: Answer, order: dict[str, Any]) -> None:
    shipping = _charged(answer, order, "shipping")
    if order["price"] * order["quantity"] < 40:
        expect(shipping, 5, "Below 40, shipping is 5.")
    else:
        expect(shipping, 0, "From 40 up, shipping is free.")


@build_checkout.criterion(
    "wraps gifts, and copes when gift is left out",
    examples=[
        {"order": {"price": 9, "quantity": 1, **gift}}
        for gift in ({}, {"gift": False}, {"gift": True})
    ],
)
def _wrapping(answer: Answer, order: dict[str, Any]) -> None:
    wrapping = _charged(answer, order, "wrapping")
    if order.get("gift"):
        expect(wrapping, 3, "Wrapping a gift costs 3.")
    else:
        expect(wrapping, 0, "Unless gift is true, wrapping is 0.")


build_tracker = Exercise(
    "build_tracker",
    hints=[
        "Sketch it first. One branch comes before any attempt, and one loop has two ways out. "
        "A conditional edge may leave `START`.",
        "You need three schemas: the input, the output, and a state with their keys, the place "
        "and a count of attempts.",
        'Let one node call `ask_carrier` once and return the place and `state.get("attempts", 0) '
        "+ 1`. Its router goes back to it unless there is a place or the count has reached "
        "`max_attempts`.",
    ],
    errors={
        "^GraphRecursionError": "The loop never gives up. Does the count of attempts grow, is its "
        "key in the schema that the node and the router are annotated with, and does the router "
        "look at it?",
        "^KeyError": "A key was read before anything wrote it, or is missing from a path map, or "
        "from the schema that this function's state is annotated with.",
    },
)

_NO_SUCH_ORDER = "I cannot find that order."
_TRY_LATER = "The carrier is not answering. Please try later."


class _Tracker:
    """The learner's graph, and a carrier that gives the same answers on each run."""

    def __init__(self, answer: Answer, carrier_answers: list[str | None], max_attempts: int):
        self.carrier_answers = carrier_answers
        self.steps: list[int] = []
        self.graph = expect_graph(answer(self.ask_carrier, max_attempts))

    def ask_carrier(self, order_id: str) -> str | None:
        expect(order_id, self.order_id, "ask_carrier must be given the order's number.")
        self.steps.append(get_config()["metadata"]["langgraph_step"])
        return dict(enumerate(self.carrier_answers, 1)).get(len(self.steps))

    def run(self, order_id: str, **others: Any) -> dict[str, Any]:
        self.order_id, self.steps = order_id, []
        result = self.graph.invoke({"order_id": order_id, **others}, {"recursion_limit": 60})
        if not isinstance(result, dict) or "reply" not in result:
            raise Wrong("The run ended with no reply in its output.", got=describe(result))
        return result


def _answered(rng: Random) -> Case:
    failures = rng.randint(0, 3)
    place = f"depot {rng.randint(10, 99)}"
    return {
        "order_id": rng.choice(list(ORDERS)),
        "carrier_answers": [None] * failures + [place],
        "max_attempts": failures + rng.randint(1, 2),
    }


@build_tracker.criterion(
    "asks until it gets a place, one attempt a step",
    examples=[
        {"order_id": "A1002", "carrier_answers": answers, "max_attempts": 3}
        for answers in (["Leeds"], [None, None, "Leeds"])
    ],
    generate=_answered,
    count=4,
    points=2,
)
def _finds(answer: Answer, order_id: str, carrier_answers: list[Any], max_attempts: int) -> None:
    tracker = _Tracker(answer, carrier_answers, max_attempts)
    reply, place = tracker.run(order_id)["reply"], carrier_answers[-1]
    if len(tracker.steps) != len(carrier_answers):
        too_few = len(tracker.steps) < len(carrier_answers)
        raise Wrong(
            "It gave up with attempts to spare." if too_few else "It asked again after an answer.",
            expected=f"attempts: {len(carrier_answers)}",
            got=f"attempts: {len(tracker.steps)}",
        )
    if place not in str(reply):
        raise Wrong(
            "The carrier gave a place, even if only at the last attempt. The reply must name it.",
            expected=f"a reply with {place!r}",
            got=describe(reply),
        )
    if len(set(tracker.steps)) < len(tracker.steps):
        raise Wrong("Several attempts were made in one step. Ask once, and loop with an edge.")


@build_tracker.criterion(
    "gives up after max_attempts, on every run",
    examples=[{"max_attempts": 1}, {"max_attempts": 2}],
    generate=lambda rng: {"max_attempts": rng.randint(3, 6)},
    count=1,
)
def _gives_up(answer: Answer, max_attempts: int) -> None:
    tracker = _Tracker(answer, [], max_attempts)
    for why in (
        "A carrier that never answers is asked exactly max_attempts times.",
        "The second run began with the first one's count. Keep the count in the state.",
    ):
        reply = tracker.run("A1002")["reply"]
        expect(len(tracker.steps), max_attempts, why, show="attempts: {}".format)
        expect(reply, _TRY_LATER, "When every attempt fails, the reply is TRY_LATER.")


@build_tracker.criterion(
    "refuses an unknown order without asking",
    generate=lambda rng: {"order_id": f"A{rng.randint(2000, 9999)}"},
    count=2,
)
def _refuses(answer: Answer, order_id: str) -> None:
    tracker = _Tracker(answer, ["Leeds"], 2)
    reply = tracker.run(order_id)["reply"]
    if tracker.steps:
        raise Wrong(
            "The carrier was asked about an unknown order. Branch before the first attempt."
        )
    expect(reply, _NO_SUCH_ORDER, "For an order that is not in ORDERS, the reply is NO_SUCH_ORDER.")


@build_tracker.criterion("takes only order_id and gives only reply", guard=True)
def _public_face(answer: Answer) -> None:
    tracker = _Tracker(answer, [None, "Leeds"], 3)
    plain = tracker.run("A1002")
    expect(list(plain), ["reply"], "Private keys came back. Give the graph an output schema.")
    attempts = len(tracker.steps)
    others = {key: 99 for key in tracker.graph.builder.channels if key != "order_id"}
    if tracker.run("A1002", **others) != plain or len(tracker.steps) != attempts:
        raise Wrong(
            "A caller changed the run by setting private keys. Give the graph an input schema.",
            given=describe({"order_id": "A1002", **others}),
        )
