"""Lesson 15: retries, error handlers, evaluation and budgets."""

from collections.abc import Callable
from random import Random
from typing import Any

import httpx2
import openai
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from course_utils.checking import (
    Case,
    Exercise,
    Wrong,
    describe,
    expect,
    expect_graph,
    expect_type,
)
from course_utils.model import offline_model
from course_utils.shop import check_stock

Answer = Callable[..., Any]

is_transient = Exercise(
    "is_transient",
    hints=[
        "Only an `openai.APIStatusError` has a `status_code`, so test for that class first.",
        "`isinstance(error, (A, B, C))` is true for subclasses too; `type(error) in ...` is not.",
    ],
    errors={"no attribute '(status_)?code'": "Not every error has a code. Test its class first."},
)


class _OurOwnError(Exception):
    status_code, code = 503, None


_REQUEST = httpx2.Request("POST", "http://offline.invalid")
_ERRORS: dict[str, tuple[Exception, bool]] = {
    "TimeoutError": (TimeoutError(), True),
    "ConnectionError": (ConnectionError(), True),
    "ConnectionResetError": (ConnectionResetError(), True),
    "openai.APIConnectionError": (openai.APIConnectionError(request=_REQUEST), True),
    "openai.APITimeoutError": (openai.APITimeoutError(_REQUEST), True),
    "KeyError": (KeyError("order_id"), False),
    "ValueError": (ValueError("500 is not a quantity"), False),
    "FileNotFoundError": (FileNotFoundError(), False),
    "Exception": (Exception(), False),
    "an error of our own, with a status_code of 503": (_OurOwnError(), False),
}


def _status_error(status_code: int, code: str | None = None) -> openai.APIStatusError:
    kinds: dict[int, Any] = {400: openai.BadRequestError, 429: openai.RateLimitError}
    kind = openai.InternalServerError if status_code >= 500 else openai.APIStatusError
    response = httpx2.Response(status_code, request=_REQUEST)
    return kinds.get(status_code, kind)("Refused.", response=response, body={"code": code})


@is_transient.criterion(
    "retries a server's error, and not our own",
    examples=[{"status_code": status} for status in (400, 401, 499, 500, 503)],
    generate=lambda rng: {
        "status_code": rng.choice([rng.randint(430, 499), rng.randint(500, 599)])
    },
)
def _by_status(answer: Answer, status_code: int) -> None:
    verdict = expect_type(answer(_status_error(status_code)), bool)
    if status_code >= 500:
        expect(verdict, True, "Any status from 500 up is the server's fault, and may pass.")
    else:
        expect(verdict, False, "The same bad request will be refused again.")


@is_transient.criterion(
    "retries a 429 unless the quota is spent",
    examples=[{"code": code} for code in (None, "rate_limit_exceeded", "insufficient_quota")],
)
def _by_code(answer: Answer, code: str | None) -> None:
    verdict = answer(_status_error(429, code))
    if code == "insufficient_quota":
        expect(verdict, False, "This 429 means that the money has run out. Look at error.code.")
    else:
        expect(verdict, True, "An ordinary 429 passes if you wait.")


@is_transient.criterion(
    "retries lost connections, and not bugs", examples=[{"error": name} for name in _ERRORS]
)
def _by_class(answer: Answer, error: str) -> None:
    exception, transient = _ERRORS[error]
    if transient:
        why = "This is one of the listed classes or a subclass of one, so it is retried."
    else:
        why = "An error that is not on the list is not retried."
    expect(answer(exception), transient, why)


build_notifier = Exercise(
    "build_notifier",
    hints=[
        "Neither policy says what it retries, and the default gets both of them wrong.",
        "A 429 is `openai.RateLimitError`, and a 500 is `openai.InternalServerError`.",
        "The edge from `draft` is not followed after its handler. Return a `Command` with both "
        "the update and `goto`.",
    ],
)


def _notify(
    answer: Answer, timeouts: int, script: list[Any], status: str = "shipped"
) -> dict[str, Any]:
    asked: list[str] = []
    sent: list[str] = []

    def warehouse(order_id: str) -> str:
        asked.append(order_id)
        if len(asked) <= timeouts:
            raise TimeoutError("The warehouse did not answer.")
        return status

    model = offline_model([*script, "Dear customer"])
    graph = expect_graph(answer(warehouse, model, sent.append))
    try:
        graph.invoke({"order_id": "A1002"}, {"recursion_limit": 20})
    except TimeoutError:
        sent.clear()
    return {"warehouse": len(asked), "model": len(model.provider.requests), "sent": sent}


