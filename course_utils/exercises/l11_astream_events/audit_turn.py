import asyncio
from collections import Counter
from collections.abc import Iterator
from random import Random
from typing import Any

from langchain_core.callbacks import adispatch_custom_event
from langchain_core.messages import AIMessageChunk, HumanMessage, RemoveMessage
from langchain_core.messages.ai import UsageMetadata
from langchain_core.outputs import ChatGenerationChunk
from langchain_core.runnables import RunnableLambda, ensure_config
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, expect_type
from course_utils.checking.kit.calls import calling, tool_call
from course_utils.checking.kit.graphs import on_thread
from course_utils.checking.kit.streams import PiecesModel
from course_utils.exercises.l11_astream_events._shared import result

audit_turn = Exercise(
    "audit_turn",
    hints=[
        "Read the thread with `await graph.aget_state(config)` first. Then one loop over the "
        "events can collect everything, with a branch for each kind that matters.",
        "The kinds are `on_custom_event`, `on_chat_model_end`, the root's `on_chain_end`, and "
        "`on_tool_start`, at which you note the tool's name under its `run_id`.",
        "When a model call ends, look for one of those ids among all its `parent_ids`. If there "
        'is none, use `metadata["langgraph_node"]`.',
    ],
    errors={
        "KeyError: 'messages'": "A new thread has no messages key. Nor has every event's output.",
        "Checkpointer requires": "The graph needs the config, to know its thread.",
        "No synchronous function": "This graph has async nodes, so it must be run asynchronously.",
    },
)


_FREE_TOOL, _FAILING_TOOL = "opening_hours", "ask_carrier"
_LAST_NOTES: list[Any] = ["tidied", "tidied", 0, None, ["mug", "pot"]]


class _Paid(PiecesModel):
    cost: int

    def _stream(self, *args: Any, **kwargs: Any) -> Iterator[ChatGenerationChunk]:
        usage = UsageMetadata(input_tokens=self.cost - 1, output_tokens=1, total_tokens=self.cost)
        yield ChatGenerationChunk(message=AIMessageChunk(content="OK", usage_metadata=usage))


class _AsyncSaver(InMemorySaver):
    """Refuses a blocking read on the event loop, as the async database savers do."""

    def get_tuple(self, config: Any) -> Any:
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            return super().get_tuple(config)
        raise Wrong("An async saver refuses get_state inside async def. Await aget_state.")

    async def aget_tuple(self, config: Any) -> Any:
        return super().get_tuple(config)


class _AuditedShop:
    """Calls its tools at once, keeps the last turn only, and does its own accounts."""

    def __init__(self, tools: list[str], saver: InMemorySaver | None = None) -> None:
        self.tools, self.runs, self.lost_config = tools, 0, False
        self.tokens: Counter[str] = Counter()
        self.calls: Counter[str] = Counter()
        self.costs: list[int] = []
        builder = StateGraph(MessagesState).add_edge(START, "agent")
        tool_node = ToolNode(
            [self.tool(name) for name in dict.fromkeys(tools)], handle_tool_errors=True
        )
        builder.add_node(self.agent).add_node(tool_node).add_node(self.tidy)
        builder.add_edge("agent", "tools").add_edge("tools", "tidy")
        self.graph = builder.compile(saver or InMemorySaver(), name="shop")

    async def spend(self, spender: str) -> None:
        cost = 10 + self.tokens.total()
        self.tokens[spender] += cost
        self.calls[spender] += 1
        self.costs.append(cost)
        tags = ["nostream"] if spender == "tidy" else []
        await _Paid(pieces=["OK"], cost=cost).ainvoke("Hi", {"tags": tags}, stream=True)

    async def spend_deep_inside(self, spender: str) -> None:
        await RunnableLambda(self.spend, name="chain").ainvoke(spender)

    def tool(self, name: str) -> StructuredTool:
        async def work() -> str:
            await adispatch_custom_event("audit", name)
            if name != _FREE_TOOL:
                # Named like the custom events, but not one of them.
                await RunnableLambda(self.spend_deep_inside, name="audit").ainvoke(name)
            if name == _FAILING_TOOL:
                raise ConnectionError("The line is dead.")
            return "Done."

        return StructuredTool(coroutine=work, name=name, description="Works.", args_schema={})

    async def agent(self, state: MessagesState) -> dict[str, Any]:
        self.runs += 1
        config = ensure_config()
        self.lost_config |= "shop" not in config["configurable"] or config["recursion_limit"] != 40
        await adispatch_custom_event("audit", {"heard": state["messages"][-1].text})
        await adispatch_custom_event("audit_progress", "Thinking")
        await self.spend("agent")
        await self.spend("agent")
        calls = [tool_call(name, f"call_{n}") for n, name in enumerate(self.tools)]
        return {"messages": [calling(*calls)]}

    async def tidy(self, state: MessagesState) -> dict[str, Any]:
        for note in _LAST_NOTES:
            await adispatch_custom_event("audit", note)
        await self.spend("tidy")
        # All but the first message of the thread's older turns.
        old = state["messages"][1 : -2 - len(self.tools)]
        removals = [RemoveMessage(str(message.id)) for message in old]
        return {"messages": [*removals, HumanMessage("Summary: mugs.")]}

    async def turn(self, answer: Answer, text: str, key: str) -> Any:
        self.runs, self.tokens, self.calls = 0, Counter(), Counter()
        record = expect_type(await result(answer(self.graph, text, on_thread(shop="Leeds"))), dict)
        expect(self.runs, 1, "The graph must run exactly once.", show="runs: {}".format)
        if key not in record or (key == "notes" and len(record) > 3):
            raise Wrong(
                "The record needs the keys messages, notes and tokens, and no others.",
                got=describe(record),
            )
        return record[key]


