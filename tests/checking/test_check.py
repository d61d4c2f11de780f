import asyncio
import logging
import socket
import sys
import time
import traceback
from typing import TypedDict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, convert_to_messages
from langgraph.graph import START, StateGraph
from langsmith import tracing_context
from langsmith.utils import tracing_is_enabled

from course_utils import check, hint, offline_model, solution
from course_utils.checking import Exercise, describe, expect, outline, runner
from course_utils.errors import CourseError
from course_utils.notebook.results import RESULT_MIME

double = Exercise("double", hints=["Add it to itself.", "Use +."])


@double.criterion(
    "doubles",
    examples=[{"items": [1, 2, 3]}, {"items": [7]}],
    generate=lambda rng: {"items": [rng.randint(100, 999) for _ in range(3)]},
    points=2,
)
def _doubles(answer, items):
    expect(answer(list(items)), items + items, "Not doubled.", {"Returned as it came.": items})


@double.criterion("leaves its argument alone", examples=[{"items": [1]}], guard=True)
def _pure(answer, items):
    answer(items)
    expect(items, [1], "Changed.")


@pytest.fixture
def short_limits(monkeypatch):
    monkeypatch.setattr(runner, "SECONDS_PER_CASE", 0.3)


def test_right_answer():
    result = check(double, lambda items: items * 2)
    assert (result.status, result.score, result.max_score) == ("passed", 3, 3)


def test_feedback_shows_the_smallest_failing_case_and_the_known_mistake():
    assert check(double, lambda items: items).feedback == (
        "✗ double   0 of 3 points\n"
        "  ✗ doubles\n"
        "      given     items = [7]\n"
        "      expected  [7, 7]\n"
        "      got       [7]\n"
        "      Returned as it came.\n"
        "  ○ leaves its argument alone (counts once the main part works)\n"
        '  hint("double") gives the first of 2 hints.'
    )


def test_partial_credit_is_the_text_that_nbgrader_reads():
    def in_place(items):
        items *= 2
        return items

    for _ in range(2):  # The first run must not have spoilt the examples.
        bundle = check(double, in_place)._repr_mimebundle_()
        assert bundle["text/plain"] == "2.0"
        assert [c["passed"] for c in bundle[RESULT_MIME]["criteria"]] == [True, False]


def test_stub_is_not_attempted():
    def stub(items):
        raise NotImplementedError()

    result = check(double, stub)
    assert (result.status, result.score) == ("not_attempted", 0)


def test_a_librarys_not_implemented_error_is_a_failure():
    result = check(double, lambda items: convert_to_messages([["a", "nested", "list"]]))
    assert result.status == "failed"
    assert "must be flat" in result.feedback


def test_exception_shows_the_learners_line_and_not_langgraphs():
    class State(TypedDict):
        items: list

    def broken(state):
        return {"items": state["itmes"]}

    graph = StateGraph(State).add_node(broken).add_edge(START, "broken").compile()
    feedback = check(double, lambda items: graph.invoke({"items": items})).feedback
    assert "KeyError: 'itmes'" in feedback
    assert 'in broken: return {"items": state["itmes"]}' in feedback
    assert "pregel" not in feedback


def recurse(items):
    return recurse(items)


def interrupt(items):
    raise KeyboardInterrupt


class Unprintable(Exception):
    def __str__(self):
        raise ValueError


def raise_unprintable(items):
    raise Unprintable


@pytest.mark.parametrize("answer", [recurse, sys.exit, interrupt, raise_unprintable, 5, print])
def test_nothing_raises_out_of_check(answer):
    assert check(double, answer).status == "failed"


def spin(items):
    while True:
        pass


def spin_and_swallow(items):
    while True:
        try:  # noqa: SIM105
            sum(range(10))
        except Exception:
            pass


def spin_in_a_node(items):
    builder = StateGraph(dict).add_node("left", spin).add_node("right", spin)
    builder.add_edge(START, "left").add_edge(START, "right").compile().invoke({})


@pytest.mark.parametrize("answer", [spin, spin_and_swallow, spin_in_a_node])
def test_endless_loop_is_stopped_and_leaves_no_thread_running(answer, short_limits):
    def spinning():
        stacks = map(traceback.extract_stack, sys._current_frames().values())
        return any(stack[-1].name in ("spin", "spin_and_swallow") for stack in stacks)

    assert "did not finish" in check(double, answer).feedback
    assert not spinning()


@pytest.mark.parametrize(
    "answer", [lambda items: time.sleep(600), lambda items: asyncio.run(asyncio.Event().wait())]
)
def test_hang_fails(answer, short_limits):
    assert "did not finish" in check(double, answer).feedback


def test_time_is_shared_by_the_whole_check(monkeypatch):
    monkeypatch.setattr(runner, "SECONDS_PER_CHECK", 0.2)
    assert "used up the time" in check(double, spin).feedback


