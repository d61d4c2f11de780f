from collections.abc import Callable
from random import Random
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, expect_graph
from course_utils.exercises.l09_interrupts_and_time_travel._shared import (
    APPROVE,
    REJECT,
    expect_question,
    on_thread,
)
from course_utils.model import offline_model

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
    },
)

_DECLINED = "The manager declined this."


def _call(name: str, decision: dict[str, Any] | None = None, **args: Any) -> dict[str, Any]:
    """A call that the model makes, and the manager's decision if its tool is guarded."""
    return {"name": name, "args": args} | ({"decision": decision} if decision else {})


def _shop_tools(ran: list[str]) -> list[Any]:
    def done(name: str, **args: Any) -> str:
        ran.append(_effect(name, args))
        return _effect(name, args)

    @tool
    def voucher(order_id: str) -> str:
        """Send a voucher."""
        return done("voucher", order_id=order_id)

    @tool
    def refund(order_id: str, amount: int) -> str:
        """Refund part of an order."""
        return done("refund", order_id=order_id, amount=amount)

    return [voucher, refund]


def _effect(name: str, args: dict[str, Any]) -> str:
    return f"{name}({', '.join(map(str, args.values()))})"


def _outcome(call: dict[str, Any]) -> str:
    decision = call.get("decision", APPROVE)
    if decision["action"] not in ("approve", "edit"):
        return _DECLINED
    return _effect(call["name"], call["args"] | decision.get("args", {}))


def _answer_questions(build: Callable[[], Any], calls: list[Any], ran: list[str]) -> Any:
    result = build().invoke({"messages": [HumanMessage("My order is broken.")]}, on_thread())
    for call in (call for call in calls if "decision" in call):
        if "__interrupt__" not in result:
            raise Wrong("A guarded call got no question of its own. Interrupt once for each.")
        if ran:
            raise Wrong(
                "A tool ran while a question was open, so a resume may repeat it. Ask every "
                "question first.",
                ran=describe(ran),
            )
        question = result["__interrupt__"][0]
        why = "Ask about each guarded call in order, with a dict of its name and args."
        expect_question(question.value, {"name": call["name"], "args": call["args"]}, why)
        result = build().invoke(Command(resume={question.id: call["decision"]}), on_thread())
    if "__interrupt__" in result:
        raise Wrong("It paused once too often. Only a tool named in guarded needs approval.")
    return result


def _serves(answer: Answer, calls: list[dict[str, Any]]) -> None:
    ran: list[str] = []
    made = [{"name": c["name"], "args": c["args"], "id": f"call_{n}"} for n, c in enumerate(calls)]
    model = offline_model([AIMessage("", tool_calls=made), "All done."])
    tools, saver = _shop_tools(ran), InMemorySaver()
    guarded = {call["name"] for call in calls if "decision" in call} or {"cancel"}

    def build() -> Any:
        graph = expect_graph(answer(model, tools, guarded, saver))
        if graph.checkpointer is not saver:
            raise Wrong("A paused run lives in the saver. Compile with the one that is given.")
        return graph

    result = _answer_questions(build, calls, ran)
    outcomes = [_outcome(call) for call in calls]
    effects = sorted(outcome for outcome in outcomes if outcome != _DECLINED)
    why = "The wrong calls ran. Only an approved, edited or unguarded call runs, and just once."
    unedited = sorted(_effect(call["name"], call["args"]) for call in calls)
    edits = any(call.get("decision", {}).get("action") == "edit" for call in calls)
    known = {"The call ran with the model's arguments, not the manager's.": unedited}
    expect(sorted(ran), effects, why, known if edits else None)
    requests = model.provider.requests
    why = "The model is called once for the question, and once more with the results."
    expect(len(requests), 2, why, show="model calls: {}".format)
    why = "The model was not told of the tools. Bind them."
    expect(sorted(requests[0].tools), ["refund", "voucher"], why)
    sent = [(m.tool_call_id, m.text) for m in requests[1].messages if isinstance(m, ToolMessage)]
    wanted = [(f"call_{n}", outcome) for n, outcome in enumerate(outcomes)]
    expect(sorted(sent), wanted, "Each call's result is what its tool returned, or DECLINED.")
    expect(result["messages"][-1].text, "All done.", "The run ends with the model's reply.")


def _refund(rng: Random, decision: dict[str, Any]) -> dict[str, Any]:
    order_id = f"A{rng.randint(1000, 9999)}"
    return _call("refund", decision, order_id=order_id, amount=rng.randint(50, 99))


def _edit(rng: Random) -> dict[str, Any]:
    return {"action": "edit", "args": {"amount": rng.randint(10, 49)}}


def _several(rng: Random) -> Case:
    decisions = rng.sample([APPROVE, REJECT, _edit(rng)], 3)
    return {"calls": [_call("voucher", order_id="A1001"), *(_refund(rng, d) for d in decisions)]}


build_careful_agent.criterion(
    "runs an unguarded tool without asking",
    examples=[{"calls": [_call("refund", order_id="A1001", amount=34)]}],
)(_serves)
build_careful_agent.criterion(
    "asks about a guarded call, and runs it on approval",
    examples=[{"calls": [_call("voucher", APPROVE, order_id="A1001")]}],
)(_serves)
build_careful_agent.criterion(
    "tells the model of a declined call",
    examples=[
        {"calls": [_call("refund", decision, order_id="A1001", amount=34)]}
        for decision in (REJECT, {"action": "later"})
    ],
)(_serves)
build_careful_agent.criterion(
    "runs an edited call", generate=lambda rng: {"calls": [_refund(rng, _edit(rng))]}, count=1
)(_serves)
build_careful_agent.criterion(
    "asks every question first, and runs nothing twice", generate=_several, count=1, points=2
)(_serves)
