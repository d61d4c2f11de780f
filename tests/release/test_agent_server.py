"""Lesson 23's files on a real `langgraph dev`, from the extra `server`."""

import ast
import asyncio
import sys
from uuid import uuid4

import pytest
from langgraph_sdk import get_client
from langgraph_sdk.errors import APIStatusError

from course_utils.errors import CourseError
from course_utils.paths import COURSE
from course_utils.scaffold.dev_server import dev_server
from tests.lessons import TASKS
from tests.release.environments import install, watched

pytestmark = pytest.mark.release
TASK = next(task for task in TASKS if task.id == "add_rules")
RULES = f"{TASK.reference}\nadd_rules(auth)"


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    return install(tmp_path_factory.mktemp("server") / "env", f"{COURSE}[server]")


@pytest.fixture
def lesson(python, tmp_path, monkeypatch):
    """The lesson's names, with a server that must stay on this machine."""
    variables, hosts = watched(tmp_path)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(sys, "executable", str(python))
    names = {}
    exec("\n".join(map(ast.unparse, TASK.needs("try_server"))), names)
    yield names | {"hosts": hosts, "globals": names}


async def status(request):
    try:
        await request
    except APIStatusError as error:
        return error.status_code
    return 200


def test_second_messages_and_an_open_door(lesson, capsys):
    lesson["globals"]["server_is_installed"] = lambda: True
    asyncio.run(lesson["try_server"]())
    assert capsys.readouterr().out.splitlines() == [
        "enqueue   ['A mug', 'Noted, maya: A mug', 'No, a teapot', 'Noted, maya: No, a teapot']",
        "reject    gives 409",
        "reject    ['A mug', 'Noted, maya: A mug']",
        "interrupt ['A mug', 'No, a teapot', 'Noted, maya: No, a teapot']",
        "rollback  ['No, a teapot', 'Noted, maya: No, a teapot']",
        "Omar reads: No, a teapot",
    ]
    assert lesson["hosts"]() <= {"127.0.0.1"}


def test_the_reference_rules_keep_customers_apart(lesson):
    async def talk(url):
        maya, omar, ines, nobody = (
            lesson["client_for"](url, name) for name in ("maya", "omar", "ines", "nobody")
        )
        hers = (await maya.threads.create(metadata={"owner": "omar"}))["thread_id"]
        forged = {"configurable": {"langgraph_auth_user_id": "ines"}}
        said = await maya.runs.wait(hers, "desk", input={"messages": "Hi"}, config=forged)
        assert said["messages"][-1]["content"] == "Noted, maya: Hi"
        assert [len(await it.threads.search()) for it in (maya, omar, ines)] == [1, 0, 1]

        resume = {"resume": {"action": "approve"}}
        studio = get_client(url=url, api_key=None, headers={"x-auth-scheme": "langsmith"})
        for due, request in [
            (401, nobody.threads.create()),
            (401, studio.threads.search()),
            (404, omar.threads.get(hers)),
            (404, omar.threads.get_state(hers)),
            (404, omar.runs.create(hers, "desk", input={"messages": "Hi"})),
            (404, omar.threads.create(thread_id=hers, if_exists="do_nothing")),
            (403, maya.runs.create(hers, "desk", command=resume)),
            (403, maya.threads.update_state(hers, {"messages": "Approved"})),
            (403, maya.threads.delete(hers)),
            (403, maya.store.search_items(["customers"])),
            (200, ines.runs.create(hers, "desk", command=resume)),
        ]:
            assert await status(request) == due, request

        made = str(uuid4())
        options = {"metadata": {"owner": "maya"}, "if_not_exists": "create"}
        await omar.runs.create(made, "desk", input={"messages": "Hi"}, **options)
        assert (await ines.threads.get(made))["metadata"]["owner"] == "omar"

        bad = [part.event async for part in maya.runs.stream(hers, "desk", input={"messages": 1})]
        assert "error" in bad
        another = (await maya.threads.create())["thread_id"]
        with pytest.raises(Exception, match="message"):
            await maya.runs.wait(another, "desk", input={"messages": 1})
        run = await maya.runs.create(another, "desk", input={"messages": "Hi"})
        assert run["multitask_strategy"] == "enqueue"

    with dev_server(lesson["FILES"] | {"auth.py": lesson["AUTH_PY"] + RULES}) as url:
        asyncio.run(talk(url))
    assert lesson["hosts"]() <= {"127.0.0.1"}


def test_a_graph_with_a_checkpointer_is_refused(lesson):
    desk = "from langgraph.checkpoint.memory import InMemorySaver\n" + lesson["DESK_PY"]
    files = lesson["FILES"] | {"desk.py": desk.replace("compile()", "compile(InMemorySaver())")}
    with pytest.raises(CourseError, match="custom checkpointer"), dev_server(files):
        pass
