"""Lesson 7: talking to a thread, reading its past, and what should last from turn to turn."""

from collections.abc import Callable
from random import Random
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from course_utils.checking import Case, Exercise, Wrong, describe, expect, expect_graph, outline
from course_utils.exercises.histories import asking_for, expect_messages, gist, states_of
from course_utils.model import offline_model
from course_utils.shop import lookup_order

Answer = Callable[..., Any]


def _on(thread: str) -> Any:
    return {"configurable": {"thread_id": thread}}


take_turn = Exercise(
    "take_turn",
    hints=[
        "Look hard at the config. Then ask of each part of the input: does the thread have this "
        "already?",
        "The checkpointer supplies the history, so send only the new message. An input overwrites "
        "a plain key, so send `language` only when the saved state lacks it.",
    ],
    errors={"KeyError: 'language'": "A new thread's values are an empty dict."},
)


class _Talk(MessagesState):
    language: str


class _Listener:
    """A graph that notes each state it is given. "Speak X" sets the thread's language."""

    def __init__(self, answer: Answer) -> None:
        self.answer = answer
        self.seen: list[_Talk] = []
        builder = StateGraph(_Talk).add_node("reply", self.reply).add_edge(START, "reply")
        self.graph = builder.compile(InMemorySaver())

    def reply(self, state: _Talk) -> dict[str, Any]:
        self.seen.append(state)
        text = state["messages"][-1].text
        change = {"language": text.removeprefix("Speak ")} if text.startswith("Speak ") else {}
        return {"messages": [AIMessage(f"You said: {text}")], **change}

    def hear(self, thread: str, text: str) -> _Talk:
        reply = self.answer(self.graph, thread, text)
        expect(reply, f"You said: {text}", "Return the text of the last message of the run.")
        return self.seen[-1]


def _two_threads(rng: Random) -> Case:
    return {"threads": [f"{name}-{rng.randint(1, 99)}" for name in ("maya", "omar")]}


@take_turn.criterion("talks to the thread that it is given", generate=_two_threads, count=2)
def _own_thread(answer: Answer, threads: list[str]) -> None:
    listener = _Listener(answer)
    for thread in threads:
        listener.hear(thread, f"This is {thread}.")
    for thread in threads:
        saved = listener.graph.get_state(_on(thread)).values.get("messages", [])
        why = "The turn was not saved under the thread_id that was passed in."
        expect([message.text for message in saved[:1]], [f"This is {thread}."], why)


@take_turn.criterion("adds each message once", examples=[{"lines": ["Hello.", "Yes.", "Yes."]}])
def _no_repeats(answer: Answer, lines: list[str]) -> None:
    listener = _Listener(answer)
    expected: list[BaseMessage] = []
    for line in lines:
        got = listener.hear("maya", line)["messages"]
        expected.append(HumanMessage(line))
        if gist(got) != gist(expected):
            raise Wrong(
                "The thread has its history already. Sent again without ids, it is added again."
                if len(got) > len(expected)
                else "The graph must find the history, and then the new text as a HumanMessage.",
                expected=describe(expected),
                got=describe(got),
            )
        expected.append(AIMessage(f"You said: {line}"))


@take_turn.criterion("starts a thread in English, and then leaves its language alone")
def _keeps_the_language(answer: Answer) -> None:
    listener = _Listener(answer)
    first = listener.hear("maya", "Speak Welsh").get("language")
    expect(first, "English", "A new thread has no language until the input gives it one.")
    second = listener.hear("maya", "Diolch.").get("language")
    expect(second, "Welsh", "The starting value was sent again, and overwrote the saved one.")
    other = listener.hear("omar", "Hello.").get("language")
    expect(other, "English", "Each new thread starts in English, whatever others have chosen.")
    listener.graph.update_state(_on("lena"), {"language": "German"}, "reply")
    emptied = listener.hear("lena", "Hallo.").get("language")
    expect(emptied, "German", "A thread may have a saved language although it has no messages.")


full_transcript = Exercise(
    "full_transcript",
    hints=[
        "`graph.get_state_history(config)` yields snapshots, newest first. Each has `.values`.",
        "Go through them oldest first, and put each message in a dictionary under its id. A "
        "dictionary keeps a key's first place and its last value.",
    ],
    errors={
        "not reversible|not subscriptable": "get_state_history gives a generator. Make a list.",
        "unhashable type": "A message cannot be a key or go in a set. Its id can.",
    },
)


def _said(number: int, text: str = "") -> BaseMessage:
    kind = HumanMessage if number % 2 else AIMessage
    return kind(text or f"Line {number}.", id=f"m{number}")


