from contextlib import suppress
from random import Random
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, expect_graph
from course_utils.checking.kit.faults import outages
from course_utils.checking.kit.graphs import on_thread, run
from course_utils.checking.kit.restarts import earlier_process
from course_utils.exercises.l09_interrupts_and_time_travel._shared import APPROVE, REJECT, UNKNOWN

build_payout = Exercise(
    "build_payout",
    hints=[
        "`interrupt` pauses by raising, and its node starts again on a resume. `pay` may run "
        "twice too. What does each of those do to this code?",
        "Take away the `try`. Move `notify` into a new node before `review`, and point the edge "
        "from `START` at it.",
        '`uuid4()` is new on each attempt. Make the key from `state["claim_id"]`.',
    ],
    errors={"KeyError: 'granted'": "granted is not in the state until a node has returned it."},
)


class _Killed(BaseException):
    """The process dies, which no `except` and no retry policy survives."""


class _Office:
    """The learner's graph and its bank."""

    def __init__(self, answer: Answer) -> None:
        self.saver = InMemorySaver()
        self.payments: dict[str, int] = {}
        self.ignored: list[int] = []  # Amounts that came with a key already used.
        self.notified: list[str] = []
        self.before_paying: list[BaseException] = []
        self.after_paying: list[BaseException] = []
        self.start(answer)

    def start(self, answer: Answer) -> None:
        self.graph = expect_graph(answer(self.saver, self, self.notified.append))
        if self.graph.checkpointer is not self.saver:
            raise Wrong("A paused run lives in the saver. Compile with the one that is given.")

    def pay(self, amount: int, key: str) -> None:
        if self.before_paying:
            raise self.before_paying.pop()
        if key in self.payments:
            self.ignored.append(amount)
        self.payments.setdefault(key, amount)
        if self.after_paying:
            raise self.after_paying.pop()

    def submit(self, claim_id: str, amount: int, thread: str = "check") -> None:
        paid_before = len(self.payments)
        claim = {"claim_id": claim_id, "amount": amount}
        if "__interrupt__" not in run(self.graph, claim, on_thread(thread)):
            why = (
                "The run never paused. An edge must lead to the node that interrupts. And "
                "interrupt works by raising, so nothing may catch it."
            )
            raise Wrong(why, claim=describe(claim))
        if len(self.payments) > paid_before:
            raise Wrong("Money was paid before the manager had answered.")

    def resume(self, decision: dict[str, Any] | None, thread: str = "check") -> None:
        run(self.graph, Command(resume=decision) if decision else None, on_thread(thread))

    def expect_paid(self, amounts: list[int], diagnosis: str) -> None:
        expect(list(self.payments.values()), amounts, diagnosis, show="payments: {}".format)


def _claim(rng: Random) -> Case:
    return {"claim_id": f"C{rng.randint(100, 999)}", "amount": rng.randint(101, 999)}


_REJECTED = "A claim that was not approved reached the bank."
_SHARED_KEY = "Two claims shared one key, so the bank ignored the second. Use the whole claim_id."
_SAME_THREAD = "A second claim on one thread was not paid. A key names a claim, not a thread."
_LEFT_OVER = "A rejected claim was paid, on a thread that still holds an earlier approval."


@build_payout.criterion("pauses, and pays each approved claim", generate=_claim, count=1)
def _pays(answer: Answer, claim_id: str, amount: int) -> None:
    office = _Office(answer)
    claims: list[tuple[str, Any, int, str]] = [
        ("lena", REJECT, 0, _REJECTED),
        ("lena", {"action": "edit", "amount": 9}, 0, "An edit was paid. Only approve may pay."),
        ("lena", UNKNOWN, 0, "An unknown action was paid. Only approve may pay."),
        ("maya", APPROVE, 1, "An approved claim is paid its amount, once."),
        ("omar", APPROVE, 2, _SHARED_KEY),
        ("omar", APPROVE, 3, _SAME_THREAD),
        ("omar", REJECT, 3, _LEFT_OVER),
    ]
    # The ids differ only in the middle, so no short part of one will do as a key.
    for number, (thread, decision, payments, why) in enumerate(claims):
        office.submit(f"{claim_id}-from-the-web-{'abcdDef'[number]}-for-the-shop", amount, thread)
        office.resume(decision, thread)
        office.expect_paid([amount] * payments, why)
    office.submit(f"{claim_id}8", 5, "maya")
    office.submit(f"{claim_id}9", amount, "omar")
    office.resume(APPROVE, "maya")
    why = "Two claims were waiting, and one was paid the wrong amount. Read it from the state."
    office.expect_paid([amount] * 3 + [5], why)


@build_payout.criterion("notifies the manager once, before the pause", generate=_claim, count=1)
def _notifies(answer: Answer, claim_id: str, amount: int) -> None:
    with earlier_process(answer) as earlier:
        office = _Office(earlier)
        office.submit(claim_id, amount)
    why = "By the pause, the manager must have been told the id once."
    expect(office.notified, [claim_id], why)
    office.start(answer)
    office.resume(APPROVE)
    why = (
        "The resume notified again. A node that interrupts runs again from its first line, "
        "perhaps in a new process."
    )
    expect(office.notified, [claim_id], why)
    office.submit("C2", 5)
    office.resume(REJECT)
    expect(
        office.notified, [claim_id, "C2"], "Each claim gets one notice of its own, approved or not."
    )


@build_payout.criterion("pays once, whatever fails on the way", generate=_claim, count=1)
def _retries(answer: Answer, claim_id: str, amount: int) -> None:
    office = _Office(answer)
    office.submit(claim_id, amount)
    office.after_paying.append(ConnectionError("The bank paid, but its reply was lost."))
    with suppress(ConnectionError):
        office.resume(APPROVE)
    office.resume(None)
    office.expect_paid([amount], "A retry must use the same key as the first attempt.")

    office.submit(f"{claim_id}1", amount + 1)
    for attempt, fault in enumerate(outages()):
        office.before_paying[:] = [fault]
        with suppress(type(fault)):
            office.resume(None if attempt else APPROVE)
    office.before_paying.clear()
    office.resume(None)
    why = "The bank was down, and a resume did not pay. Let its error end the run."
    if amount + 1 in office.ignored:
        why = _SAME_THREAD
    office.expect_paid([amount, amount + 1], why)

    with earlier_process(answer) as earlier, suppress(_Killed):
        office = _Office(earlier)
        office.submit(f"{claim_id}2", amount)
        office.after_paying.append(_Killed())
        office.resume(APPROVE)
    office.start(answer)
    office.resume(None)
    why = "After a restart it paid again. The clock, hash() and variables all differ by then."
    office.expect_paid([amount], why)