def test_a_machine_that_sleeps_costs_no_points(monkeypatch):
    clock, slept = time.monotonic, []
    monkeypatch.setattr(time, "monotonic", lambda: clock() + sum(slept))

    def sleeps_once(items):
        if not slept:
            time.sleep(0.01)
            slept.append(3600)
            time.sleep(0.1)
        return items * 2

    assert check(double, sleeps_once).status == "passed"


def test_a_busy_machine_costs_no_points(monkeypatch):
    clock, start = time.monotonic, time.monotonic()
    monkeypatch.setattr(time, "monotonic", lambda: start + 4 * (clock() - start))
    monkeypatch.setattr(time, "process_time", lambda: clock())  # A quarter of a core.
    monkeypatch.setattr(runner, "SECONDS_PER_CASE", 1)
    pauses = [0.4]

    def slow_once(items):
        time.sleep(pauses.pop() if pauses else 0)
        return items * 2

    assert check(double, slow_once).status == "passed"


@pytest.mark.parametrize(("seconds", "status"), [(0.7, "passed"), (600, "failed")])
def test_a_slow_import_is_given_more_time(seconds, status, monkeypatch, tmp_path):
    name = f"slow_module_{status}"
    (tmp_path / f"{name}.py").write_text(f"import time\ntime.sleep({seconds})")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(runner, "SECONDS_PER_CHECK", 0.5)
    assert check(double, lambda items: __import__(name) and items * 2).status == status


def test_loop_that_eats_memory_is_stopped(monkeypatch):
    monkeypatch.setattr("course_utils.checking.watchdog.MOST_MEGABYTES", 10)

    def grow(items):
        for item in items:
            items.append(item)

    assert "kept taking memory" in check(double, grow).feedback


def test_output_is_kept_for_the_failing_case_and_off_stderr(capsys):
    logger = logging.Logger("learner")
    logger.addHandler(logging.StreamHandler(sys.stderr))

    def chatty(items):
        logger.error("saw %s", items)

    assert "printed   saw [7]" in check(double, chatty).feedback
    assert tuple(capsys.readouterr()) == ("", "")


def test_check_is_offline_and_untraced(monkeypatch):
    looked_up, traced = [], []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *args: looked_up.append(args))

    def call_out(items):
        traced.append(tracing_is_enabled())
        socket.getaddrinfo("provider.invalid", 443)

    with tracing_context(enabled=True):
        assert "cannot reach provider.invalid" in check(double, call_out).feedback
    assert (looked_up, any(traced)) == ([], False)


def test_async_criterion_runs_inside_a_running_loop():
    exercise = Exercise("wait", hints=[])

    @exercise.criterion("answers")
    async def _answers(answer):
        expect(await answer(), 1, "Not 1.")

    async def as_in_a_notebook():
        return check(exercise, lambda: asyncio.sleep(0, result=1))

    assert asyncio.run(as_in_a_notebook()).status == "passed"


def test_seed_chooses_the_generated_cases(monkeypatch):
    def seen(seed):
        monkeypatch.setenv("LGCOURSE_SEED", seed)
        cases = []
        check(double, lambda items: cases.append(items) or items * 2)
        return cases

    assert seen("a") == seen("a") != seen("b")


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.text())
def test_learners_text_stays_text_in_html(text):
    html = check(double, lambda items: f"<script>{text}")._repr_mimebundle_()["text/html"]
    assert "<script" not in html


def test_huge_and_circular_values_are_described_briefly():
    circular = []
    circular.append(circular)
    for value in (circular, list(range(10**6)), "x" * 10**6):
        assert len(describe(value)) < 700


def test_messages_are_described_by_role_and_call():
    call = {"name": "lookup_order", "args": {}, "id": "call_1"}
    history = [
        HumanMessage("Hi"),
        AIMessage("", tool_calls=[call]),
        ToolMessage("ok", tool_call_id="call_1"),
    ]
    assert outline(history) == "[human, ai(call_1), tool(call_1)]"
    assert describe(history) == "[human 'Hi', ai(call_1), tool(call_1) 'ok']"


@pytest.mark.parametrize("ask", [hint, solution, lambda name: check(name, None)])
def test_unknown_id_lists_the_near_ones(ask):
    with pytest.raises(CourseError, match="nearest are: quote_refund"):
        ask("quote_refnud")


def test_hints_come_one_at_a_time():
    first, second = repr(hint(double)), repr(hint(double))
    assert "Add it" in first and "Use +" not in first
    assert "Add it" in second and "Use +" in second


def test_solution_is_the_reference_without_its_markers_or_the_broken_code():
    text = repr(solution("build_checkout"))
    assert 'state.get("gift")' in text
    assert "###" not in text and "sub_total" not in text


def test_a_broken_tool_pairing_is_named():
    orphan = ToolMessage("Shipped.", tool_call_id="call_1")
    result = check(double, lambda items: offline_model().invoke([orphan]))
    assert "a result without its call" in result.feedback
