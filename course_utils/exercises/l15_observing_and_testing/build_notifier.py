from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, expect_graph
from course_utils.checking.kit.conditions import BLOCKS, scripted_model
from course_utils.checking.kit.faults import ServiceError
from course_utils.checking.kit.graphs import run
from course_utils.checking.trial import current_trial
from course_utils.exercises.l15_observing_and_testing._shared import Failing
from course_utils.model import CutStream

build_notifier = Exercise(
    "build_notifier",
    hints=[
        "Neither policy says what it retries, and the default gets both of them wrong.",
        "A 429 is `openai.RateLimitError`, and a 500 is `openai.InternalServerError`.",
        "The edge from `draft` is not followed after its handler. Return a `Command` with both "
        "the update and `goto`.",
    ],
    errors={
        "^OpenAI|^GatewayError": "The model's error ended the run. The plain status must go out "
        "instead.",
        "^KeyError: 'email'": "The handler went on with no email. Its Command needs an update.",
        "has no attribute 'status_code'": "A lost connection has no status_code. Test the error's "
        "class first.",
    },
)


_DRAFT = "Dear Maya,\n\nIt is on its way."
_attempts = "attempts: {}".format


class _Office:
    """The learner's graph, and what its latest notice asked the warehouse, and sent."""

    def __init__(self, answer: Answer, status: str = "left Leeds at 9") -> None:
        self.status, self.timeouts = status, 0
        self.bounce: Exception | None = None
        self.asked: list[str] = []
        self.sent: list[str] = []
        self.faults: list[Any] = []
        self.model = scripted_model([lambda _: self.faults.pop(0) if self.faults else _DRAFT] * 40)
        self.requests = self.model.provider.requests
        self.graph = expect_graph(answer(self._warehouse, self.model, self._send))
        for node in self.graph.nodes.values():  # Any pause is right, and none is waited for.
            policies = node.retry_policy or ()
            node.retry_policy = [it._replace(initial_interval=0, jitter=False) for it in policies]

    def _warehouse(self, order_id: str) -> str:
        self.asked.append(order_id)
        if len(self.asked) <= self.timeouts:
            raise TimeoutError("The warehouse did not answer.")
        return self.status

    def _send(self, text: str) -> None:
        self.sent.append(text)
        if self.bounce:
            raise self.bounce

    def notify(self, timeouts: int = 0, faults: Sequence[Any] = ()) -> None:
        self.timeouts, self.faults, self.asked, self.sent = timeouts, list(faults), [], []
        self.requests.clear()
        with suppress(TimeoutError, ConnectionError, ServiceError):
            run(self.graph, {"order_id": "B7041"})

    def expect_draft(self) -> None:
        expect(self.sent, [_DRAFT], "The model's draft must be sent, once.")
        prompt = self.requests[-1].messages
        if not any(self.status in message.text for message in prompt):
            raise Wrong("The model must be told the order's status.", sent=describe(prompt))


@build_notifier.criterion(
    "retries the warehouse", examples=[{"timeouts": count} for count in (2, 5)], also=[BLOCKS]
)
def _warehouse(answer: Answer, timeouts: int) -> None:
    if current_trial().conditions and timeouts >= 3:
        return  # The model is not reached.
    office, due = _Office(answer), min(timeouts + 1, 3)
    office.notify(timeouts)
    why = "The warehouse is tried until it answers, three times at most."
    default = {"The default policy does not retry a TimeoutError.": 1}
    expect(len(office.asked), due, why, default, show=_attempts)
    expect(office.asked, ["B7041"] * due, "Ask the warehouse about the state's order_id.")
    if timeouts < 3:
        office.expect_draft()
    if not current_trial().conditions:
        office.notify(timeouts)
        why = "The next notice must ask the warehouse anew, with three attempts of its own."
        expect(len(office.asked), due, why, show=_attempts)


@build_notifier.criterion(
    "retries the model after 429 and 500, but not 400",
    examples=[{"statuses": statuses} for statuses in ([400], [429, 400], [500, 500])],
    generate=lambda rng: {"statuses": [429, *rng.choices([429, 500], k=3)]},
    count=1,
)
def _model(answer: Answer, statuses: list[int]) -> None:
    office = _Office(answer)
    office.notify(faults=statuses)
    due = statuses.index(400) + 1 if 400 in statuses else 3
    if 400 in statuses and len(office.requests) > due:
        why = "A 400 will never succeed, yet it was retried. Name only what may pass."
    else:
        why = "Both 429 and 500 earn up to three attempts in all."
    expect(len(office.requests), due, why, show=_attempts)
    expect(len(office.asked), 1, "Only the model failed, so the warehouse is not asked again.")
    if len(statuses) > 3:
        office.notify(faults=[429])
        why = "The model failed for one notice, and the next must get attempts of its own."
        expect(len(office.requests), 2, why, show=_attempts)
    if 400 not in statuses:
        office.expect_draft()


@build_notifier.criterion(
    "sends the plain status when the model fails",
    examples=[
        {"status": "at {Depot}", "fault": fault, "send_raises": error}
        for fault, error in [
            (400, ServiceError),
            (CutStream(), TimeoutError),
            ("another library's", ConnectionError),
        ]
    ],
    generate=lambda rng: {"status": f"due in {rng.randint(2, 30)} days", "fault": 500},
    count=1,
)
def _plain(
    answer: Answer, status: str, fault: Any, send_raises: type[Exception] | None = None
) -> None:
    office = _Office(answer, status)
    office.bounce = send_raises("It went out, but no receipt came back.") if send_raises else None
    if isinstance(fault, str):
        office.model.callbacks = [Failing(9)]
    office.notify(faults=[fault] * 9)
    _expect_one_email(office)
    nothing: Case = {
        "Nothing was sent. A failed node's edge is not followed after its handler.": []
    }
    why = "When the model has failed, the status itself is sent, once."
    expect(office.sent, [status], why, nothing)
    if fault == 400:
        office.notify()
        _expect_one_email(office)


def _expect_one_email(office: _Office) -> None:
    if office.bounce and len(office.sent) > 1:
        why = "send raised, and was called again. The customer may get an email each time."
        raise Wrong(why, sent=describe(office.sent))
