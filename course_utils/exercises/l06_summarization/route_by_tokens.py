from functools import partial
from typing import Any

from langchain_core.messages.utils import count_tokens_approximately
from langgraph.graph import END

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, outline
from course_utils.checking.kit.conditions import REAL_MESSAGES, SAME_WORDS
from course_utils.checking.kit.histories import history, random_turns, turn_starts
from course_utils.checking.kit.nodes import call_node
from course_utils.checking.kit.purity import call_purely
from course_utils.checking.trial import current_trial

route_by_tokens = Exercise(
    "route_by_tokens",
    hints=[
        "Look at the last message's `tool_calls` first, and count tokens only if there are none.",
        "Find the position of the latest `HumanMessage`, and pass the slice before it to "
        "`count_tokens_approximately`.",
    ],
    errors={"KeyError: 'summary'": "The summary may be absent, and this router does not need it."},
    show=outline,
)


def _weighed(old: str, latest: str, spare: int, **others: str) -> Case:
    """A case whose limit is the size of the old turns, plus `spare`."""
    max_tokens = count_tokens_approximately(history(old)) + spare
    return {"state": {"messages": history(old + latest), **others}, "max_tokens": max_tokens}


def _route(answer: Answer, state: dict[str, Any], max_tokens: int) -> Any:
    why = "A router only reads the state, and this one changed it."
    label = call_purely(partial(call_node, answer), why, state=state, max_tokens=max_tokens)
    if label not in ("tools", "summarize", END):
        raise Wrong(
            'The labels are "tools", "summarize" and the constant END.', got=describe(label)
        )
    return label


@route_by_tokens.criterion(
    "summarizes when the old turns are over the limit, and not before",
    examples=[_weighed("ha", "ha", 1), _weighed("ha", "ha", -1), _weighed("", "h2a", 1)]
    + [_weighed("ha", "ha", 1, summary="The customer is called Maya."), _weighed("hah", "ha", -1)]
    + [_weighed("ha", "ha", 0), _weighed("", "ha", 0), _weighed("h", "ha", -1) | {"max_tokens": 0}]
    + [_weighed("sa h2a" + "ha" * 13, "haa", spare) for spare in (-1, 0)]
    + [_weighed("ha", "ha", -1, summary="The customer is called Maya.")],
    generate=lambda rng: _weighed(random_turns(rng, 1, 4), "h1a", rng.choice([-9, -1, 1, 9])),
    count=5,
    also=[SAME_WORDS, *REAL_MESSAGES],
    points=2,
)
def _by_size(answer: Answer, state: dict[str, Any], max_tokens: int) -> None:
    tokens = count_tokens_approximately(state["messages"][: turn_starts(state["messages"])[-1]])
    label = _route(answer, state, max_tokens)
    expected = "summarize" if tokens > max_tokens else END
    if label == expected:
        return
    if label == "tools" and not any(message.type == "tool" for message in state["messages"]):
        why = "Every AIMessage has tool_calls. Test whether that list is empty."
    elif label == "tools":
        why = "Only the last message can ask for tools. Earlier calls have been answered."
    elif label == END and SAME_WORDS in current_trial().conditions:
        why = "An earlier HumanMessage was taken for the latest. Go by position, not by the words."
    elif label == END:
        why = "The old turns are over the limit. Give all of them to count_tokens_approximately."
    elif tokens == max_tokens and _route(answer, state, max_tokens + 1) == END:
        why = "Exactly max_tokens is not over the limit."
    else:
        why = "Count only what would go: the messages before the latest HumanMessage."
    raise Wrong(why, counted=f"{tokens} old tokens", expected=repr(expected), got=repr(label))


@route_by_tokens.criterion(
    "lets a tool round finish first",
    examples=[_weighed("", "h1", 99), _weighed("ha", "h2", -5), _weighed("ha", "h11111", 99)],
    also=REAL_MESSAGES,
)
def _tools_first(answer: Answer, state: dict[str, Any], max_tokens: int) -> None:
    while state["messages"][-1].type == "tool":
        state["messages"].pop()
    if (label := _route(answer, state, max_tokens)) != "tools":
        raise Wrong(
            "A call is waiting for its result. That comes before anything else.",
            given=f"state = {outline(state)}\nmax_tokens = {max_tokens}",
            expected="'tools'",
            got=repr(label),
        )
