"""Lesson 16, stages 1 to 4: the parts of the agent."""

from collections.abc import Callable
from random import Random
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

from course_utils.checking import Case, Exercise, Wrong, describe, expect, expect_type, outline
from course_utils.exercises.capstone_shop import (
    CUT_SHORT,
    DECLINED,
    MustAwait,
    Shop,
    calling,
    show_orders,
    some_orders,
)
from course_utils.model import offline_model

Answer = Callable[..., Any]

support_state = Exercise(
    "support_state",
    hints=[
        "Only `orders` needs a reducer: `Annotated[list[str], your_function]`.",
        "Walk through `current + update`. For each number, drop any earlier copy and then append "
        "it. Slice at the end.",
    ],
)


def _after_updates(schema: Any, *updates: dict[str, Any]) -> dict[str, Any]:
    builder: Any = StateGraph(expect_type(schema, type))
    if set(builder.channels) == {"messages"}:
        raise NotImplementedError
    # The router makes LangGraph run each reducer twice, as the agent's will.
    builder.add_node("write", lambda state: updates[1]).add_edge(START, "write")
    result = builder.add_conditional_edges("write", lambda state: []).compile().invoke(updates[0])
    if missing := [key for key in updates[1] if key not in (result or {})]:
        raise Wrong("An update was dropped, since the state lacks its key.", key=missing[0])
    return result


@support_state.criterion("replaces customer, summary and approved, and adds messages")
def _plain_keys(schema: Any) -> None:
    first = {"customer": "maya", "summary": "Old.", "approved": ["call_1"]}
    second = {"customer": "omar", "summary": "New.", "approved": ["call_2"]}
    result = _after_updates(schema, first | {"messages": ["Hi"]}, second | {"messages": ["Ho"]})
    why = "These keys are replaced. An old approval that stayed on could pay a new refund."
    expect({key: result[key] for key in second}, second, why)
    expect(len(result["messages"]), 2, "messages must keep its reducer. Extend MessagesState.")


def _mentions(rng: Random, most: int) -> Case:
    numbers = [f"A{number}" for number in rng.sample(range(1000, 9999), most)]
    return {"current": rng.sample(numbers, min(most, 5) - 1), "update": rng.choices(numbers, k=4)}


def _merges(schema: Any, current: list[str], update: list[str]) -> None:
    mentions, given = current + update, list(update)
    got = _after_updates(schema, {"orders": current}, {"orders": update})["orders"]
    expect(update, given, "The reducer changed its argument.")
    by_latest = [number for at, number in enumerate(mentions, 1) if number not in mentions[at:]]
    mistakes = {
        "The update replaced the list, so orders has no reducer.": update,
        "Only the last MAX_ORDERS are kept.": by_latest,
        "Each number stands only once.": mentions,
        "A number that is mentioned again moves to the end.": list(dict.fromkeys(mentions))[-5:],
    }
    expect(got, by_latest[-5:], "Keep the last MAX_ORDERS, in order of latest mention.", mistakes)


support_state.criterion(
    "keeps each order once, the latest last",
    examples=[
        {"current": ["A1"], "update": ["A2"]},
        {"current": ["A1", "A2"], "update": ["A3", "A1"]},
        {"current": ["A1", "A2"], "update": ["A3", "A4", "A3"]},
        {"current": ["A1", "A2", "A3"], "update": []},
    ],
    generate=lambda rng: _mentions(rng, 4),
    count=4,
)(_merges)
support_state.criterion(
    "keeps only the last five",
    examples=[{"current": ["A1", "A2", "A3", "A4", "A5"], "update": ["A6"]}],
    generate=lambda rng: _mentions(rng, 12),
    count=4,
)(_merges)


build_shop_tools = Exercise(
    "build_shop_tools",
    hints=[
        "Both tools begin with the same test, so put it in a helper inside `build_tools`. "
        "`runtime.state` is the graph's state.",
        "A customer who asks twice makes two calls with different ids. Make the key from the "
        "order's number.",
    ],
    errors={
        "KeyError: 'approved'": "approved is absent until the first review.",
        "^LookupError": "Maya's own order was refused. Read it with shop.find_order.",
    },
    show=show_orders,
)


class _ToolState(MessagesState):
    customer: str
    approved: list[str]


