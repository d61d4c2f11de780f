"""Lesson 8: resuming a job, and what a state may hold."""

import operator
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from random import Random
from typing import Annotated, Any, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_config
from langgraph.graph import START, StateGraph

from course_utils.checking import Case, Exercise, Wrong, expect, expect_graph

Answer = Callable[..., Any]


def on_thread(thread_id: str) -> Any:
    return {"configurable": {"thread_id": thread_id}}


run_once = Exercise(
    "run_once",
    hints=[
        "Look at `graph.get_state(config)` first. There are only two cases: the thread has a "
        "checkpoint, or it has none.",
        "`invoke(None, ...)` finishes an unfinished run and does nothing to a finished one, so "
        "you need not tell those two apart.",
        "Pass `inputs` if `created_at` is `None`, and otherwise `None`. Either way, add "
        '`durability="sync"`.',
    ],
    errors={"^EmptyInputError": "A thread with no checkpoint has nothing to resume. Start it."},
)

_STEPS = ["pay", "book", "email"]
_REPEATED = "Saved steps were repeated. Only None as the input resumes a run."


class _Progress(TypedDict):
    order_id: str
    done: Annotated[list[str], operator.add]


class _DyingSaver(InMemorySaver):
    """Keeps a step's update and then fails, as if killed before the checkpoint."""

    last_step: int | None = None

    def put(self, config: Any, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
        if self.last_step is not None and metadata["step"] >= self.last_step:
            raise ConnectionError("The process died.")
        return super().put(config, checkpoint, metadata, new_versions)


class _Job:
    def __init__(self, order_id: str) -> None:
        self.inputs: Any = {"order_id": order_id}
        self.config, self.saver = on_thread(f"return-{order_id}"), _DyingSaver()
        self.ran: list[str] = []
        self.durabilities: set[str] = set()
        self.failing: str | None = None
        builder = StateGraph(_Progress)
        builder.add_sequence([(name, partial(self._step, name)) for name in _STEPS])
        self.graph = builder.add_edge(START, "pay").compile(checkpointer=self.saver)

    def _step(self, name: str, state: _Progress) -> dict[str, Any]:
        if name == self.failing:
            self.failing = None  # Just once, so that a silent retry shows.
            raise ConnectionError("The line is dead.")
        self.ran.append(name)
        self.durabilities.add(get_config()["configurable"].get("__pregel_durability", "async"))
        return {"done": [name]}

    def run_earlier(self, failing: str | None = None, last_step: int | None = None) -> None:
        self.failing, self.saver.last_step = failing, last_step
        with suppress(ConnectionError):
            self.graph.invoke(self.inputs, self.config, durability="sync")
        self.failing = self.saver.last_step = None

    def finish(self, answer: Answer, diagnosis: str, unfinished: str) -> None:
        result = answer(self.graph, dict(self.inputs), self.config)
        why = unfinished if len(self.ran) < len(_STEPS) else diagnosis
        expect(self.ran, _STEPS, why, show=lambda ran: f"steps run in all: {', '.join(ran)}")
        expect(result, self.inputs | {"done": _STEPS}, "Return the job's final state, as a dict.")


def _job(rng: Random) -> Case:
    return {"order_id": f"A{rng.randint(1000, 9999)}"}


@run_once.criterion("starts a new job, and does not repeat a finished one", generate=_job, count=2)
def _starts_once(answer: Answer, order_id: str) -> None:
    job, not_started = _Job(order_id), "A thread with no checkpoint must be run with the inputs."
    job.finish(answer, "One call ran the job more than once.", not_started)
    job.finish(answer, "A finished job was run again. Input always starts a new run.", not_started)


@run_once.criterion(
    "resumes after a node failed", examples=[{"failed_at": name} for name in _STEPS]
)
def _resumes(answer: Answer, failed_at: str) -> None:
    job = _Job("A1001")
    job.run_earlier(failing=failed_at)
    job.finish(
        answer,
        _REPEATED,
        "The thread has a checkpoint, but its job is not finished. Resume it.",
    )


@run_once.criterion(
    "resumes after a kill between an update and its checkpoint",
    examples=[{"killed_after": name} for name in _STEPS[:2]],
)
def _resumes_in_the_gap(answer: Answer, killed_after: str) -> None:
    job = _Job("A1001")
    job.run_earlier(last_step=_STEPS.index(killed_after) + 1)
    why = "This job is half done although its next is empty. invoke(None) would finish it."
    job.finish(answer, _REPEATED, why)


@run_once.criterion(
    "saves each step before the next, and lets errors through",
    examples=[{"resuming": False}, {"resuming": True}],
)
def _durably(answer: Answer, resuming: bool) -> None:
    job = _Job("A1001")
    if resuming:
        job.run_earlier(failing="book")
    job.durabilities, job.failing = set(), "email"
    try:
        answer(job.graph, job.inputs, job.config)
    except ConnectionError:
        why = "Durability is chosen for each call, so a start and a resume both need it."
        expect(job.durabilities, {"sync"}, why)
    else:
        raise Wrong("A step was set to fail, but no exception came out. The caller must see it.")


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
