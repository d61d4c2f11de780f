"""The checks' short way to the provider gives just what OpenAI's client gives."""

import asyncio

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from pydantic import BaseModel

from course_utils import offline_model
from course_utils.checking.kit.calls import calling, twins
from course_utils.model import CutStream
from course_utils.model.direct import made_direct


class Order(BaseModel):
    """Look up an order."""

    order_id: str


async def astream(model, prompt):
    return [chunk async for chunk in model.astream(prompt)]


def leave_early(model, prompt):
    stream = model.stream(prompt)
    chunks = [next(stream), next(stream)]
    stream.close()
    return chunks


WAYS = {
    "invoke": lambda model, prompt: [model.invoke(prompt)],
    "ainvoke": lambda model, prompt: [asyncio.run(model.ainvoke(prompt))],
    "stream": lambda model, prompt: list(model.stream(prompt)),
    "astream": lambda model, prompt: asyncio.run(astream(model, prompt)),
    "leave early": leave_early,
}
CASES = {
    "text": ("Two words. 🍵", "Hi", {}),
    "the rules": (None, "My name is Maya.", {}),
    "calls": (calling(*twins("Order", order_id="A1001"), text="Wait."), "Hi", {"tools": [Order]}),
    "a broken call": (AIMessage("", invalid_tool_calls=[{"name": "a", "args": "{"}]), "Hi", {}),
    "an error": (429, "Hi", {}),
    "a cut": (CutStream("One two three four five."), "Hi", {}),
    "a refusal": ("No.", [ToolMessage("Alone.", tool_call_id="a")], {}),
    "an option": ("One two three.", "Hi", {"stop": ["two"]}),
    "an unknown option": ("No.", "Hi", {"colour": "red"}),
    "half a character": ("No.", [HumanMessage("\ud83c")], {}),
}


def outcome(model, way, prompt, options):
    bound = model.bind_tools(options["tools"]) if "tools" in options else model.bind(**options)
    try:
        got = [message.model_dump(exclude={"id"}) for message in way(bound, prompt)]
    except Exception as error:
        got = type(error), str(error)
    return got, model.provider.requests


@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
@pytest.mark.parametrize(("reply", "prompt", "options"), CASES.values(), ids=CASES)
def test_both_ways_agree(way, reply, prompt, options):
    direct = outcome(made_direct(offline_model([reply])), way, prompt, options)
    assert direct == outcome(offline_model([reply]), way, prompt, options)
