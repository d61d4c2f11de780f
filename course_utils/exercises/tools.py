"""Lesson 4: answering tool calls, the tool loop, authorisation, and a circuit breaker."""

from collections.abc import Callable
from copy import deepcopy
from random import Random
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage, ToolCall, ToolMessage
from langchain_core.tools import BaseTool, ToolException, tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, ToolRuntime
from openai import BadRequestError

from course_utils.checking import (
    Case,
    Exercise,
    Wrong,
    describe,
    expect,
    expect_graph,
    expect_type,
    outline,
)
from course_utils.model import offline_model
from course_utils.shop import PRODUCTS, SYSTEM_PROMPT, check_stock

Answer = Callable[..., Any]
Call = tuple[str, dict[str, Any]]

_FAULTS = {
    kind.__name__: kind for kind in (LookupError, TimeoutError, ToolException, ZeroDivisionError)
}


def _asking(calls: list[Call], first_id: int = 1) -> AIMessage:
    made = [
        ToolCall(name=name, args=arguments, id=f"call_{number}")
        for number, (name, arguments) in enumerate(calls, first_id)
    ]
    return AIMessage("", tool_calls=made)


def _results(messages: list[Any]) -> list[ToolMessage]:
    return [message for message in messages if isinstance(message, ToolMessage)]


@tool
def break_down(kind: str, text: str) -> str:
    """Raise an exception of this kind."""
    raise _FAULTS[kind](text)


def _packer() -> tuple[BaseTool, list[int]]:
    """A tool, and the list of the boxes that it has been asked to pack."""
    packed = []

    @tool
    def pack(box: int) -> str:
        """Pack a box."""
        packed.append(box)
        return f"Box {box} is packed."

    return pack, packed


def _pack(box: int) -> Call:
    return "pack", {"box": box}


def _fault(kind: str, rng: Random) -> Call:
    return "break_down", {"kind": kind, "text": f"fault {rng.randint(100, 999)}"}


def _expect_error(result: ToolMessage, words: str, why: str) -> None:
    expect(result.status, "error", 'The result of a call that failed has status="error".')
    if words not in result.text:
        raise Wrong(why, expected=f"content with {words!r}", got=describe(result))


_NOT_CALLABLE = "'StructuredTool' object is not callable"
_USE_INVOKE = "Run a tool with its invoke method."

answer_tool_calls = Exercise(
    "answer_tool_calls",
    hints=[
        "Make a dictionary from each tool's `.name` to the tool. A call is a dictionary with "
        '`"name"`, `"args"` and `"id"`.',
        "Put `try` and `except Exception` inside the loop, so that one failure does not end it.",
        'Append `ToolMessage(chosen.invoke(call["args"]), tool_call_id=call["id"])`, or on a '
        'failure `ToolMessage(str(error), tool_call_id=call["id"], status="error")`.',
    ],
    errors={
        r"^\w+: fault \d": "A tool's exception got out. Catch any Exception, and answer the call "
        "with it.",
        "^KeyError: 'gift_wrap|^StopIteration": "A model can ask for a tool that does not exist. "
        "That call needs an answer too.",
        _NOT_CALLABLE: _USE_INVOKE,
    },
)


def _answered(answer: Answer, calls: list[Call]) -> list[ToolMessage]:
    """The answers, once they are known to pair up and to be right for the calls that work."""
    (pack, packed), message = _packer(), _asking(calls)
    results = expect_type(answer(message, [break_down, pack]), list)
    ids = [expect_type(result, ToolMessage).tool_call_id for result in results]
    why = "Each call gets one answer, in order, with the call's id as its tool_call_id."
    expect(ids, [call["id"] for call in message.tool_calls], why)
    boxes = []
    for (_, arguments), result in zip(calls, results, strict=True):
        if _NOT_CALLABLE in result.text:
            raise Wrong(_USE_INVOKE, got=describe(result))
        if "box" in arguments:
            boxes.append(arguments["box"])
            why = "The content is what the tool returns for the call's arguments."
            expect(result.content, f"Box {boxes[-1]} is packed.", why)
            expect(result.status, "success", "A call that worked was marked as an error.")
    expect(sorted(packed), sorted(boxes), "Each call runs its tool exactly once.")
    return results


@answer_tool_calls.criterion(
    "answers each call with its tool's result",
    examples=[{"calls": calls} for calls in ([], [_pack(1)], [_pack(1), _pack(1)])],
    generate=lambda rng: {"calls": [_pack(box) for box in rng.sample(range(100), 3)]},
    count=2,
    points=2,
)
def _runs_calls(answer: Answer, calls: list[Call]) -> None:
    _answered(answer, calls)


