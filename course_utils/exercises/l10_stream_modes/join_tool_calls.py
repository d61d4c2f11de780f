import json
import re
from collections.abc import Iterator
from random import Random
from typing import Any

from langchain_core.messages import AIMessageChunk, BaseMessage, ToolCall, ToolMessage
from langchain_core.messages.tool import tool_call_chunk

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, expect_type
from course_utils.checking.kit.calls import tool_call, twins
from course_utils.shop import ORDERS, PRODUCTS

join_tool_calls = Exercise(
    "join_tool_calls",
    hints=[
        "Skip whatever is not an `AIMessageChunk`. Add up the rest, but one reply at a time.",
        "Keep a dictionary from `message.id` to the sum of that reply's chunks so far. When the "
        "parts run out, collect the `tool_calls` of each sum.",
    ],
    errors={
        "ToolMessage|ChatPromptTemplate": "The tools' results are among the parts. They are not "
        "chunks, so leave them out.",
        "'int' and 'AIMessageChunk'": "sum starts from 0. Give it the first chunk as its start.",
        "^JSONDecodeError": "This text is not one call's whole arguments. Join all the fragments "
        "that share both a message id and an index, and no others.",
    },
)


_SEVERAL = "One reply can hold several calls, even equal ones. Return them all."


def _replies(rng: Random, *sizes: int) -> Case:
    numbers = iter(rng.sample(range(10, 99), sum(sizes)))

    def some_call() -> ToolCall:
        if rng.random() < 0.5:
            return tool_call(
                "check_stock", f"call_{next(numbers)}", product=rng.choice(list(PRODUCTS))
            )
        return tool_call("lookup_order", f"call_{next(numbers)}", order_id=rng.choice(list(ORDERS)))

    return {"replies": [[some_call() for _ in range(size)] for size in sizes]}


def _chunks(calls: list[ToolCall], reply_id: str) -> Iterator[AIMessageChunk]:
    """A reply as a provider streams it."""
    yield AIMessageChunk(content="", id=reply_id)
    yield AIMessageChunk(content="One moment." if calls else "Done.", id=reply_id)
    for index, call in enumerate(calls):
        text = json.dumps(call["args"])
        fragments = [tool_call_chunk(name=call["name"], args="", id=call["id"], index=index)]
        pieces = re.findall(r" |[^ ]+", text) if "  " in text else [text[:-6], text[-6:]]
        fragments += [tool_call_chunk(args=it, index=index) for it in pieces]
        if not call["args"]:  # A short call may come in one fragment, beside some text.
            fragments = [fragments[0] | {"args": text}]
        for fragment in fragments:
            words = "" if call["args"] else " Let me see."
            yield AIMessageChunk(content=words, id=reply_id, tool_call_chunks=[fragment])
    ending = {"finish_reason": "tool_calls" if calls else "stop"}
    yield AIMessageChunk(content="", id=reply_id, response_metadata=ending)
    yield AIMessageChunk(content="", id=reply_id, chunk_position="last")


def _part(message: BaseMessage, node: str, step: int) -> dict[str, Any]:
    metadata = {
        "langgraph_node": node,
        "langgraph_step": step,
        "langgraph_checkpoint_ns": f"{node}:{step}",
    }
    return {"type": "messages", "ns": (), "data": (message, metadata)}


def _joined(answer: Answer, replies: list[list[ToolCall]], why: str) -> None:
    parts = []
    for number, calls in enumerate([*replies, []]):
        chunks = _chunks(calls, f"lc_run--{9 - number}")
        results = (ToolMessage("Found.", tool_call_id=it["id"], id=it["id"]) for it in calls)
        parts += [_part(chunk, "agent", 2 * number + 1) for chunk in chunks]
        parts += [_part(result, "tools", 2 * number + 2) for result in results]
    got = [_essentials(call) for call in expect_type(answer(parts), list)]
    expected = [_essentials(call) for calls in replies for call in calls]
    if any(isinstance(call["args"], str) for call in got):
        why = "args is still JSON text. The tool_calls of a sum of chunks have it parsed."
    elif any(not call["name"] for call in got):
        why = "A single chunk holds only a fragment of a call. Add the chunks up first."
    elif sorted(got, key=str) == sorted(expected, key=str):
        why = "These are the right calls, out of order. Keep the order in which they came."
    elif str(got).replace(" ", "") == str(expected).replace(" ", ""):
        why = "A space in the arguments was lost or added. Join the fragments just as they are."
    elif got == [call for call in expected if call["args"]]:
        why = "A call with no arguments was lost. It may come in one fragment, beside some text."
    elif got in ([_essentials(calls[at]) for calls in replies if calls] for at in (0, -1)):
        why = _SEVERAL
    expect(got, expected, why)


def _essentials(call: Any) -> dict[str, Any]:
    if not isinstance(call, dict):
        raise Wrong("Return one flat list, with a dictionary for each call.", got=describe(call))
    return {key: call.get(key) for key in ("name", "args", "id")}


@join_tool_calls.criterion(
    "joins one call, and finds none where there is none",
    examples=[
        {"replies": []},
        {"replies": [[tool_call("check_stock", product="Green  tea}", sizes=[0, None])]]},
        {"replies": [[tool_call("opening_hours")]]},
    ],
    generate=lambda rng: _replies(rng, 1),
    count=1,
)
def _one_call(answer: Answer, replies: list[Any]) -> None:
    _joined(answer, replies, "A call is complete only when all its reply's chunks are added up.")


@join_tool_calls.criterion(
    "keeps parallel calls apart",
    examples=[{"replies": [twins("check_stock", product="mug")]}],
    generate=lambda rng: _replies(rng, 11),
    count=1,
)
def _parallel(answer: Answer, replies: list[Any]) -> None:
    _joined(answer, replies, _SEVERAL)


@join_tool_calls.criterion(
    "keeps replies apart", generate=lambda rng: _replies(rng, 2, 1, 0, 1, 1), count=1
)
def _rounds(answer: Answer, replies: list[Any]) -> None:
    _joined(answer, replies, "index starts again in each reply. Keep one sum for each message id.")