def _forgetful(rng: Random) -> Case:
    """Each run adds two messages. Most remove the two before."""
    runs = []
    for first in range(7, 7 + 2 * rng.randint(2, 4), 2):
        gone = [first - 2, first - 1] if first > 7 and rng.random() < 0.8 else []
        runs.append([_said(first), _said(first + 1), *(RemoveMessage(f"m{n}") for n in gone)])
    return {"runs": runs}


def _judge_transcript(answer: Answer, runs: list[list[BaseMessage]]) -> None:
    """A run's first message is its input, and the rest are its node's update."""
    updates = iter([[], *(run[1:] for run in runs)])
    builder = StateGraph(MessagesState).add_node("edit", lambda state: {"messages": next(updates)})
    graph: Any = builder.add_edge(START, "edit").compile(InMemorySaver())
    graph.invoke({"messages": [_said(99, "Another thread.")]}, _on("maya"))
    for run in runs:
        graph.invoke({"messages": run[:1]}, _on("case-7"))
    written = [m for run in runs for m in run if not isinstance(m, RemoveMessage)]
    expected = list({message.id: message for message in written}.values())
    got = expect_messages(answer(graph, _on("case-7")))
    ids, expected_ids = [m.id for m in got], [m.id for m in expected]
    if len(set(ids)) < len(ids):
        why = "A message stands in many checkpoints. Keep one for each id."
    elif set(ids) - set(expected_ids):
        why = "This is from another thread. Use the graph and the config that were passed in."
    elif set(ids) != set(expected_ids):
        why = (
            "Every id in any checkpoint counts, not just those in the latest. Two messages with "
            "the same text are still two."
        )
    elif ids != expected_ids:
        why = "The order is wrong. The history comes newest first."
    else:
        why = "A message that was replaced appears in its latest version."
    expect(got, expected, why)


full_transcript.criterion(
    "gives every message once, in order, removed ones too",
    examples=[
        {"runs": []},
        {"runs": [[_said(1), _said(2)], [_said(3), RemoveMessage("m1")]]},
        {"runs": [[_said(1, "Yes."), _said(2)], [_said(3, "Yes."), RemoveMessage("m3")]]},
    ],
    generate=_forgetful,
    count=2,
    points=2,
)(_judge_transcript)

full_transcript.criterion(
    "gives a replaced message in its latest version",
    examples=[
        {
            "runs": [
                [_said(1), _said(2), _said(1, "Line 1, edited.")],
                [_said(3), RemoveMessage("m1")],
            ]
        }
    ],
)(_judge_transcript)


build_lasting_agent = Exercise(
    "build_lasting_agent",
    hints=[
        "There are three counts. `turns` and the hand-offs last as long as the thread. The model "
        "calls last for one run.",
        "Begin each run with a node that adds one to `turns` and sets the calls to 0. The router "
        "after it looks at the hand-offs, and the router after the tools looks at the calls.",
        'Use plain keys, and read them with `state.get("turns", 0)`. With `operator.add`, writing '
        "0 resets nothing.",
    ],
    errors={
        "^KeyError": "On a new thread a plain key is absent. Read it with state.get(), and see "
        "that the schema declares it, or what you write to it is dropped.",
        "^GraphRecursionError": "The breaker never trips. Does the count of calls grow?",
    },
)

_HAND_OFF = "I will ask a colleague to look at this."
_WAITING = "A colleague has your case and will reply soon."
_EXACTLY = "A model that keeps asking for tools is called exactly max_calls times."
_SHUT_OUT = "The model was shut out before the thread's second hand-off."


class _Desk:
    """The learner's agent, on a model that wants a given number of tool rounds in each turn."""

    def __init__(self, answer: Answer, max_calls: int) -> None:
        self.answer, self.max_calls = answer, max_calls
        self.model, self.saver = offline_model([self.respond] * 200), InMemorySaver()
        self.requests = self.model.provider.requests
        self.rounds_left = 0
        self.restart()

    def restart(self) -> None:
        built = self.answer(self.model, [lookup_order], self.saver, self.max_calls)
        self.graph = expect_graph(built)
        if self.graph.checkpointer is not self.saver:
            raise Wrong("Compile the graph with the checkpointer that was passed in.")

    def respond(self, request: Any) -> AIMessage:
        if request.tools != [lookup_order.name]:
            return AIMessage("I was not told of the tools.")
        self.rounds_left -= 1
        call_id = f"call_{len(self.requests)}"
        return asking_for([call_id]) if self.rounds_left >= 0 else AIMessage("Done.")

    async def turn(self, rounds: int, thread: str = "maya") -> tuple[dict[str, Any], int]:
        """The state after the turn, and how often the model was called in it."""
        self.rounds_left, before = rounds, len(self.requests)
        states = await states_of(self.graph, {"messages": [HumanMessage("Help.")]}, thread)
        if any(not request.tools for request in self.requests):
            raise Wrong("The model was not told of the tools. Use bind_tools(tools).")
        return states[-1], len(self.requests) - before