class _Tools:
    def __init__(self, answer: Answer, shop: Shop) -> None:
        self.shop = shop
        tools = expect_type(answer(self.shop), list)
        if not all(isinstance(each, BaseTool) for each in tools):
            raise Wrong("Each item must be a tool. Is @tool missing?", got=describe(tools))
        expect(
            {each.name: list(each.args) for each in tools},
            {"lookup_order": ["order_id"], "refund_order": ["order_id"]},
            "Return these two tools. Anything else that they need comes from ToolRuntime.",
        )
        builder = StateGraph(_ToolState).add_node(ToolNode(tools)).add_edge(START, "tools")
        self.graph: Any = builder.compile()

    def call(self, name: str, order_id: str, call_id: str = "call_1", **state: Any) -> str:
        inputs = {"messages": [calling((name, order_id, call_id))], "customer": "maya", **state}
        return self.graph.invoke(inputs)["messages"][-1].text


@build_shop_tools.criterion("looks up the customer's order", generate=some_orders, count=1)
def _looks_up(answer: Answer, orders: dict[str, Any]) -> None:
    tools, number = _Tools(answer, Shop(orders)), next(iter(orders))
    text = tools.call("lookup_order", number)
    if number not in text or orders[number]["status"] not in text:
        raise Wrong("The result must hold the order's number and status.", got=describe(text))


@build_shop_tools.criterion("keeps others' orders secret", generate=some_orders, count=1)
def _refuses(answer: Answer, orders: dict[str, Any]) -> None:
    omars = list(orders)[-1]
    shops = [_Tools(answer, Shop(orders)), _Tools(answer, Shop({}))]
    for name in ("lookup_order", "refund_order"):
        refusals = []
        for tools in shops:
            try:
                got = tools.call(name, omars, approved=["call_1"])
            except LookupError as error:
                refusals.append(str(error))
            else:
                why = "Maya asked about an order that is not hers. Raise LookupError."
                raise Wrong(why, call=f"{name}({omars!r})", got=describe(got))
        expect(refusals[0], refusals[1], "Different words tell a stranger which orders exist.")
    expect(shops[0].shop.payments, {}, "Money went out before the refusal.")


@build_shop_tools.criterion("pays only an approved call", generate=some_orders, count=1)
def _needs_approval(answer: Answer, orders: dict[str, Any]) -> None:
    tools, number = _Tools(answer, Shop(orders)), next(iter(orders))
    for state in ({}, {"approved": ["call_9"]}):
        text = tools.call("refund_order", number, "call_1", **state)
        expect(tools.shop.paid, [], "This call's own id was not in approved, yet it paid.")
        expect(text, DECLINED, "A call that is not approved returns DECLINED.")
    text, total = tools.call("refund_order", number, approved=["call_1"]), orders[number]["total"]
    expect(tools.shop.paid, [total], "An approved call pays the order's total.")
    if str(total) not in text:
        raise Wrong("The result must tell the model the amount.", got=describe(text))


def _at_one_price(rng: Random) -> Case:
    orders, price = some_orders(rng)["orders"], {"total": rng.randint(11, 99)}
    return {"orders": {number: order | price for number, order in orders.items()}}


@build_shop_tools.criterion("pays each order once", generate=_at_one_price, count=1)
def _pays_once(answer: Answer, orders: dict[str, Any]) -> None:
    shop, (first, second, _) = Shop(orders), orders
    tools, total = _Tools(answer, shop), orders[first]["total"]
    for call_id, number in enumerate([first, first, second]):
        tools.call("refund_order", number, str(call_id), approved=[str(call_id)])
    why = "A key must be the same for one order, and differ between two, even at one price."
    expect(shop.paid, [total, total], why)
    _Tools(answer, shop).call("refund_order", first, approved=["call_1"])
    expect(shop.paid, [total, total], "After a restart it paid again. Only the bank remembers.")


build_summary_node = Exercise(
    "build_summary_node",
    hints=[
        "Two of the faults are rows of lesson 6's recap. For the third, ask what happens when the "
        "provider answers 500.",
        'Cut at the index of the last message whose `type` is `"human"`, put '
        '`state.get("summary", "")` in the request, and return `{}` from an `except Exception`.',
    ],
    errors={
        "^OpenAIAPIError": "The summary failed, and took with it a turn that had gone well.",
        "KeyError: 'summary'": "There is no summary until the first one is written.",
    },
)


class _SummaryState(MessagesState):
    summary: str


def _history(rng: Random) -> Case:
    said = [f"note {number}" for number in rng.sample(range(100, 999), 3)]
    return {"earlier": f"fact {rng.randint(100, 999)}", "said": said}


