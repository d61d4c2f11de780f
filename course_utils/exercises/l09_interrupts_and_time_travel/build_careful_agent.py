import re
from random import Random
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic import BaseModel

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, expect_graph
from course_utils.checking.kit.calls import calling, tool_call
from course_utils.checking.kit.conditions import CALLS_WITH_TEXT, scripted_model
from course_utils.checking.kit.graphs import on_thread, run
from course_utils.checking.kit.histories import history
from course_utils.checking.kit.replies import expect_said, expect_sent
from course_utils.exercises.l09_interrupts_and_time_travel._shared import (
    APPROVE,
    REJECT,
    UNKNOWN,
    expect_question,
)


def _show(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_show, value))}]"
    if isinstance(value, dict):
        return f"{_effect(value['name'], **value['args'])}: {value.get('decision', 'unguarded')}"
    return describe(value)


build_careful_agent = Exercise(
    "build_careful_agent",
    hints=[
        "Start from `build_agent`, and put a node of your own in place of `ToolNode`.",
        "Give that node two loops. The first only collects a decision for each call, by "
        "`interrupt` if the tool is guarded. The second runs the tools, and is reached only once "
        "every answer is on file.",
        'For an edit, invoke the tool with `call | {"args": call["args"] | decision["args"]}`. '
        'For a refusal, make `ToolMessage(DECLINED, tool_call_id=call["id"])`.',
    ],
    errors={
        "must be followed by tool messages": "A call was left without a result. A declined call "
        "needs its ToolMessage too.",
        "validation error.*Field required": "A tool lost an argument. An edit names only those "
        "that change, so merge it into the rest.",
        "KeyError: 'args'": "Only an edit has args. Look at the action first.",
    },
    show=_show,
)

_DECLINED = "The manager declined this."
_NO_CHANGE = {"action": "edit", "args": {}}


class _Order(BaseModel):
    order_id: str
    amount: int
    note: str | None = ""


def _effect(name: str, order_id: str, amount: int, note: str | None = "") -> str:
    return f"{name}({order_id}, {amount}{'' if note == '' else f', note={note}'})"


def _outcome(call: dict[str, Any]) -> str:
    decision = call.get("decision", APPROVE)
    if decision["action"] not in ("approve", "edit"):
        return _DECLINED
    return _effect(call["name"], **call["args"] | decision.get("args", {}))


class _Desk:
    """The learner's agent, whose model makes one message of calls for each round."""

    def __init__(self, answer: Answer, rounds: list[list[dict[str, Any]]]) -> None:
        self.ran: list[str] = []
        script = [
            calling(*(tool_call(c["name"], f"call_{r}{n}", **c["args"]) for n, c in enumerate(it)))
            for r, it in enumerate(rounds)
        ]
        for message in script[1::2]:
            message.content = "One moment."  # A message with text may have calls too.
        self.model, self.saver = scripted_model([*script, "All done."]), InMemorySaver()
        self.answer, self.tools = answer, [self._tool("quote_refund"), self._tool("refund")]
        self.guarded = {call["name"] for calls in rounds for call in calls if "decision" in call}
        self.unguarded = [it.name for it in self.tools if it.name not in self.guarded]
        self.start()

    def _tool(self, name: str) -> StructuredTool:
        def work(order_id: str, amount: int, note: str | None = "") -> str:
            self.ran.append(effect := _effect(name, order_id, amount, note))
            return effect

        return StructuredTool(name=name, description="Pays.", args_schema=_Order, func=work)

    def start(self) -> None:
        self.graph = expect_graph(self.answer(self.model, self.tools, self.guarded, self.saver))
        if self.graph.checkpointer is not self.saver:
            raise Wrong("A paused run lives in the saver. Compile with the one that is given.")

    def expect_asked(self, result: Any, call: dict[str, Any], model_calls: int) -> Any:
        if "__interrupt__" not in result or len(self.model.provider.requests) > model_calls:
            if result["messages"][-1].text == "One moment.":
                raise Wrong(CALLS_WITH_TEXT.diagnosis)
            raise Wrong(
                "A guarded call got no question of its own. Interrupt for each one every time "
                "that the node runs, even if it looks like an earlier call."
            )
        question = result["__interrupt__"][0]
        why = "Ask about each guarded call in order, with a dict of its name and args."
        if isinstance(question.value, dict) and question.value.get("name") in self.unguarded:
            why = "It paused once too often. Only a tool named in guarded needs approval."
        expect_question(question.value, {"name": call["name"], "args": call["args"]}, why)
        return question


