"""Each view, on random graphs, against what `invoke` does with a twin of the graph."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import ipywidgets as widgets
import pytest
from langgraph.types import Command, StateSnapshot

from course_utils import chat, checkpoint_history, event_timeline, step_through
from tests.display.graphs import THREAD, find, press, send
from tests.display.random_graphs import random_graph

RUNS = 5
MORE = pytest.param(range(12, 110), marks=pytest.mark.release)
pytestmark = pytest.mark.parametrize("seeds", [range(12), MORE], ids=str)


@dataclass
class Run:
    """What one plain `invoke` did."""

    answered: str  # the question, if it began with an answer
    ran: list  # the nodes whose code ran, at any depth
    steps: list  # for each finished superstep, its nodes and the state after it
    state: dict
    questions: list
    waiting: set
    error: str  # a pattern


def plain(values):
    return {
        key: [message.text for message in value] if key == "messages" else value
        for key, value in values.items()
    }


def next_input(graph, question):
    """Answer the question, or go on from a breakpoint, or else start a new turn."""
    graph.cache.publish()
    snapshot = graph.get_state(THREAD)
    if question:
        asked = next(it for it in snapshot.interrupts if it.value == question)
        return Command(resume={asked.id: "yes"})
    return None if snapshot.next else {"messages": ["Hi"]}


def waiting(snapshot):
    """The innermost nodes that are next."""
    names = set()
    for task in snapshot.tasks:
        if task.result is None:
            names |= isinstance(task.state, StateSnapshot) and waiting(task.state) or {task.name}
    return names


def plain_runs(graph, ran):
    """It stops at an error, because which of the failed node's siblings finish is a race."""
    questions = []
    for _ in range(RUNS):
        answered = min(questions, default="")
        known, error = len(list(graph.get_state_history(THREAD))), ""
        ran.clear()
        try:
            result = graph.invoke(next_input(graph, answered), THREAD)
        except Exception as raised:
            error = type(raised).__name__
        history = list(graph.get_state_history(THREAD))[::-1][max(known - 1, 0) :]
        steps = [
            (sorted(before.next), plain(after.values))
            for before, after in pairwise(history)
            if after.metadata["source"] == "loop" and before.next != ("__start__",)
        ]
        if error:
            if len(history[-1].tasks) > 1 and any("subgraph" in it for it in history[-1].next):
                error += "|ValueError|GraphRecursionError"  # whichever task fails first
            yield Run(answered, list(ran), steps, {}, [], set(), error)
            return
        now = graph.get_state(THREAD, subgraphs=True)
        questions = sorted(asked.value for asked in result.get("__interrupt__", ()))
        yield Run(answered, list(ran), steps, plain(now.values), questions, waiting(now), "")


def twins(seeds):
    """A graph for the view to run, its list of nodes run, and the runs of its twin."""
    for seed in seeds:
        print("seed", seed)
        yield *random_graph(seed), plain_runs(*random_graph(seed))


def assert_same_ending(text, run, graph):
    lines = [line.strip() for line in text.splitlines()]
    if run.error:
        assert re.search(f"({run.error}): ", text)
        return
    asked = [line.split("'")[1] for line in lines if line.startswith(("paused by", "waiting on"))]
    assert sorted(asked) == run.questions
    stops = [line.removeprefix("paused before ") for line in lines if "paused before" in line]
    named = {name.split(":")[-1] for stop in stops for name in stop.split(", ")} - {"END"}
    assert named == (set() if run.questions else run.waiting)
    assert plain(graph.get_state(THREAD).values) == run.state


def test_step_through(seeds):
    def thawed(state):
        return plain({key: frozen.value for key, frozen in state.items()})

    for graph, ran, runs in twins(seeds):
        for run in runs:
            ran.clear()
            view = step_through(graph, next_input(graph, run.answered), THREAD)
            assert_same_ending(repr(view), run, graph)
            finished = [step for step in view.steps[1:] if step.after is not None]
            assert [
                (
                    sorted(it.node for it in step.nodes if "handler" not in it.node),
                    thawed(step.after),
                )
                for step in finished
            ] == run.steps
            for step in finished:
                written = [
                    it.value for task in step.nodes for key, it in task.writes if key == "log"
                ]
                ordered = sorted if any("handler" in it.node for it in step.nodes) else list
                logged = sum(written, step.before["log"].value)
                assert ordered(logged) == ordered(step.after["log"].value)
            if not run.error:
                tasks = [task for step in view.steps for task in step.nodes]
                listed = Counter(task.node for task in tasks if not task.skipped)
                for name in graph.builder.nodes:
                    assert (
                        "subgraph" in name or "handler" in name or listed[name] == ran.count(name)
                    )


def test_event_timeline(seeds):
    for graph, _, runs in twins(seeds):
        for run in runs:
            view = event_timeline(graph, next_input(graph, run.answered), THREAD)
            assert_same_ending(repr(view), run, graph)
            if run.error:
                continue
            nodes = [span for span in view.spans if span.name == span.node]
            own = [it for it in nodes if it.name in run.ran]
            assert sorted(it.name for it in own) == sorted(run.ran)
            failed = {span.name for span in view.spans if span.outcome == "failed"}
            assert failed == {name for name in run.ran if "recovers" in name.split(".")[-1]}
            assert view.spans[0].outcome == "paused" or not run.waiting


def test_chat(seeds):
    for graph, _, runs in twins(seeds):
        view = chat(graph, THREAD, approve="yes")
        for run in runs:
            inputs = next_input(graph, run.answered)
            if questions := [asked.value for asked in view.thread.interrupts]:
                approve = [it for it in find(view, widgets.Button) if it.description == "Approve"]
                approve[questions.index(run.answered)].click()
            elif inputs is None:
                press(view, "Continue")
            else:
                send(view, "Hi")
            view.turn.result(timeout=60)
            assert_same_ending(repr(view), run, graph)
            if not run.error:
                shown = [view.thread.transcript[key].text for key in view.thread.in_state]
                assert sorted(shown) == sorted(run.state["messages"])


def test_checkpoint_history(seeds):
    for seed in seeds:
        graph, ran = random_graph(seed)
        list(plain_runs(graph, ran))
        saved = list(graph.get_state_history(THREAD))[::-1]
        rows = checkpoint_history(graph, THREAD).tree.rows
        assert [row.number for row in rows] == list(range(1, len(saved) + 1))[-40:]
        for row in rows:
            snapshot = saved[row.number - 1]
            before = saved[row.number - 2].values if row.number > 1 else {}
            assert row.snapshot.values == snapshot.values
            assert all(name.replace("__start__", "START") in row.next for name in snapshot.next)
            assert ("interrupt" in row.next) == bool(snapshot.interrupts)
            assert ("error" in row.next) == any(task.error for task in snapshot.tasks)
            for key, mark in [("messages", " message"), ("log", "log="), ("total", "total=")]:
                assert (mark in row.news) == (snapshot.values.get(key, []) != before.get(key, []))
