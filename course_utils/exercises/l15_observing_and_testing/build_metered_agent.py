from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.tools import tool

from course_utils.checking import Answer, Exercise, Wrong, describe, expect, expect_graph
from course_utils.checking.kit.calls import calling, tool_call
from course_utils.checking.kit.conditions import PADDING, scripted_model
from course_utils.checking.kit.graphs import run
from course_utils.checking.kit.histories import gist, history
from course_utils.checking.kit.replies import expect_offered
from course_utils.checking.kit.sharing import SHARED, among_others, next_reply, scripted
from course_utils.exercises.l15_observing_and_testing._shared import Failing

build_metered_agent = Exercise(
    "build_metered_agent",
    hints=[
        "Start from `support_agent` and the `Metered` state. With `operator.add`, a node returns "
        "only what its own call cost.",
        "Test the budget at the top of the agent node, not after it. A message with no tool calls "
        "ends the run through `tools_condition`.",
        "`model.bind_tools(tools).with_fallbacks([backup.bind_tools(tools)])` tries one, then the "
        "other, on every call.",
    ],
    errors={
        "^OpenAI|^GatewayError": "The first model failed, and the backup was not asked. It may "
        "fail with any kind of Exception.",
        "Checkpointer requires": "This graph is run with no thread. Leave the checkpointer out.",
    },
)

_OVER_BUDGET = "This is taking longer than it should. A colleague will write to you."
_PLENTY = 10**6


# Not one of the notebook's TOOLS, which an answer might use in place of its argument.
@tool
def count_boxes(product: str) -> str:
    """Count the boxes of a product."""
    return f"There are 3 boxes of {product}."


@tool
def opening_hours() -> str:
    """Say when the shop is open."""
    return "From nine to five."


def _long_history() -> list[Any]:
    return [HumanMessage(PADDING), *history("as h1a" + "ha" * 10)]


def _expect_history(model: Any, messages: list[Any]) -> None:
    """An answer may add a system prompt of its own."""
    due = gist(messages)
    sent = [
        it for it in gist(model.provider.requests[-1].messages) if it[0] != "system" or it in due
    ]
    why = "Each model must be sent the whole history as it is, with the tools' results."
    expect(sent, due, why, show=lambda it: f"{len(it)} messages: {describe([m[:2] for m in it])}")


def _ask_stock(call_id: str) -> AIMessage:
    return calling(tool_call("count_boxes", call_id, product="mug"))


def _ask(graph: Any, **state: Any) -> Any:
    messages = [*state.get("messages", []), HumanMessage("Any mugs?")]
    return run(graph, state | {"messages": messages})


def _run_metered(
    answer: Answer,
    model: Any,
    backup: Any,
    budget: int,
    more_tools: Sequence[Any] = (),
    **state: Any,
) -> Any:
    tools = [*more_tools, count_boxes]
    graph = expect_graph(answer(model, backup, list(tools), budget))
    result = _ask(graph, **state)
    for request in [*model.provider.requests, *backup.provider.requests]:
        why = "Both models must be offered the tools."
        expect(sorted(request.tools), sorted(it.name for it in tools), why)
        expect_offered(request, request.tools)
    return result


def _usage(messages: list[Any]) -> list[int]:
    return [m.usage_metadata["total_tokens"] for m in messages if getattr(m, "usage_metadata", 0)]


def _kinds(result: dict[str, Any]) -> list[str]:
    return ["OVER_BUDGET" if m.text == _OVER_BUDGET else m.type for m in result["messages"]]


def _expect_total(result: dict[str, Any], before: int) -> None:
    usage = _usage(result["messages"])
    expect(
        result.get("tokens"),
        before + sum(usage),
        "tokens must grow by each reply's total_tokens. With operator.add, return only that.",
        {"Only the last call was counted. Does tokens have a reducer?": usage[-1]},
    )


@build_metered_agent.criterion(
    "runs the tool loop and counts its tokens",
    generate=lambda rng: {"spent": rng.randint(100, 999)},
    count=1,
)
def _counts(answer: Answer, spent: int) -> None:
    calls = [tool_call("count_boxes", f"call_{n}", product="mug") for n in range(2, 6)]
    rounds = [
        calling(*calls, text="One moment."),
        calling(tool_call("opening_hours", "call_8")),
        _ask_stock("call_9"),
    ]
    model, backup = scripted_model([*rounds, "Yes."]), scripted_model()
    earlier = _long_history()
    result = _run_metered(
        answer, model, backup, _PLENTY, [opening_hours], messages=earlier, tokens=spent
    )
    whole, result["messages"] = result["messages"], result["messages"][len(earlier) :]
    why = "The model asks for tools, each call is answered, and so on until the model replies."
    loop = [kind for it in rounds for kind in ["ai", *["tool"] * len(it.tool_calls)]]
    expect(_kinds(result), ["human", *loop, "ai"], why)
    if failed := [it for it in result["messages"] if getattr(it, "status", "") == "error"]:
        raise Wrong("A call failed. Run the tools that you were given.", got=describe(failed[0]))
    _expect_history(model, whole[:-1])
    expect(len(backup.provider.requests), 0, "The backup is only for calls that fail.")
    _expect_total(result, spent)


