"""The harsher world, and the diagnoses that every exercise gets."""

import asyncio
import os
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from threading import Lock
from types import SimpleNamespace
from unittest.mock import ANY

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.tools import tool
from langgraph.graph import START, StateGraph

from course_utils import check, offline_model
from course_utils.checking import Exercise, Wrong, expect
from course_utils.checking.kit import conditions, streams, timing
from course_utils.checking.kit.conditions import BLOCKS, BRACES, scripted_model
from course_utils.checking.kit.graphs import run
from course_utils.checking.kit.histories import history
from course_utils.checking.kit.restarts import earlier_process
from course_utils.checking.kit.timing import LastFirst, Meanwhile
from course_utils.errors import CourseError
from course_utils.exercises import files_by_id


def exercise_with(judge, name="works", **options):
    exercise = Exercise("sample", hints=[])
    exercise.criterion(name, **options)(judge)
    return exercise


def diagnosis(exercise, answer):
    return check(exercise, answer).verdicts[0].diagnosis


def test_cases_stay_when_a_title_is_reworded():
    def cases(name):
        exercise = exercise_with(print, name, generate=lambda rng: {"n": rng.random()})
        return exercise.criteria[0].cases("seed")

    assert cases("adds up") == cases("gives the sum")


def test_two_files_with_one_id_are_an_error(tmp_path):
    for lesson in ("l01_a", "l02_b"):
        (tmp_path / lesson).mkdir()
        (tmp_path / lesson / "total.py").touch()
    with pytest.raises(CourseError, match="Two exercises have one id"):
        files_by_id(tmp_path)


def through_a_template(message):
    return ChatPromptTemplate([("human", str(message.text))]).format_messages()[0].text


@pytest.mark.parametrize(
    ("answer", "why"),
    [
        (lambda message: message.text, None),
        (lambda message: message.content, BLOCKS.diagnosis),
        (through_a_template, BRACES.diagnosis),
        (lambda message: "", "Not the text."),
    ],
)
def test_a_condition_is_blamed_only_when_the_plain_case_passes(answer, why):
    exercise = exercise_with(
        lambda answer, message: expect(answer(message), message.text, "Not the text."),
        examples=[{"message": HumanMessage("Where is it?")}],
        also=[BRACES, BLOCKS],
    )
    assert diagnosis(exercise, answer) == why


@pytest.mark.parametrize(
    ("answer", "is_blamed"),
    [
        (lambda message: message.content.strip(), True),
        (lambda message: " ".join([message.content]), True),
        (lambda message: [message.text].strip(), False),
    ],
)
def test_an_error_is_blamed_on_blocks_only_if_the_answer_reads_content(answer, is_blamed):
    message = conditions.in_blocks(HumanMessage("Hi"))
    why = diagnosis(exercise_with(lambda answer: answer(message)), answer)
    assert (why == BLOCKS.diagnosis) == is_blamed


def texts(messages):
    return [str(message.text) for message in messages]


@pytest.mark.parametrize(
    ("answer", "condition"),
    [
        (texts, None),
        (lambda said: [text[:2000] for text in texts(said)], conditions.LONG_TEXT),
        (lambda said: [text.strip() for text in texts(said)], conditions.UNTIDY_TEXT),
        (lambda said: texts(m for m in said if "error" not in repr(m)), conditions.FAILED_RESULTS),
        (
            lambda said: ["" if getattr(m, "tool_calls", 0) else m.text for m in said],
            conditions.CALLS_WITH_TEXT,
        ),
        (lambda said: list(dict.fromkeys(texts(said))), conditions.SAME_WORDS),
    ],
)
def test_conditions_share_a_run_and_the_one_at_fault_is_named(answer, condition):
    runs = []

    def judge(answer, said):
        runs.append(said)
        expect(answer(said), texts(said), "Not the texts.")

    also = [conditions.SAME_WORDS, *conditions.REAL_MESSAGES]
    exercise = exercise_with(judge, examples=[{"said": history("h1a h")}], also=also)
    assert diagnosis(exercise, answer) == (condition and condition.diagnosis)
    assert condition or len(runs) == 2


@pytest.mark.parametrize("read", ["text", "content"])
@pytest.mark.parametrize("reply", [lambda it: it.invoke("Hi"), lambda it: list(it.stream("Hi"))[1]])
def test_a_scripted_model_answers_in_blocks(read, reply):
    exercise = exercise_with(
        lambda answer: expect(answer(scripted_model(["Yes"])), "Yes", "No."), also=[BLOCKS]
    )
    why = diagnosis(exercise, lambda model: getattr(reply(model), read))
    assert why == (None if read == "text" else BLOCKS.diagnosis)


def test_async_nodes_and_tools_are_run_as_well_as_sync_ones():
    async def double(state):
        """Double n."""
        return {"n": state["n"] * 2}

    given = {"n": 2, "state": {"n": 2}}
    runs = exercise_with(lambda answer: expect(run(answer(), given), {"n": 4}, "No."))
    graph = StateGraph(dict).add_node(double).add_edge(START, "double").compile()
    assert diagnosis(runs, lambda: graph) is None
    assert diagnosis(runs, lambda: tool(double)) is None


