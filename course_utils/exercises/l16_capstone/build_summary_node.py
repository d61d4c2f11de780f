from contextlib import suppress
from random import Random
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.graph import START, MessagesState, StateGraph

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, outline
from course_utils.checking.kit.conditions import PADDING, REAL_MESSAGES, dressed, scripted_model
from course_utils.checking.kit.faults import ServiceError
from course_utils.checking.kit.graphs import arun
from course_utils.exercises.l16_capstone._shared import MustAwait, about_orders
from course_utils.model import CutStream

build_summary_node = Exercise(
    "build_summary_node",
    hints=[
        "Two of the faults are rows of lesson 6's recap. For the third, ask what happens when the "
        "provider answers 500.",
        'Cut at the index of the last message whose `type` is `"human"`, put '
        '`state.get("summary", "")` in the request, and return `{}` from an `except Exception`.',
    ],
    errors={
        "^OpenAI|^ServiceError": "The summary failed, and took with it a turn that had gone "
        "well. Catch any Exception.",
        "^IndexError": "The latest turn may be the only one, with nothing before it.",
        "KeyError: 'summary'": "There is no summary until the first one is written.",
    },
)


_RESULT = "Shipped."


class _SummaryState(MessagesState):
    summary: str


def _history(rng: Random, texts: int = 4) -> Case:
    said = [f"note {number}" for number in rng.sample(range(100, 999), texts)]
    return {"earlier": f"fact {rng.randint(100, 999)}", "said": said}


class _Fails(BaseCallbackHandler):
    """Makes a model raise an error that is not the OpenAI client's."""

    raise_error = True

    def __init__(self, error: BaseException) -> None:
        self.error = error

    def on_llm_end(self, *_: Any, **__: Any) -> None:
        raise self.error


class _Stopped(BaseException):
    """Like CancelledError, it is not an `Exception`."""


def _round(call_id: str, result: str = _RESULT) -> list[Any]:
    return [
        about_orders(("lookup_order", "A1", call_id)),
        ToolMessage(result, tool_call_id=call_id),
    ]


def _thread(said: list[str], left_open: bool = False, rounds: int = 1) -> list[Any]:
    """`said` is what the older turns say. The last turn has this many `rounds` of calls."""
    history: list[Any] = [(HumanMessage, AIMessage)[at % 2](text) for at, text in enumerate(said)]
    if len(said) > 2:
        history[-1:-1] = _round("c1")
    if left_open:
        history[1] = about_orders(("refund_order", "A1", "c0"))
    history.append(HumanMessage("And now?"))
    for number in range(rounds):
        history += _round(f"c{number + 2}", "Packed.")
    return dressed([*history, AIMessage("Done.")])


class _Node:
    """The learner's node, alone in a graph."""

    def __init__(self, answer: Answer) -> None:
        self.reply: Any = None
        self.model = scripted_model([lambda _: self.reply] * 40)
        self.awaited = MustAwait(self.model)
        builder = StateGraph(_SummaryState).add_node("summarize", answer(self.model))
        self.graph: Any = builder.add_edge(START, "summarize").compile()

    async def run(self, history: list[Any], reply: Any = "New.", **state: str) -> tuple[Any, ...]:
        """The history, the state that results, and all the text that the model was sent."""
        raises = isinstance(reply, BaseException)
        self.reply = "New." if raises else reply
        self.model.callbacks[:] = [_Fails(reply) if raises else self.awaited]
        (requests := self.model.provider.requests).clear()
        result = await arun(self.graph, {"messages": history, **state})
        self.awaited.verify()
        return history, result, " ".join(m.text for it in requests for m in it.messages)


@build_summary_node.criterion(
    "extends the earlier summary",
    generate=lambda rng: _history(rng, 24),
    count=1,
    also=REAL_MESSAGES,
)
async def _extends(answer: Answer, earlier: str, said: list[str]) -> None:
    earlier = dressed(HumanMessage(earlier)).text.strip()
    reply = f"{PADDING}New."
    history, result, sent = await _Node(answer).run(_thread(said), reply, summary=earlier)
    if earlier not in sent:
        raise Wrong("The model was not shown the earlier summary.", sent=describe(sent))
    leaving = [it.text.strip() for it in history[:-4] if it.type != "tool"]
    if not all(text in sent for text in leaving):
        raise Wrong("The model was not shown the messages that go.", sent=describe(sent))
    if _RESULT not in sent:
        raise Wrong("A tool's result was removed, and the model never saw it.", sent=describe(sent))
    if sorted(said, key=sent.rindex) != said:
        raise Wrong("The model was shown the messages out of order.", sent=describe(sent))
    if "And now?" in sent:
        raise Wrong("The latest turn stays, so leave it out of the request.", sent=describe(sent))
    expect(result["summary"], reply, "The text of the model's answer is the new summary.")


@build_summary_node.criterion(
    "keeps the whole last turn", generate=lambda rng: _history(rng, 14), count=1
)
async def _cuts(answer: Answer, earlier: str, said: list[str]) -> None:
    node = _Node(answer)
    history, result, _ = await node.run(_thread(said))
    orphan = {"The last two messages begin with a result whose call is gone.": history[-2:]}
    why = "Remove all that comes before the latest HumanMessage, and nothing else."
    expect(result["messages"], history[-4:], why, orphan, show=outline)
    history, result, _ = await node.run(_thread(["And now?"] * 4, rounds=5))
    why = "The customer said the same thing twice. Find her latest message by its place."
    if len(result["messages"]) < 12:
        why = "The last turn may be long. Keep all of it, from the latest HumanMessage on."
    expect(result["messages"], history[-12:], why, show=outline)
    history, result, sent = await node.run(_thread(said[:2], left_open=True, rounds=0))
    refused = "An old call has no result, so the provider refuses these messages. Send their text."
    if not sent:
        refused = "Even one old turn is summarized and removed."
    why = "Remove all before the latest HumanMessage, even a call that has no result."
    expect(result["messages"], history[-2:], why, {refused: history}, show=outline)
    history, result, _ = await node.run(_thread([]))
    expect(result["messages"], history, "A thread's only turn stays whole.", show=outline)


@build_summary_node.criterion("changes nothing if the model fails", generate=_history, count=1)
async def _survives(answer: Answer, earlier: str, said: list[str]) -> None:
    node = _Node(answer)
    for fault in (500, CutStream(), ServiceError("The gateway is closed.")):
        history, result, _ = await node.run(_thread(said), fault, summary=earlier)
        why = "With no new summary, the old messages are the only record. Keep them."
        expect(result["messages"], history, why, show=outline)
        expect(result["summary"], earlier, "With no new summary, the earlier one must stay.")
    with suppress(_Stopped):
        await node.run(_thread(said, rounds=0), _Stopped())
        raise Wrong("This would catch a cancellation too. Catch Exception, and nothing wider.")
