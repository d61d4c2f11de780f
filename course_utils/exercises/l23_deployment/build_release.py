from random import Random
from typing import Any, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, expect_graph
from course_utils.checking.kit.graphs import on_thread, run

build_release = Exercise(
    "build_release",
    hints=[
        "Follow one of Monday's threads. It wakes in the node named `review`, with one answer, "
        "from the manager. Which nodes will it never run, and which keys does it lack?",
        "Keep the name `review`, ask the manager first, and read `fee` with `.get`.",
        "`screen` comes before the pause, so its result is missing or out of date. Ask "
        "`shop.is_blocked` in `pay`.",
    ],
    errors={
        "KeyError: '(fee|blocked)'": "Monday's threads lack this key, since they skip its node.",
        "for -=?: 'int' and 'NoneType'": "None was subtracted. Monday's threads have no fee, so "
        "give .get a default of 0.",
    },
)

_ORDER, _FEE = "A7310", 3
_LIFTED = "A block may be lifted. Only the one at the last approval counts."


class _Shop:
    def __init__(self, amount: int) -> None:
        self.amount, self.postage, self.blocked = amount, _FEE, False
        self.paid: list[tuple[str, int]] = []

    def total(self, order_id: str) -> int:
        return self.amount * (order_id == _ORDER)

    def fee(self, order_id: str) -> int:
        return self.postage * (order_id == _ORDER)

    def is_blocked(self, order_id: str) -> bool:
        return self.blocked and order_id == _ORDER

    def pay(self, order_id: str, amount: int) -> None:
        self.paid.append((order_id, amount))


class _Refund(TypedDict):
    order_id: str
    amount: int
    approved: bool


def _build_monday() -> Any:
    """The lesson's first graph, as far as its pause. It is told the amount to quote."""
    builder = StateGraph(_Refund).add_node("quote", lambda state: {"amount": state["amount"]})
    builder.add_node("review", lambda state: interrupt({"ask": "manager"}))
    return builder.add_edge(START, "quote").add_edge("quote", "review").compile()


_MONDAY = _build_monday()


def _judge(
    answer: Answer, begun: str, amount: int, answers: dict[str, str], block: str = ""
) -> None:
    """`block` is "set" or "lifted", which happens just before the last answer."""
    shop, saver = _Shop(amount), InMemorySaver()
    shop.blocked, blocked = block == "lifted", block == "set"
    graph = expect_graph(answer(shop, saver))
    if begun == "Monday":
        monday = _MONDAY.copy({"checkpointer": saver})
        state = run(monday, {"order_id": _ORDER, "amount": amount}, on_thread())
    else:
        state = run(graph, {"order_id": _ORDER}, on_thread())
    shop.amount, shop.postage = amount + 100, _FEE + 1  # Prices rise after the quote.
    if begun == "Monday" and "review" not in graph.nodes:
        raise Wrong("Monday's threads wait in a node named review, and this graph has none.")
    for position, (who, action) in enumerate(answers.items(), 1):
        if shop.blocked and not state.get("__interrupt__"):
            raise Wrong(_LIFTED)
        _expect_asked(state, [{"ask": who}])
        expect(shop.paid, [], "Money went out before the last approval.")
        if position == len(answers):
            shop.blocked = blocked
        state = run(graph, Command(resume={"action": action}), on_thread())
    _expect_asked(state, [])
    if blocked and shop.paid:
        why = "A blocked order was paid. Ask shop.is_blocked after the last pause."
        raise Wrong(why, paid=describe(shop.paid))
    if blocked or set(answers.values()) != {"approve"}:
        expect(shop.paid, [], 'Only the action "approve" may lead to a payment.')
    elif block and not shop.paid:
        raise Wrong(_LIFTED)
    elif begun == "Monday":
        expect(shop.paid, [(_ORDER, amount)], "Monday's customer is due the quote, with no fee.")
    else:
        expect(shop.paid, [(_ORDER, amount - _FEE)], "Pay the quoted amount less the fee quoted.")
        expect(state.get("fee"), _FEE, "quote must save the fee in the state, under the key fee.")


def _expect_asked(state: dict[str, Any], due: list[dict[str, str]]) -> None:
    expect(
        [question.value for question in state.get("__interrupt__", [])],
        due,
        "The wrong question is waiting. The manager is asked first. Finance is asked only after "
        "the manager approves more than 50.",
    )


def _on(*days: str, amount: int, block: str = "", **answers: str) -> list[Case]:
    case = {"amount": amount, "answers": answers} | ({"block": block} if block else {})
    return [{"begun": day, **case} for day in days]


def _small(rng: Random) -> Case:
    return _on("Monday", amount=rng.randint(10, 49), manager="approve")[0]


build_release.criterion(
    "pays old threads in full, and new ones less the fee",
    examples=_on("Monday", "Wednesday", amount=50, manager="approve"),
    generate=_small,
    count=1,
)(_judge)

build_release.criterion(
    "gives each answer to the person who was asked",
    examples=[
        *_on("Monday", amount=51, manager="approve", finance="approve"),
        *_on("Wednesday", amount=51, manager="approve", finance="reject"),
        *_on("Wednesday", amount=51, block="lifted", manager="approve", finance="approve"),
        *_on("Monday", amount=79, manager="approve", finance="approve later"),
        *_on("Monday", amount=34, manager="reject"),
        *_on("Wednesday", amount=79, manager="approve later"),
    ],
)(_judge)

build_release.criterion(
    "pays no order that was blocked during the wait",
    examples=[
        *_on("Monday", "Wednesday", amount=34, block="set", manager="approve"),
        *_on("Monday", amount=79, block="set", manager="approve", finance="approve"),
    ],
)(_judge)
