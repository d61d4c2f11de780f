from collections.abc import Iterator
from contextlib import suppress
from random import Random
from typing import Any

from langgraph.config import get_config
from pydantic import ValidationError

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, expect_graph
from course_utils.checking.kit.graphs import expect_room, has_own_limit, run
from course_utils.checking.kit.sharing import SHARED, among_others, next_reply, scripted
from course_utils.checking.trial import current_trial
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
        r"^KeyError: 'A\d": "That order is not in ORDERS. Test with the in operator first.",
        "^KeyError": "A key was read before anything wrote it, or is missing from a path map, or "
        "from the schema that this function's state is annotated with.",
    },
)

_NO_SUCH_ORDER = "I cannot find that order."
_TRY_LATER = "The carrier is not answering. Please try later."


def _tracker(answer: Answer, max_attempts: int) -> Any:
    def ask_carrier(order_id: str) -> str | None:
        return next_reply((order_id, get_config()["metadata"]["langgraph_step"]))

    return expect_graph(answer(ask_carrier, max_attempts))


def _track(
    graph: Any, order_id: str, carrier_answers: list[str | None], **others: Any
) -> tuple[dict[str, Any], list[int]]:
    """The run's output, and the step in which each attempt was made."""
    with scripted(carrier_answers) as attempts:
        result = run(graph, {"order_id": order_id, **others}, limit=100)
    for asked_about, _ in attempts:
        expect(asked_about, order_id, "ask_carrier must be given the order's number.")
    if not isinstance(result, dict) or "reply" not in result:
        raise Wrong(
            "The run ended with no reply. Does every route reach a node that returns one, and is "
            "reply in the output schema?",
            got=describe(result),
        )
    return result, [step for _, step in attempts]


def _answered(rng: Random) -> Case:
    failures = rng.randint(3, 5)
    place = f"the Leeds depot, bay {rng.randint(10, 99)}"
    return {
        "order_id": rng.choice(list(ORDERS)),
        "carrier_answers": [None] * failures + [place],
        "max_attempts": failures + rng.randint(1, 2),
    }


@build_tracker.criterion(
    "asks until it gets a place, one attempt a step",
    examples=[
        {"order_id": "A1001", "carrier_answers": ["Leeds"], "max_attempts": 3},
        {"order_id": "A1002", "carrier_answers": ["Leeds"], "max_attempts": 1},
        {"order_id": "A1004", "carrier_answers": [None, None, "Leeds"], "max_attempts": 3},
    ],
    generate=_answered,
    count=1,
    points=2,
)
def _finds(answer: Answer, order_id: str, carrier_answers: list[Any], max_attempts: int) -> None:
    result, steps = _track(_tracker(answer, max_attempts), order_id, carrier_answers)
    reply, place = result["reply"], carrier_answers[-1]
    if len(steps) != len(carrier_answers):
        too_few = len(steps) < len(carrier_answers)
        raise Wrong(
            "It gave up with attempts to spare." if too_few else "It asked again after an answer.",
            expected=f"attempts: {len(carrier_answers)}",
            got=f"attempts: {len(steps)}",
        )
    if place not in str(reply):
        raise Wrong(
            "The carrier gave a place, even if only at the last attempt. The reply must name it.",
            expected=f"a reply with {place!r}",
            got=describe(reply),
        )
    if len(set(steps)) < len(steps):
        raise Wrong("Several attempts were made in one step. Ask once, and loop with an edge.")


@build_tracker.criterion(
    "gives up after max_attempts, on every run",
    examples=[{"max_attempts": 1}, {"max_attempts": 3}],
    generate=lambda rng: {"max_attempts": rng.randint(11, 13)},
    count=1,
    also=SHARED,
)
def _gives_up(answer: Answer, max_attempts: int) -> None:
    if current_trial().conditions and max_attempts != 3:  # A disturbed run needs three requests.
        return
    graph = _tracker(answer, max_attempts)

    def unanswered(why: str, order_id: str = "A1002") -> None:
        result, steps = _track(graph, order_id, [])
        expect(len(steps), max_attempts, why, show="attempts: {}".format)
        expect(result["reply"], _TRY_LATER, "When every attempt fails, the reply is TRY_LATER.")

    why = "A carrier that never answers is asked exactly max_attempts times."
    among_others(lambda _: unanswered(why))
    if current_trial().conditions:
        return
    why = (
        "A run began with what an earlier one left. Keep the count in the state, and the place too."
    )
    if max_attempts == 3:
        _track(graph, "A1002", ["Leeds"])
        unanswered(why)
    elif max_attempts == 1:
        unanswered(why, "A1005")
        with scripted(_line_down()) as attempts, suppress(ConnectionError):
            run(graph, {"order_id": "A1002"})
        why = "An attempt that raises is still an attempt, so it cannot be repeated for free."
        expect(len(attempts), 1, why, show="attempts: {}".format)
    elif has_own_limit(graph):
        with scripted([]):
            given = "max_attempts = 100, and a carrier that never answers"
            expect_room(_tracker(answer, 100), {"order_id": "A1002"}, given=given)


def _line_down() -> Iterator[None]:
    yield from ()
    raise ConnectionError("The line is down.")


@build_tracker.criterion(
    "refuses an unknown order without asking",
    examples=[{"order_id": order_id} for order_id in ("A1006", "A10021")],
    generate=lambda rng: {"order_id": f"A{rng.randint(2000, 9999)}"},
    count=1,
)
def _refuses(answer: Answer, order_id: str) -> None:
    result, steps = _track(_tracker(answer, 2), order_id, ["Leeds"])
    if steps:
        raise Wrong(
            "The carrier was asked about an unknown order. Branch before the first attempt."
        )
    why = "For an order that is not in ORDERS, the reply is NO_SUCH_ORDER."
    expect(result["reply"], _NO_SUCH_ORDER, why)


@build_tracker.criterion("takes only order_id and gives only reply", guard=True)
def _public_face(answer: Answer) -> None:
    graph = _tracker(answer, 2)
    too_late = [None, None, "Leeds"]  # So that an attempt more shows, as well as an attempt fewer.
    plain = _track(graph, "A1002", too_late)
    declared = graph.output_channels if isinstance(graph.output_channels, list) else []
    why = "Only reply may come back. Say so in an output schema."
    expect(sorted({*plain[0], *declared}), ["reply"], why)
    others = {key: 99 for key in graph.builder.channels if key != "order_id"}
    meddled = None
    with suppress(ValidationError):  # A Pydantic state refuses a value that should never reach it.
        meddled = _track(graph, "A1002", too_late, **others)
    if meddled is None or meddled != plain == _track(graph, "A1002", too_late):
        raise Wrong(
            "A caller changed the run by setting private keys. Give the graph an input schema.",
            given=describe({"order_id": "A1002", **others}),
        )
