from collections import Counter
from random import Random
from typing import Any

from langchain_core.callbacks import adispatch_custom_event
from langchain_core.messages import AIMessage, RemoveMessage
from langchain_core.runnables import RunnableConfig, RunnableLambda
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, expect_type
from course_utils.exercises.l11_astream_events._shared import result
from course_utils.model import offline_model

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


class _AuditedShop:
    """Calls two tools at once, keeps the last turn only, and does its own accounts."""

    def __init__(self, tools: list[str]) -> None:
        self.tools, self.model, self.runs = tools, offline_model(), 0
        self.tokens: Counter[str] = Counter()
        builder = StateGraph(MessagesState).add_edge(START, "agent")
        tool_node = ToolNode([self.tool(name) for name in tools])
        builder.add_node(self.agent).add_node(tool_node).add_node(self.tidy)
        builder.add_edge("agent", "tools").add_edge("tools", "tidy")
        self.graph = builder.compile(InMemorySaver(), name="shop")

    async def spend(self, spender: str) -> None:
        reply: Any = await self.model.ainvoke(f"Hello, I am {spender.title()}. " * len(spender))
        self.tokens[spender] += reply.usage_metadata["total_tokens"]

    def tool(self, name: str) -> StructuredTool:
        async def work() -> str:
            # Named like the custom events, but not one of them.
            await RunnableLambda(self.spend, name="audit").ainvoke(name)
            return "Done."

        return StructuredTool.from_function(coroutine=work, name=name, description="Works.")

    async def agent(self, state: MessagesState) -> dict[str, Any]:
        self.runs += 1
        await adispatch_custom_event("audit", {"heard": state["messages"][-1].text})
        await adispatch_custom_event("progress", "Thinking")
        await self.spend("agent")
        await self.spend("agent")
        calls = [{"name": name, "args": {}, "id": f"call_{name}"} for name in self.tools]
        return {"messages": [AIMessage("", tool_calls=calls)]}

    async def tidy(self, state: MessagesState) -> dict[str, Any]:
        await adispatch_custom_event("audit", "tidied")
        await self.spend("tidy")
        # All but the first message of the thread's older turns.
        old = state["messages"][1 : -2 - len(self.tools)]
        return {"messages": [RemoveMessage(str(message.id)) for message in old]}

    async def turn(self, answer: Answer, text: str, key: str) -> Any:
        self.runs, self.tokens = 0, Counter()
        record = expect_type(await result(answer(self.graph, text, _THREAD)), dict)
        expect(self.runs, 1, "The graph must run exactly once.", show="runs: {}".format)
        if key not in record:
            raise Wrong(
                "The record needs the keys messages, notes and tokens.", got=describe(record)
            )
        return record[key]


_THREAD: RunnableConfig = {"configurable": {"thread_id": "maya-1"}}


def _request(rng: Random) -> Case:
    tools = rng.sample(["write_card", "translate", "suggest_tea", "check_address"], 2)
    return {"text": f"I would like {rng.randint(2, 99)} mugs.", "tools": tools}


@audit_turn.criterion("lists each turn's new messages", generate=_request, count=1)
async def _audit_messages(answer: Answer, text: str, tools: list[str]) -> None:
    shop = _AuditedShop(tools[:1])
    for why in (
        "On a new thread all the final messages are new, the customer's own among them.",
        "On the second turn old messages were removed. Compare ids with the thread as it was.",
    ):
        got = await shop.turn(answer, text, "messages")
        expect(got, shop.graph.get_state(_THREAD).values["messages"][-3:], why)


@audit_turn.criterion("collects the audit notes", generate=_request, count=1)
async def _audit_notes(answer: Answer, text: str, tools: list[str]) -> None:
    got = await _AuditedShop(tools[:1]).turn(answer, text, "notes")
    why = "The notes are the data of the custom events named audit, and of no others."
    if any(isinstance(note, dict) and "output" in note for note in expect_type(got, list)):
        why = "A runnable may be named audit too. Test the event's kind as well as its name."
    expect(got, [{"heard": text}, "tidied"], why)


@audit_turn.criterion("adds up each node's tokens", generate=_request, count=1)
async def _node_tokens(answer: Answer, text: str, tools: list[str]) -> None:
    shop = _AuditedShop(tools[:1])
    got = expect_type(await shop.turn(answer, text, "tokens"), dict)
    nodes = ("agent", "tidy")
    why = "A node may call a model more than once. Add up the total_tokens of all its calls."
    expect({n: got.get(n) for n in nodes}, {n: shop.tokens[n] for n in nodes}, why)


@audit_turn.criterion("charges a tool for the calls inside it", generate=_request, count=1)
async def _tool_tokens(answer: Answer, text: str, tools: list[str]) -> None:
    shop = _AuditedShop(tools)
    got = expect_type(await shop.turn(answer, text, "tokens"), dict)
    why = "Two tools ran at once. Only a call's parent_ids say which one it is inside."
    if "tools" in got:
        why = "A tool may be any of a call's parents, not just the last. Use the tool's own name."
    of_tools = {name: count for name, count in got.items() if name not in ("agent", "tidy")}
    expect(of_tools, {name: shop.tokens[name] for name in tools}, why)