@build_metered_agent.criterion("keeps each run's count to itself", also=SHARED)
def _shared(answer: Answer) -> None:
    model, backup = scripted_model([next_reply] * 9), scripted_model([500] * 9)
    graph = expect_graph(answer(model, backup, [count_boxes], _PLENTY))

    def judge_run(customer: str) -> None:
        with scripted([_ask_stock("call_1"), "Yes."]):
            spent = {"maya": 100, "omar": 7}[customer]
            _expect_total(_ask(graph, tokens=spent), spent)

    among_others(judge_run)


@build_metered_agent.criterion("makes no call once the budget is reached")
def _stops(answer: Answer) -> None:
    model, backup = scripted_model([next_reply] * 40), scripted_model()

    def play(budget: int, **spent: Any) -> Any:
        with scripted([_ask_stock("call_1"), "Yes."]) as requests:
            result = _run_metered(answer, model, backup, budget, **spent)
        calls, kept = len(requests), len(_usage(result["messages"]))
        expect(calls, kept, "A model call was paid for and its reply thrown away.")
        return result

    why = "The budget was reached before the run began, so even the first call is not made."
    result = play(500, tokens=500)
    expect(_kinds(result), ["human", "OVER_BUDGET"], why)
    expect(result["messages"][-1].type, "ai", "OVER_BUDGET is the agent's, so an AIMessage.")
    expect(result["tokens"], 500, "A run that makes no call spends nothing.")
    unanswered = {
        "The tool call was left unanswered, so the next turn would get a 400.": (
            ["human", "ai", "OVER_BUDGET"]
        )
    }
    why = "The first call is made, and goes past the budget, so there is no second."
    result = play(1)
    expect(_kinds(result), ["human", "ai", "tool", "OVER_BUDGET"], why, unanswered)
    _expect_total(result, 0)
    first = result["tokens"]
    why = "The first call reached the budget exactly, so there is no second."
    expect(_kinds(play(first)), ["human", "ai", "tool", "OVER_BUDGET"], why, unanswered)
    why = "One token was left, so the second call is made, and its reply ends the run."
    expect(_kinds(play(first + 1)), ["human", "ai", "tool", "ai"], why)
    graph = expect_graph(answer(model, backup, [count_boxes], 0))
    with scripted([]):
        again = _ask(graph, **_ask(graph, tokens=9))
    why = "The customer wrote again, past a budget of 0, and must be told again."
    reused = {
        "A message object that is used twice replaces itself. Make a new one each time.": [
            "human",
            "OVER_BUDGET",
            "human",
        ]
    }
    expect(_kinds(again), ["human", "OVER_BUDGET"] * 2, why, reused)


@build_metered_agent.criterion(
    "falls back for just the call that failed",
    examples=[{"fault": fault} for fault in (400, 429, "another library's")],
)
def _falls_back(answer: Answer, fault: int | str) -> None:
    if fault == 429:
        return _does_not_retry(answer)
    model, backup = scripted_model([fault, ""]), scripted_model([_ask_stock("call_2")])
    if isinstance(fault, str):
        model.callbacks = [Failing(1)]
    earlier = _long_history() if fault == 400 else []
    result = _run_metered(answer, model, backup, _PLENTY, messages=earlier)
    expect(
        {"model": len(model.provider.requests), "backup": len(backup.provider.requests)},
        {"model": 2, "backup": 1},
        "Only the first call failed. The backup takes that one, and the next goes to model, "
        "whose reply stands even if it is empty.",
    )
    _expect_history(backup, result["messages"][: len(earlier) + 1])
    del result["messages"][: len(earlier)]
    why = "The backup's reply counts like any other, and its tool call is run."
    expect(_kinds(result), ["human", "ai", "tool", "ai"], why)
    _expect_total(result, 0)


def _does_not_retry(answer: Answer) -> None:
    models = scripted_model([429, "Yes."]), scripted_model([500, "Yes."])
    graph = expect_graph(answer(*models, [count_boxes], _PLENTY))
    with suppress(Exception):
        _ask(graph)
    calls = [len(model.provider.requests) for model in models]
    why = "Both models failed. Each is asked once, with no retries."
    expect(calls, [1, 1], why, show="calls to model and backup: {}".format)