@answer_tool_calls.criterion(
    "reports a tool that raises, and carries on",
    examples=[{"calls": [("break_down", {"kind": "LookupError", "text": "fault 1"})]}],
    generate=lambda rng: {"calls": [_fault("ZeroDivisionError", rng), _pack(rng.randint(1, 99))]},
    count=2,
)
def _reports_fault(answer: Answer, calls: list[Call]) -> None:
    why = "The model can act only on what it reads. Put the exception's text in the content."
    _expect_error(_answered(answer, calls)[0], calls[0][1]["text"], why)


@answer_tool_calls.criterion(
    "reports an unknown tool, and carries on",
    generate=lambda rng: {"calls": [(f"gift_wrap_{rng.randint(10, 99)}", {}), _pack(1)]},
    count=2,
)
def _reports_unknown(answer: Answer, calls: list[Call]) -> None:
    why = "Tell the model which name was not a tool."
    _expect_error(_answered(answer, calls)[0], calls[0][0], why)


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

_LAST_WORD = "That is all I know."


def _script(rounds: list[list[Call]]) -> list[Any]:
    return [*(_asking(calls, 10 * at + 1) for at, calls in enumerate(rounds)), _LAST_WORD]


def _stock_run(answer: Answer, products: list[str]) -> tuple[list[Any], list[Any]]:
    """The final messages and the model's requests, when it checks one product a round."""
    model = offline_model(_script([[("check_stock", {"product": name})] for name in products]))
    inputs = {"messages": [HumanMessage("What do you have?")]}
    messages = expect_graph(answer(model)).invoke(inputs, {"recursion_limit": 20})["messages"]
    if products and not _results(messages):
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
    result = _results(_stock_run(answer, products)[0])[0]
    expect(result.text, check_stock.invoke(products[0]), "The result comes from check_stock.")


@build_stock_agent.criterion("lets the model answer", generate=_some_products, count=1)
def _loops(answer: Answer, products: list[str]) -> None:
    messages, requests = _stock_run(answer, products)
    why = "The run ended before the model had answered. After the tools, go back to it."
    expect(messages[-1].text, _LAST_WORD, why)
    why = "The model must be sent the whole conversation, with the results in it."
    sent = [message for message in requests[-1].messages if message.type != "system"]
    expect(describe(sent), describe(messages[:-1]), why, show=str)


@build_stock_agent.criterion("turns the tool's error into a result")
def _survives(answer: Answer) -> None:
    result = _results(_stock_run(answer, ["coffee"])[0])[0]
    if "We do not sell coffee" not in result.text:
        raise Wrong("The result must pass on the error's text.", got=describe(result))


build_cancel_tool = Exercise(
    "build_cancel_tool",
    hints=[
        "Define the tool inside `build_cancel_tool`, with `@tool` and a docstring, and return it. "
        "Its parameters are `order_id: str` and `runtime: ToolRuntime`.",
        'Ask first whether `orders.get(order_id)` is an order of `runtime.state["customer"]`, '
        "then about its status. Change it only when both tests have passed.",
    ],
    errors={
        "must have a docstring": "A tool needs a docstring, which is all that the model reads."
    },
)


class _Account(MessagesState):
    customer: str


def _cancel(answer: Answer, orders: dict[str, Any], order_id: str, customer: str) -> Any:
    """The result's text, or the refusal that the tool raised."""
    made = answer(orders)
    if not isinstance(made, BaseTool):
        raise Wrong("Return the tool itself, made with @tool.", got=describe(made))
    seen = list(convert_to_openai_tool(made)["function"]["parameters"]["properties"])
    why = "The model may choose only order_id. Who is asking comes from a ToolRuntime parameter."
    expect(seen, ["order_id"], why)
    graph = StateGraph(_Account).add_node(ToolNode([made])).add_edge(START, "tools").compile()
    call = _asking([(made.name, {"order_id": order_id})])
    try:
        return graph.invoke({"customer": customer, "messages": [call]})["messages"][-1].text
    except (LookupError, ToolException) as refusal:
        return refusal


def _refusal(
    answer: Answer, orders: dict[str, Any], order_id: str, customer: str, kind: type, why: str
) -> str:
    before = deepcopy(orders)
    outcome = _cancel(answer, orders, order_id, customer)
    if not isinstance(outcome, kind):
        raise Wrong(why, expected=f"{kind.__name__} raised", got=describe(outcome))
    expect(orders, before, "The tool refused, but had already changed the order. Test first.")
    return str(outcome)


def _order(rng: Random, *statuses: str) -> Case:
    owner = rng.choice(["ada", "ben", "chen", "dara"])
    order = {"customer": owner, "item": "mug", "total": 14, "status": rng.choice(statuses)}
    return {"order_id": f"A{rng.randint(2000, 9999)}", "order": order}


