import asyncio
import inspect
from collections import Counter
from contextlib import suppress
from copy import deepcopy
from random import Random
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphRecursionError
from langgraph.graph import START, MessagesState, StateGraph

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, expect_type
from course_utils.checking.kit.calls import calling, tool_call
from course_utils.checking.kit.faults import outages
from course_utils.checking.kit.restarts import earlier_process
from course_utils.checking.kit.streams import comes_true

evaluate_agent = Exercise(
    "evaluate_agent",
    hints=[
        "Start with an inner async function that plays one case once and returns its outcome. It "
        "makes its own thread id, with `uuid4()`.",
        "Put the runs and the call to `grade` inside one `try`, and that inside `async with` on a "
        "semaphore that all the plays share.",
        "Give `asyncio.gather` every play of every case. Its results come back in the order of "
        "its arguments.",
    ],
    errors={"Checkpointer requires": "Each run needs a config with a thread_id."},
)

_MAX_STEPS = 50
_OUTAGES = {
    type(error).__name__: error
    for error in [*outages(), AssertionError("No reply."), GraphRecursionError("Too many steps.")]
}


class _AsyncSaver(InMemorySaver):
    """Like a database's async saver, it cannot be read with a sync call from the event loop."""

    was_misused = False

    def get_tuple(self, config: RunnableConfig) -> Any:
        with suppress(RuntimeError):  # In another thread there is no loop, and no harm.
            self.was_misused |= bool(asyncio.get_running_loop())
        return super().get_tuple(config)

    async def aget_tuple(self, config: RunnableConfig) -> Any:
        return super().get_tuple(config)


class _Bench:
    """An async agent that echoes what it is told, and a grader that follows each case's `due`.

    Told the name of an outage, the agent raises it. A case's `due` may name one for the grader.
    `running` counts plays of one message, from their run to the end of their grading.
    """

    def __init__(self, wait_for: int = 0) -> None:
        self.wait_for = wait_for
        self.running = self.most_running = 0
        self.was_cut = False
        self.limits: set[int | None] = set()
        self.graded: list[tuple[dict[str, Any], list[str]]] = []
        self.heard: list[str] = []
        builder = StateGraph(MessagesState).add_node("echo", self._echo).add_edge(START, "echo")
        self.saver = _AsyncSaver()
        self.agent = builder.compile(self.saver)

    async def _echo(self, state: MessagesState, config: RunnableConfig) -> dict[str, Any]:
        self.limits.add(config.get("recursion_limit"))
        self.running += 1
        self.most_running = max(self.most_running, self.running)
        if not await comes_true(lambda: self.most_running >= self.wait_for):
            self.wait_for = 0
        text = state["messages"][-1].text
        self.heard.append(text)
        if text in _OUTAGES:
            raise _OUTAGES[text]
        result = ToolMessage("Found.", tool_call_id="call_1")
        return {"messages": [calling(tool_call("look")), result, AIMessage(f"Re: {text}")]}

    async def _grade(self, case: dict[str, Any], messages: list[BaseMessage]) -> bool:
        is_list = isinstance(messages, list)
        texts = [str(getattr(it, "text", it)) for it in messages] if is_list else ["not a list"]
        if "due" not in case:
            self.was_cut = True
        earlier = sum(seen == case for seen, _ in self.graded)
        self.graded.append((case, texts))
        is_among_the_first = len(self.graded) <= self.wait_for
        due = case["due"][earlier % len(case["due"])]
        await asyncio.sleep(0.002 * (due == "pass"))  # So that plays finish out of order.
        for _ in range(200 * is_among_the_first):  # Time for a play too many to start.
            await asyncio.sleep(0)
        self.running -= 1
        if due in _OUTAGES:
            raise _OUTAGES[due]
        return due == "pass"

    async def evaluate(
        self, answer: Answer, cases: list[dict[str, Any]], repeats: int, at_once: int = 3
    ) -> None:
        self.graded.clear()
        self.heard.clear()
        work = answer(self.agent, deepcopy(cases), self._grade, repeats, at_once)
        if not inspect.isawaitable(work):
            raise Wrong("evaluate is awaited, so write it with async def.", got=describe(work))
        try:
            got = expect_type(await work, dict)
        except Exception as error:
            if error not in _OUTAGES.values():
                raise
            why = "One play's exception ended the whole evaluation. Catch every Exception."
            raise Wrong(why, raised=repr(error)) from None
        if cases and not self.limits:
            raise Wrong("The agent never ran. It is async only, so await its ainvoke.")
        if self.was_cut:
            raise Wrong("grade needs the case's other keys too. Pass it the case as it came.")
        self._expect_whole_threads()
        due = {case["name"]: _outcomes(case, repeats) for case in cases}
        _expect_outcomes(got, due)
        runs = [text for case in cases * repeats for text in _until_an_outage(case["say"])]
        why = "Make one run for each text. A play that raises ends there, and is not tried again."
        expect(sorted(self.heard), sorted(runs), why)

    def _expect_whole_threads(self) -> None:
        for case, texts in self.graded:
            due = [text for said in case["say"] for text in (said, "", "Found.", f"Re: {said}")]
            why = (
                "This play found messages on its thread. Give every play a new id, from uuid4()."
                if len(texts) > len(due)
                else "grade gets the list of all the play's messages, after its last run. The "
                "runs of one play share a thread."
            )
            expect(texts, due, why)


