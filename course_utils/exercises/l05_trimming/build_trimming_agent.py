from typing import Any

from langchain_core.messages import SystemMessage, ToolMessage
from langchain_core.messages.utils import count_tokens_approximately
from langchain_core.tools import tool

from course_utils.checking import Answer, Case, Exercise, Wrong, expect, expect_graph, outline
from course_utils.checking.kit.conditions import REAL_MESSAGES, dressed, scripted_model
from course_utils.checking.kit.graphs import expect_room, has_own_limit, run
from course_utils.checking.kit.histories import (
    asking_for,
    expect_messages,
    gist,
    history,
    random_turns,
    turn_starts,
)
from course_utils.checking.kit.replies import expect_no_prompt, expect_offered
from course_utils.exercises.l05_trimming._shared import Messages, copied
from course_utils.shop import SYSTEM_PROMPT, check_stock

build_trimming_agent = Exercise(
    "build_trimming_agent",
    hints=[
        "The graph is lesson 4's: a node that calls the model, a `ToolNode` and "
        "`tools_condition`. Only the list that you pass to `invoke` changes.",
        "Put the system message in front before you trim, so that it is counted, and use "
        '`include_system=True` and `start_on="human"`.',
        "If `trim_messages` leaves no `HumanMessage`, the latest turn did not fit. Then send the "
        "system message and everything from the latest `HumanMessage` on.",
    ],
    errors={"RequestError: .*empty array": "The trim left nothing to send."},
    show=outline,
)

_SYSTEM = SystemMessage(SYSTEM_PROMPT)


@tool
def trace_parcel(order_id: str) -> str:
    """Say where a parcel is."""
    return str(dressed(ToolMessage("At the depot.", tool_call_id="")).text)


def _budget(shape: str, turns: int, spare: int, tool_rounds: int = 0) -> Case:
    """A case whose budget is the system prompt and the last `turns` turns, plus `spare`."""
    messages = history(shape)
    tokens = count_tokens_approximately([_SYSTEM, *messages[turn_starts(messages)[-turns] :]])
    return {"messages": messages, "max_tokens": tokens + spare, "tool_rounds": tool_rounds}


def _run_agent(
    answer: Answer, messages: Messages, max_tokens: int, tool_rounds: int, earlier: str = ""
) -> tuple[Messages, list[Any]]:
    """The messages in the last state, and the requests that the model got.

    `earlier` is the shape of another conversation, which the graph serves first.
    """
    rounds = [[f"new_{n}", f"twin_{n}"] for n in range(1, tool_rounds + 1)]
    asking = [asking_for(ids, "trace_parcel") for ids in rounds]
    for message in asking[1:]:
        message.content = "One moment."
    model = scripted_model([*["Hello."] * bool(earlier), *asking, "Done."])
    graph = expect_graph(answer(model, [check_stock, trace_parcel], max_tokens))
    if earlier:
        run(graph, {"messages": history(earlier)})
        model.provider.requests.clear()
    result, requests = run(graph, {"messages": copied(messages)}), model.provider.requests
    for request in requests:
        expect_offered(request, ["check_stock", "trace_parcel"])
    if len(requests) != tool_rounds + 1:
        raise Wrong(
            "Call the given model once at the start, and once more after each round of tools.",
            expected=f"calls: {tool_rounds + 1}",
            got=f"calls: {len(requests)}",
        )
    if tool_rounds > 1 and has_own_limit(graph):
        script = [asking_for([f"call_{n}"], "trace_parcel") for n in range(10)]
        longer = expect_graph(
            answer(scripted_model([*script, "Done."]), [trace_parcel], max_tokens)
        )
        expect_room(longer, {"messages": history("h")}, given="a turn of 10 rounds")
    return expect_messages(result.get("messages")), requests


@build_trimming_agent.criterion(
    "runs the tools, and keeps every message in the state",
    examples=[_budget("ha h1a h", 1, 3, tool_rounds=4)],
)
def _keeps_the_state(answer: Answer, messages: Messages, **case: Any) -> None:
    after, _ = _run_agent(answer, messages, **case)
    expect_no_prompt(after)
    if gist(after[: len(messages)]) != gist(messages):
        raise Wrong("Messages left the state. Trim only what you send.", got=outline(after))
    added = [(message.type, message.text) for message in after[len(messages) :]]
    results = [("tool", "At the depot.")] * 2
    later = [("ai", "One moment."), *results] * (case["tool_rounds"] - 1)
    expected = [("ai", ""), *results, *later, ("ai", "Done.")]
    expect(added, expected, "A run adds each of the model's messages and each tool's result.")


def _judge_prompts(
    answer: Answer, messages: Messages, max_tokens: int, tool_rounds: int, earlier: str = ""
) -> None:
    after, requests = _run_agent(answer, messages, max_tokens, tool_rounds, earlier)
    added = after[len(after) - 3 * tool_rounds - 1 :]
    for rounds_done, request in enumerate(requests):
        known, got = messages + added[: 3 * rounds_done], request.messages
        prompts = [[_SYSTEM, *known[start:]] for start in turn_starts(known)]
        fitting = [p for p in prompts if count_tokens_approximately(p) <= max_tokens]
        expected = (fitting or prompts[-1:])[0]
        if gist(got) == gist(expected):
            continue
        if gist(got[:1]) != gist([_SYSTEM]):
            why = "Every prompt starts with SYSTEM_PROMPT, as a system message. Was it cut away?"
        elif not turn_starts(got):
            why = "The model was sent no question. The latest turn goes whole, even over budget."
        elif gist(got) not in map(gist, prompts):
            why = "After the system prompt come whole turns, from a HumanMessage on, with no gap."
        elif len(got) < len(expected):
            why = "Another turn would have fitted. Exactly max_tokens is allowed."
        elif not fitting and len(prompts) > 2 and gist(got) == gist(prompts[0]):
            why = "Every turn was sent. When even the latest does not fit, send that turn alone."
        else:
            why = (
                "The prompt is over budget. Trim before every call, and count the system prompt "
                "and whole messages, not only their text."
            )
        raise Wrong(why, expected=_with_tokens(expected), got=_with_tokens(got))


def _with_tokens(prompt: Messages) -> str:
    return f"{outline(prompt)}, {count_tokens_approximately(prompt)} tokens"


build_trimming_agent.criterion(
    "sends the system prompt and as many whole turns as fit",
    examples=[_budget("ha h ha h", 2, 0), _budget("ha h2a h", 2, -1), _budget("ha h3a h", 1, 30)]
    + [_budget("ha" * 21 + "h", 22, 1, tool_rounds=1)],
    generate=lambda rng: (
        _budget(random_turns(rng, 2, 3) + "h1a h", rng.randint(2, 4), 0)
        | {"earlier": "ha" * 12 + "h"}
    ),
    count=1,
    points=3,
)(_judge_prompts)

build_trimming_agent.criterion(
    "sends the latest turn whole when it is over budget",
    examples=[_budget("ha" * 6 + "hh", 1, -1), _budget("ha ha h", 1, 5, tool_rounds=1)],
    also=REAL_MESSAGES,
)(_judge_prompts)
