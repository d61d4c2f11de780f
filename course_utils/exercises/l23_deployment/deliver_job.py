from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from random import Random
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.runnables import RunnableConfig
from langgraph.graph import START, MessagesState, StateGraph

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect
from course_utils.checking.kit.conditions import BLOCKS, dressed
from course_utils.checking.kit.crashes import Crash, FragileSaver
from course_utils.checking.kit.graphs import on_thread
from course_utils.checking.kit.restarts import earlier_process

deliver_job = Exercise(
    "deliver_job",
    hints=[
        "Inside one `with` block, do three things: finish an unfinished run, look for the job's "
        "id among the messages, and run the job only if it is not there.",
        "`invoke(None, config)` finishes a run. Read the messages after that, since a run can be "
        "cut short before its own message is in the state.",
        "The reply is the message that follows the one with the job's id. It may not be the last.",
    ],
    errors={
        "KeyError: 'messages'": "A new thread's values are empty. Read messages with .get.",
        "Received no input": "invoke(None) is only for a thread that has an unfinished run.",
    },
)

# A run saves four checkpoints and three sets of writes.
_SAVES_IN_A_RUN = 7
_TEXT = " A {gift}, as in job-1\n"


class _Outage(ConnectionError, TimeoutError, RuntimeError, ValueError, LookupError):
    """An error of every common family, so that one failure finds any narrow `except`."""


def _reply(job_id: Any) -> str:
    return f"Done: {job_id}\n"


class _GuardedSaver(FragileSaver):
    """Can be read only for the thread that is `held`."""

    held = ""

    def get_tuple(self, config: RunnableConfig) -> Any:
        if self.held != config["configurable"]["thread_id"]:
            raise Wrong("The graph was used while its thread was not held. Stay inside the block.")
        return super().get_tuple(config)


def _pay(state: MessagesState, config: RunnableConfig) -> None:
    config["configurable"]["site"].paid.append(str(state["messages"][-1].id))


def _say(state: MessagesState, config: RunnableConfig) -> dict[str, Any]:
    if config["configurable"].get("__pregel_durability") != "sync":
        raise Wrong('Every run needs durability="sync", also one that is being finished.')
    if outages := config["configurable"]["site"].outages:
        raise outages.pop()
    return {"messages": [dressed(AIMessage(_reply(state["messages"][-1].id)))]}


_BUILDER = StateGraph(MessagesState).add_sequence([("pay", _pay), ("say", _say)])
_GRAPH: Any = _BUILDER.add_edge(START, "pay").compile()  # Each site has a copy.