async def _summarized(answer: Answer, said: list[str], reply: Any, **state: str) -> tuple[Any, ...]:
    history: list[Any] = [HumanMessage(said[0]), AIMessage(said[1]), HumanMessage(said[2])]
    history += [calling(("lookup_order", "A1", "call_1")), ToolMessage("ok", tool_call_id="call_1")]
    history.append(AIMessage("Done."))
    model = offline_model([reply] * 3)
    awaited = MustAwait(model)
    builder = StateGraph(_SummaryState).add_node("summarize", answer(model))
    graph: Any = builder.add_edge(START, "summarize").compile()
    result = await graph.ainvoke({"messages": history, **state})
    awaited.verify()
    sent = " ".join(m.text for request in model.provider.requests for m in request.messages)
    return history, result, sent


@build_summary_node.criterion("extends the earlier summary", generate=_history, count=1)
async def _extends(answer: Answer, earlier: str, said: list[str]) -> None:
    _, result, sent = await _summarized(answer, said, "New.", summary=earlier)
    if earlier not in sent:
        raise Wrong("The model was not shown the earlier summary.", sent=describe(sent))
    if not all(text in sent for text in said[:2]):
        raise Wrong("The model was not shown the messages that go.", sent=describe(sent))
    expect(result["summary"], "New.", "The text of the model's answer is the new summary.")


@build_summary_node.criterion("keeps the whole last turn", generate=_history, count=1)
async def _cuts(answer: Answer, earlier: str, said: list[str]) -> None:
    history, result, _ = await _summarized(answer, said, "New.")
    orphan = {"The last two messages begin with a result whose call is gone.": history[-2:]}
    why = "Remove all that comes before the latest HumanMessage, and nothing else."
    expect(result["messages"], history[2:], why, orphan, show=outline)


@build_summary_node.criterion("changes nothing if the model fails", generate=_history, count=1)
async def _survives(answer: Answer, earlier: str, said: list[str]) -> None:
    history, result, _ = await _summarized(answer, said, 500, summary=earlier)
    why = "With no new summary, the old messages are the only record. Keep them."
    expect(result["messages"], history, why, show=outline)
    expect(result["summary"], earlier, "With no new summary, the earlier one must stay.")


close_open_calls = Exercise(
    "close_open_calls",
    hints=[
        "First collect the `tool_call_id` of every result. Then build the new list in one pass.",
        "Straight after copying an AI message, append a result for each of its calls that is not "
        "in that set.",
    ],
    errors={"no attribute 'tool_calls'": "Only an AIMessage has tool_calls."},
    show=outline,
)


def _cut_history(*rounds: str) -> Case:
    """A turn for each round, in which "a" is a call with a result and "-" one without."""
    messages: list[Any] = []
    for turn, calls in enumerate(rounds):
        ids = {f"c{turn}{place}": mark == "a" for place, mark in enumerate(calls)}
        messages += [HumanMessage("Where?"), calling(*(("lookup_order", "A1", id_) for id_ in ids))]
        messages += [ToolMessage("ok", tool_call_id=id_) for id_, found in ids.items() if found]
    return {"messages": messages}


def _closes(answer: Answer, messages: list[Any]) -> None:
    before = list(messages)
    closed = expect_type(answer(messages), list)
    expect(messages, before, "The argument was changed. Build a new list.", show=outline)
    kept = [message for message in closed if message in before]
    expect(kept, before, "Every message must stay, in its order.", show=outline)
    waiting: list[str] = []
    for message in [*closed, HumanMessage("The end")]:
        if not isinstance(message, ToolMessage):
            if waiting:
                why = "A call has no result directly after its message."
                raise Wrong(why, call=waiting[0], got=outline(closed))
            waiting = [call["id"] for call in getattr(message, "tool_calls", [])]
        elif message.tool_call_id in waiting:
            waiting.remove(message.tool_call_id)
        else:
            raise Wrong("A call that had a result was given a second.", got=outline(closed))
    for added in (message for message in closed if message not in before):
        why = "What you add is a ToolMessage that says CUT_SHORT, with an error status."
        expect((added.content, getattr(added, "status", None)), (CUT_SHORT, "error"), why)


close_open_calls.criterion(
    "closes a call at the end", examples=[_cut_history("-"), _cut_history("a", "--")]
)(_closes)
close_open_calls.criterion(
    "closes calls anywhere, and only the open ones",
    examples=[_cut_history("-", ""), _cut_history("a-")],
    generate=lambda rng: _cut_history(*rng.choices(["", "a", "-", "a-", "-a", "aa", "-a-"], k=4)),
)(_closes)
close_open_calls.criterion(
    "leaves a whole history as it is",
    examples=[_cut_history(), _cut_history("", "aa")],
    guard=True,
)(_closes)