@build_notifier.criterion(
    "retries the warehouse", examples=[{"timeouts": count} for count in (1, 2, 5)]
)
def _warehouse(answer: Answer, timeouts: int) -> None:
    run = _notify(answer, timeouts, [])
    expect(
        run["warehouse"],
        min(timeouts + 1, 3),
        "The warehouse is tried until it answers, three times at most.",
        {"The default policy does not retry a TimeoutError.": 1},
        show="attempts: {}".format,
    )
    if timeouts < 3:
        expect(run["sent"], ["Dear customer"], "The model's draft must be sent, once.")


@build_notifier.criterion(
    "retries the model after 429 and 500, but not 400",
    examples=[{"statuses": statuses} for statuses in ([400], [429], [500], [500] * 4)],
    generate=lambda rng: {"statuses": rng.choices([429, 500], k=2) + [rng.choice([400, 429, 500])]},
    count=1,
)
def _model(answer: Answer, statuses: list[int]) -> None:
    attempts = _notify(answer, 0, statuses)["model"]
    if statuses[0] == 400:
        expected, why = 1, "A 400 will never succeed, yet the default policy retries it."
    else:
        expected, why = min(len(statuses) + 1, 3), "Both 429 and 500 earn up to three attempts."
    expect(attempts, expected, why, show="attempts: {}".format)


@build_notifier.criterion(
    "sends the plain status when the model fails",
    generate=lambda rng: {"status": f"due in {rng.randint(2, 30)} days"},
    count=1,
)
def _plain(answer: Answer, status: str) -> None:
    expect(
        _notify(answer, 0, [500] * 9, status)["sent"],
        [status],
        "When the model has failed, the status itself is sent, once.",
        {"Nothing was sent. A failed node's edge is not followed after its handler.": []},
    )


find_failures = Exercise(
    "find_failures",
    hints=[
        "Write a helper that plays one conversation and returns true or false, with `try` inside.",
        "The last turn is everything from the last `HumanMessage` on. One `AIMessage` may hold "
        "several calls, and a turn may hold several such messages.",
    ],
    errors={
        "^ConnectionError": "One conversation raised. Count it as failed, and play the rest.",
        "requires one or more of the following 'configurable'": "Each run needs a thread_id.",
    },
)


def _puppet() -> Any:
    """An agent told what to do: "a+b c" calls a and b together, then c. It counts the turns."""

    def act(state: MessagesState) -> dict[str, Any]:
        text = state["messages"][-1].text
        if text == "crash":
            raise ConnectionError("The provider is down.")
        turn = sum(message.type == "human" for message in state["messages"])
        messages: list[Any] = []
        for step in text.removeprefix("hello").split():
            calls = [{"name": name, "args": {}, "id": f"{name}_{turn}"} for name in step.split("+")]
            messages.append(AIMessage("", tool_calls=calls))
            messages += [ToolMessage("secret", tool_call_id=c["id"], name=c["name"]) for c in calls]
        return {"messages": [*messages, AIMessage(f"That was Turn {turn}.")]}

    builder = StateGraph(MessagesState).add_node(act).add_edge(START, "act")
    return builder.compile(checkpointer=InMemorySaver())


def _saved(name: str, say: list[str], tools: list[str], mention: str = "") -> Case:
    return {"name": name, "say": say, "tools": tools, "mention": mention}


def _judged(saved: list[Case], failing: list[str], why: str) -> Case:
    return {"saved": saved, "_failing": failing, "_why": why}


def _evaluates(answer: Answer, saved: list[Case], _failing: list[str], _why: str) -> None:
    graph = _puppet()
    given = (
        f"conversations = {describe(saved)}\n"
        "graph calls the tools named in a text (a+b together, none for 'hello'), raises at "
        "'crash', and replies 'That was Turn N.'"
    )
    for diagnosis in (_why, "A second call differed from the first. Its threads must be new too."):
        got = answer(graph, [dict(conversation) for conversation in saved])
        if got != _failing:
            raise Wrong(diagnosis, given=given, expected=describe(_failing), got=describe(got))


def _mixed(rng: Random) -> Case:
    names = [f"case_{number}" for number in rng.sample(range(100), 3)]
    failing = [name for name in names if name == names[0] or rng.random() < 0.5]
    saved = [_saved(name, ["lookup"], [] if name in failing else ["lookup"]) for name in names]
    saved.append(_saved("last", ["lookup"], ["lookup"]))
    return _judged(saved, failing, "Return the names of those that fail, in the order given.")


