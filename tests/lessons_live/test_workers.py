"""Lesson 23's pool, lock and worker, in two processes, on a Postgres that restarts."""

import ast
import json
import subprocess
import sys
import time
from contextlib import contextmanager
from uuid import uuid4

import psycopg
import pytest
from langgraph.checkpoint.postgres import PostgresSaver

from tests.lessons import TASKS
from tests.lessons_live.backends import changed_lines
from tests.lessons_live.postgres import postgres_server

pytestmark = pytest.mark.release
TASK = next(task for task in TASKS if task.id == "deliver_job")

# It takes jobs from stdin, and tries each until it succeeds, as a queue would. Its bank has no
# idempotency key, so that a step that is repeated shows.
WORKER = """
import json, pathlib, sys, time
from functools import partial
import psycopg
from langgraph.graph import START, MessagesState, StateGraph

url, name = sys.argv[1:]

def pay(state):
    with open("payments", "a") as bank:
        print(state["messages"][-1].id, file=bank)

def reply(state):
    if state["messages"][-1].text == f"Hold up {name}":
        pathlib.Path("held").touch()
        while not pathlib.Path("go").exists():
            time.sleep(0.02)
    return {"messages": [("ai", f"Done: {state['messages'][-1].id}")]}

builder = StateGraph(MessagesState).add_sequence([pay, reply]).add_edge(START, "pay")
with open_pool(url) as pool:
    for line in sys.stdin:
        for failures in range(100):
            try:
                text = deliver(partial(hold_thread, pool, builder), json.loads(line))
                break
            except psycopg.OperationalError:
                time.sleep(0.1)
        print(json.dumps([text, failures]), flush=True)
"""


@pytest.fixture(scope="module")
def postgres():
    with postgres_server() as server:
        server.url = f"{server.address}/postgres"
        with PostgresSaver.from_conn_string(server.url) as saver:
            saver.setup()
        yield server


def lessons_code():
    given = TASK.needs(f"open_pool, hold_thread\n{TASK.reference}")
    return "\n".join([*map(ast.unparse, given), TASK.reference, WORKER])


class Worker(subprocess.Popen):
    def give(self, thread_id, job_id, text="Hello"):
        job = {"id": job_id, "thread_id": thread_id, "text": text}
        print(json.dumps(job), file=self.stdin, flush=True)

    def outcome(self):
        """The reply, and how many attempts failed before it."""
        return tuple(json.loads(self.stdout.readline()))


@contextmanager
def worker(code, url, name, folder):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with Worker([sys.executable, "-c", code, url, name], cwd=folder, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def locks(postgres):
    with psycopg.connect(postgres.url) as connection:
        query = "SELECT granted FROM pg_locks WHERE locktype = 'advisory' ORDER BY 1"
        return [granted for (granted,) in connection.execute(query)]


def replies(postgres, thread_id):
    with PostgresSaver.from_conn_string(postgres.url) as saver:
        saved = saver.get({"configurable": {"thread_id": thread_id}})
    return [message.text for message in saved["channel_values"]["messages"][1::2]]


@contextmanager
def restart_in_mid_turn(postgres, code, folder):
    """One worker is in a slow node, and the other waits for its lock, when Postgres restarts."""
    thread_id, url = str(uuid4()), postgres.url
    with worker(code, url, "slow", folder) as slow, worker(code, url, "quick", folder) as quick:
        slow.give(thread_id, "first", "Hold up slow")
        wait_for((folder / "held").exists)
        quick.give(thread_id, "second")
        wait_for(lambda: locks(postgres) == [False, True])
        postgres.restart()
        assert quick.outcome()[0] == "Done: second"
        (folder / "go").touch()
        assert slow.outcome()[0] == "Done: first"
        yield thread_id, (slow, quick)


def test_no_message_is_lost_or_paid_twice(postgres, tmp_path):
    jobs = [f"job-{number}" for number in range(10)]
    with restart_in_mid_turn(postgres, lessons_code(), tmp_path) as (thread_id, workers):
        assert replies(postgres, thread_id) == ["Done: first", "Done: second"]
        postgres.restart()
        for one, order in zip(workers, (jobs, jobs[::-1]), strict=True):
            for job in order:
                one.give(thread_id, job)
        for one, order in zip(workers, (jobs, jobs[::-1]), strict=True):
            assert [one.outcome() for _ in order] == [(f"Done: {job}", 0) for job in order]
        assert locks(postgres) == []
    due = sorted(["first", "second", *jobs])
    assert sorted(replies(postgres, thread_id)) == [f"Done: {job}" for job in due]
    assert sorted((tmp_path / "payments").read_text().split()) == due


def test_a_saver_that_outlives_its_lock_loses_a_message(postgres, tmp_path):
    code = lessons_code().replace("PostgresSaver(connection)", "PostgresSaver(pool)")
    code = code.replace("if not connection.closed", "if False")  # As if it had never noticed.
    with restart_in_mid_turn(postgres, code, tmp_path) as (thread_id, _):
        assert replies(postgres, thread_id) == ["Done: first"]


def test_lesson_prints_what_its_text_says(postgres):
    [(_, printed)] = changed_lines("23", DATABASE_URL=postgres.url)
    assert f"`{printed}`" in TASK.lesson.read_text(encoding="utf-8")
