from random import Random
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, expect_graph
from course_utils.checking.kit.faults import ServiceError, outages
from course_utils.checking.kit.graphs import on_thread, run
from course_utils.checking.kit.restarts import earlier_process

build_dispatcher = Exercise(
    "build_dispatcher",
    hints=[
        "Follow each thing that `book` uses. Can it be saved, does it come back the same, and is "
        "it saved at all?",
        "`book` can reach `courier` without the state. `notes` is empty in a newly built graph.",
        "Drop `client`, return the label from `plan` under a key of the schema, and look up "
        '`FEES[tuple(state["route"])]`.',
    ],
    errors={
        "not msgpack serializable": "The courier is a client, which no saver can store. Keep it "
        "out of the state.",
        "unhashable type: 'list'": "The route was saved as a tuple and came back as a list, "
        "which cannot be a dict's key.",
        r"^KeyError: \('": "FEES has no such route. Its keys are (origin, destination).",
        "^KeyError: '": "What a node looked up was not in the checkpoint. Only what a node "
        "returns, under a key of the schema, outlives the process.",
        "^EmptyInputError": "The new graph found no checkpoint. Compile with the saver given.",
    },
)

_FEES = {("Leeds", "York"): 4, ("York", "Leeds"): 5, ("Leeds", "Bath"): 9, ("Bath", "York"): 11}


class _Courier:
    def __init__(self, reference: str, error: Exception | None = None) -> None:
        self.reference, self.error = reference, error
        self.bookings: list[tuple[str, int]] = []
        self.failures = 0

    def book(self, label: str, fee: int) -> str:
        if self.error:
            self.failures += 1
            raise self.error
        self.bookings.append((label, fee))
        return self.reference


def _parcel(rng: Random) -> Case:
    return {"route": rng.choice(list(_FEES)), "reference": f"P{rng.randint(100, 999)}"}


def _dispatch(graph: Any, route: tuple[str, str], thread_id: str = "parcel") -> Any:
    inputs = {"origin": route[0], "destination": route[1]}
    # Sync, so that a value which cannot be saved is reported before a failed booking hides it.
    return run(graph, inputs, on_thread(thread_id), durability="sync")


def _dispatcher(answer: Answer, saver: InMemorySaver, courier: _Courier) -> Any:
    graph = expect_graph(answer(saver, courier))
    if not graph.checkpointer:
        raise Wrong("Without the saver there is nothing to resume. Compile the graph with it.")
    return graph


def _expect_booked(result: Any, courier: _Courier, route: tuple[str, str]) -> None:
    booking = [(" to ".join(route), _FEES[route])]
    expect(
        courier.bookings, booking, "The courier is booked once, with this route's label and fee."
    )
    expect(result.get("booking"), courier.reference, "The courier's answer belongs in booking.")


@build_dispatcher.criterion(
    "runs with a saver", generate=lambda rng: {"routes": rng.sample(list(_FEES), 4)}, count=1
)
def _saves(answer: Answer, routes: list[tuple[str, str]]) -> None:
    courier = _Courier("")
    graph = _dispatcher(answer, InMemorySaver(), courier)
    for number, route in enumerate([*routes, routes[-1]]):
        courier.reference, courier.bookings = f"P{number}", []
        result = _dispatch(graph, route)
        if number and not courier.bookings:
            raise Wrong("The thread's next parcel was not booked. Each new input is a new parcel.")
        _expect_booked(result, courier, route)


def _fail_to_book(graph: Any, courier: _Courier, route: tuple[str, str], thread_id: str) -> None:
    error, courier.failures = courier.error, 0
    try:
        result = _dispatch(graph, route, thread_id)
    except Exception as raised:
        if repr(raised) != repr(error):  # asyncio passes on a copy of a TimeoutError.
            if error in (raised.__cause__, raised.__context__):
                why = "The run must end with the courier's own exception, not with another."
                raise Wrong(why, expected=repr(error), got=repr(raised)) from None
            raise
        why = "Call the courier once. A booking that raised may still have been made."
        expect(courier.failures, 1, why, show="calls: {}".format)
    else:
        why = (
            "The booking failed, yet the run finished, so it cannot resume. Let the error through."
        )
        raise Wrong(why, courier=f"raises {error!r}", got=describe(result))


@build_dispatcher.criterion("resumes after a failed booking", generate=_parcel, count=1)
def _retries(answer: Answer, route: tuple[str, str], reference: str) -> None:
    courier = _Courier(reference)
    graph = _dispatcher(answer, InMemorySaver(), courier)
    for number, error in enumerate(outages()):
        courier.error = error
        _fail_to_book(graph, courier, route, f"parcel {number}")
    courier.error = None
    # A later parcel overwrites whatever the first one left outside its state.
    other_route = next(other for other in _FEES if set(other) != set(route))
    _dispatch(graph, other_route, "later")
    courier.bookings.clear()
    result = run(graph, None, on_thread(f"parcel {number}"))
    if courier.bookings and courier.bookings[0][0] == " to ".join(other_route):
        raise Wrong("It used another parcel's label. A variable outside the state is shared.")
    _expect_booked(result, courier, route)


@build_dispatcher.criterion("resumes in a newly built graph", generate=_parcel, count=1)
def _restarts(answer: Answer, route: tuple[str, str], reference: str) -> None:
    saver, courier = InMemorySaver(), _Courier(reference)
    broken = _Courier(reference, ServiceError("No answer."))
    with earlier_process(answer) as as_it_was:
        _fail_to_book(_dispatcher(as_it_was, saver, broken), broken, route, reference)
    graph = _dispatcher(answer, saver, courier)
    _expect_booked(run(graph, None, on_thread(reference)), courier, route)