def _until_an_outage(texts: list[str]) -> list[str]:
    return next((texts[: at + 1] for at, text in enumerate(texts) if text in _OUTAGES), texts)


def _outcomes(case: dict[str, Any], repeats: int) -> list[str]:
    if set(case["say"]) & set(_OUTAGES):
        return ["error"] * repeats
    dues = (case["due"] * repeats)[:repeats]
    return sorted("error" if due in _OUTAGES else due for due in dues)


def _expect_outcomes(got: dict[Any, Any], due: dict[str, list[str]]) -> None:
    rows = {"expected": describe(due), "got": describe(got)}
    is_shaped = set(got) == set(due) and all(
        isinstance(got[name], list) and len(got[name]) == len(due[name]) for name in due
    )
    if not is_shaped:
        if len({id(it) for it in got.values() if isinstance(it, list)}) == 1 < len(got):
            raise Wrong("All the cases share one list. Give each name a list of its own.", **rows)
        raise Wrong("Return each case's name with a list that has one outcome per play.", **rows)
    for name, outcomes in due.items():
        lacking = Counter(outcomes) - Counter(map(str, got[name]))
        if "error" in lacking:
            raise Wrong('A play that raised must count as "error".', **rows)
        if lacking:
            raise Wrong('Each play gets "pass" or "fail", from its own awaited grade.', **rows)


def _saved(name: str, *due: str, say: tuple[str, ...] = ("Hello",)) -> dict[str, Any]:
    return {"name": name, "say": list(say), "due": list(due)}


def _mixed(rng: Random) -> Case:
    names = rng.sample(["refund", "status", "stock", "policy"], 2)
    cases = [_saved(names[0], "pass", "fail", "pass"), _saved(names[1], "fail")]
    return {"cases": cases, "repeats": rng.randint(2, 3)}


@evaluate_agent.criterion(
    "gives each case the outcomes of its plays",
    examples=[
        {"cases": [], "repeats": 1},
        {"cases": [_saved("long", "pass", say=("Why?", " A {gift}\n", "No", "No"))], "repeats": 1},
    ],
    generate=_mixed,
    count=1,
    points=2,
)
async def _plays(answer: Answer, cases: list[dict[str, Any]], repeats: int) -> None:
    bench = _Bench()
    await bench.evaluate(answer, cases, repeats)
    if bench.saver.was_misused:
        raise Wrong("A sync call such as get_state fails on an async saver. Await aget_state.")
    if bench.limits - {_MAX_STEPS}:
        why = "A run had another limit. Put MAX_STEPS in every run's config, as recursion_limit."
        limit = (bench.limits - {_MAX_STEPS}).pop()
        raise Wrong(why, got=f"a limit of {limit}" if limit else 'none beside "configurable"')


@evaluate_agent.criterion("never uses a thread twice")
async def _starts_afresh(answer: Answer) -> None:
    bench, cases = _Bench(), [_saved("status", "pass")]
    with earlier_process(answer) as earlier:
        await bench.evaluate(earlier, cases, 1)
    with earlier_process(answer) as restarted:
        await bench.evaluate(restarted, cases, 1)
    for _ in range(2):
        await bench.evaluate(answer, cases, 1)


@evaluate_agent.criterion(
    "counts an exception as an error, and goes on",
    examples=[{"raised_by": "agent"}, {"raised_by": "grade"}],
)
async def _errors(answer: Answer, raised_by: str) -> None:
    if raised_by == "agent":
        broken = [_saved(name, "pass", say=(name, "Hello")) for name in _OUTAGES]
        await _Bench().evaluate(answer, [*broken, _saved("healthy", "pass")], 1, at_once=2)
    else:
        flaky = _saved("flaky", *_OUTAGES, "pass")
        await _Bench().evaluate(answer, [flaky], len(flaky["due"]), at_once=2)


@evaluate_agent.criterion(
    "plays at_once conversations at a time",
    examples=[
        {"case_count": 2, "repeats": 1, "at_once": 1},
        {"case_count": 2, "repeats": 3, "at_once": 5},
    ],
)
async def _overlaps(answer: Answer, case_count: int, repeats: int, at_once: int) -> None:
    bench = _Bench(wait_for=at_once)
    cases = [_saved(f"case {number}", "pass") for number in range(case_count)]
    await bench.evaluate(answer, cases, repeats, at_once)
    why = (
        "Too many plays ran together. Hold one shared semaphore until grade returns."
        if bench.most_running > at_once
        else "Too few plays ran together. Gather all the repeats of all the cases."
    )
    expect(bench.most_running, at_once, why, show="{} at a time".format)
