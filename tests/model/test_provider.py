import asyncio
import json
import os
from concurrent.futures import ThreadPoolExecutor

import httpx2
import langchain_openai
import openai
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, trim_messages
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from openai.types.chat import ChatCompletion, ChatCompletionChunk

from course_utils.errors import CourseError
from course_utils.model import CutStream, get_model, offline_model
from course_utils.model.provider import OfflineProvider
from course_utils.shop import TOOLS

HI = HumanMessage("Hi")
CALL = AIMessage("", tool_calls=[{"name": "lookup_order", "args": {"order_id": "é"}, "id": "c1"}])
RESULT = ToolMessage("Shipped.", tool_call_id="c1")


def test_the_default_is_an_offline_chat_openai_whatever_the_environment_holds(server):
    for name in ("OPENAI_BASE_URL", "OPENAI_API_BASE", "OPENAI_PROXY", "HTTP_PROXY"):
        os.environ[name] = server.url
    os.environ["OPENAI_API_KEY"] = "sk-left-in-the-shell"
    model = get_model()
    assert isinstance(model, langchain_openai.ChatOpenAI)
    assert model.get_name() == "ChatOpenAI"
    assert model.invoke("Hi").text == "Hello! How can I help?"
    assert server.seen == []


def test_a_script_is_used_up_and_then_the_rules_answer():
    model = offline_model(["One", CALL, None, lambda request: request.messages[-1].text * 2])
    replies = [model.bind_tools(TOOLS).invoke("Hi") for _ in range(5)]
    greeting = "Hello! How can I help?"
    assert [reply.text for reply in replies] == ["One", "", greeting, "HiHi", greeting]
    assert replies[1].tool_calls == CALL.tool_calls


def test_a_script_can_hold_a_call_with_broken_arguments():
    broken = {"name": "lookup_order", "args": "{oops", "id": "c1", "error": None}
    reply = offline_model([AIMessage("", invalid_tool_calls=[broken])]).invoke("Hi")
    assert reply.invalid_tool_calls[0]["args"] == "{oops"


@pytest.mark.parametrize("script", ["Hello", 429, [200], [HI], [{"content": "Hi"}]])
def test_a_bad_script_is_refused_at_once(script):
    with pytest.raises(CourseError, match="script"):
        offline_model(script)


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        (429, openai.RateLimitError),
        (500, openai.InternalServerError),
        (CutStream(), openai.APIConnectionError),
        (CutStream("Short", after=9), openai.APIConnectionError),
    ],
)
def test_a_fault_surfaces_with_no_retry(fault, error):
    model = offline_model([fault, "Better"])
    with pytest.raises(error):
        model.invoke("Hi")
    assert model.invoke("Hi").text == "Better"
    assert [request.finished for request in model.provider.requests] == [False, True]


def test_a_cut_stream_gives_its_first_tokens():
    got = []
    with pytest.raises(openai.APIConnectionError):
        for chunk in offline_model([CutStream("one two three", after=2)]).stream("Hi"):
            got.append(chunk.text)
    assert "".join(got) == "one two"


@pytest.mark.parametrize(
    ("history", "problem"),
    [
        ([HI, RESULT], "must be a response to a preceding message"),
        ([HI, CALL, RESULT, RESULT], "must be a response to a preceding message"),
        ([HI, CALL], "did not have response messages: c1"),
        ([HI, CALL, HI, RESULT], "did not have response messages: c1"),
        ([], "empty array"),
    ],
)
def test_a_broken_history_gets_a_400_and_uses_no_script(history, problem):
    model = offline_model(["Kept"])
    with pytest.raises(openai.BadRequestError, match=problem):
        model.invoke(history)
    assert model.invoke([HI, CALL, RESULT]).text == "Kept"


def test_the_context_window_holds_exactly_its_size():
    size = offline_model().get_num_tokens_from_messages([HI])
    assert offline_model(context_window=size).invoke([HI]).text
    with pytest.raises(openai.BadRequestError, match=f"resulted in {size} tokens") as caught:
        offline_model(context_window=size - 1).invoke([HI])
    assert caught.value.code == "context_length_exceeded"


def test_counted_tokens_agree_with_usage_and_drive_trimming():
    model, history = offline_model(), [HI, CALL, RESULT, HumanMessage("谢谢, thanks!")]
    for tools in ([], TOOLS):
        reply = (model.bind_tools(tools) if tools else model).invoke(history)
        counted = model.get_num_tokens_from_messages(history, tools=tools)
        assert reply.usage_metadata["input_tokens"] == counted
        assert reply.usage_metadata["output_tokens"] == model.get_num_tokens(reply.text)
    assert trim_messages(history, token_counter=model, max_tokens=12) == history[-1:]


def test_requests_show_what_was_sent():
    model = offline_model().bind_tools(TOOLS)
    model.invoke([HI, CALL, RESULT])
    (request,) = model.provider.requests
    assert request.messages == [HI, CALL, RESULT]
    assert request.tools == ["lookup_order", "check_stock", "refund_order"]
    assert request.body["messages"][0] == {"role": "user", "content": "Hi"}


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.text())
def test_any_text_survives_both_ways(text):
    model = offline_model([text, text])
    assert model.invoke(text).text == text
    assert "".join(chunk.text for chunk in model.stream("Hi")) == text
    assert model.provider.requests[0].messages[0].text == text


