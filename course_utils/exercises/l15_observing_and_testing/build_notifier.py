from contextlib import suppress
from typing import Any

from course_utils.checking import Answer, Exercise, Wrong, expect, expect_graph
from course_utils.checking.kit.conditions import BLOCKS, scripted_model
from course_utils.checking.kit.faults import ServiceError
from course_utils.checking.kit.graphs import run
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
        "^OpenAI": "The model's error ended the run. The plain status must go out instead.",
        "^KeyError: 'email'": "The handler went on with no email. Its Command needs an update.",
        "has no attribute 'status_code'": "A lost connection has no status_code. Test the error's "
        "class first.",
    },
)


def _notify(
    answer: Answer, timeouts: int, script: list[Any], status: str = "shipped", bounces: bool = False
) -> dict[str, Any]:
    asked: list[str] = []
    sent: list[str] = []

    def warehouse(order_id: str) -> str:
        asked.append(order_id)
        if len(asked) <= timeouts:
            raise TimeoutError("The warehouse did not answer.")
        return status

    def send(text: str) -> None:
        sent.append(text)
        if bounces:
            raise ServiceError("The email went out, but no receipt came back.")

    model = scripted_model([*script, "Dear customer"])
    graph = expect_graph(answer(warehouse, model, send))
    for node in graph.nodes.values():  # Any length of pause is right, and none is waited for.
        policies = node.retry_policy or ()
        node.retry_policy = [it._replace(initial_interval=0, jitter=False) for it in policies]
    attempts = []
    for _ in range(1 if timeouts < 3 else 2):
        with suppress(TimeoutError, ServiceError):
            run(graph, {"order_id": "A1002"})
        attempts.append(len(asked))
    return {"warehouse": attempts, "model": len(model.provider.requests), "sent": sent}


@build_notifier.criterion(
    "retries the warehouse", examples=[{"timeouts": count} for count in (1, 2, 5)], also=[BLOCKS]
)
def _warehouse(answer: Answer, timeouts: int) -> None:
    notice = _notify(answer, timeouts, [])
    expect(
        notice["warehouse"][0],
        min(timeouts + 1, 3),
        "The warehouse is tried until it answers, three times at most.",
        {"The default policy does not retry a TimeoutError.": 1},
        show="attempts: {}".format,
    )
    if timeouts < 3:
        expect(notice["sent"], ["Dear customer"], "The model's draft must be sent, once.")
    else:
        why = "One notice failed, and the next must get three attempts of its own."
        expect(notice["warehouse"][1], 6, why, show="attempts: {}".format)


@build_notifier.criterion(
    "retries the model after 429 and 500, but not 400",
    examples=[{"statuses": statuses} for statuses in ([400], [429], [500], [500, 429] * 2)],
    generate=lambda rng: {"statuses": rng.choices([429, 500], k=2) + [rng.choice([400, 429, 500])]},
    count=1,
)
def _model(answer: Answer, statuses: list[int]) -> None:
    attempts = _notify(answer, 0, statuses)["model"]
    if statuses[0] == 400:
        expected, why = 1, "A 400 will never succeed, yet it was retried. Name only what may pass."
    else:
        expected, why = (
            min(len(statuses) + 1, 3),
            "Both 429 and 500 earn up to three attempts in all.",
        )
    expect(attempts, expected, why, show="attempts: {}".format)


@build_notifier.criterion(
    "sends the plain status when the model fails",
    examples=[{"status": "at {depot}", "fault": fault} for fault in (400, CutStream())],
    generate=lambda rng: {"status": f"due in {rng.randint(2, 30)} days", "fault": 500},
    count=1,
)
def _plain(answer: Answer, status: str, fault: int | CutStream) -> None:
    sent = _notify(answer, 0, [fault] * 9, status, bounces=fault == 400)["sent"]
    if fault == 400 and sent == [status] * 3:
        raise Wrong("send raised, and was tried again. The customer may get the email each time.")
    expect(
        sent,
        [status],
        "When the model has failed, the status itself is sent, once.",
        {"Nothing was sent. A failed node's edge is not followed after its handler.": []},
    )