RUN_ID = uuid.uuid4().hex
KEYS = {}


def by_text(order):
    return f"refund-{order}"


def by_hash(order):
    return hash(order)


def by_day(order):
    return f"{order}-{datetime.now():%Y-%m-%d}"


def by_hour(order):
    return f"{order}-{time.time() // 3600}"


def by_process(order):
    return f"{order}-{os.getpid()}"


def by_run(order):
    return f"{order}-{RUN_ID}"


def by_table(order):
    return KEYS.setdefault(order, uuid.uuid4())


@cache
def by_cache(order):
    return uuid.uuid4()


@pytest.mark.parametrize(
    "key", [by_text, by_hash, by_day, by_hour, by_process, by_run, by_table, by_cache]
)
def test_only_a_key_made_of_the_data_outlives_a_process(key):
    with earlier_process(key) as earlier:
        first = earlier("A1001")
        assert first == earlier("A1001")
    assert (first == key("A1001")) == (key is by_text)


def test_an_answer_that_hangs_in_the_past_does_not_keep_the_notebook_there(monkeypatch):
    monkeypatch.setattr("course_utils.checking.runner.SECONDS_PER_CASE", 0.2)
    before, lock = (time.time(), hash, os.getpid), Lock()

    def judge(answer):
        with earlier_process(answer) as earlier:
            earlier()

    with lock:
        assert "did not finish" in diagnosis(exercise_with(judge), lock.acquire)
        assert time.time() >= before[0] and (hash, os.getpid) == before[1:]


def test_a_second_run_happens_inside_the_first():
    events = []
    meanwhile = Meanwhile(lambda: events.append("second") or "its result")
    meanwhile()
    meanwhile()
    assert (events, meanwhile.result()) == (["second"], "its result")


def test_a_second_run_may_wait_for_the_first():
    lock = Lock()
    meanwhile = Meanwhile(lock.acquire)
    with lock:
        meanwhile()
    assert meanwhile.result()


@pytest.mark.parametrize(("workers", "order"), [(3, [2, 1, 0]), (1, [0, 1, 2])])
def test_parallel_work_finishes_in_reverse(workers, order):
    gate = LastFirst(range(3))
    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(gate, range(3)))
    assert gate.order == order


def returns_update(state):
    return state.update(total=34)


def trailing_comma(state):
    # fmt: off
    total = state["price"] * 2,
    # fmt: on
    return {"total": total}


def prints(state):
    print({"total": 34})


def dots(state):
    return {"total": state.price * 2}


def calls_the_model(state):
    return offline_model()("Hi")


def calls_a_tool(state):
    return tool(description="Add up.")(by_text)("A1001")


def forgets_await(state):
    return {"total": offline_model().ainvoke("Hi").text}


def loops_over_a_stream(state):
    return list(offline_model().astream("Hi"))


def indexes_a_message(state):
    return AIMessage("Hi")["content"]


def log(text):
    print(text)


def logs_and_is_wrong(state):
    log("adding up")
    return {"total": (35,)}


def calls_a_number(state):
    return state["price"](2)


@pytest.mark.filterwarnings("ignore:coroutine")
@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (returns_update, "update() changes its object in place"),
        (trailing_comma, "comma at the end"),
        (prints, "print only shows"),
        (dots, "not with a dot"),
        (calls_the_model, ".invoke("),
        (calls_a_tool, ".invoke("),
        (forgets_await, "without await"),
        (loops_over_a_stream, "async for"),
        (indexes_a_message, "message.text"),
        ({"total": 34}, "no brackets after it"),
        (logs_and_is_wrong, "Not the total."),
        (calls_a_number, "Something that is not a function was called."),
    ],
)
def test_a_slip_is_named_only_on_evidence(answer, words):
    total = exercise_with(
        lambda answer: expect(answer({"price": 17}), {"total": 34}, "Not the total.")
    )
    assert words in diagnosis(total, answer)


class Sly(int):
    def __ne__(self, other):
        return type(other) is object


@dataclass
class Total:
    amount: int


@pytest.mark.parametrize("value", [ANY, [ANY], [Sly()], {"total": ANY}])
def test_a_value_that_equals_anything_passes_no_comparison(value):
    def by_hand(answer):
        if answer() not in ([34], {"total": 34}):
            raise Wrong("No.")

    assert "its own rule" in diagnosis(exercise_with(by_hand), lambda: value)


def test_a_dataclass_is_plain_data():
    exercise = exercise_with(lambda answer: expect(answer(), Total(34), "No."))
    assert diagnosis(exercise, lambda: Total(34)) is None


def test_until_idle_does_not_count_the_time_in_which_the_process_works(monkeypatch):
    # Two readings to a glance: three busy glances, an idle one, a busy one, and an idle one.
    readings = iter([0, 1, 1, 2, 2, 3, 3, 3, 3, 4, 4, 4])
    for module in (streams, timing):
        monkeypatch.setattr(module, "time", SimpleNamespace(process_time=readings.__next__))
    monkeypatch.setattr(streams, "_GLANCE", 0.001)
    asyncio.run(streams.until_idle(0.002))
    assert list(readings) == []