@build_cancel_tool.criterion(
    "cancels the customer's own order", generate=lambda rng: _order(rng, "packing"), count=2
)
def _cancels(answer: Answer, order_id: str, order: dict[str, Any]) -> None:
    orders = {"A1": dict(order), order_id: dict(order)}
    outcome = _cancel(answer, orders, order_id, order["customer"])
    if isinstance(outcome, LookupError):
        why = "The owner was refused. Look in orders, not ORDERS, and ask the state who is asking."
        raise Wrong(why, got=describe(outcome))
    if not isinstance(outcome, str) or order_id not in outcome:
        why = "The owner may cancel an order that is packing, and gets a sentence with its number."
        raise Wrong(why, got=describe(outcome))
    why = 'In the orders that you were given, that one order\'s status becomes "cancelled".'
    expect(orders, {"A1": order, order_id: order | {"status": "cancelled"}}, why)


@build_cancel_tool.criterion(
    "refuses when it is too late",
    examples=[_order(Random(0), status) for status in ("shipped", "delivered", "cancelled")],
)
def _too_late(answer: Answer, order_id: str, order: dict[str, Any]) -> None:
    why = "Only an order that is packing can be cancelled. For any other, raise ToolException."
    words = _refusal(answer, {order_id: order}, order_id, order["customer"], ToolException, why)
    if order["status"] not in words:
        raise Wrong("Name the status, so that the model can explain the refusal.", got=words)


@build_cancel_tool.criterion(
    "treats another customer's order as missing",
    examples=[_order(Random(0), status) for status in ("packing", "shipped")],
    points=2,
)
def _not_theirs(answer: Answer, order_id: str, order: dict[str, Any]) -> None:
    why = "Someone other than the order's owner asked. Test the owner before anything else."
    theirs = _refusal(answer, {order_id: order}, order_id, "omar", LookupError, why)
    why = "An order that does not exist gets a LookupError."
    missing = _refusal(answer, {}, order_id, "omar", LookupError, why)
    if theirs != missing:
        why = "The two refusals differ, which tells a stranger that the order exists."
        raise Wrong(why, missing=missing, another=theirs)


build_support_agent = Exercise(
    "build_support_agent",
    hints=[
        "Start from the plain tool loop, with the system prompt. Then swap `tools_condition` for "
        "a router of your own with three ways out: the end, the tools, and a hand-off.",
        "In that router, count the AI messages in `this_turn(...)`. The newest is among them, so "
        "the count is the number of the round that is being asked for.",
        "The hand-off comes after calls that will never run. Return a `ToolMessage` for each of "
        "them, and then `AIMessage(HAND_OFF)`.",
    ],
    errors={
        r"^\w+: fault \d": "An expected failure ended the run. Give ToolNode a handler for it.",
        "^ToolInvocationError": "Your handler replaced the default one, which dealt with bad "
        "arguments. They arrive as a ToolException.",
        "^KeyError: 'customer'": "A tool could not read customer. Put it in the schema.",
    },
)

_HAND_OFF = "I am not getting anywhere with this, so I will pass you to a colleague."


@tool
def who_is_asking(runtime: ToolRuntime) -> str:
    """Name the customer who is logged in."""
    return runtime.state["customer"]


class _Agent:
    """The learner's graph, with a model that makes `rounds` of calls and then has the last word."""

    def __init__(self, answer: Answer, rounds: list[list[Call]], max_rounds: int) -> None:
        pack, self.packed = _packer()
        self.tools = [pack, break_down, who_is_asking]
        self.model = offline_model(_script(rounds))
        self.graph = expect_graph(answer(self.model, list(self.tools), max_rounds))

    def run(self, *earlier: Any) -> list[Any]:
        inputs = {"customer": "lena", "messages": [*earlier, HumanMessage("Please help.")]}
        return self.graph.invoke(inputs, {"recursion_limit": 60})["messages"]


def _boxes(rng: Random, rounds: int) -> list[list[Call]]:
    return [[_pack(rng.randint(1, 99)) for _ in range(rng.randint(1, 2))] for _ in range(rounds)]


def _expect_packed(agent: _Agent, rounds: list[list[Call]], why: str) -> None:
    boxes = sorted(arguments["box"] for calls in rounds for _, arguments in calls)
    expect(sorted(agent.packed), boxes, why, show="boxes packed: {}".format)


