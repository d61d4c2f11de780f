import asyncio
import gzip
import json
import traceback

import httpx2
import openai
import pytest
from langchain_core.load import dumps
from langchain_core.messages import HumanMessage

from course_utils import offline
from course_utils.model import get_model, offline_model
from course_utils.model.live import _Redacted
from course_utils.model.provider import OfflineProvider

KEY = "sk-s3cret-0123456789"
CALLS = {
    "invoke": lambda model: model.invoke("Hi").text,
    "stream": lambda model: "".join(chunk.text for chunk in model.stream("Hi")),
    "ainvoke": lambda model: asyncio.run(model.ainvoke("Hi")).text,
    "astream": lambda model: asyncio.run(joined(model.astream("Hi"))),
}
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


async def joined(chunks):
    return "".join([chunk.text async for chunk in chunks])


@pytest.fixture
def model(server, env_file):
    def reply(body):
        client = httpx2.Client(transport=OfflineProvider(["From the server ☕"]))
        response = client.post(server.url, content=body)
        return response.status_code, response.headers, response.content

    server.reply = reply
    env_file.write_text(
        f"COURSE_MODEL=live\nOPENAI_API_KEY={KEY}\n"
        f"OPENAI_BASE_URL={server.url}/v1\nOPENAI_MODEL=tiny\n"
    )
    return get_model()


@each_call
def test_talks_to_the_named_provider_except_during_a_check(model, server, call):
    with offline.forced():
        assert call(model) == call(get_model()) == "Hello! How can I help?"
    assert server.seen == []
    assert call(model) == "From the server ☕"
    ((path, headers, body),) = server.seen
    assert (path, headers["authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")
    assert json.loads(body)["model"] == "tiny"


@each_call
def test_an_error_that_quotes_the_key_does_not_show_it(model, server, call):
    body = gzip.compress(json.dumps({"error": {"message": f"Bad key {KEY}."}}).encode())
    headers = {"content-type": "application/json", "content-encoding": "gzip"}
    server.reply = lambda _: (401, headers, body)
    with pytest.raises(openai.AuthenticationError, match=r"Bad key \[key\]") as caught:
        call(model)
    shown = [*traceback.format_exception(caught.value), repr(caught.value.body)]
    assert KEY not in "".join(shown)


def test_an_error_inside_a_stream_does_not_show_the_key(model, server):
    event = f"data: {json.dumps({'error': {'message': f'Bad key {KEY}.'}})}\n\n"
    server.reply = lambda _: (200, {"content-type": "text/event-stream"}, event.encode())
    with pytest.raises(openai.APIError, match=r"Bad key \[key\]"):
        list(model.stream("Hi"))


def test_a_key_split_between_packets_is_hidden():
    packets = iter([b"one\nsk-s3", b"cret-01234", b"56789\ntwo"])
    body = _Redacted(httpx2.Response(200, content=packets), KEY.encode())
    assert b"".join(body) == b"one\n[key]\ntwo"


def test_showing_the_model_does_not_show_the_key(model):
    shown = [model, model.bind(stop=["x"]), vars(model), model.model_dump(), dumps(model)]
    assert KEY not in repr(shown) + str(model)


def test_counts_tokens_with_no_request(model, server):
    messages = [HumanMessage("Where is my teapot?")]
    with offline.forced():
        assert model.get_num_tokens_from_messages(messages) == 11
    assert server.seen == []


def test_offline_model_ignores_the_file(model, server):
    assert offline_model().invoke("Hi").text == "Hello! How can I help?"
    assert server.seen == []
