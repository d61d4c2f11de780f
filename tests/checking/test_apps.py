import asyncio
from contextlib import asynccontextmanager, suppress

import pytest
from fastapi import FastAPI, Request
from fastapi.sse import EventSourceResponse, ServerSentEvent

from course_utils.checking import Wrong
from course_utils.checking.kit.apps import running, transcribed


def echo_app(log):
    @asynccontextmanager
    async def lifespan(app):
        log.append("start")
        with suppress(Exception):
            yield {"greeting": "Re: "}
        log.append("stop")

    app = FastAPI(lifespan=lifespan)
    app.post("/threads")(lambda: {"thread_id": "t1"})

    @app.post("/threads/t1/messages", response_class=EventSourceResponse)
    async def send(request: Request, body: dict):
        for text in (request.state.greeting, body["text"]):
            yield ServerSentEvent(event="token", data={"text": text})
        yield ServerSentEvent(event="done", data={})

    return app


def test_lifespan_runs_and_its_state_reaches_a_request():
    async def talk():
        async with running(echo_app(log)) as client:
            return await client.say(await client.new_thread(), "Hi")

    log = []
    assert asyncio.run(talk()) == {"reply": "Re: Hi"}
    assert log == ["start", "stop"]


def test_app_cannot_swallow_a_verdict_which_comes_with_the_transcript():
    async def talk():
        with transcribed({}) as transcript:
            async with running(echo_app([]), transcript) as client:
                await client.shown(await client.new_thread())

    with pytest.raises(Wrong, match="got a 404") as raised:
        asyncio.run(talk())
    assert raised.value.rows["given"] == "demo-maya: POST /threads\ndemo-maya: GET /threads/…"