@build_support_agent.criterion(
    "runs the loop, with the prompt and the customer",
    generate=lambda rng: {"rounds": [[("who_is_asking", {})], *_boxes(rng, 1)]},
    count=1,
)
def _converses(answer: Answer, rounds: list[list[Call]]) -> None:
    agent = _Agent(answer, rounds, max_rounds=5)
    messages = agent.run(HumanMessage("Hi"), AIMessage("Hello"))
    expect(messages[-1].text, _LAST_WORD, "The loop goes on until a reply has no calls.")
    expect(_results(messages)[0].text, "lena", "Tools must be able to read customer in the state.")
    for request in agent.model.provider.requests:
        why = "The model must be offered all of the tools on each call."
        expect(sorted(request.tools), sorted(each.name for each in agent.tools), why)
        why = "Each call starts with SYSTEM_PROMPT as a system message."
        expect((request.messages[0].type, request.messages[0].text), ("system", SYSTEM_PROMPT), why)
    why = "After the prompt, which is not stored, the model is sent the whole conversation."
    expect(describe(request.messages[1:]), describe(messages[:-1]), why, show=str)


@build_support_agent.criterion(
    "reports expected failures, and lets bugs through",
    generate=lambda rng: {"calls": [_fault(kind, rng) for kind in list(_FAULTS)[:-1]]},
    count=1,
)
def _handles_errors(answer: Answer, calls: list[Call]) -> None:
    results = _results(_Agent(answer, [[*calls, ("pack", {})]], max_rounds=5).run())
    words = [*(arguments["text"] for _, arguments in calls), "box"]
    expect(len(results), len(words), "Every call gets a result.", show="results: {}".format)
    for result, text in zip(results, words, strict=True):
        _expect_error(result, text, "An error result contains the exception's text.")
    bug: Call = ("break_down", {"kind": "ZeroDivisionError", "text": "a bug"})
    try:
        messages = _Agent(answer, [[bug]], max_rounds=5).run()
    except ZeroDivisionError:
        return
    why = "A bug was hidden in a result. Handle only the exceptions that the exercise lists."
    raise Wrong(why, given=f"calls = {describe([bug])}", got=describe(_results(messages)))


@build_support_agent.criterion(
    "allows max_rounds rounds, and an answer after them",
    examples=[{"max_rounds": 1, "rounds": [[_pack(1)]]}],
    generate=lambda rng: {"max_rounds": 3, "rounds": [[_pack(1), _pack(2)], *_boxes(rng, 2)]},
    count=1,
)
def _allows(answer: Answer, max_rounds: int, rounds: list[list[Call]]) -> None:
    agent = _Agent(answer, rounds, max_rounds)
    messages = agent.run()
    _expect_packed(agent, rounds, "It stopped with rounds to spare. Parallel calls are one round.")
    why = "The model gets to read the last round's results, and may answer from them."
    expect(messages[-1].text, _LAST_WORD, why)


@build_support_agent.criterion(
    "hands off after that, and leaves every call paired",
    examples=[{"max_rounds": 1, "rounds": [[_pack(1)], [_pack(2), _pack(3)]]}],
    generate=lambda rng: {"max_rounds": 2, "rounds": _boxes(rng, 3)},
    count=1,
    points=2,
)
def _trips(answer: Answer, max_rounds: int, rounds: list[list[Call]]) -> None:
    agent = _Agent(answer, 2 * rounds, max_rounds)  # Enough for a second turn.
    messages = agent.run()
    _expect_packed(agent, rounds[:max_rounds], "Exactly max_rounds rounds run, and no call after.")
    why = "When the model asks for a round too many, the run ends on an AI message, HAND_OFF."
    expect(describe(messages[-1]), describe(AIMessage(_HAND_OFF)), why, show=str)
    try:
        offline_model(["Hello."]).invoke(messages)
    except BadRequestError:
        why = "The next turn would get a 400. Calls that are not run still need results."
        raise Wrong(why, got=outline(messages)) from None
    why = "A second turn's hand-off is missing. A message object that is reused keeps its id."
    expect(agent.run(*messages)[-1].text, _HAND_OFF, why)


@build_support_agent.criterion("starts counting again on each turn")
def _resets(answer: Answer) -> None:
    model = offline_model([*_script([[_pack(1)]]), _asking([_pack(2)], 2), _LAST_WORD])
    pack, packed = _packer()
    graph = expect_graph(answer(model, [pack], 1))
    state: dict[str, Any] = {"customer": "lena", "messages": []}
    for box, why in [
        (1, "The first turn's one round was not run."),
        (2, "An earlier turn's round was counted. Count from the customer's latest message."),
    ]:
        messages = [*state["messages"], HumanMessage(f"Pack box {box}.")]
        state = graph.invoke(state | {"messages": messages}, {"recursion_limit": 20})
        if box not in packed:
            given = "max_rounds = 1, and one round in each turn"
            raise Wrong(why, given=given, got=outline(state["messages"]))
