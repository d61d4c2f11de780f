"""Lesson 8 on a real Postgres, and the process that it kills."""

import os
import re
import shutil
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
import pytest
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import START, MessagesState, StateGraph
from psycopg_pool import ConnectionPool

from course_utils.errors import CourseError
from course_utils.scaffold.processes import new_process
from tests.lessons_live.backends import changed_lines, free_port, running

TABLES = ["checkpoints", "checkpoint_blobs", "checkpoint_writes"]


@pytest.fixture(scope="module")
def postgres():
    """The server's address without a database, and its log of statements."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = shutil.which("initdb") or (debian and debian[-1])
    if not initdb:
        pytest.skip("Postgres is not installed: initdb was not found")
    programs, port = Path(initdb).resolve().parent, free_port()
    with TemporaryDirectory() as folder:
        options = {"cwd": folder}
        if os.name == "posix" and os.geteuid() == 0:  # Postgres refuses to run as root.
            shutil.chown(folder, "postgres")
            options["user"] = "postgres"
        create = [programs / "initdb", "data", "-U", "shop", "-A", "trust", "-E", "UTF8"]
        subprocess.run([*create, "--no-locale", "--no-sync"], check=True, **options)
        serve = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-F"]
        serve += ["--unix_socket_directories=", "--log_statement=all"]
        log = Path(folder) / "log"
        with running(serve, log, "ready to accept connections", **options):
            yield f"postgresql://shop@127.0.0.1:{port}", log


def say_hello(saver, thread_id):
    builder = StateGraph(MessagesState).add_node("listen", lambda state: None)
    graph = builder.add_edge(START, "listen").compile(checkpointer=saver)
    graph.invoke({"messages": ["Hello"]}, {"configurable": {"thread_id": thread_id}})


def rows(url):
    with psycopg.connect(url) as connection:
        query = "SELECT t::text FROM {} t ORDER BY 1".format
        return {table: connection.execute(query(table)).fetchall() for table in TABLES}


@pytest.mark.slow
def test_lesson_runs_on_postgres_and_leaves_other_threads_alone(postgres):
    address, log = postgres
    url = f"{address}/postgres"
    with PostgresSaver.from_conn_string(url) as saver:
        saver.setup()
        for thread_id in ["return-A1001", "lesson-8-a-classmate"]:
            say_hello(saver, thread_id)
    before, log_start = rows(url), len(log.read_text())
    assert all(before.values())

    assert changed_lines("08", DATABASE_URL=url) == [
        ("This lesson runs on SqliteSaver", "This lesson runs on PostgresSaver"),
        ("SqliteSaver cannot prune", "PostgresSaver kept 1 checkpoint"),
    ]

    assert rows(url) == before
    statements = log.read_text()[log_start:]
    assert "INSERT INTO checkpoints" in statements
    assert len(re.findall("execute .*: SELECT pg_advisory_lock", statements)) == 3


def test_postgres_needs_setup_as_the_recap_says(postgres):
    with (
        PostgresSaver.from_conn_string(f"{postgres[0]}/template1") as saver,
        pytest.raises(psycopg.errors.UndefinedTable, match='relation "checkpoints" does not exist'),
    ):
        say_hello(saver, "maya")


def test_only_a_checked_pool_recovers_from_lost_connections(postgres):
    url = f"{postgres[0]}/postgres"
    options = {"kwargs": {"autocommit": True}, "check": ConnectionPool.check_connection}
    with (
        PostgresSaver.from_conn_string(url) as single,
        ConnectionPool(url, min_size=1, **options) as pool,
    ):
        single.setup()
        say_hello(PostgresSaver(pool), "before")
        with psycopg.connect(url) as connection:  # What a restart does to its clients.
            connection.execute(
                "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity "
                "WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"
            )
        with pytest.raises(psycopg.OperationalError):
            say_hello(single, "after")
        with pytest.raises(psycopg.OperationalError, match="the connection is closed"):
            say_hello(single, "after")
        say_hello(PostgresSaver(pool), "after")


def test_new_process_is_another_one_and_ends_with_its_block(capsys):
    def hang(word):
        print(os.getpid())
        print(word)
        time.sleep(600)

    with new_process(hang, "thé", until="thé") as process:
        assert process.poll() is None
    assert process.poll() is not None
    pid, word = re.findall(r"\[other process] (.*)", capsys.readouterr().out)
    assert (int(pid) != os.getpid(), word) == (True, "thé")


def test_new_process_shows_why_it_ended_early(capsys):
    with (
        pytest.raises(CourseError, match="without printing 'go'"),
        new_process(int, "x", until="go"),
    ):
        pass
    assert "ValueError" in capsys.readouterr().out
