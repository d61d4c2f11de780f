from contextlib import suppress
from random import Random
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from course_utils.checking import Answer, Case, Exercise, Wrong, expect, expect_graph
from course_utils.exercises.l09_interrupts_and_time_travel._shared import APPROVE, REJECT, on_thread

build_payout = Exercise(
    "build_payout",
    hints=[
        "`interrupt` pauses by raising, and its node starts again on a resume. `pay` may run "
        "twice too. What does each of those do to this code?",
        "Take away the `try`. Move `notify` into a new node before `review`, and point the edge "
        "from `START` at it.",
        '`uuid4()` is new on each attempt. Make the key from `state["claim_id"]`.',
    ],
)


class _Office:
    """The learner's graph, built anew for each call as if after a restart, and its bank."""

    def __init__(self, answer: Answer) -> None:
        self.answer, self.saver = answer, InMemorySaver()
        self.payments: dict[str, int] = {}
        self.notified: list[str] = []
        self.loses_reply = False

    def pay(self, amount: int, key: str) -> None:
        self.payments.setdefault(key, amount)
        if self.loses_reply:
            self.loses_reply = False
            raise ConnectionError("The bank paid, but its reply was lost.")

    def run(self, inputs: Any, claim_id: str) -> Any:
        graph = expect_graph(self.answer(self.saver, self, self.notified.append))
        return graph.invoke(inputs, on_thread(claim_id))

    def submit(self, claim_id: str, amount: int) -> None:
        paid_before = len(self.payments)
        if "__interrupt__" not in self.run({"claim_id": claim_id, "amount": amount}, claim_id):
            raise Wrong(
                "The run never paused. interrupt works by raising, so nothing may catch it."
            )
        if len(self.payments) > paid_before:
            raise Wrong("Money was paid before the manager had answered.")

    def expect_paid(self, amounts: list[int], diagnosis: str) -> None:
        expect(list(self.payments.values()), amounts, diagnosis, show="payments: {}".format)


def _claim(rng: Random) -> Case:
    return {"claim_id": f"C{rng.randint(100, 999)}", "amount": rng.randint(21, 99)}


@build_payout.criterion("pauses, and pays each approved claim", generate=_claim, count=1)
def _pays(answer: Answer, claim_id: str, amount: int) -> None:
    office = _Office(answer)
    for its_id, decision, amounts, why in [
        ("C1", REJECT, [], "A claim that was not approved reached the bank."),
        ("C3", {"action": "later"}, [], "An unknown action was paid. Only approve may pay."),
        (claim_id, APPROVE, [amount], "An approved claim is paid its amount, once."),
        (
            "C2",
            APPROVE,
            [amount] * 2,
            "Two claims shared one key, so the bank ignored the second.",
        ),
    ]:
        office.submit(its_id, amount)
        office.run(Command(resume=decision), its_id)
        office.expect_paid(amounts, why)


@build_payout.criterion("notifies the manager once, before the pause", generate=_claim, count=1)
def _notifies(answer: Answer, claim_id: str, amount: int) -> None:
    office = _Office(answer)
    office.submit(claim_id, amount)
    expect(
        office.notified, [claim_id], "By the pause, the manager must have been told the id once."
    )
    office.run(Command(resume=APPROVE), claim_id)
    why = "The resume notified again. A node that interrupts runs again from its first line."
    expect(office.notified, [claim_id], why)


@build_payout.criterion("pays once when the payment is retried", generate=_claim, count=1)
def _retries(answer: Answer, claim_id: str, amount: int) -> None:
    office = _Office(answer)
    office.submit(claim_id, amount)
    office.loses_reply = True
    with suppress(ConnectionError):
        office.run(Command(resume=APPROVE), claim_id)
    office.run(None, claim_id)
    office.expect_paid([amount], "A retry must use the same key as the first attempt.")
    if any(str(abs(hash(claim_id))) in str(key) for key in office.payments):
        raise Wrong("hash() differs in each process, so a restart would change this key.")