def _serves(
    answer: Answer,
    rounds: list[list[dict[str, Any]]],
    restarts: bool = False,
    earlier_turns: int = 0,
) -> None:
    desk, finished = _Desk(answer, rounds), 0
    decided: list[dict[str, Any]] = []
    opening = history("ha" * earlier_turns + "h")
    result = run(desk.graph, {"messages": list(opening)}, on_thread())
    for number, calls in enumerate(rounds, 1):
        for call in (call for call in calls if "decision" in call):
            question = desk.expect_asked(result, call, number)
            if len(desk.ran) > finished:
                why = "A tool ran while a question was open, so a resume may repeat it."
                raise Wrong(f"{why} Ask every question first.", ran=describe(desk.ran))
            if restarts:
                desk.start()
            result = run(desk.graph, Command(resume={question.id: call["decision"]}), on_thread())
        if "__interrupt__" in result and len(desk.model.provider.requests) <= number:
            raise Wrong("It paused once too often. Only a tool named in guarded needs approval.")
        decided += calls
        if number < len(rounds):  # The next round's quote, if it ran, is another fault.
            refunds = [call for call in decided if call["name"] == "refund"]
            _expect_effects([it for it in desk.ran if it.startswith("refund")], refunds)
        finished = sum(_outcome(call) != _DECLINED for call in decided)
    _expect_effects(desk.ran, decided)

    requests = desk.model.provider.requests
    why = "The model is called once for the question, and once more after each round of results."
    expect(len(requests), len(rounds) + 1, why, show="model calls: {}".format)
    why = "The model was not told of all the tools. Bind them."
    for request in requests:
        expect(sorted(request.tools), ["quote_refund", "refund"], why)
    sent = {m.tool_call_id: m.text for m in requests[-1].messages if isinstance(m, ToolMessage)}
    wanted = {f"call_{r}{n}": _outcome(c) for r, it in enumerate(rounds) for n, c in enumerate(it)}
    unsent = "The model was not sent the results. Send it all of the messages."
    expect(sent, wanted, "Each call's result is what its tool returned, or DECLINED.", {unsent: {}})
    expect(result["messages"][-1].text, "All done.", "The run ends with the model's reply.")
    expect_said(result["messages"][: len(opening)], opening, "The earlier messages must stay.")
    expect_sent(requests[-1], result["messages"][:-1])


def _expect_effects(ran: list[str], calls: list[dict[str, Any]]) -> None:
    kept = [call for call in calls if _outcome(call) != _DECLINED]
    unedited = sorted(_effect(call["name"], **call["args"]) for call in kept)
    why = (
        "The wrong calls ran. Each follows its own answer, and only an approved, edited or "
        "unguarded call runs, just once."
    )
    ignored = "The call ran with the model's arguments, not the manager's."
    if any(call.get("decision", {}).get("args", {}).get("amount") == 0 for call in kept):
        ignored = "The edit was lost. Each of its values replaces the model's, even 0 or None."
    known = {
        ignored: unedited,
        "An edit may set an argument that the model left out, and to any value.": sorted(
            re.sub(", note=[^)]*", "", _outcome(call)) for call in kept
        ),
    }
    expect(sorted(ran), sorted(map(_outcome, kept)), why, known)


def _payment(name: str, decision: dict[str, Any] | None = None, amount: int = 34) -> dict[str, Any]:
    """A call that the model makes, and the manager's decision if its tool is guarded."""
    call = {"name": name, "args": {"order_id": "A1001", "amount": amount}}
    return call | {"decision": decision} if decision else call


def _edit(amount: int, **others: str | None) -> dict[str, Any]:
    return {"action": "edit", "args": {"amount": amount, **others}}


def _several(rng: Random) -> Case:
    decisions = rng.sample([APPROVE, REJECT, _edit(rng.randint(10, 49))], 3)
    amounts = rng.sample(range(50, 99), 3)
    refunds = map(_payment, ["refund"] * 3, decisions, amounts, strict=True)
    calls = [_payment("quote_refund"), *refunds, _payment("quote_refund")]
    return {"rounds": [calls], "restarts": True}


build_careful_agent.criterion(
    "runs an unguarded tool without asking",
    examples=[{"rounds": [[_payment("refund")]], "earlier_turns": 12}],
)(_serves)
build_careful_agent.criterion(
    "asks about a guarded call, and runs it on approval",
    examples=[{"rounds": [[_payment("quote_refund", APPROVE)]]}],
)(_serves)
build_careful_agent.criterion(
    "tells the model of a declined call",
    examples=[{"rounds": [[_payment("refund", it) for it in (REJECT, UNKNOWN)]]}],
)(_serves)
build_careful_agent.criterion(
    "runs an edited call",
    examples=[
        {
            "rounds": [
                [_payment("refund", _edit(0, note=None)), _payment("quote_refund", _NO_CHANGE)]
            ]
        },
    ],
)(_serves)
build_careful_agent.criterion(
    "asks every question first, and runs nothing twice", generate=_several, count=1
)(_serves)
build_careful_agent.criterion(
    "asks again about a call that is just like an earlier one",
    examples=[
        {
            "rounds": [
                [_payment("refund", APPROVE), _payment("refund", REJECT)],
                [_payment("quote_refund"), _payment("refund", _edit(500, note="late"))],
                [_payment("quote_refund")],
            ]
        }
    ],
)(_serves)
