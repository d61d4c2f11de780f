from random import Random
from typing import Any

from langgraph.config import get_config

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, expect_graph
from course_utils.shop import ORDERS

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
