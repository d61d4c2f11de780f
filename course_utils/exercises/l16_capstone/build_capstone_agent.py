from contextlib import suppress
from typing import Any

from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from course_utils.checking import Answer, Exercise, Wrong, describe, expect, expect_graph, outline
from course_utils.checking.kit.conditions import BLOCKS, PADDING, in_blocks
from course_utils.checking.kit.graphs import arun, on_thread
from course_utils.checking.kit.replies import expect_sent
from course_utils.exercises.l16_capstone._shared import (
    SUMMARY,
    MustAwait,
    Shop,
    about_orders,
    agent_model,
    is_declined,
    show_orders,
    some_orders,
)

build_capstone_agent = Exercise(
    "build_capstone_agent",
    hints=[
        "The five nodes: note the orders, call the model, review the calls, run the tools, "
        "summarize. The router after the model has three ways out.",
        "Keep `interrupt` out of the node that runs the tools. The review node loops over the "
        'calls, asks about each refund, and returns `{"approved": [...]}`.',
        "Send every message that has calls through the review node. If none is a refund it asks "
        "nothing, and `ToolNode(tools, handle_tool_errors=explain)` follows it either way.",
    ],
    errors={
        "^ConnectionError|^LookupError": "A tool's error ended the run. Give ToolNode explain.",
        "^TypeError: expected string.*'list'|'list' object has no attribute": BLOCKS.diagnosis,
        "OpenAIInvalidRequestError": "An open call reached the model. Send it prompt_for(state).",
    },
    show=show_orders,
)


_EVERY_NUMBER = "Every number in the text of the customer's message goes into orders, and no other."


class _Agent:
    def __init__(self, answer: Answer, orders: dict[str, Any], model: Any) -> None:
        self.shop, self.requests, saver = Shop(orders), model.provider.requests, InMemorySaver()
        self.graph = expect_graph(answer(model, self.shop, saver))
        if self.graph.checkpointer is not saver:
            raise Wrong("Compile the graph with the saver that you were given.")
        self.turns = 0

    async def say(self, text: str, thread: str = "check", blocks: bool = False) -> dict[str, Any]:
        self.turns += 1
        message = HumanMessage(text, id=f"A{1000 + self.turns}")  # An id is not an order number.
        inputs = {"messages": [in_blocks(message) if blocks else message], "customer": "maya"}
        return await arun(self.graph, inputs, on_thread(thread))

    async def decide(self, action: str, thread: str = "check") -> dict[str, Any]:
        return await arun(self.graph, Command(resume={"action": action}), on_thread(thread))


def _asked(result: dict[str, Any]) -> list[Any]:
    return [question.value for question in result.get("__interrupt__", [])]


@build_capstone_agent.criterion(
    "runs tools, and survives their errors", generate=some_orders, count=1
)
async def _loops(answer: Answer, orders: dict[str, Any]) -> None:
    mine, _, omars = orders
    calls = [
        about_orders(("lookup_order", number, f"c{n}"))
        for n, number in enumerate([omars, mine, mine], 1)
    ]
    calls[1].content = "One moment."  # A message with text may have calls too.

    def during_an_outage(request: Any) -> Any:
        agent.shop.fault = ConnectionError("No route to 10.0.0.7.")
        return calls[1]

    model = agent_model([calls[0], during_an_outage, "There.", calls[2]])
    awaited = MustAwait(model)
    agent = _Agent(answer, orders, model)
    result = await agent.say(
        f"Is it {mine}? Not A1700,A1500 or #A0600.\nWhere are {mine} and {{{omars}}}?"
    )
    offered = sorted(agent.requests[0].tools) if agent.requests else []
    expect(offered, ["lookup_order", "refund_order"], "Call the model, with both tools bound.")
    awaited.verify()
    expect(_asked(result), [], "Only a refund needs the manager.")
    why = "The model reads each round's results, until it replies with no calls."
    expected = "[human, ai(c1), tool(c1), ai(c2), tool(c2), ai]"
    expect(outline(result["messages"]), expected, why, show=str)
    expect_sent(agent.requests[-1], result["messages"][:-1])
    why = _EVERY_NUMBER
    noted, mentioned = result.get("orders") or [], ["A1700", "A1500", "A0600", mine, omars]
    if "A1001" in noted:
        why = "A1001 is the message's id. Search message.text, not str(message)."
    elif sorted(noted, key=str) == sorted(mentioned):
        why = "Give the reducer every number in order of mention, repeats too. Do not sort them."
    expect(noted, mentioned, why)
    opening = agent.requests[0].messages[0]
    if opening.type != "system" or mine not in opening.text:
        raise Wrong("Note the orders first, and then send the model prompt_for(state).")
    agent.shop.fault = ZeroDivisionError("A bug in the shop's code.")
    with suppress(ZeroDivisionError):
        await agent.say("And now?")
        raise Wrong("A bug in a tool was shown to the model. Handle only what explain handles.")
    if "10.0.0.7" in result["messages"][4].text:
        raise Wrong("The model was shown a raw ConnectionError. Let explain put it into words.")


