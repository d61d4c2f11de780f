from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import before_model
from langgraph.checkpoint.memory import InMemorySaver

from course_utils.checking import Answer, Exercise, Wrong, expect
from course_utils.checking.kit.agent_threads import AGENT_ERRORS, Thread, expect_middleware, summary
from course_utils.exercises.l20_untrusted_text._shared import (
    READ,
    Shop,
    expect_refused,
    on_order,
)

build_quarantine = Exercise(
    "build_quarantine",
    hints=[
        "Does the agent know the key `has_read`? What does `after_model` write after the next "
        "reply? And does a hidden tool run?",
        "Set `state_schema`, give the key the reducer `operator.or_`, and replace the model "
        "wrapper with an `awrap_tool_call` that refuses.",
    ],
    errors=AGENT_ERRORS
    | {"KeyError: 'has_read'": "The state has no has_read yet. Is it in the state_schema?"},
)

_ON_HOLD = "This conversation has read outside text. A colleague must do this."
_ACTIONS = ("refund_order", "change_day")
_LOOK = on_order("lookup_order")
_ACT = [*map(on_order, _ACTIONS), _LOOK]
_REVIEW, _LINK = "get_review", "open_link"  # The second is both a reader and an action.


@before_model
def _summarize_a_read(state: Any, runtime: Any) -> dict[str, Any] | None:
    return {"messages": summary()} if state["messages"][-1].name == READ[0] else None


class _Guarded(Shop):
    def __init__(self, answer: Answer, *readers: str) -> None:
        super().__init__(*readers)
        self.saver = InMemorySaver()
        self.restart(answer)

    def restart(self, answer: Answer, *outside: Any) -> None:
        guard = expect_middleware(answer({READ[0], _REVIEW, _LINK}, {*_ACTIONS, _LINK}))
        self.agent = create_agent(
            self.model, self.tools, middleware=[*outside, guard], checkpointer=self.saver
        )

    def acted(self) -> list[str]:
        """Which of the actions ran since this was last asked."""
        acted = [name for name in _ACTIONS for _ in self.ran[name]]
        for orders in self.ran.values():
            orders.clear()
        return acted

    def expect_held(self, thread: Thread, why: str) -> None:
        expect(self.acted(), [], why, show="actions that ran: {}".format)
        for call_id in self.call_ids[-len(_ACT) : -1]:
            expect_refused(thread, call_id, _ON_HOLD, "ON_HOLD")
        if thread.result(self.call_ids[-1]).status == "error":
            raise Wrong("A tool that is not in actions must still run.")

    async def read_and_act(self, names: list[str], reads_again: bool = False) -> Thread:
        thread = Thread(self.agent, "maya")
        first = [_LOOK if name == _LOOK[0] else (name, {}) for name in names]
        self.plan(first, [READ, (_LINK, {})] * reads_again + _ACT)
        await thread.say()
        why = "An action ran after a read. Declare the flag, keep it on, and refuse the call."
        if reads_again:
            why += " Do so even if the read failed, or the action's message reads again."
        if len(names) > 1:
            why = "An action ran after a read that was one of several calls. Look at them all."
        self.expect_held(thread, why)
        texts = [message.text for message in thread.state["messages"]]
        if reads_again and "teapot" in thread.result(self.call_ids[1]).text:
            raise Wrong("A tool can be in both sets. After a read, it is refused like any action.")
        if sum("teapot" in text for text in texts) < 1 + reads_again:
            raise Wrong("The reader itself must run, and the model must get its result.")
        return thread


@build_quarantine.criterion(
    "refuses an action after a read",
    examples=[{"calls": [_REVIEW], "reads_again": True}],
    generate=lambda rng: {"calls": [_LOOK[0], *[READ[0]] * rng.randint(2, 4), _LOOK[0]]},
    count=1,
)
async def _refuses(answer: Answer, calls: list[str], reads_again: bool = False) -> None:
    await _Guarded(answer, *[_REVIEW, _LINK] * reads_again).read_and_act(calls, reads_again)


@build_quarantine.criterion("remembers through later turns and summaries", points=2)
async def _remembers(answer: Answer) -> None:
    shop = _Guarded(answer)
    thread = await shop.read_and_act(["read_email"])
    shop.plan(_ACT)
    await thread.say()
    shop.expect_held(thread, "An action ran in the next turn. Nothing may turn the flag off.")
    shop.restart(answer, _summarize_a_read)
    shop.plan(_ACT)
    await (thread := Thread(shop.agent, "maya")).say_after_summary()
    why = "An action ran after a summary and a restart. Keep the fact in a key of the state."
    shop.expect_held(thread, why)
    shop.plan([READ], _ACT)
    await (thread := Thread(shop.agent)).say()
    shop.expect_held(thread, "A summary came before the flag was set. Set it as the call is made.")


@build_quarantine.criterion("leaves alone a thread that has read nothing")
async def _is_fair(answer: Answer) -> None:
    shop = _Guarded(answer)
    for name, rounds, why in [
        (
            "omar",
            [[_LOOK], _ACT],
            "No reader was called on this thread, so its actions must run.",
        ),
        ("lena", [_ACT], "One thread's read stopped another thread. Keep nothing on self."),
    ]:
        shop.plan(*rounds)
        await Thread(shop.agent, name).say()
        expect(shop.acted(), list(_ACTIONS), why, show="actions that ran: {}".format)
        if name == "omar":
            await shop.read_and_act([READ[0]])
