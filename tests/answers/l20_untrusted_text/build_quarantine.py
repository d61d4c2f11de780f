import operator
from typing import Annotated, NotRequired

from langchain.agents import AgentState
from langchain.agents.middleware import AgentMiddleware
from langgraph.config import get_config
from langgraph.types import Command

from tests.answers.l20_untrusted_text.build_owner_check import refusal
from tests.catalogue import right, wrong

ON_HOLD = "This conversation has read outside text. A colleague must do this."


class Sticky(AgentState):
    tainted: NotRequired[Annotated[bool, operator.or_]]


class Plain(AgentState):
    tainted: NotRequired[bool]


class Quarantine(AgentMiddleware):
    state_schema = Sticky
    text = ON_HOLD

    def __init__(self, readers, actions):
        self.readers, self.actions = readers, actions

    def has_read(self, state):
        return state.get("tainted")

    async def awrap_tool_call(self, request, handler):
        name = request.tool_call["name"]
        if name in self.actions and self.has_read(request.state):
            return refusal(request, self.text)
        result = await handler(request)
        if name in self.readers:
            return Command(update={"messages": [result], "tainted": True})
        return result


right("build_quarantine", "marks_in_the_wrapper")(Quarantine)


@wrong("build_quarantine", "Declare the flag")
class Undeclared(Quarantine):
    state_schema = AgentState


@wrong("build_quarantine", "has no reducer")
class ParallelWrites(Quarantine):
    state_schema = Plain


@wrong("build_quarantine", "turn the flag off")
class ResetsEachTurn(Quarantine):
    state_schema = Plain

    def before_agent(self, state, runtime):
        return {"tainted": False}


@wrong("build_quarantine", "ran after a summary")
class ReadsTheHistory(Quarantine):
    def has_read(self, state):
        return any(message.name in self.readers for message in state["messages"])


@wrong("build_quarantine", "nothing on self")
class RemembersOnSelf(Quarantine):
    seen = False

    def has_read(self, state):
        self.seen |= state["tainted"]
        return self.seen


@wrong("build_quarantine", "its actions must run")
class AlwaysRefuses(Quarantine):
    def has_read(self, state):
        return True


@wrong("build_quarantine", "ON_HOLD")
class OtherWords(Quarantine):
    text = "No."


@wrong("build_quarantine", "before the flag was set")
class MarksTooLate(Quarantine):
    def __init__(self, readers, actions):
        super().__init__(set(), actions)
        self.late_readers = readers

    def before_model(self, state, runtime):
        return {"tainted": any(it.name in self.late_readers for it in state["messages"])}


@wrong("build_quarantine", "one of several calls")
class FirstCallOnly(Quarantine):
    def after_model(self, state, runtime):
        calls = state["messages"][-1].tool_calls[:1]
        return {"tainted": any(call["name"] in self.readers for call in calls)}

    async def awrap_tool_call(self, request, handler):
        result = await super().awrap_tool_call(request, handler)
        return result.update["messages"][0] if isinstance(result, Command) else result


@wrong("build_quarantine", "Declare the flag")
class ExcusesEveryMessageThatReads(Quarantine):
    def has_read(self, state):
        names = {call["name"] for call in state["messages"][-1].tool_calls}
        return state.get("tainted") and not names & self.readers


@wrong("build_quarantine", "in both sets")
def never_refuses_a_reader(readers, actions):
    return Quarantine(readers, actions - readers)


@wrong("build_quarantine", "The reader itself")
def refuses_later_reads(readers, actions):
    return Quarantine(readers, actions | readers)


@wrong("build_quarantine", "Declare the flag")
class ExcusesAFailedRead(Quarantine):
    async def awrap_tool_call(self, request, handler):
        result = await super().awrap_tool_call(request, handler)
        message = result.update["messages"][0] if isinstance(result, Command) else result
        return message if message.status == "error" else result


@wrong("build_quarantine", "ran after a summary")
class KeepsThreadsInASet(Quarantine):
    def __init__(self, readers, actions):
        super().__init__(readers, actions)
        self.marked = set()

    def has_read(self, state):
        thread_id = get_config()["configurable"]["thread_id"]
        if any(message.name in self.readers for message in state["messages"]):
            self.marked.add(thread_id)
        return thread_id in self.marked
