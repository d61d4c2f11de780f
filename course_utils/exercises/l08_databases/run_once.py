import operator
from contextlib import suppress
from functools import partial
from random import Random
from typing import Annotated, Any, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_config
from langgraph.graph import START, StateGraph

from course_utils.checking import Answer, Case, Exercise, Wrong, expect
from course_utils.checking.kit.faults import outages
from course_utils.checking.kit.graphs import on_thread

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
_REPEATED = (
    "Saved steps were repeated. Only None as the input resumes a run, and the config must name "
    "the thread and no checkpoint."
)


class _Progress(TypedDict):
    order_id: str
    done: Annotated[list[str], operator.add]


class _Sweep(TypedDict, total=False):
    folder: str


class _DyingSaver(InMemorySaver):
    """Keeps a step's update and then fails, as if killed before the checkpoint."""

    last_step: int | None = None

    def put(self, config: Any, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
        if self.last_step is not None and metadata["step"] >= self.last_step:
            raise ConnectionError("The process died.")
        return super().put(config, checkpoint, metadata, new_versions)


class _Job:
    def __init__(self, order_id: str) -> None:
        self.inputs: Any = {"order_id": order_id, "done": ["open"]}
        self.config: Any = on_thread(f"return-{order_id}", shop="Leeds") | {
            "tags": ["returns"],
            "metadata": {"till": 2},
        }
        self.saver = _DyingSaver()
        self.ran: list[str] = []
        self.durabilities: set[str] = set()
        self.lost_config = False
        self.failing: str | None = None
        self.error: Exception = ConnectionError("The line is dead.")
        builder = StateGraph(_Progress)
        builder.add_sequence([(name, partial(self._step, name)) for name in _STEPS])
        self.graph = builder.add_edge(START, "pay").compile(checkpointer=self.saver)

    def _step(self, name: str, state: _Progress) -> dict[str, Any]:
        config = get_config()
        self.durabilities.add(config["configurable"].get("__pregel_durability", "async"))
        self.lost_config |= (
            "returns" not in config.get("tags", []) or "till" not in config["metadata"]
        )
        self.lost_config |= (
            "shop" not in config["configurable"] or config.get("recursion_limit") != 40
        )
        if name == self.failing:
            self.failing = None  # Just once, so that a silent retry shows.
            raise self.error
        self.ran.append(name)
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
        final = self.inputs | {"done": ["open", *_STEPS]}
        again = "The inputs went in twice. A thread that has a checkpoint is resumed with None."
        twice = {again: final | {"done": ["open", *final["done"]]}}
        expect(result, final, "Return the job's final state, as a dict.", twice)


def _job(rng: Random) -> Case:
    return {"order_id": f"A{rng.randint(1000, 9999)}"}


@run_once.criterion("starts a new job, and does not repeat a finished one", generate=_job, count=1)
def _starts_once(answer: Answer, order_id: str) -> None:
    job, not_started = _Job(order_id), "A thread with no checkpoint must be run with the inputs."
    job.finish(answer, "One call ran the job more than once.", not_started)
    job.finish(answer, "A finished job was run again. Input always starts a new run.", not_started)

    ran: list[Any] = []
    builder: Any = StateGraph(_Sweep).add_node("sweep", lambda state: ran.append(state))
    graph = builder.add_edge(START, "sweep").compile(InMemorySaver())
    for _ in range(2):
        answer(graph, {}, on_thread())
    why = "A job with an empty state ran twice. Tell a new thread by created_at, not by values."
    expect(len(ran), 1, "A job with no inputs must run too.", {why: 2}, show="runs: {}".format)


@run_once.criterion(
    "resumes after a node failed", examples=[{"failed_at": name} for name in _STEPS[::2]]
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
    generate=_job,
    count=1,
)
def _durably(answer: Answer, order_id: str) -> None:
    job = _Job(order_id)
    # The first call starts the job, and the others resume it.
    for error in [ConnectionError("The line is dead."), *outages()]:
        job.failing, job.error = "email", error
        try:
            answer(job.graph, job.inputs, job.config)
        except Exception as raised:
            if raised is not error:
                raise
        else:
            why = "A step was set to fail, but no exception came out. The caller must see it."
            raise Wrong(why, step=f"raises {error!r}")
        why = 'Pass durability="sync". It is chosen for each call, so a start and a resume need it.'
        expect(job.durabilities, {"sync"}, why)
        if job.lost_config:
            raise Wrong("A config holds more than the thread. Pass all of it on, unchanged.")
