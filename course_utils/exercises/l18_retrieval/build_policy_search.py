from langchain_core.tools import BaseTool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

from course_utils.checking import Answer, Exercise, expect, expect_type
from course_utils.checking.kit.calls import calling, tool_call
from course_utils.checking.kit.customers import customer
from course_utils.checking.kit.graphs import arun
from course_utils.exercises.l18_retrieval._shared import (
    BY_OWNER,
    BY_SCORE,
    NOT_FOUND,
    QUESTION,
    SEARCH_ERRORS,
    Row,
    askers,
    expect_passages,
    quoted,
    random_shelf,
    store_of,
)

build_policy_search = Exercise(
    "build_policy_search",
    hints=[
        "Who chooses `user_id`? When is the filter applied? And does the store use "
        "`score_threshold`?",
        "A parameter `runtime: ToolRuntime[Customer]` is hidden from the model, and has "
        "`context.user_id`.",
        "Call `similarity_search_with_score(query, k=3, filter=...)`, and compare each score with "
        "`min_score` yourself.",
    ],
    errors=SEARCH_ERRORS,
)


async def _judge(answer: Answer, source_owner_score: list[Row], min_score: float) -> None:
    search = expect_type(answer(store_of(source_owner_score), min_score), BaseTool)  # type: ignore[type-abstract]
    why = "The model may choose only query. Read the customer from a ToolRuntime's context."
    expect(list(search.args), ["query"], why)
    builder = StateGraph(MessagesState).add_node("tools", ToolNode([search]))
    graph = builder.add_edge(START, "tools").compile()
    for user_id in askers(source_owner_score):
        inputs = {"messages": [calling(tool_call(search.name, query=QUESTION))]}
        state = await arun(graph, inputs, context=customer(answer, user_id))
        text = str(state["messages"][-1].text)
        if due := expect_passages(text, source_owner_score, min_score, user_id):
            expect(text, quoted(due), "The result is quoted(chunks), with nothing added.")
        else:
            expect(text, NOT_FOUND, "With no chunk left, the result is exactly NOT_FOUND.")


build_policy_search.criterion(
    "keeps the best three that score enough", examples=BY_SCORE, points=2
)(_judge)
build_policy_search.criterion(
    "searches all that this customer may read, and no more",
    examples=BY_OWNER,
    generate=random_shelf,
    count=1,
    points=2,
)(_judge)