find_failures.criterion(
    "compares the last turn's tools",
    examples=[
        _judged(
            [_saved("all", ["a+b c"], ["a", "b", "c"]), _saved("order", ["a b"], ["b", "a"])],
            ["order"],
            "Every call of the last turn counts, in order, parallel ones too.",
        ),
        _judged(
            [_saved("last", ["a", "b"], ["b"]), _saved("both", ["a", "b"], ["a", "b"])],
            ["both"],
            "Calls from earlier turns are still in messages, but do not count.",
        ),
    ],
    generate=_mixed,
    count=1,
)(_evaluates)
find_failures.criterion(
    "looks for the mention in the last reply",
    examples=[
        _judged(
            [_saved("case", ["hello"], [], "tURN"), _saved("absent", ["a"], ["a"], "secret")],
            ["absent"],
            "The mention must be in the last reply itself, ignoring case on both sides.",
        )
    ],
)(_evaluates)
find_failures.criterion(
    "gives each conversation one new thread",
    examples=[
        _judged(
            [
                _saved("two", ["hello", "hello"], [], "Turn 2"),
                _saved("one", ["hello"], [], "Turn 1"),
                _saved("many", ["hello"], [], "Turn 4"),
            ],
            ["many"],
            "The turns of a conversation share a thread, and no other conversation uses it.",
        )
    ],
)(_evaluates)
find_failures.criterion(
    "carries on after an exception",
    examples=[
        _judged(
            [
                _saved("raises", ["crash", "hello"], []),
                _saved("good", ["hello"], []),
                _saved("bad", ["hello"], ["a"]),
            ],
            ["raises", "bad"],
            "A conversation that raises in any turn fails, and those after it are judged as usual.",
        )
    ],
)(_evaluates)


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
        "^OpenAI(API|RateLimit)Error": "The first model failed, and the backup was not asked.",
        "Checkpointer requires": "This graph is run with no thread. Leave the checkpointer out.",
    },
)

_OVER_BUDGET = "This is taking longer than it should. A colleague will write to you."
_PLENTY = 10**6


def _ask_stock(call_id: str) -> AIMessage:
    call = {"name": "check_stock", "args": {"product": "mug"}, "id": call_id}
    return AIMessage("", tool_calls=[call])


def _run_metered(answer: Answer, model: Any, backup: Any, budget: int, **spent: int) -> Any:
    graph = expect_graph(answer(model, backup, [check_stock], budget))
    inputs = {"messages": [HumanMessage("Any mugs?")], **spent}
    result = graph.invoke(inputs, {"recursion_limit": 30})
    for request in [*model.provider.requests, *backup.provider.requests]:
        expect(request.tools, ["check_stock"], "Both models must be offered the tools.")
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
    examples=[{"spent": {}}],
    generate=lambda rng: {"spent": {"tokens": rng.randint(100, 999)}},
    count=1,
)
def _counts(answer: Answer, spent: dict[str, int]) -> None:
    model, backup = offline_model([_ask_stock("call_1"), "Yes."]), offline_model()
    result = _run_metered(answer, model, backup, _PLENTY, **spent)
    why = "The model asks for a tool, the tool answers, and the model replies."
    expect(_kinds(result), ["human", "ai", "tool", "ai"], why)
    expect(len(backup.provider.requests), 0, "The backup is only for calls that fail.")
    _expect_total(result, spent.get("tokens", 0))


@build_metered_agent.criterion("makes no call once the budget is reached", points=2)
def _stops(answer: Answer) -> None:
    def run(budget: int, **spent: int) -> Any:
        model = offline_model([_ask_stock("call_1"), "Yes."])
        result = _run_metered(answer, model, offline_model(), budget, **spent)
        calls, kept = len(model.provider.requests), len(_usage(result["messages"]))
        expect(calls, kept, "A model call was paid for and its reply thrown away.")
        return result

    why = "The budget was reached before the run began, so even the first call is not made."
    result = run(500, tokens=500)
    expect(_kinds(result), ["human", "OVER_BUDGET"], why)
    expect(result["messages"][-1].type, "ai", "OVER_BUDGET is the agent's, so an AIMessage.")
    expect(result["tokens"], 500, "A run that makes no call spends nothing.")
    first = _usage(run(_PLENTY)["messages"])[0]
    unanswered = {
        "The tool call was left unanswered, so the next turn would get a 400.": (
            ["human", "ai", "OVER_BUDGET"]
        )
    }
    why = "The first call reached the budget exactly, so there is no second."
    expect(_kinds(run(first)), ["human", "ai", "tool", "OVER_BUDGET"], why, unanswered)
    why = "One token was left, so the second call is made, and its reply ends the run."
    expect(_kinds(run(first + 1)), ["human", "ai", "tool", "ai"], why)


@build_metered_agent.criterion(
    "falls back for just the call that failed", examples=[{"status": 500}, {"status": 429}]
)
def _falls_back(answer: Answer, status: int) -> None:
    model, backup = offline_model([status, "Yes."]), offline_model([_ask_stock("call_1")])
    result = _run_metered(answer, model, backup, _PLENTY)
    expect(
        {"model": len(model.provider.requests), "backup": len(backup.provider.requests)},
        {"model": 2, "backup": 1},
        "Only the first call failed. The backup takes that one, and the next goes to model.",
    )
    why = "The backup's reply counts like any other, and its tool call is run."
    expect(_kinds(result), ["human", "ai", "tool", "ai"], why)
    _expect_total(result, 0)
