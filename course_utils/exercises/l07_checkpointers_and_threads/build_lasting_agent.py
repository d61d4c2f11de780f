from typing import Any

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver

from course_utils.checking import Answer, Exercise, Wrong, describe, expect, expect_graph, outline
from course_utils.checking.kit.histories import asking_for, expect_messages, gist, states_of
from course_utils.model import offline_model
from course_utils.shop import lookup_order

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
