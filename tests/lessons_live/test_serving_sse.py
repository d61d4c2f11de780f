"""Lesson 12's own code on a real uvicorn: directly, behind nginx, and in Chromium."""

import ast
import asyncio
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, nullcontext
from itertools import count

import httpx2
import psutil
import pytest
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import RetryPolicy
from playwright.sync_api import expect

from course_utils import offline_model
from course_utils.checking.kit.apps import running
from course_utils.model import CutStream
from course_utils.scaffold.serving import bearer, serve
from tests.lessons import cells_of
from tests.lessons_live.apps import (
    CHAT_APP,
    PIECES,
    Shop,
    ToollessModel,
    build_agent,
    build_chat_app,
)
from tests.scaffold.browser import chromium_page, say

pytestmark = pytest.mark.slow

PATIENCE = 30


@contextmanager
def nginx(upstream, folder, directives=""):
    program = shutil.which("nginx") or pytest.skip("nginx is not installed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid nginx.pid; events {{}}
        http {{
            access_log off; {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)}
            server {{
                listen 127.0.0.1:{port};
                location / {{ proxy_pass {upstream}; {directives} }}
            }}
        }}
    """)
    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            while not (folder / "nginx.pid").exists():  # It is written once the port is open.
                assert process.poll() is None, "nginx did not start"
                time.sleep(0.01)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


@contextmanager
def turn(url, seconds=PATIENCE):
    headers = bearer("demo-maya")
    with httpx2.Client(base_url=url, headers=headers, timeout=PATIENCE, trust_env=False) as client:
        path = f"/threads/{client.post('/threads').json()['thread_id']}/messages"
        with client.sse(path, method="POST", json={"text": "Hi"}, timeout=seconds) as events:
            yield ((event.event, event.json()) for event in events)


@pytest.fixture
def shop():
    return Shop()


@pytest.fixture(params=["directly", "through nginx"])
def url(request, shop, tmp_path):
    direct = request.param == "directly"
    with serve(shop.app) as own, nullcontext(own) if direct else nginx(own, tmp_path) as url:
        yield url


def test_each_token_arrives_before_the_next_is_written(shop, url):
    with turn(url) as events:
        for piece in PIECES:
            assert next(events) == ("token", {"text": piece})
            shop.leave.release()
        assert list(events) == [("done", {})]
    assert not shop.stopped.is_set()


def test_disconnect_stops_the_model_call(shop, url):
    with turn(url) as events:
        next(events)
        assert not shop.stopped.is_set()
    assert shop.stopped.wait(PATIENCE)


def test_disconnect_stops_a_model_that_is_far_ahead_of_its_reader(shop):
    """Then the endpoint is paused at a yield, where no `finally` of its own would run."""

    async def stall_after_the_last_piece():
        if next(written) == len(pieces):
            await shop.wait()

    written, pieces = count(1), ["tea " * 50_000] * 200
    model = ToollessModel(pieces=pieces, after_piece=stall_after_the_last_piece)
    with serve(build_chat_app(build_agent(model))) as url:
        with turn(url) as events:
            next(events)
            assert shop.waiting.wait(PATIENCE)
        assert shop.stopped.wait(PATIENCE)


def test_nginx_holds_tokens_back_without_the_header(shop, tmp_path):
    with (
        serve(shop.app) as own,
        nginx(own, tmp_path, "proxy_ignore_headers X-Accel-Buffering;") as url,
        pytest.raises(httpx2.ReadTimeout),
        turn(url, seconds=1) as events,
    ):
        next(events)


def test_page_shows_tokens_as_they_come_and_can_stop_them(shop):
    with serve(shop.app) as url, chromium_page(url) as page:
        say(page, "Hi")
        shop.expect_each_piece_in_turn(page)

        say(page, "Again")
        expect(page.locator(".ai")).to_have_count(2)
        page.get_by_role("button", name="Stop").click()
        assert shop.stopped.wait(PATIENCE)
        expect(page.locator(".error")).to_have_count(0)

        model = offline_model([None, CutStream("It has shipped.", after=2)])
        with serve(build_chat_app(build_agent(model))) as failing:
            page.goto(failing)
            say(page, "Where is A1002?")
            expect(page.locator("#log > *")).to_contain_text(
                ["Where is A1002?", "Running lookup_order", "It has", "Sorry"]
            )

        model = offline_model([CUT]).with_fallbacks([offline_model([WHOLE])])
        with serve(build_chat_app(one_node(model))) as falling_back:
            page.goto(falling_back)
            say(page, "Refund A1001.")
            expect(page.locator(".ai")).to_have_text([WHOLE])


CUT, WHOLE = CutStream("Your refund is on its way.", after=4), "We cannot refund that."


def one_node(model, *extra, **options):
    async def agent(state):
        return {"messages": [await model.ainvoke("Hi"), *extra]}

    return StateGraph(MessagesState).add_node(agent, **options).add_edge(START, "agent").compile()


def apologize(state):
    return {"messages": AIMessage(WHOLE)}


@pytest.mark.parametrize(
    "graph",
    [
        lambda: one_node(offline_model([CUT, WHOLE]), retry_policy=RetryPolicy(0, jitter=False)),
        lambda: one_node(offline_model([CUT]).with_fallbacks([offline_model([WHOLE])])),
        lambda: one_node(offline_model([CUT]), error_handler=apologize),
        lambda: one_node(offline_model([500]), error_handler=apologize),
        lambda: one_node(offline_model(["We cannot"]), AIMessage(" refund that.")),
    ],
    ids=["retry", "fallback", "handler after a cut", "handler", "two whole messages"],
)
def test_customer_reads_what_the_state_holds_with_lesson_15s_defenses(graph):
    async def read():
        async with running(build_chat_app(graph())) as client:
            return await client.say(await client.new_thread(), "Refund A1001.")

    assert asyncio.run(read()) == {"reply": WHOLE}


def test_cells_that_serve_can_run_twice_and_leave_no_port_open(capsys):
    def listening():
        connections = psutil.Process().net_connections()
        return {it.laddr for it in connections if it.status == psutil.CONN_LISTEN}

    async def run(source, names):
        code = compile(source, "<cell>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        await (eval(code, names) or asyncio.sleep(0))

    before, names, served = listening(), {"__name__": "__main__"}, 0
    for cell in cells_of(CHAT_APP.lesson):
        source = (
            cell["source"].replace("MINUTES = 0", "MINUTES = 1").replace("sleep(1)", "sleep(0)")
        )
        if cell["cell_type"] != "code" or source.startswith(("check(", "event_timeline", "await")):
            continue
        for _ in range(2):
            asyncio.run(run(source, names))
            served += "serve(" in source
            assert listening() == before
    assert served == 10
    assert capsys.readouterr().out.count("'Open http://127.0.0.1:") == 2