@build_capstone_agent.criterion(
    "asks about each refund first", generate=some_orders, count=1, points=2
)
async def _asks(answer: Answer, orders: dict[str, Any]) -> None:
    first, second, _ = orders
    refunds = [("refund_order", first, "c1"), ("refund_order", second, "c2")]
    twins = about_orders(("refund_order", first, "c1"), ("refund_order", first, "c2"))
    look_ups = [("lookup_order", first, call_id) for call_id in ("c0", "c3")]
    script: list[Any] = [about_orders(refunds[0], *look_ups, refunds[1]), "Done."]
    script += [twins, about_orders(*refunds), "No.", "One."]
    agent = _Agent(answer, orders, agent_model(script))
    why = "The graph pauses once for each refund, in order, with its order_id."
    expect(_asked(await agent.say("Refund both.")), [{"order_id": first}], why)
    expect(_asked(await agent.decide("approve")), [{"order_id": second}], why)
    expect(
        agent.shop.paid, [], "No call may run until all of its message's questions are answered."
    )
    result = await agent.decide("approve later")
    why = "Only the action approve pays, and only for the call that it answers."
    expect(agent.shop.paid, [orders[first]["total"]], why)
    expect(result.get("approved"), ["c1"], "approved holds the ids of the approved calls.")
    texts = {getattr(m, "tool_call_id", m.type): m.text for m in result["messages"]}
    why = "A refund that is not approved still needs its result, and then the model replies."
    if not is_declined(texts.get("c2")) or texts["ai"] != "Done.":
        raise Wrong(why, got=describe(result["messages"][1:]))

    await agent.say("Refund it, and refund it.", "twins")
    why = "Two calls that look the same are two calls. Each gets its own question."
    expect(_asked(await agent.decide("approve", "twins")), [{"order_id": first}], why)
    await agent.say("A refund, please.", "another")
    why = "One refund was rejected, and the next still needs its own question."
    expect(_asked(await agent.decide("reject", "another")), [{"order_id": second}], why)
    why = "Two threads waited at once, and one got the other's approval. Keep it in the state."
    unset = {"No call was approved, and approved must be set then too, to an empty list.": None}
    expect((await agent.decide("reject", "another")).get("approved"), [], why, unset)
    why = "Two calls look the same, and only the first was approved. Go by each call's id."
    expect((await agent.decide("reject", "twins")).get("approved"), ["c1"], why)


@build_capstone_agent.criterion("copes when the customer walks away", generate=some_orders, count=1)
async def _moves_on(answer: Answer, orders: dict[str, Any]) -> None:
    mine, _, omars = orders
    numbers = [mine, omars, "A1000"]
    first, second, third = (about_orders(("refund_order", it, it)) for it in numbers)
    agent = _Agent(
        answer, orders, agent_model([first, "Paid.", second, "Declined.", third, "Hello."])
    )
    unasked = (
        "Ask about every refund_order call, whichever order it names. The tool tests the rest."
    )
    for number, action in [(mine, "approve"), (omars, "edit")]:
        expect(_asked(await agent.say("A refund, please.")), [{"order_id": number}], unasked)
        result = await agent.decide(action)
    known = {"Only the action approve approves a call.": [omars]}
    expect(
        result.get("approved"),
        [],
        "An old approval is still there. Replace it at each review.",
        known,
    )
    expect(_asked(await agent.say("And another.")), [{"order_id": "A1000"}], unasked)
    result = await agent.say(f"Never mind {mine} and A1234", blocks=True)
    expect((result.get("orders") or [])[-2:], [mine, "A1234"], _EVERY_NUMBER)
    expect(
        result["messages"][-1].text, "Hello.", "A new message in place of a decision gets a reply."
    )


@build_capstone_agent.criterion("summarizes after a long turn only", generate=some_orders, count=1)
async def _summarizes(answer: Answer, orders: dict[str, Any]) -> None:
    number = next(iter(orders))
    look_ups = [("lookup_order", number, f"c{place}") for place in range(4)]
    scripts = [["Is it A1999?", about_orders(*look_ups[:calls]), "There."] for calls in (3, 4)]
    agent = _Agent(answer, orders, agent_model([*scripts[0], *scripts[1], "Bye."]))
    for calls, summary in [(3, None), (4, SUMMARY)]:
        await agent.say("Hello.", f"{calls} calls")
        text = f"{PADDING}Where is {number}? Not a1400, B1300, 1200 or A110."
        result = await agent.say(text, f"{calls} calls")
        # An answer may be kind enough to read a1400 as A1400.
        noted = [it for it in result.get("orders") or [] if it != "A1400"]
        why = "An order number is a capital A and four digits, anywhere in the text."
        if "A1999" in noted:
            why = "Read the numbers from this turn's HumanMessage alone."
        expect(noted, [number], why)
        if (result.get("summary") or None) != summary or result["messages"][-1].text != "There.":
            raise Wrong(
                "Summarize after the turn's last reply, if more than MAX_MESSAGES then stand.",
                given=f"two turns of {5 + calls} messages in all",
                expected=f"summary {summary!r}",
                got=f"summary {describe(result.get('summary'))}",
            )
    asked = len(agent.requests)
    result = await agent.say("Thanks.", "4 calls")
    if SUMMARY not in agent.requests[asked].messages[0].text:
        raise Wrong("The model was not shown the summary. Send it prompt_for(state).")
    why = "The thread grew long again, in a turn with no calls. Summarize after any such turn."
    expect(outline(result["messages"]), "[human, ai]", why, show=str)
