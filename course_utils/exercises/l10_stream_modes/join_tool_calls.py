from random import Random
from typing import Any

from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from course_utils.checking import Answer, Case, Exercise, expect, expect_type
from course_utils.exercises.l10_stream_modes._shared import call
from course_utils.model import offline_model
from course_utils.shop import ORDERS, PRODUCTS, TOOLS

join_tool_calls = Exercise(
    "join_tool_calls",
    hints=[
        "Skip whatever is not an `AIMessageChunk`. Add up the rest, but one reply at a time.",
        "Keep a dictionary from `message.id` to the sum of that reply's chunks so far. When the "
        "parts run out, collect the `tool_calls` of each sum.",
    ],
    errors={
        "ToolMessage|ChatPromptTemplate": "The tools' results are among the parts. They are not "
        "chunks, so leave them out."
    },
)


def _replies(rng: Random, *sizes: int) -> Case:
    numbers = iter(rng.sample(range(10, 99), sum(sizes)))

    def some_call() -> dict[str, Any]:
        if rng.random() < 0.5:
            return call("check_stock", next(numbers), product=rng.choice(list(PRODUCTS)))
        return call("lookup_order", next(numbers), order_id=rng.choice(list(ORDERS)))

    return {"replies": [[some_call() for _ in range(size)] for size in sizes]}


def _joined(answer: Answer, replies: list[list[dict[str, Any]]], why: str) -> None:
    model = offline_model([*(AIMessage("", tool_calls=calls) for calls in replies), "Done."])
    builder = StateGraph(MessagesState).add_node(ToolNode(TOOLS))
    builder.add_node("agent", lambda state: {"messages": model.invoke(state["messages"])})
    builder.add_edge(START, "agent").add_edge("tools", "agent")
    graph: Any = builder.add_conditional_edges("agent", tools_condition).compile()
    parts = list(graph.stream({"messages": ["Hello"]}, stream_mode="messages", version="v2"))
    got = [
        {key: expect_type(call, dict).get(key) for key in ("name", "args", "id")}
        for call in expect_type(answer(parts), list)
    ]
    if any(isinstance(call["args"], str) for call in got):
        why = "args is still JSON text. The tool_calls of a sum of chunks have it parsed."
    elif any(not call["name"] for call in got):
        why = "A single chunk holds only a fragment of a call. Add the chunks up first."
    expect(got, [call for calls in replies for call in calls], why)


@join_tool_calls.criterion(
    "joins one call, and finds none where there is none",
    examples=[{"replies": []}],
    generate=lambda rng: _replies(rng, 1),
    count=1,
)
def _one_call(answer: Answer, replies: list[Any]) -> None:
    _joined(answer, replies, "A call is complete only when all its reply's chunks are added up.")


@join_tool_calls.criterion(
    "keeps parallel calls apart", generate=lambda rng: _replies(rng, 3), count=1
)
def _parallel(answer: Answer, replies: list[Any]) -> None:
    _joined(answer, replies, "One reply can hold several calls. Return them all, in order.")


@join_tool_calls.criterion("keeps replies apart", generate=lambda rng: _replies(rng, 2, 1), count=1)
def _rounds(answer: Answer, replies: list[Any]) -> None:
    _joined(answer, replies, "index starts again in each reply. Keep one sum for each message id.")
