from contextlib import suppress
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from openai import APIError

from course_utils.checking import Answer, Exercise, Wrong, expect, expect_graph
from course_utils.checking.kit.calls import calling, tool_call
from course_utils.checking.kit.conditions import REAL_MESSAGES, dressed, scripted_model
from course_utils.checking.kit.graphs import expect_room, has_own_limit, on_thread, run
from course_utils.checking.kit.histories import expect_messages, history
from course_utils.checking.kit.replies import (
    expect_ending,
    expect_no_prompt,
    expect_offered,
    expect_said,
    expect_sent,
)
from course_utils.checking.kit.sharing import (
    AFTER_A_FAILURE,
    SHARED,
    among_others,
    next_reply,
    scripted,
)
from course_utils.checking.trial import current_trial
from course_utils.shop import check_stock, lookup_order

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
_EXACTLY = (
    "A model that keeps asking for tools is called exactly max_calls times, however many "
    "calls a reply holds."
)
# With no ids, so that the provider gives each call a new one.
_ONE_CALL = calling(tool_call("lookup_order", "", order_id="A1001"), text="One moment.")
_TWO_CALLS = calling(*_ONE_CALL.tool_calls * 2, text="One moment.")
_LONG_PAST = "ha" * 13
_SHUT_OUT = "The model was no longer called before the thread's second hand-off."


class _Desk:
    """The learner's agent, on a model that wants a given number of tool rounds in each turn."""

    def __init__(self, answer: Answer, max_calls: int, asking: AIMessage = _TWO_CALLS) -> None:
        self.answer, self.max_calls, self.asking = answer, max_calls, asking
        self.model, self.saver = scripted_model([next_reply] * 200), InMemorySaver()
        self.restart()

    def restart(self) -> None:
        built = self.answer(self.model, [check_stock, lookup_order], self.saver, self.max_calls)
        self.graph = expect_graph(built)
        if self.graph.checkpointer is not self.saver:
            raise Wrong("Compile the graph with the checkpointer that was passed in.")

    def turn(
        self, rounds: int, thread: str = "maya", text: str = "Help.", earlier: str = ""
    ) -> tuple[dict[str, Any], int]:
        """The state after the turn, and how often the model was called in it.

        `earlier` is the shape of past turns, which are quicker to send than to play.
        """
        with scripted([*[self.asking] * rounds, "Done."]) as requests:
            messages = [*history(earlier), dressed(HumanMessage(text))]
            state = run(self.graph, {"messages": messages}, on_thread(thread))
        for request in requests:
            expect_offered(request, [check_stock.name, lookup_order.name])
        expect_no_prompt(expect_messages(state.get("messages")))
        self.requests = requests
        return state, len(requests)


def _expect_spent(desk: _Desk, thread: str) -> Any:
    state, calls = desk.turn(rounds=99, thread=thread)
    expect(calls, desk.max_calls, _EXACTLY, show="calls: {}".format)
    expect_ending(state["messages"], _HAND_OFF, "When the calls run out, end with HAND_OFF.")
    return state


@build_lasting_agent.criterion("remembers each thread, and counts its turns", also=REAL_MESSAGES)
def _remembers(answer: Answer) -> None:
    desk = _Desk(answer, max_calls=9)
    first, _ = desk.turn(rounds=1)
    kinds = [message.type for message in first["messages"]]
    expect(kinds, ["human", "ai", "tool", "tool", "ai"], "A run adds each reply and each result.")
    found = lookup_order.invoke("A1001")
    why = "Each call's result is what its tool returned."
    expect([message.text for message in first["messages"][2:4]], [found] * 2, why)
    expect_sent(desk.requests[-1], [dressed(HumanMessage("Help.")), *first["messages"][1:-1]])
    if current_trial().conditions:  # Only the messages differ from the plain case.
        return
    other, _ = desk.turn(rounds=0, thread="omar")
    desk.restart()
    second, _ = desk.turn(rounds=0)
    expect_sent(desk.requests[-1], [*first["messages"], dressed(HumanMessage("Help."))])
    expect(
        [state.get("turns") for state in (first, other, second)],
        [1, 1, 2],
        "turns goes up by one in each run, and each thread has its own, in its state.",
        show=lambda turns: "Maya: {}, then Omar: {}, then Maya: {}".format(*turns),
    )


