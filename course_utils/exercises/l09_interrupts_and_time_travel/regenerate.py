from typing import Any

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langsmith import tracing_context

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect
from course_utils.checking.kit.calls import calling, tool_call
from course_utils.checking.kit.graphs import on_thread

regenerate = Exercise(
    "regenerate",
    hints=[
        'You want the nearest checkpoint whose `next` holds `"agent"`. Replay from it.',
        "The first such checkpoint in the history may be on an abandoned branch. Walk back with "
        "`snapshot = graph.get_state(snapshot.parent_config)` instead.",
        "End with `graph.invoke(None, snapshot.config)`. Any other input would start a new turn.",
    ],
    errors={
        "^KeyError: '[0-9a-f-]{36}'": "That checkpoint is not among those that were read. Many "
        "steps may follow the agent, so read the history with no limit.",
        "tuple index out of range": 'A finished run has an empty next. Test "agent" in next.',
        "'generator' object is not (subscriptable|reversible)": "get_state_history gives a "
        "generator. Loop over it, or make a list of it.",
    },
)

_Past = tuple[InMemorySaver, list[list[str]]]  # The thread, and what its model has been sent.


class _Turns(MessagesState):
    turns: int


class _Chat:
    """A thread whose replies all differ. A question with "order" in it takes a tool round."""

    def __init__(self, saver: InMemorySaver, prompts: list[list[str]], nodes_after: int) -> None:
        self.prompts = prompts
        self.tool_runs = self.starts = 0
        self.sign_off = ["Best wishes"] if nodes_after else []
        after: list[Any] = [(f"agent_log_{n}", lambda state: None) for n in range(1, nodes_after)]
        builder: Any = StateGraph(_Turns).add_node("agent", self._agent)
        builder.add_node("tools", self._tools).add_edge("tools", "agent")
        builder.add_node("new_turn", self._start).add_edge(START, "new_turn")
        builder.add_edge("new_turn", "agent")
        builder.add_sequence([("sign", lambda _: {"messages": AIMessage("Best wishes")}), *after])
        done = "sign" if nodes_after else END
        builder.add_conditional_edges(
            "agent", lambda state: "tools" if state["messages"][-1].tool_calls else done
        )
        self.graph: Any = builder.compile(checkpointer=saver)

    def _start(self, state: MessagesState) -> dict[str, Any]:
        self.starts += 1
        return {"turns": self.starts, "messages": [SystemMessage("Be brief.")]}

    def _agent(self, state: MessagesState) -> dict[str, Any]:
        last = next(it for it in reversed(state["messages"]) if it.type != "system")
        self.prompts.append([message.text for message in state["messages"]])
        if last.type == "human" and "order" in last.text:
            call = tool_call("lookup_order", f"call_{len(self.prompts)}")
            return {"messages": [calling(call, text="Looking.")]}
        return {"messages": [AIMessage(f"Reply {len(self.prompts)}")]}

    def _tools(self, state: Any) -> dict[str, Any]:
        self.tool_runs += 1
        call_id = state["messages"][-1].tool_calls[0]["id"]
        return {"messages": [ToolMessage("Shipped.", tool_call_id=call_id)]}

    def texts(self) -> list[str]:
        return [message.text for message in self.graph.get_state(on_thread()).values["messages"]]

    def expect_regenerated(self, answer: Answer, if_misplaced: str) -> None:
        prompt = self.texts()[: -1 - len(self.sign_off)]
        calls, tool_runs, starts = len(self.prompts), self.tool_runs, self.starts
        result = answer(self.graph, on_thread())
        if self.tool_runs > tool_runs:
            raise Wrong("A tool ran again. Go back to the last agent step, not to the question.")
        if len(self.prompts) == calls:
            raise Wrong("The model was not called. Replay from a checkpoint whose next is agent.")
        if self.starts > starts and self.prompts[-1] in (prompt, [*prompt, "Be brief."]):
            raise Wrong("A node before agent ran again. Replay from just before agent, with None.")
        expect(self.prompts[calls:], [prompt], if_misplaced)
        wanted = [*prompt, f"Reply {calls + 1}", *self.sign_off]
        expect(self.texts(), wanted, "The new reply must take the old one's place on the thread.")
        why = "Return what invoke returns: the whole state that the replay ends with."
        if not isinstance(result, dict):
            raise Wrong(why, got=describe(result))
        expect([message.text for message in result.get("messages", [])], wanted, why)
        expect(sorted(result), ["messages", "turns"], why, show="keys: {}".format)


def _case(questions: list[str], **others: int) -> Case:
    """The thread is played here, since a class shares its cases."""
    chat, turn_ends = _Chat(InMemorySaver(), [], others.get("nodes_after", 0)), []
    with tracing_context(enabled=False):
        for question in questions:
            chat.graph.invoke({"messages": [HumanMessage(question)]}, on_thread())
            turn_ends.append(chat.graph.get_state(on_thread()).config)
        if turn := others.get("forked_after_turn"):
            chat.graph.update_state(turn_ends[turn - 1], {"messages": []})
    return {"questions": questions, **others, "_past": (chat.graph.checkpointer, chat.prompts)}


_NOT_AS_BEFORE = "The model must be called once, with just what came before the last reply."


@regenerate.criterion(
    "replaces the last reply, as often as asked",
    generate=lambda rng: _case([f"Question {rng.randint(10, 99)}" for _ in range(2)]),
    count=1,
)
def _replaces(answer: Answer, _past: _Past, **_: Any) -> None:
    conversation = _Chat(*_past, nodes_after=0)
    for _attempt in range(2):
        conversation.expect_regenerated(answer, _NOT_AS_BEFORE)


@regenerate.criterion(
    "repeats no tool, whatever nodes follow the agent",
    examples=[
        _case(["Hi", "Where is my order?"], nodes_after=0),
        _case(["Where is my order?"], nodes_after=12),
    ],
)
def _after_tools(answer: Answer, _past: _Past, nodes_after: int, **_: Any) -> None:
    _Chat(*_past, nodes_after).expect_regenerated(answer, _NOT_AS_BEFORE)


@regenerate.criterion(
    "stays on the current branch",
    examples=[_case(["Hi", "Any mugs?", "Any pots?"], forked_after_turn=2)],
)
def _on_its_branch(answer: Answer, _past: _Past, **_: Any) -> None:
    why = "It replayed from the wrong branch or turn. Follow parent_config from the latest state."
    _Chat(*_past, nodes_after=0).expect_regenerated(answer, why)
