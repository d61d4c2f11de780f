from random import Random
from typing import Any

from langchain_core.messages import HumanMessage

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, expect_graph
from course_utils.exercises.l04_tools._shared import LAST_WORD, script, tool_results
from course_utils.model import offline_model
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
    errors={"^LookupError: We do not sell": "ToolNode lets a tool's exception end the run."},
)


def _stock_run(answer: Answer, products: list[str]) -> tuple[list[Any], list[Any]]:
    """The final messages and the model's requests, when it checks one product a round."""
    model = offline_model(script([[("check_stock", {"product": name})] for name in products]))
    inputs = {"messages": [HumanMessage("What do you have?")]}
    messages = expect_graph(answer(model)).invoke(inputs, {"recursion_limit": 20})["messages"]
    if products and not tool_results(messages):
        why = "The model's call was not run. Store the reply itself, since its text has no calls."
        raise Wrong(why, got=describe(messages))
    return messages, model.provider.requests


def _some_products(rng: Random) -> Case:
    return {"products": rng.sample(list(PRODUCTS), 2)}


@build_stock_agent.criterion("offers the model the tool")
def _offers(answer: Answer) -> None:
    offered = [name for request in _stock_run(answer, [])[1] for name in request.tools]
    why = "The model was not told of the tool. bind_tools returns a new model."
    expect(offered, ["check_stock"], "Offer check_stock, and no other tool.", {why: []})


@build_stock_agent.criterion("runs the model's call", generate=_some_products, count=1)
def _runs(answer: Answer, products: list[str]) -> None:
    result = tool_results(_stock_run(answer, products)[0])[0]
    expect(result.text, check_stock.invoke(products[0]), "The result comes from check_stock.")


@build_stock_agent.criterion("lets the model answer", generate=_some_products, count=1)
def _loops(answer: Answer, products: list[str]) -> None:
    messages, requests = _stock_run(answer, products)
    why = "The run ended before the model had answered. After the tools, go back to it."
    expect(messages[-1].text, LAST_WORD, why)
    why = "The model must be sent the whole conversation, with the results in it."
    sent = [message for message in requests[-1].messages if message.type != "system"]
    expect(describe(sent), describe(messages[:-1]), why, show=str)


@build_stock_agent.criterion("turns the tool's error into a result")
def _survives(answer: Answer) -> None:
    result = tool_results(_stock_run(answer, ["coffee"])[0])[0]
    if "We do not sell coffee" not in result.text:
        raise Wrong("The result must pass on the error's text.", got=describe(result))