@build_lasting_agent.criterion(
    "hands off after max_calls, with every call answered",
    examples=[{"max_calls": 1}],
    generate=lambda rng: {"max_calls": rng.randint(2, 3)},
    count=1,
)
def _trips(answer: Answer, max_calls: int) -> None:
    desk = _Desk(answer, max_calls)
    state = _expect_spent(desk, "maya")
    kinds = [message.type for message in state["messages"]]
    why = "Run the last call's tools first. An unanswered call breaks the thread for good."
    expect(kinds, ["human", *["ai", "tool", "tool"] * max_calls, "ai"], why)
    if max_calls == 1:
        with scripted([503, "Done."]) as requests, suppress(APIError):
            run(desk.graph, {"messages": [HumanMessage("Help.")]}, on_thread("omar"))
        why = "A call that fails is still a call, so a retry may not go past max_calls."
        expect(len(requests), 1, why, show="calls: {}".format)
    elif has_own_limit(desk.graph):
        with scripted([_TWO_CALLS] * 30):
            given = "max_calls = 30, and a model that keeps asking for tools"
            expect_room(_Desk(answer, max_calls=30).graph, {"messages": history("h")}, given=given)


@build_lasting_agent.criterion("gives every turn a fresh allowance", points=2, also=SHARED)
def _resets(answer: Answer) -> None:
    if current_trial().conditions:
        fails_first = AFTER_A_FAILURE in current_trial().conditions
        # The second call is disturbed. Only an overlap needs a third to show its effect.
        busy = _Desk(answer, max_calls=2 if fails_first else 3, asking=_ONE_CALL)
        among_others(lambda thread: _expect_spent(busy, thread))
        if fails_first:
            turns = busy.graph.get_state(on_thread("maya")).values.get("turns")
            expect(turns, 2, "A run that failed is a run too.", show="turns: {}".format)
        return
    desk = _Desk(answer, max_calls=2)
    for number, rounds in enumerate([1, 99, 1]):
        state, calls = desk.turn(rounds)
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
            expect_ending(state["messages"], "Done.", why)
            expect_sent(desk.requests[-1], state["messages"][:-1])


@build_lasting_agent.criterion("leaves a thread to a colleague after two hand-offs")
def _gives_way(answer: Answer) -> None:
    desk = _Desk(answer, max_calls=1)
    for rounds in (99, 0, 99):
        state, calls = desk.turn(rounds)
        if not calls:
            raise Wrong(_SHUT_OUT)
        if rounds:
            expect_ending(state["messages"], _HAND_OFF, "Each hand-off ends its run with HAND_OFF.")
    desk.restart()
    for turns in (4, 5):
        before = state["messages"]
        state, calls = desk.turn(rounds=0)
        if calls:
            raise Wrong("The model was called after two hand-offs. That count lasts, in the state.")
        expect_ending(state["messages"], _WAITING, "After two hand-offs, each run adds WAITING.")
        expect(state.get("turns"), turns, "A turn that only gets WAITING is counted too.")
        why = "A run that gets WAITING adds the customer's message and WAITING, and nothing else."
        expect_said(state["messages"], [*before, HumanMessage("Help."), AIMessage(_WAITING)], why)
    other, _ = desk.turn(rounds=0, thread="omar", text=_HAND_OFF, earlier=_LONG_PAST)
    expect_ending(other["messages"], "Done.", "One thread's hand-offs must not affect another.")
    expect_sent(desk.requests[-1], [*history(_LONG_PAST), HumanMessage(_HAND_OFF)])
    if not desk.turn(rounds=0, thread="omar", text=_HAND_OFF)[1]:
        raise Wrong("The customer only quoted HAND_OFF, and that was counted as a hand-off.")
