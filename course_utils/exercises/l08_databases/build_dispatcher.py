from contextlib import suppress
from random import Random
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver

from course_utils.checking import Answer, Case, Exercise, Wrong, expect, expect_graph
from course_utils.exercises.l08_databases._shared import on_thread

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
        "^KeyError: '": "What a node looked up was not in the checkpoint. Only what a node "
        "returns, under a key of the schema, outlives the process.",
        "^EmptyInputError": "The new graph found no checkpoint. Compile with the saver given.",
    },
)

_FEES = {("Leeds", "York"): 4, ("York", "Leeds"): 5, ("Leeds", "Bath"): 9, ("Bath", "York"): 11}


class _Courier:
    def __init__(self, reference: str, working: bool = True) -> None:
        self.reference, self.working = reference, working
        self.bookings: list[tuple[str, int]] = []

    def book(self, label: str, fee: int) -> str:
        if not self.working:
            raise ConnectionError("The courier's line is dead.")
        self.bookings.append((label, fee))
        return self.reference


def _parcel(rng: Random) -> Case:
    return {"route": rng.choice(list(_FEES)), "reference": f"P{rng.randint(100, 999)}"}


def _dispatch(graph: Any, route: tuple[str, str], thread_id: str = "parcel") -> Any:
    inputs = {"origin": route[0], "destination": route[1]}
    # Sync, so that a value which cannot be saved is reported before a failed booking hides it.
    return graph.invoke(inputs, on_thread(thread_id), durability="sync")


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


@build_dispatcher.criterion("runs with a saver", generate=_parcel, count=3)
def _saves(answer: Answer, route: tuple[str, str], reference: str) -> None:
    courier = _Courier(reference)
    _expect_booked(_dispatch(_dispatcher(answer, InMemorySaver(), courier), route), courier, route)


@build_dispatcher.criterion("resumes after a failed booking", generate=_parcel, count=2)
def _retries(answer: Answer, route: tuple[str, str], reference: str) -> None:
    courier = _Courier(reference, working=False)
    graph = _dispatcher(answer, InMemorySaver(), courier)
    with suppress(ConnectionError):
        _dispatch(graph, route)
    courier.working = True
    _expect_booked(graph.invoke(None, on_thread("parcel")), courier, route)


@build_dispatcher.criterion("resumes in a newly built graph", generate=_parcel, count=2)
def _restarts(answer: Answer, route: tuple[str, str], reference: str) -> None:
    saver, courier = InMemorySaver(), _Courier(reference)
    graph = _dispatcher(answer, saver, _Courier(reference, working=False))
    # A later parcel overwrites whatever the first one left outside its state.
    other_route = next(other for other in _FEES if other != route)
    for thread_id, its_route in {"parcel": route, "later": other_route}.items():
        with suppress(ConnectionError):
            _dispatch(graph, its_route, thread_id)
    result = _dispatcher(answer, saver, courier).invoke(None, on_thread("parcel"))
    if courier.bookings and courier.bookings[0][0] == " to ".join(other_route):
        raise Wrong("It used another parcel's label. A variable outside the state is shared.")
    _expect_booked(result, courier, route)
