import asyncio
import re
import threading
from contextlib import asynccontextmanager

import httpx2
import pytest
from fastapi import FastAPI
from fastapi.sse import EventSourceResponse, ServerSentEvent

from course_utils.errors import CourseError
from course_utils.scaffold.serving import (
    CHAT_PAGE,
    CUSTOMER_TOKENS,
    MANAGER_TOKEN,
    in_process,
    read_events,
    serve,
)


@pytest.fixture
def app():
    app = FastAPI()
    app.state.stopped = False

    @app.post("/echo", response_class=EventSourceResponse)
    async def echo(body: dict, then: str = "end"):
        try:
            yield ServerSentEvent(event="token", data=body)
            if then == "wait":
                await asyncio.Event().wait()
            while then == "flood":
                yield ServerSentEvent(event="token", data=body)
            if then == "fail":
                raise LookupError("no such tea")
        finally:
            app.state.stopped = True

    return app


def test_server_leaves_no_port_or_thread_even_after_an_error(app):
    threads = set(threading.enumerate())
    with pytest.raises(KeyError), serve(app) as url, serve(app) as other:
        assert url.startswith("http://127.0.0.1:") and url != other
        assert "event: token" in httpx2.post(f"{url}/echo", json={}, trust_env=False).text
        raise KeyError
    assert set(threading.enumerate()) <= threads
    with pytest.raises(httpx2.ConnectError):
        httpx2.get(url, trust_env=False)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_app_that_cannot_start_is_an_error_and_not_a_wait():
    @asynccontextmanager
    async def lifespan(app):
        raise OSError("no database")
        yield

    with pytest.raises(CourseError, match="did not start"), serve(FastAPI(lifespan=lifespan)):
        pass


def test_in_process_response_streams_and_can_be_left(app):
    body = {"text": "煎茶\n\n🍵\u2028"}

    async def first_event():
        async with in_process(app).stream("POST", "/echo?then=wait", json=body) as response:
            event = await anext(read_events(response))
            assert not app.state.stopped
        assert app.state.stopped
        return event

    assert asyncio.run(first_event()) == ("token", body)


def test_in_process_caller_can_leave_with_events_on_their_way(app):
    async def first_event():
        async with in_process(app).stream("POST", "/echo?then=flood", json={}) as response:
            return await anext(read_events(response))

    assert asyncio.run(first_event()) == ("token", {})


def test_in_process_caller_gets_the_apps_exception(app):
    with pytest.RaisesGroup(LookupError, allow_unwrapped=True, flatten_subgroups=True):
        asyncio.run(in_process(app).post("/echo?then=fail", json={}))


def test_page_knows_the_same_tokens():
    assert set(re.findall(r'"(demo-\w+)"', CHAT_PAGE)) == {*CUSTOMER_TOKENS, MANAGER_TOKEN}
