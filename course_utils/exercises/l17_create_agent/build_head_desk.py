from collections.abc import Iterable
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver

from course_utils.checking import Answer, Exercise, Wrong, describe, expect
from course_utils.checking.kit.agent_threads import (
    AGENT_ERRORS,
    Thread,
    expect_tools,
    offered_functions,
    order_tool,
    prompt_text,
)
from course_utils.checking.kit.calls import calling, tool_call
from course_utils.checking.kit.conditions import BLOCKS, PADDING, scripted_model
from course_utils.checking.kit.histories import history

build_head_desk = Exercise(
    "build_head_desk",
    hints=[
        "Build from the inside: the clerk's agent, the tool that runs it, then the supervisor.",
        "An agent's middleware sees only that agent's own tool calls. So the approval belongs to "
        "the clerk, under the name `refund.name`.",
        "The supervisor gets the saver and a `SummarizationMiddleware` with `trigger`, `keep` and "
        "`trim_tokens_to_summarize`.",
    ],
    errors=AGENT_ERRORS
    | {"Unexpected human decision": "The gate must allow both decisions, approve and reject."},
)

_UNREAD = (
    "Messages were removed unread. By default the summary reads only 4,000 tokens, and any "
    "number is too few for some thread."
)
_PRIVATE = "My telephone number is 0113 496 0000."
_REQUEST = f"Please refund A1001. {PADDING}The teapot is {{cracked}}."
_QUERY = f"{PADDING}\nWhich order is that?"
_ASK = calling(tool_call("ask_refund_clerk", request=_REQUEST))


class _Desk:
    def __init__(self, answer: Answer, script: Iterable[Any], clerk_script: Iterable[Any] = ()):
        self.model, self.clerk = scripted_model(script), scripted_model(clerk_script)
        self.looked_up: list[str] = []
        self.paid: list[str] = []
        self.saver = InMemorySaver()
        tools = order_tool("find_order", self.looked_up), order_tool("pay_back", self.paid)
        self.thread = Thread(answer(self.model, self.clerk, *tools, self.saver))

    async def say(self, text: str) -> None:
        await self.thread.say(text)
        why = "model is offered lookup and ask_refund_clerk, and nothing else."
        expect_tools(self.model, ["find_order", "ask_refund_clerk"], why)
        parameters = offered_functions(self.model)["ask_refund_clerk"]["parameters"]["properties"]
        expect(list(parameters), ["request"], "ask_refund_clerk has the one parameter request.")


@build_head_desk.criterion("looks up an order by itself, and saves the thread")
async def _looks_up(answer: Answer) -> None:
    desk = _Desk(answer, [calling(tool_call("find_order", order_id="A1002")), "Shipped."])
    await desk.say("Where is A1002?")
    desk.thread.result()
    expect(desk.looked_up, ["A1002"], "The supervisor runs lookup itself, once per call.")
    desk.thread.expect_saved(desk.saver)


@build_head_desk.criterion("gives the clerk the request, and takes back its reply", also=[BLOCKS])
async def _delegates(answer: Answer) -> None:
    again = calling(tool_call("ask_refund_clerk", "call_2", request="Refund the mug."))
    desk = _Desk(answer, [_ASK, again, "Done."], [_QUERY, "Which mug?"])
    await desk.say(_PRIVATE)
    _expect_clerks_words(desk, _QUERY)
    expect_tools(desk.clerk, ["pay_back"], "The clerk is offered only refund.")
    if len(desk.model.provider.requests) == 1:
        raise Wrong("The run ended with the tool's result. The supervisor must get to read it.")
    first, *_, second = (prompt_text(it) for it in 2 * desk.clerk.provider.requests)
    if _REQUEST not in first:
        raise Wrong("The clerk was not sent the whole request.", sent=describe(first))
    if _PRIVATE in first or _REQUEST in second:
        raise Wrong("The clerk sees the one request, and no more.", sent=describe(second))


def _expect_clerks_words(desk: _Desk, words: str) -> None:
    why = "The tool's result is the text of the clerk's last reply, as clerk_model wrote it."
    expect(str(desk.thread.result().text), words, why)


@build_head_desk.criterion(
    "pays only what the manager approves",
    generate=lambda rng: {
        "decisions": rng.sample(["approve", "reject"], 2),
        "_first_order": rng.randrange(1000, 9000),
    },
    count=1,
    points=2,
)
async def _asks_first(answer: Answer, decisions: list[str], _first_order: int) -> None:
    orders = {f"A{number}": kind for number, kind in enumerate(decisions, _first_order)}
    calls = [tool_call("pay_back", f"pay_{it}", order_id=it) for it in orders]
    refunds = calling(*calls, text="One moment.")
    desk = _Desk(answer, [_ASK, "Done."], [refunds, "That is settled."])
    await desk.say("I want my money back.")
    if desk.paid:
        raise Wrong(
            "The refund ran with no approval. The gate must be in the clerk's own middleware, and "
            "must use refund.name."
        )
    desk.thread.expect_approval_of(*["pay_back"] * len(orders))
    await desk.thread.decide(*decisions)
    approved = [order for order, kind in orders.items() if kind == "approve"]
    expect(desk.paid, approved, "Each approved refund runs once, and no other does.")
    _expect_clerks_words(desk, "That is settled.")


@build_head_desk.criterion(
    "summarizes from 12 messages on, and reads all that goes",
    examples=[
        {"messages": 11, "characters_in_each": 10_000},
        {"messages": 12, "characters_in_each": 70_000},
    ],
)
async def _summarizes(answer: Answer, messages: int, characters_in_each: int) -> None:
    earlier = history(("ha" * 6)[: messages - 1])
    marks = [message.text for message in earlier]
    for message in earlier:
        message.content = f"{message.text} ".ljust(characters_in_each, "a")
    desk = _Desk(answer, ["First answer.", "Second answer."])
    await desk.thread.say(after=earlier)
    prompts = [prompt_text(request) for request in desk.model.provider.requests]
    if desk.clerk.provider.requests:
        raise Wrong("clerk_model was called, though nobody asked the clerk. Summarize with model.")
    if messages < 12:
        return expect(len(prompts), 1, "Below 12 messages there is no summary.", show=_calls)
    why = "At 12 messages, model writes a summary and then the reply. Set trigger and keep."
    if len(prompts) == 1 and len(desk.thread.state["messages"]) <= messages:
        why = _UNREAD  # When no message fits the limit, the middleware calls no model.
    expect(len(prompts), 2, why, show=_calls)
    kept = [mark for mark in marks if mark in prompts[1]]
    expect(kept, marks[-3:], "The latest 4 messages stay, counting the new one.")
    if unread := [mark for mark in marks[:-3] if mark not in prompts[0]]:
        raise Wrong(_UNREAD, missing=describe(unread))


_calls = "calls to model: {}".format
