"""Talks to a help desk of any design, and sees only what its model, office and saver see."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from random import Random
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall
from langgraph.types import Command, Interrupt

from course_utils.checking import Answer, Case, Wrong, describe, expect, expect_graph
from course_utils.checking.describe import shorten
from course_utils.checking.kit.calls import calling, tool_call
from course_utils.checking.kit.conditions import dressed, scripted_model
from course_utils.checking.kit.crashes import FragileSaver
from course_utils.checking.kit.graphs import arun, on_thread
from course_utils.exercises.l24_your_own_agent._office import SECRET, Office

ERRORS = {
    "tool_call_id|preceding message with 'tool_calls'": "The model was sent a call without its "
    "result, or a result without its call. Close open calls, and cut only where a turn starts.",
    "Asynchronous implementation of": "The desk is run with ainvoke, so a wrapper must be async.",
    "must have a docstring": "A tool needs a docstring, which is what the model reads.",
    SECRET: "An error from the office ended the run. Make a result of every kind of Exception.",
}
_PROMPT = "You are a company's IT help desk."


def expect_prompt(turn: Turn) -> None:
    for sent in (request.messages for request in turn.requests):
        if not any(message.type == "system" and _PROMPT in message.text for message in sent):
            why = "The model needs DESK_PROMPT, in a system message, each time it is called."
            raise Wrong(why, sent=describe(sent))


def someone(rng: Random) -> Case:
    return {"employee": rng.choice(["ravi", "mei", "jon"]) + str(rng.randrange(10, 99))}


def call(name: str, /, **args: Any) -> ToolCall:
    return tool_call(name, f"call_{uuid4().hex[:12]}", **args)


@dataclass
class Turn:
    """The model makes each round of calls, and then replies. `requests` are what it was sent."""

    employee: str
    rounds: list[list[ToolCall]]
    reply: str
    meanwhile: Callable[[], None] = lambda: None
    text: str = ""
    requests: list[Any] = field(default_factory=list)
    state: dict[str, Any] = field(default_factory=dict)

    @property
    def waiting(self) -> list[Interrupt]:
        return list(self.state.get("__interrupt__", ()))

    def result(self, made: ToolCall) -> str:
        """What the model was told of this call."""
        for message in self.requests[-1].messages:
            if getattr(message, "tool_call_id", None) == made["id"]:
                return str(message.text)
        raise Wrong("The model was not sent the result of its call.", call=made["name"])


_turn: ContextVar[Turn] = ContextVar("turn")


def _act(request: Any) -> AIMessage | str | None:
    if not request.tools:
        return None  # Such as a request for a summary, which the stand-in answers.
    turn = _turn.get()
    turn.meanwhile()
    turn.requests.append(request)
    position = len(turn.requests) - 1
    return calling(*turn.rounds[position]) if position < len(turn.rounds) else turn.reply


def _fields(message: Any) -> Any:
    """All that a message holds, since its own repr is slow."""
    return (vars(message), message.model_extra) if isinstance(message, BaseMessage) else message


class Desk:
    def __init__(self, answer: Answer) -> None:
        self.office, self.saver = Office(), FragileSaver()
        self.model = scripted_model([_act] * 200)
        self.transcript: list[str] = []
        self.restart(answer)

    def restart(self, answer: Answer) -> None:
        self.graph = expect_graph(answer(self.model, self.office, self.saver))
        if self.graph.checkpointer is not self.saver:
            raise Wrong("Only what is kept in saver lasts. Make it the graph's checkpointer.")

    def plan(self, employee: str, *rounds: list[ToolCall]) -> Turn:
        return Turn(employee, list(rounds), f"Here is reply {len(self.transcript)}.")

    def begin(self, turn: Turn, text: str) -> Turn:
        turn.text = text
        self.transcript.append(shorten(f"{turn.employee}: {text}"))
        self.transcript += [
            "model: " + ", ".join(shorten(f"{it['name']}({it['args']})") for it in calls)
            for calls in turn.rounds[:3]
        ]
        self.run(turn, {"messages": [dressed(HumanMessage(text))]}, turn.employee)
        return turn

    def say(self, employee: str, text: str, *rounds: list[ToolCall]) -> Turn:
        """A turn that must reach its reply."""
        return self.expect_reply(self.begin(self.plan(employee, *rounds), text))

    def decide(self, turn: Turn, question: Interrupt, action: str) -> None:
        self.transcript.append(f"ida, from IT: {action} {question.value}")
        self.run(turn, Command(resume={question.id: {"action": action}}), "ida")

    def run(self, turn: Turn, inputs: Any, caller: str) -> None:
        async def work() -> None:
            _turn.set(turn)
            thread = f"thread-{turn.employee[::-1]}"
            config = on_thread(thread, limit=200, langgraph_auth_user_id=caller)
            turn.state = await arun(self.graph, inputs, config, durability="sync")

        seen = len(self.model.provider.requests)
        asyncio.run(work())
        self._expect_tools(turn)
        sent = [request.body for request in self.model.provider.requests[seen:]]
        saved = [value for _, value in list(self.saver.blobs.values()) if SECRET.encode() in value]
        state = turn.state | {"messages": list(map(_fields, turn.state.get("messages", [])))}
        for place, content in [("the model", sent), ("the state", [state, saved])]:
            if SECRET in repr(content):
                raise Wrong(
                    "Something private got out: a password, an it_only article, another person's "
                    "ticket or an exception's text. Keep it inside the tool.",
                    leaked=f"{SECRET!r} reached {place}",
                )

    def _expect_tools(self, turn: Turn) -> None:
        if not any(request.tools for request in self.model.provider.requests):
            raise Wrong("The model that was passed in was never called with your tools.")
        for request, calls in zip(turn.requests, turn.rounds, strict=False):
            for name in sorted({it["name"] for it in calls} - set(request.tools)):
                why = "The model was not offered a tool that it needs, under this exact name."
                raise Wrong(why, missing=name, offered=describe(request.tools))

    def expect_reply(self, turn: Turn) -> Turn:
        if turn.waiting:
            raise Wrong("The run is paused, and no approval is due.", got=describe(turn.waiting))
        got = [(it.type, str(it.text)) for it in turn.state.get("messages", [])[-1:]]
        why = "Run the model's calls, and send it the results, until it replies. End on that reply."
        is_early = len(turn.requests) <= len(turn.rounds)
        if is_early and got and got[0][0] == "ai" and not turn.state["messages"][-1].tool_calls:
            why = (
                "The desk ended the turn with its own words, before the model had replied. If a "
                "cap did that, it must count only the times that this run has called the model."
            )
        expect(got, [("ai", turn.reply)], why)
        return turn

    def expect_failures_told(self, turn: Turn, calls: list[ToolCall]) -> None:
        """Each of these calls failed in the office, once."""
        # A pause may make a node read the rules again.
        raised = [name for name in self.office.raised if not name.startswith("rules of")]
        if len(raised) > len(set(raised)):
            raise Wrong("A call to the office failed, and was tried again. Do not retry.")
        for made in calls:
            if turn.result(made) in ("", "null"):
                raise Wrong("A call failed, and its result says nothing.", call=made["name"])

    def expect_log(self, due: list[str], why: str) -> None:
        """What the office has done, in any order."""
        got = sorted(self.office.log)
        if any(" ida" in line for line in got):
            why = "This was done for the approver, who is signed in when the run resumes."
        expect(got, sorted(due), why)


@contextmanager
def open_desk(answer: Answer) -> Iterator[Desk]:
    """A failure inside the block shows the conversation that led to it."""
    desk = Desk(answer)
    try:
        yield desk
    except Wrong as wrong:
        wrong.rows = {"given": "\n".join(desk.transcript[-8:])} | wrong.rows
        raise
