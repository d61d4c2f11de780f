from random import Random
from typing import Any

from langchain_core.messages import HumanMessage

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, expect_graph
from course_utils.checking.kit.conditions import BLOCKS, dressed, scripted_model
from course_utils.checking.kit.graphs import expect_room, has_own_limit, run
from course_utils.checking.kit.histories import history
from course_utils.checking.kit.replies import expect_offered, expect_said, expect_sent
from course_utils.exercises.l04_tools._shared import LAST_WORD, script, tool_results
from course_utils.shop import PRODUCTS, check_stock

build_stock_agent = Exercise(
    "build_stock_agent",
    hints=[
        "Follow one question round the loop. Does the model hear of the tool? Do its calls reach "
        "the state? Where does a result go next? What if the tool raises?",
        "`bind_tools` leaves `model` as it was, and a reply's calls are not in its `.text`.",
        'Call the model that `bind_tools` returns, store its reply whole, send `"tools"` back to '
        '`"agent"`, and give `ToolNode` a `handle_tool_errors`.',
    ],
    errors={
        "^LookupError: We do not sell": "ToolNode lets a tool's exception end the run, unless its "
        "handle_tool_errors covers that type."
    },
)


def _stock_run(
    answer: Answer, rounds: list[list[str]], earlier: str = ""
) -> tuple[list[Any], list[Any]]:
    """The final messages and the model's requests, when it checks these products in each round."""
    calls = [[("check_stock", {"product": name}) for name in names] for names in rounds]
    model = scripted_model(script(calls))
    inputs = dressed({"messages": [*history(earlier), HumanMessage("What do you have?")]})
    graph = expect_graph(answer(model))
    messages = run(graph, inputs)["messages"]
    if len(rounds) > 3 and has_own_limit(graph):
        longer = expect_graph(answer(scripted_model(script(calls[:1] * 10))))
        expect_room(longer, {"messages": history("h")}, given="a turn of 10 rounds")
    if not model.provider.requests:
        raise Wrong("The model that was passed in was never called.")
    if rounds and not tool_results(messages):
        why = (
            "The model's call was stored but not run. Does a route lead from it to the tools?"
            if any(getattr(message, "tool_calls", None) for message in messages)
            else "The model's call was not run. Store the reply itself: its text has no calls."
        )
        raise Wrong(why, got=describe(messages))
    return messages, model.provider.requests


def _parallel(rng: Random) -> Case:
    first, second = rng.sample(list(PRODUCTS), 2)
    return {"products": [first, second, first, "tea"]}


@build_stock_agent.criterion("offers the model the tool")
def _offers(answer: Answer) -> None:
    expect_offered(_stock_run(answer, [])[1][0], ["check_stock"])


@build_stock_agent.criterion("runs the model's calls", generate=_parallel, count=1, also=[BLOCKS])
def _runs(answer: Answer, products: list[str]) -> None:
    results = [result.text for result in tool_results(_stock_run(answer, [products])[0])]
    why = "Each call in a reply gets its own result from check_stock."
    expect(results, [check_stock.invoke(name) for name in products], why)


@build_stock_agent.criterion("lets the model answer", examples=[{"rounds": 6}])
def _loops(answer: Answer, rounds: int) -> None:
    messages, requests = _stock_run(answer, [["mug"]] * rounds, earlier="ha" * 6)
    why = "The run ended before the model had answered. After the tools, go back to it every time."
    expect(messages[-1].text, LAST_WORD, why)
    expect_sent(requests[-1], messages[:-1])
    expect_said(messages[:12], history("ha" * 6), "The earlier turns stay in the state.")
    if requests[0].tools:
        expect_offered(requests[-1], ["check_stock"])


@build_stock_agent.criterion("turns the tool's error into a result")
def _survives(answer: Answer) -> None:
    messages, requests = _stock_run(answer, [["coffee", "cocoa", "mug"], ["cola"]])
    results = tool_results(messages)
    if "We do not sell coffee" not in results[0].text:
        raise Wrong("The result must pass on the error's text.", got=describe(results[0]))
    why = "The model must get to read each error, and may then call again or answer."
    expect(messages[-1].text, LAST_WORD, why)
    expect_sent(requests[-1], messages[:-1])
    why = "One call's error must not take the place of another call's result."
    expect(results[2].text, check_stock.invoke("mug"), why)