def _expect_ending(state: dict[str, Any], text: str, why: str) -> None:
    *earlier, last = expect_messages(state["messages"])
    if gist([last]) == gist([AIMessage(text)]):
        return
    if last.text == text and last.type == "human":
        why = "A bare string becomes a HumanMessage. Make an AIMessage of it."
    elif last.type != "ai" and any(message.text == text for message in earlier):
        why += " A message object that is used twice replaces itself, so make a new one each time."
    raise Wrong(why, expected=describe(AIMessage(text)), got=describe(last))


@build_lasting_agent.criterion("remembers each thread, and counts its turns")
async def _remembers(answer: Answer) -> None:
    desk = _Desk(answer, max_calls=9)
    first, _ = await desk.turn(rounds=1)
    expected = "[human, ai(call_1), tool(call_1), ai]"
    expect(outline(first["messages"]), expected, "A run adds each reply and result.", show=str)
    other, _ = await desk.turn(rounds=0, thread="omar")
    desk.restart()
    second, _ = await desk.turn(rounds=0)
    sent = [message for message in desk.requests[-1].messages if message.type != "system"]
    if gist(sent) != gist([*first["messages"], HumanMessage("Help.")]):
        raise Wrong("The model must be sent the thread's whole history.", sent=outline(sent))
    expect(
        [state.get("turns") for state in (first, other, second)],
        [1, 1, 2],
        "turns goes up by one in each run, and each thread has its own, in its state.",
        show=lambda turns: "Maya: {}, then Omar: {}, then Maya: {}".format(*turns),
    )


@build_lasting_agent.criterion(
    "hands off after max_calls, with every call answered",
    examples=[{"max_calls": 1}],
    generate=lambda rng: {"max_calls": rng.randint(2, 4)},
    count=1,
)
async def _trips(answer: Answer, max_calls: int) -> None:
    state, calls = await _Desk(answer, max_calls).turn(rounds=99)
    expect(calls, max_calls, _EXACTLY, show="calls: {}".format)
    _expect_ending(state, _HAND_OFF, "When the calls run out, the run ends with HAND_OFF.")
    kinds = [message.type for message in state["messages"]]
    why = "Run the last call's tools first. An unanswered call breaks the thread for good."
    expect(kinds, ["human", *["ai", "tool"] * max_calls, "ai"], why)


@build_lasting_agent.criterion("gives every turn a fresh allowance", points=2)
async def _resets(answer: Answer) -> None:
    desk = _Desk(answer, max_calls=2)
    for number, rounds in enumerate([1, 1, 99, 1]):
        state, calls = await desk.turn(rounds)
        why = (
            "A later turn did not get its max_calls calls. The count must start again in each run."
            if number
            else "The last call that is allowed may still give the answer."
        )
        mistakes = {_EXACTLY: 3} | (
            {_SHUT_OUT: 0} if state["messages"][-1].text == _WAITING else {}
        )
        expect(calls, 2, why, mistakes, show="calls: {}, with max_calls = 2".format)
        if rounds == 1:
            _expect_ending(state, "Done.", why)


@build_lasting_agent.criterion("leaves a thread to a colleague after two hand-offs")
async def _gives_way(answer: Answer) -> None:
    desk = _Desk(answer, max_calls=1)
    for rounds in (99, 0, 99):
        state, calls = await desk.turn(rounds)
        if not calls:
            raise Wrong(_SHUT_OUT)
        if rounds:
            _expect_ending(state, _HAND_OFF, "Each hand-off ends its run with HAND_OFF.")
    desk.restart()
    for turns in (4, 5):
        state, calls = await desk.turn(rounds=0)
        if calls:
            raise Wrong("The model was called after two hand-offs. That count lasts, in the state.")
        _expect_ending(state, _WAITING, "After two hand-offs, each run adds WAITING.")
        expect(state.get("turns"), turns, "A turn that only gets WAITING is counted too.")
    other, _ = await desk.turn(rounds=0, thread="omar")
    _expect_ending(other, "Done.", "One thread's hand-offs must not affect another.")
