"""The CPU time that each view takes to open, on a lesson's graph, and at 500 steps or messages."""

import os
import subprocess
import sys
from collections.abc import Callable
from time import process_time
from typing import Any

import ipywidgets as widgets
import psutil
from langgraph.checkpoint.memory import InMemorySaver

import course_utils as course
from course_utils.paths import NOTEBOOKS
from tests.display.graphs import THREAD, agent, find, talker

QUESTION = "Where are orders A1001 and A1002?"


def measure(label: str, work: Callable[[], Any]) -> Any:
    began = process_time()
    view = work()
    if hasattr(view, "_repr_mimebundle_"):
        view._repr_mimebundle_()
    print(f"{label:<58}{process_time() - began:6.3f} s")
    return view


def lesson_sized(when: str) -> None:
    graph = agent(course.offline_model()).copy({"checkpointer": InMemorySaver()})
    inputs = {"messages": QUESTION}
    graph.invoke(inputs, THREAD)
    list(graph.stream(inputs, {"configurable": {"thread_id": "warm"}}, stream_mode="messages"))
    measure(f"step_through, {when}", lambda: course.step_through(graph, inputs))
    measure(f"chat, {when}", lambda: course.chat(graph, say=QUESTION))
    measure(f"checkpoint_history, {when}", lambda: course.checkpoint_history(graph, THREAD))
    measure(f"event_timeline, {when}", lambda: course.event_timeline(graph, inputs))
    measure(f"importing plot_tokens, {when}", lambda: course.plot_tokens)
    measure(f"plot_tokens, {when}", lambda: course.plot_tokens({"full": range(40, 800, 40)}))


def long_runs() -> None:
    inputs, saved = {"messages": "Go"}, talker(500, InMemorySaver())
    measure("500 steps, a message each, with no view", lambda: talker(500).invoke(inputs))
    steps = measure("  step_through", lambda: course.step_through(talker(500), inputs))
    measure("  moving its slider", lambda: setattr(find(steps, widgets.IntSlider)[0], "value", 499))
    unlimited = {"recursion_limit": 1000}  # astream_events would stop at 25
    measure("  event_timeline", lambda: course.event_timeline(talker(500), inputs, unlimited))
    saved.invoke(inputs, THREAD)
    measure("their checkpoints, read with no view", lambda: list(saved.get_state_history(THREAD)))
    measure("  checkpoint_history", lambda: course.checkpoint_history(saved, THREAD))
    measure("  chat on that thread, one more turn", lambda: course.chat(saved, THREAD, say="Hi"))


def status() -> None:
    def children() -> float:
        times = psutil.Process().cpu_times()
        return times.children_user + times.children_system

    began = children()
    command = [sys.executable, "-c", "from course_utils.cli import main; main()", "status"]
    subprocess.run([*command, NOTEBOOKS], check=True, capture_output=True)
    print(f"{'lgcourse status':<58}{children() - began:6.3f} s")


if __name__ == "__main__":
    lesson_sized("first use")
    lesson_sized("again")
    os.environ["NBGRADER_EXECUTION"] = "autograde"
    lesson_sized("again, while grading")
    del os.environ["NBGRADER_EXECUTION"]
    long_runs()
    status()