def test_a_stream_joins_up_to_the_whole_reply():
    question = "Where are A1001 and A1002?"
    whole = offline_model().bind_tools(TOOLS).invoke(question)
    first, *rest = offline_model().bind_tools(TOOLS).stream(question)
    joined = first + rest
    assert len(whole.tool_calls) == 2 < len([chunk for chunk in rest if chunk.tool_call_chunks])
    assert (joined.tool_calls, joined.usage_metadata) == (whole.tool_calls, whole.usage_metadata)


@pytest.mark.parametrize(
    ("options", "text", "finish_reason"),
    [({"max_tokens": 2}, "one two", "length"), ({"stop": [" two"]}, "one", "stop")],
)
def test_a_reply_can_be_cut_short(options, text, finish_reason):
    reply = offline_model(["one two three"]).invoke("Hi", **options)
    assert (reply.text, reply.response_metadata["finish_reason"]) == (text, finish_reason)


@pytest.mark.parametrize(("text", "reason"), [("Hi", "stop"), ("Where is A1001?", "tool_calls")])
def test_the_wire_format_is_that_of_the_openai_package(text, reason):
    client = httpx2.Client(transport=OfflineProvider(), base_url="http://offline.invalid")
    body = {
        "model": "offline",
        "messages": [{"role": "user", "content": text}],
        "tools": [convert_to_openai_tool(tool) for tool in TOOLS],
    }
    whole = ChatCompletion.model_validate(client.post("/", json=body).json(), strict=True)
    streamed = body | {"stream": True, "stream_options": {"include_usage": True}}
    *events, done = client.post("/", json=streamed).text.strip().split("\n\n")
    first, *_, last, usage = (
        ChatCompletionChunk.model_validate(json.loads(event.removeprefix("data: ")), strict=True)
        for event in events
    )
    assert first.choices[0].delta.role == "assistant"
    assert last.choices[0].finish_reason == whole.choices[0].finish_reason == reason
    assert (usage.choices, usage.usage, done) == ([], whole.usage, "data: [DONE]")


def test_invoke_pays_the_delay_of_every_token(monkeypatch):
    waits = []
    monkeypatch.setattr("course_utils.model.provider.time.sleep", waits.append)
    offline_model(["one two three"], delay=0.25).invoke("Hi")
    assert waits.count(0.25) == 3


def test_cancelling_a_slow_stream_stops_the_provider():
    model = offline_model(delay=3600)

    async def leave_early():
        started = asyncio.Event()

        async def read():
            async for _ in model.astream("Hi"):
                started.set()

        task = asyncio.create_task(read())
        await started.wait()
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(leave_early())
    (request,) = model.provider.requests
    assert (request.chunks_sent, request.finished) == (0, False)


def test_threads_share_a_script_without_loss():
    script = [str(number) for number in range(40)]
    model = offline_model(script)
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(model.invoke, script))
    assert sorted(reply.text for reply in replies) == sorted(script)
    assert len(model.provider.requests) == 40


def call_ids(model, times):
    replies = [model.bind_tools(TOOLS).invoke("Where is A1001?") for _ in range(times)]
    return [reply.tool_calls[0]["id"] for reply in replies]


def test_call_ids_repeat_from_run_to_run_but_not_within_one():
    ids = call_ids(offline_model(), 3)
    assert ids == call_ids(offline_model(), 3)
    assert len(set(ids)) == 3


def test_a_saved_thread_gets_new_ids_from_a_new_model_with_the_same_trimmed_prompt():
    def agent(state):
        return {"messages": offline_model().bind_tools(TOOLS).invoke(state["messages"][-1:])}

    builder = StateGraph(MessagesState).add_node(agent).add_edge(START, "agent")
    saver, config = InMemorySaver(), {"configurable": {"thread_id": "1"}}
    for _ in range(3):
        state = builder.compile(saver).invoke({"messages": "Where is A1001?"}, config)
    assert len(state["messages"]) == 6
    assert len({reply.tool_calls[0]["id"] for reply in state["messages"][1::2]}) == 3


def test_async_stream_is_written_once():
    """The async client reads on after the last chunk, to free its connection."""
    model = offline_model(["one two three"])

    async def read():
        return [chunk async for chunk in model.astream("Hi")]

    asyncio.run(read())
    assert model.provider.requests[0].chunks_sent == 3


@pytest.mark.parametrize("turns", range(6))
def test_cancelling_stops_a_stream_even_as_a_chunk_arrives(turns):
    model = offline_model(["tea " * 50])

    async def cancel_soon():
        started = asyncio.Event()

        async def read():
            async for _ in model.astream("Hi"):
                started.set()

        task = asyncio.create_task(read())
        await started.wait()
        for _ in range(turns):
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(cancel_soon())
    assert not model.provider.requests[0].finished


@pytest.mark.parametrize("calls", [[], [{"name": "find", "args": {"tea": "green"}, "id": "1"}] * 2])
def test_a_whole_reply_counts_the_chunks_that_its_stream_has(calls):
    model = offline_model([AIMessage("One moment, please.", tool_calls=calls)] * 2)
    model.invoke("Hi")
    list(model.stream("Hi"))
    whole, streamed = model.provider.requests
    assert whole.finished
    assert whole.chunks_sent == streamed.chunks_sent >= 5