class _Site:
    """A graph that pays and then replies, and its lock. `meanwhile` runs when that is next free."""

    def __init__(self) -> None:
        self.saver = _GuardedSaver()
        self.paid: list[str] = []
        self.outages: list[Exception] = []
        self.meanwhile: list[Callable[[], None]] = []
        own = {"checkpointer": self.saver, "config": {"configurable": {"site": self}}}
        self.graph = _GRAPH.copy(own)

    @contextmanager
    def hold(self, thread_id: str) -> Iterator[Any]:
        if self.saver.held:
            raise Wrong("This asks for a lock that it already holds, and would wait for ever.")
        self.saver.held = thread_id
        try:
            yield self.graph
        finally:
            self.saver.held = ""
        if self.meanwhile:
            self.meanwhile.pop()()

    def deliver(self, answer: Answer, job_id: str, thread_id: str = "maya") -> None:
        job = {"id": job_id, "thread_id": thread_id, "text": _TEXT}
        try:
            got = answer(self.hold, job)
        except IndexError, StopIteration:  # Perhaps it looked for a reply that is not there.
            self.expect_one_reply_each(self.messages(thread_id))
            raise
        messages = self.messages(thread_id)
        asked = [message.id for message in messages if message.type == "human"]
        if job_id not in asked:
            why = "The thread has no HumanMessage with this job's id."
            raise Wrong(why, job=job_id, ids=describe(asked))
        self.expect_one_reply_each(messages)
        expect(got, _reply(job_id), "Return the text of the reply to this job's own message.")

    def add_finished_jobs(self, *job_ids: str) -> None:
        pairs = [(HumanMessage(_TEXT, id=it), AIMessage(_reply(it))) for it in job_ids]
        with self.hold("maya") as graph:
            update = {"messages": [message for pair in pairs for message in pair]}
            graph.update_state(on_thread("maya"), update, as_node="say")

    def expect_error(self, answer: Answer, kind: type[Exception]) -> None:
        with suppress(kind):
            try:
                got = answer(self.hold, {"id": "job-1", "thread_id": "maya", "text": _TEXT})
            except (IndexError, StopIteration) as error:  # It went on to look for the reply.
                got = error
            why = "A run failed, and no error reached the queue."
            raise Wrong(why, got=describe(got))

    def messages(self, thread_id: str) -> list[Any]:
        with self.hold(thread_id) as graph:
            return graph.get_state(on_thread(thread_id)).values.get("messages", [])

    def expect_one_reply_each(self, messages: list[Any]) -> None:
        asked = [message for message in messages if message.type == "human"]
        for message in asked:
            expect(message.text, _TEXT, "Send the job's text as it is.")
        got = [it.id if it.type == "human" else it.text for it in messages]
        due = [entry for it in asked for entry in (it.id, _reply(it.id))]
        why = (
            "A job was run again. Look for its id in the thread, in the same block as the run."
            if len(got) > len(due)
            else "A run that was cut short has no reply. Finish it before you do anything else."
        )
        expect(got, due, why)


def _deliveries(rng: Random) -> Case:
    first = f"job-{rng.randrange(10, 100)}"
    return {"jobs": [first, first[:-1], first]}


@deliver_job.criterion(
    "answers each job once, however often it comes",
    generate=_deliveries,
    count=1,
    also=[BLOCKS],
    points=2,
)
def _answers_once(answer: Answer, jobs: list[str]) -> None:
    site = _Site()
    with earlier_process(answer) as other_worker:
        site.deliver(other_worker, jobs[0])
    for job_id in jobs:
        site.deliver(answer, job_id)
    site.add_finished_jobs(*(f"later-{number}" for number in range(26)))
    for job_id in (jobs[1], "later-24"):
        site.deliver(answer, job_id)
    site.deliver(answer, "job-1", "omar")


@deliver_job.criterion("is safe when two workers have the same job")
def _two_workers(answer: Answer) -> None:
    site = _Site()
    site.meanwhile.append(lambda: site.deliver(answer, "job-1"))
    site.deliver(answer, "job-1")


@deliver_job.criterion(
    "finishes a run that was cut short",
    examples=[
        {"saves_before_the_crash": saves, "then": then}
        for saves in range(1, _SAVES_IN_A_RUN)
        for then in (["job-1"], ["job-2", "job-1"] if saves % 2 else ["job-2"])
    ]
    + [{"saves_before_the_crash": 4, "then": ["job-0"], "fails_again": True}],
    points=2,
)
def _recovers(
    answer: Answer, saves_before_the_crash: int, then: list[str], fails_again: bool = False
) -> None:
    site = _Site()
    if "job-0" in then:
        site.add_finished_jobs("job-0")
    last_save = site.saver.saves + saves_before_the_crash
    site.saver.is_down = lambda: site.saver.saves >= last_save
    site.expect_error(answer, Crash)
    site.saver.is_down = lambda: False
    if fails_again:
        site.outages.append(_Outage("The model did not answer."))
        site.expect_error(answer, _Outage)
    for job_id in then:
        site.deliver(answer, job_id)
    # The fourth save is the one that records the payment.
    if saves_before_the_crash >= 4 and site.paid.count("job-1") > 1:
        why = "A saved step was repeated. Input starts a new run, and None finishes the old one."
        raise Wrong(why, paid=describe(site.paid))