def _request(rng: Random) -> Case:
    tools = [rng.choice(["write_card", "translate", "suggest_tea", "check_address"]), _FAILING_TOOL]
    return {"text": f"I would like {rng.randint(2, 99)} mugs.\n", "tools": tools}


def _expect_totals(got: dict[str, Any], shop: _AuditedShop) -> None:
    # Each call has one output token, and the rest are input.
    if dict(got) in (dict(shop.calls), dict(shop.tokens - shop.calls)):
        why = "This is only a part of each call's usage. Add up total_tokens."
        expect(got, dict(shop.tokens), why)


@audit_turn.criterion("lists each turn's new messages", generate=_request, count=1)
async def _audit_messages(answer: Answer, text: str, tools: list[str]) -> None:
    shop = _AuditedShop(tools[:1], _AsyncSaver())
    for why in (
        "On a new thread all the final messages are new, the customer's own among them.",
        "On the second turn old messages were removed. Compare ids with the thread as it was.",
    ):
        got = await shop.turn(answer, text, "messages")
        expect(got, (await shop.graph.aget_state(on_thread())).values["messages"][-4:], why)
    if shop.lost_config:
        raise Wrong("A config holds more than the thread. Pass all of it on, unchanged.")


@audit_turn.criterion("collects the audit notes", generate=_request, count=1)
async def _audit_notes(answer: Answer, text: str, tools: list[str]) -> None:
    got = await _AuditedShop(tools[:1]).turn(answer, text, "notes")
    why = "The notes are the data of every custom event named audit, as it is, and of no others."
    if any(isinstance(note, dict) and "output" in note for note in expect_type(got, list)):
        why = "A runnable may be named audit too. Test the event's kind as well as its name."
    expect(got, [{"heard": text}, tools[0], *_LAST_NOTES], why)


@audit_turn.criterion("adds up each node's tokens", generate=_request, count=1)
async def _node_tokens(answer: Answer, text: str, tools: list[str]) -> None:
    shop = _AuditedShop(tools[:1])
    got = expect_type(await shop.turn(answer, text, "tokens"), dict)
    _expect_totals(got, shop)
    nodes = ("agent", "tidy")
    why = "A node may call a model more than once. Add up the total_tokens of all its calls."
    if got.get("agent") and "tidy" not in got:
        why = "A call by the last node was not counted. It is tagged nostream, and still costs."
    expect({n: got.get(n) for n in nodes}, {n: shop.tokens[n] for n in nodes}, why)


@audit_turn.criterion("charges a tool for the calls inside it", generate=_request, count=1)
async def _tool_tokens(answer: Answer, text: str, tools: list[str]) -> None:
    shop = _AuditedShop([*tools, tools[0], _FREE_TOOL])
    got = expect_type(await shop.turn(answer, text, "tokens"), dict)
    _expect_totals(got, shop)
    why = (
        "Two tools ran at once, and one of them twice. Only a call's parent_ids say which run it "
        "is inside, so note each tool's name under its run_id."
    )
    if got.get(_FREE_TOOL) == 0:
        why = "A tool that called no model is left out."
    elif got.get("tools") == shop.tokens[_FAILING_TOOL]:
        why = "A tool that raises has no end event, yet it spent tokens. Note it at its start."
    elif "tools" in got:
        why = "A tool may be any of a call's parents, not just the last. Use the tool's own name."
    of_tools = {name: count for name, count in got.items() if name not in ("agent", "tidy")}
    expected = {name: shop.tokens[name] for name in tools}
    twice = tools[0]
    if of_tools.get(twice) in shop.costs and of_tools | {twice: expected[twice]} == expected:
        why = "A tool ran twice, and only one of its runs was counted. Add up all its calls."
    expect(of_tools, expected, why)
