from functools import partial
from random import Random
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect
from course_utils.checking.kit.graphs import on_thread, run
from course_utils.checking.kit.timing import LastFirst
from course_utils.exercises.l21_workflows._shared import (
    ERRORS,
    NOT_YET,
    Outage,
    expect_failure,
    expect_workflow,
)

build_recall = Exercise(
    "build_recall",
    hints=[
        "The body of `recall` runs again at the resume. Which of its lines do something, or may "
        "give another value, the second time?",
        "Each of the three calls to `shop` needs a task of its own.",
        "A task's error is raised by `.result()`. Call that on every task, the refunds too.",
    ],
    errors=ERRORS,
)

_BATCH = "Kettles 7b"


class _Shop:
    """`failing` names the call that raises `outage`: a method, or the order of a refund."""

    def __init__(self, orders: list[str]) -> None:
        self.orders = orders
        self.done: list[str] = []
        self.failing, self.outage = "", Outage("The shop did not answer.")
        self.turns: LastFirst | None = None

    def _do(self, call: str) -> None:
        if call == self.failing:
            self.failing = ""  # It fails once, so that a quiet retry shows.
            raise self.outage
        self.done.append(call)

    def orders_in(self, batch: str) -> list[str]:
        expect(batch, _BATCH, "orders_in takes the batch's name.")
        self._do("orders_in")
        return list(self.orders)

    def email_manager(self, batch: str) -> None:
        expect(batch, _BATCH, "email_manager takes the batch's name.")
        self._do("email_manager")

    def refund(self, order_id: str) -> None:
        if self.turns:
            self.turns(order_id)
        self._do(order_id)

    @property
    def refunded(self) -> list[str]:
        return sorted(call for call in self.done if call not in ("orders_in", "email_manager"))


class _Recall:
    """Builds the workflow anew for each run, as a restart does."""

    def __init__(self, answer: Answer, orders: list[str]) -> None:
        self.answer, self.shop, self.saver = answer, _Shop(orders), InMemorySaver()

    def run(self, inputs: Any) -> Any:
        return run(expect_workflow(self.answer(self.shop, self.saver)), inputs, on_thread())

    def ask(self, inputs: str | None = _BATCH) -> None:
        got = self.run(inputs)
        asked = got.get("__interrupt__", []) if isinstance(got, dict) else []
        why = "The run must pause once, and show the manager the list of orders."
        expect([it.value for it in asked], [{"orders": self.shop.orders}], why)
        expect(self.shop.refunded, [], "Money went out before the manager had answered.")
        if "email_manager" not in self.shop.done:
            raise Wrong("The run is waiting for a manager who has had no email.")

    def decide(self, action: str = "approve") -> Any:
        return self.run(Command(resume={"action": action}))


def _orders(rng: Random) -> Case:
    return {"orders": [f"A{number}" for number in rng.sample(range(1000, 9000), 12)]}


@build_recall.criterion(
    "emails the manager once, and does what the manager says",
    examples=[{"orders": ["A1003"], "action": action} for action in ("approve", "reject", NOT_YET)]
    + [{"orders": [], "action": "approve"}],
)
def _emails_once(answer: Answer, orders: list[str], action: str) -> None:
    recall = _Recall(answer, orders)
    recall.ask()
    got = recall.decide(action)
    why = "The resume sent the email again. Only what is inside a finished task is not repeated."
    expect(recall.shop.done.count("email_manager"), 1, why, show="emails: {}".format)
    due = orders if action == "approve" else []
    expect(recall.shop.refunded, due, "An approval refunds each order, and nothing else does.")
    expect(got, due, "Return the list of the orders that were refunded.")


@build_recall.criterion("refunds the orders that the manager saw", generate=_orders, count=1)
def _same_orders(answer: Answer, orders: list[str]) -> None:
    recall = _Recall(answer, orders)
    recall.ask()
    recall.shop.orders = ["A9999", *orders[1:]]
    got = recall.decide()
    if "A9999" in recall.shop.refunded:
        raise Wrong(
            "The list changed during the pause, and the resume read it again. Read it in a task.",
            approved=describe(orders),
            refunded=describe(recall.shop.refunded),
        )
    expect(recall.shop.refunded, sorted(orders), "Each approved order is refunded once.")
    expect(got, orders, "Return the list that the manager saw.")


@build_recall.criterion(
    "reports a failure, and then carries on from it",
    examples=[{"failing": call} for call in ("orders_in", "email_manager", "A1005")],
)
def _carries_on(answer: Answer, failing: str) -> None:
    orders = ["A1001", "A1003", "A1005"]
    recall = _Recall(answer, orders)
    shop = recall.shop
    why = (
        "A call to the shop failed, and the caller was not told. Ask for every task's .result(), "
        "and let its error through."
    )
    inputs: Any = _BATCH
    if failing in orders:
        recall.ask()
        inputs, shop.turns = Command(resume={"action": "approve"}), LastFirst(orders[::-1])
    shop.failing = failing
    expect_failure(partial(recall.run, inputs), shop.outage, why)
    shop.turns = None
    if failing in orders:
        got = recall.run(None)
    else:
        recall.ask(None)
        got = recall.decide()
    why = "Each call must succeed once. Give each a task call of its own, so that it is saved."
    expect(sorted(shop.done), [*orders, "email_manager", "orders_in"], why)
    expect(got, orders, "Return the list that the manager saw.")
