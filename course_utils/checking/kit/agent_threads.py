"""Talks to an agent made by `create_agent`, and sees what it offers, runs and answers."""

from collections.abc import Callable, Iterable
from typing import Any

from langchain.agents.middleware import AgentMiddleware
from langchain_core.messages import BaseMessage, HumanMessage, RemoveMessage, ToolMessage
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Command, Interrupt

from course_utils.checking import Wrong, describe, expect, expect_graph
from course_utils.checking.kit.conditions import dressed
from course_utils.checking.kit.graphs import arun, on_thread

AGENT_ERRORS = {
    "Asynchronous implementation of": "The agent is run with ainvoke, so a wrapper must be async: "
    "async def awrap_tool_call or awrap_model_call, with await handler(request).",
    "without checkpointer": "The agent cannot be resumed. Pass checkpointer=saver.",
    "'RunnableRetry' object has no attribute": "create_agent cannot bind tools to a model that is "
    "wrapped in with_retry(). Use ModelRetryMiddleware.",
    "remove duplicate middleware": "Two middleware in one list have the same name.",
    "^(Tool|Model)CallLimitExceededError": "Reaching a limit must not raise. Change exit_behavior.",
    "must have a docstring": "A tool needs a docstring, which is what the model reads.",
    "type object '\\w+' has no attribute 'before_agent'|type object 'type' has no attribute": (
        "The list needs middleware objects, not classes. Put brackets after each class's name."
    ),
}
# Every hook is a step, so an agent takes many more steps than the same loop built by hand.
_MOST_STEPS = 150


def summary() -> list[BaseMessage]:
    """An update that replaces all of a thread's messages, as the summary middleware's does."""
    return [RemoveMessage(REMOVE_ALL_MESSAGES), HumanMessage("So far, the customer needs help.")]


class Thread:
    """One conversation with an agent, which is run with `ainvoke`. `state` is the last result."""

    def __init__(self, agent: Any, name: str = "check", context: Any = None) -> None:
        self.agent = expect_graph(agent)
        self.config = on_thread(name, limit=_MOST_STEPS)
        self.context = context
        self.state: dict[str, Any] = {}

    async def say(self, text: str = "Please help.", after: Iterable[BaseMessage] = ()) -> None:
        await self._run({"messages": dressed([*after, HumanMessage(text)])})

    async def say_after_summary(self) -> None:
        await self.say(after=summary())

    async def resume(self, value: Any) -> None:
        await self._run(Command(resume=value))

    async def decide(self, *kinds: str) -> None:
        """Answer the approval middleware's one question, with a decision for each call."""
        await self.resume({"decisions": [{"type": kind} for kind in kinds]})

    async def _run(self, inputs: Any) -> None:
        self.state = await arun(self.agent, inputs, self.config, context=self.context)

    @property
    def questions(self) -> list[Interrupt]:
        return list(self.state.get("__interrupt__", ()))

    @property
    def reply(self) -> str:
        return str(self.state["messages"][-1].text)

    def result(self, call_id: str = "call_1") -> ToolMessage:
        """The one result of this call."""
        messages = self.state["messages"]
        found = [it for it in messages if getattr(it, "tool_call_id", None) == call_id]
        if len(found) != 1:
            why = (
                "The run paused where no approval was due."
                if self.questions
                else "Every tool call must get exactly one result."
            )
            raise Wrong(why, got=describe(messages))
        return found[0]

    def expect_saved(self, saver: Any) -> None:
        if saver.get_tuple(self.config) is None:
            raise Wrong("The thread was not saved in saver. Pass checkpointer=saver.")

    def expect_approval_of(self, *names: str) -> None:
        """The run waits at the approval middleware's one question, about just these calls."""
        values = [question.value for question in self.questions]
        if len(values) != 1 or "action_requests" not in values[0]:
            raise Wrong(
                "The run must pause with one question, as HumanInTheLoopMiddleware asks it by "
                "default.",
                got=describe(values),
            )
        asked = [request["name"] for request in values[0]["action_requests"]]
        expect(asked, list(names), "The manager was asked about the wrong calls.")


def order_tool(
    name: str, ran: list[str], outcome: Callable[[str], str] = "Done for {}.".format
) -> BaseTool:
    """A tool that takes an `order_id`, adds it to `ran`, and gives `outcome(order_id)`."""

    def work(order_id: str) -> str:
        ran.append(order_id)
        return outcome(order_id)

    return StructuredTool.from_function(work, name=name, description=f"The shop's {name} tool.")


def first_request(model: Any) -> Any:
    if not model.provider.requests:
        raise Wrong("A model that was passed in was never called.")
    return model.provider.requests[0]


def offered_functions(model: Any) -> dict[str, Any]:
    """The schema of each tool in the model's first request, by name."""
    tools = first_request(model).body.get("tools", ())
    return {tool["function"]["name"]: tool["function"] for tool in tools}


def expect_tools(model: Any, names: Iterable[str], why: str) -> None:
    expect(sorted(first_request(model).tools), sorted(names), why)


def prompt_text(request: Any) -> str:
    """All the text that one request showed the model."""
    return "\n".join(message.text for message in request.messages)


def expect_middleware(got: Any) -> Any:
    if isinstance(got, type) and issubclass(got, AgentMiddleware):
        raise Wrong("This is the class. Return an object of it, with brackets after its name.")
    if not isinstance(got, AgentMiddleware):
        raise Wrong("Your answer must return one middleware object.", got=describe(got))
    return got
