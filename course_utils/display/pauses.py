"""Why a run paused, in words, and the answers that an agent's request for approval takes."""

from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.pregel import Pregel
from langgraph.types import Interrupt, StateSnapshot

from course_utils.display.running import at_newest, has_saver
from course_utils.display.values import in_full
from course_utils.messages import call_text


class PauseWatcher:
    """Reads a run's `updates`. There a static breakpoint is an interrupt with no questions."""

    def __init__(self) -> None:
        self.paused = False
        self.questions: dict[str, Interrupt] = {}

    def take(self, update: dict[str, Any]) -> None:
        if "__interrupt__" in update:
            self.paused = True
            self.questions |= {asked.id: asked for asked in update["__interrupt__"]}

    async def describe(self, graph: Pregel, config: RunnableConfig) -> list[str]:
        """A line for each thing that the run waits for."""
        if self.questions or not self.paused:
            return sorted(map(paused_by, self.questions.values()))
        if not has_saver(graph):
            return ["paused at a breakpoint, and with no checkpointer it cannot go on"]
        snapshot = await graph.aget_state(at_newest(config), subgraphs=True)
        return [at_breakpoint(waiting_nodes(snapshot) or "END")]


def paused_by(asked: Interrupt) -> str:
    text = question_text(asked)
    return f"paused for {text}" if _calls_to_approve(asked) else f"paused by interrupt({text})"


def at_breakpoint(waiting: str) -> str:
    return f"paused before {waiting}"


def waiting_nodes(snapshot: StateSnapshot, prefix: str = "") -> str:
    """The nodes that run next. One in a subgraph is named `parent:child`."""
    names = []
    for task in snapshot.tasks:
        if task.name not in snapshot.next or task.result is not None:
            continue
        if isinstance(task.state, StateSnapshot) and task.state.next:
            names.append(waiting_nodes(task.state, f"{prefix}{task.name}:"))
        else:
            names.append(prefix + task.name)
    return ", ".join(dict.fromkeys(names))


def question_text(asked: Interrupt) -> str:
    if calls := _calls_to_approve(asked):
        return "approval of " + " and ".join(call_text(it["name"], it["args"]) for it in calls)
    return in_full(asked.value)  # Nobody should approve what they cannot read.


def _calls_to_approve(asked: Interrupt) -> list[dict[str, Any]]:
    """The tool calls in either of the two requests that `HumanInTheLoopMiddleware` makes."""
    match asked.value:
        case {"action_requests": [{"name": _, "args": dict()}, *_] as calls, "review_configs": _}:
            return list(calls)
        case {"type": "tool_approval", "name": _, "args": dict()}:
            return [asked.value]
    return []


def agent_answers(asked: Interrupt) -> dict[str, Any] | None:
    """The resume values that such a request allows, by button. None for any other question."""
    if not (calls := _calls_to_approve(asked)):
        return None
    answers: dict[str, Any] = {}
    for decision in ("approve", "reject"):
        if "review_configs" not in asked.value:
            answers[decision.title()] = {"type": decision}
        elif all(decision in it["allowed_decisions"] for it in asked.value["review_configs"]):
            answers[decision.title()] = {"decisions": [{"type": decision} for _ in calls]}
    return answers
