"""Each criterion judges one endpoint, and asks as little as it can of the others."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from langchain_core.callbacks import AsyncCallbackHandler
from langchain_core.messages import AIMessage

from course_utils.checking import Answer, Exercise, Wrong, describe, expect
from course_utils.checking.kit.apps import (
    APP_ERRORS,
    MAYA,
    OMAR,
    SORRY,
    accepted,
    transcribed,
)
from course_utils.checking.kit.conditions import BLOCKS
from course_utils.checking.kit.restarts import earlier_process
from course_utils.checking.kit.streams import Reader, comes_true
from course_utils.checking.trial import changing
from course_utils.exercises.l16_capstone._shared import (
    SUMMARY,
    Shop,
    about_orders,
    some_orders,
)
from course_utils.exercises.l16_capstone._visit import Visit
from course_utils.scaffold.serving import MANAGER_TOKEN

open_app = Exercise(
    "open_app",
    hints=[
        "Begin with your `build_chat_app` from lesson 12, inside `async with "
        "AsyncSqliteSaver.from_conn_string(path) as saver:`, and end with `yield app`.",
        "Both streaming endpoints do the same with different inputs, a message or a `Command`. "
        "Write one async generator that passes on `customer_events(agent, inputs, config)`, and "
        "then looks at `aget_state(...).interrupts`.",
        "Give each streaming endpoint a dependency that takes the thread's lock and yields inside "
        "it. The manager's tests the waiting question there. Do not take the lock again in the "
        "run. Before a message, resume with a rejection for each question that is still open.",
    ],
    errors={
        **APP_ERRORS,
        "^OpenAIAPIError|^ZeroDivisionError": "The run's exception broke the connection. Catch it, "
        "and send error and done.",
        "didn't yield": "open_app must yield the app.",
        "no active connection|closed database": "The saver was closed. Yield the app inside its "
        "async with.",
    },
)


_STALLING = "Well STALL then."
_FAILED = {"error": {"text": SORRY}}


def _conversation(name: str) -> Callable[[Any], None]:
    """Register `play(visit, *order numbers)`. If it fails, the feedback has its transcript."""

    def register(play: Any) -> None:
        @open_app.criterion(name, generate=some_orders, count=1)
        async def judge(answer: Answer, orders: dict[str, Any]) -> None:
            with (
                TemporaryDirectory(ignore_cleanup_errors=True) as folder,
                transcribed(open_app.errors) as transcript,
            ):
                path = Path(folder) / "threads.db"
                await play(Visit(answer, Shop(orders), path, transcript), *orders)

    return register


def _unlogged() -> AbstractContextManager[None]:
    """For a planned fault, whose traceback would crowd the learner's own out of the feedback."""
    return changing(patch.object(logging.Logger, "callHandlers", lambda *_: None))


def _many_lookups(order_id: str) -> AIMessage:
    """Enough calls that a thread's second turn ends with a summary."""
    return about_orders(*(("lookup_order", order_id, call_id) for call_id in "abcd"))


def _said(*texts: str) -> list[dict[str, str]]:
    return [{"role": ("human", "ai")[at % 2], "text": text} for at, text in enumerate(texts)]


@_conversation("the page: serves it to anyone, and a thread to no stranger")
async def _page(visit: Visit, *_: str) -> None:
    async with visit.open() as client:
        await client.expect_page()
        statuses = [await client.status("/threads", token) for token in (None, MANAGER_TOKEN)]
        expect(statuses, [401, 401], "POST /threads answers 401 to all but a customer.")


@_conversation("messages: streams each reply or failure, and no summary")
async def _faults(visit: Visit, mine: str, *_: str) -> None:
    script = about_orders(("lookup_order", mine, "first")), _many_lookups(mine), "Back\n🍵"
    async with visit.open(*script) as client:
        thread = await client.new_thread()
        visit.shop.fault = ZeroDivisionError("A bug in the shop's code.")
        with _unlogged():
            said = await client.say(thread, f"Where is {mine}? (The tool has a bug.)")
        expect(said, _FAILED, "A run that fails gives an error event with the text SORRY.")
        visit.shop.fault = ConnectionError("The order system is down.")
        said = await client.say(thread, "Try again. (The order system is down.)")
    reply = script[-1]
    known = {
        "No token came. Does your filter have the name of your model's node?": {},
        "The summary's tokens reached the customer. Filter by node.": {"reply": reply + SUMMARY},
        "This turn should end with a reply, though the last one failed. Log the error to see what "
        "was raised.": _FAILED,
    }
    why = "The tokens are the model's reply, without the tools' results."
    expect(said, {"reply": reply}, why, known)
    visit.expect_limit()


@_conversation("messages: come from the owner, take turns, and stop when she leaves")
async def _turns(visit: Visit, *_: str) -> None:
    async with visit.open(_STALLING) as client:
        hers, her_other = await client.new_thread(), await client.new_thread()
        await visit.expect_private(hers, "/messages", text="Hi")
        async with visit.stalled(f"{hers}/messages", MAYA, text="Slowly") as stall:
            await visit.send(her_other, "Hi,\n you")
            expect(stall.outcomes, [], "Her other thread had to wait. Give each its own lock.")
            why = "Each message runs, just as it was sent, on the thread that its path names."
            expect(visit.heard(), ["Hi,\n you"], why)
        one, two = (asyncio.create_task(visit.send(hers, text)) for text in ("One", "Two"))
        await asyncio.wait([one, two], return_when=asyncio.FIRST_COMPLETED)
        await asyncio.gather(one, two, visit.send(hers, "Three"))
    why = "Maya's messages overlapped. Unless their runs take turns, on one lock, one is lost."
    expect(sorted(set(visit.heard()) - {"Slowly"}), ["One", "Three", "Two"], why)


@_conversation("the thread: shows its owner the whole conversation")
async def _shows(visit: Visit, mine: str, *_: str) -> None:
    looking = _many_lookups(mine)
    looking.content = "Wait"
    async with visit.open("Hello", looking, "Hello") as client:
        visit.model.output_version = "v1"  # In blocks. A second trial would start a second app.
        thread = await client.new_thread()
        why = "A new thread shows no messages, and None for its approval."
        expect(await client.shown(thread), {"messages": [], "approval": None}, why)
        await visit.expect_private(thread)
        for text in ("Hi", "Hi"):
            await visit.send(thread, text)
        got = (await client.shown(thread)).get("messages")
    if "'type': 'text'" in str(got):
        raise Wrong(BLOCKS.diagnosis, got=describe(got))
    said = [*_said("Hi", "Hello", "Hi", "Wait"), {"role": "ai", "text": "Hello"}]
    cut = "The summary removed the first turn from the state. Show the transcript."
    why = "A thread shows each human and AI message that has text, once, in order."
    expect(got, said, why, {cut: said[2:]})


@_conversation("approval: lets only the manager decide, and only on what is waiting")
async def _decides(visit: Visit, mine: str, other: str, _: str) -> None:
    async with visit.open() as client:
        thread = await client.new_thread()
        why = "A decision is a 409 unless the snapshot has interrupts."
        expect(await visit.decide(thread, mine), 409, why)
        why = "A run that pauses sends an approval event with the interrupt's value."
        got = await client.say(thread, f"Refund {mine} and {other}.")
        expect(got, {"approval": {"order_id": mine}}, why)
        why = "A customer was not refused when she approved her own refund."
        expect(await visit.decide(thread, mine, token=MAYA), 401, why)
        why = "The manager approved one order while another was waiting."
        for wrong_order in (other, mine[:-1]):
            expect(await visit.decide(thread, wrong_order), 409, why)
        why = "A resumed run may pause again, and then it sends the next approval event."
        got = await client.decide(thread, order_id=mine, action="reject")
        expect(got, {"approval": {"order_id": other}}, why)
        visit.after_tools, path = _STALLING, f"{thread}/approval"
        async with visit.stalled(path, MANAGER_TOKEN, order_id=other, action="approve"):
            pass
    visit.expect_paid([other], "The approved refund is paid, and the rejected one is not.")
    visit.expect_limit()


class _Pause(AsyncCallbackHandler):
    """Holds the model's first call for long enough that a run which does not wait gets ahead."""

    def __init__(self) -> None:
        self.begun = asyncio.Event()

    async def on_llm_end(self, *_: Any, **__: Any) -> None:
        if not self.begun.is_set():
            self.begun.set()
            for _turn in range(25):
                await asyncio.sleep(0.002)


class _Paced(AsyncCallbackHandler):
    """Ends the model's first call only when a token of it has reached the reader."""

    def __init__(self) -> None:
        self.reader, self.held_back = Reader(), False

    async def on_llm_end(self, *_: Any, **__: Any) -> None:
        if not self.held_back:
            self.held_back = not await comes_true(lambda: "token" in dict(self.reader.got))


@_conversation("approval: pays just what was approved, whatever comes in between")
async def _races(visit: Visit, mine: str, other: str, _: str) -> None:
    third = "A1999"
    visit.shop.orders[third] = visit.shop.orders[mine] | {"total": 50}
    async with visit.open() as client:
        thread = await client.new_thread()
        await visit.send(thread, f"Refund {mine}, {other}, {third} and {third}.")
        visit.transcript.append("(a double click)")
        path, body = f"{thread}/approval", {"order_id": mine, "action": "approve"}
        clicks = await asyncio.gather(*(client.request(path, MANAGER_TOKEN, **body) for _ in "12"))
        for click in clicks:
            if click.status_code in (404, 405, 422):
                accepted(click)
        statuses = [click.status_code for click in clicks]
        if not {200} <= set(statuses) <= {200, 409}:
            why = "Of two approvals at once, one resumes the run and the other is a 409."
            raise Wrong(why, got=describe(statuses))
        if any(third in click.text for click in clicks if click.is_success):
            raise Wrong(
                "Two approvals of one refund came at once, and the second approved the next. "
                "Take the lock before you test what is waiting, and hold it through the run."
            )

        paced, text = _Paced(), f"Refund just {mine}. Never mind."
        visit.model.callbacks = [paced]
        events = await client.events(f"{thread}/messages", MAYA, paced.reader, text=text)
        stream = "".join(data["text"] for name, data in events if name == "token")
        why = "The customer wrote while a second refund waited. "
        if not visit.shop.paid:
            why += "The first was approved, and is never paid. Finish that run before her message."
        else:
            why += "Only the first was approved. Reject what is still open."
        visit.expect_paid([mine], why)
        expect(visit.heard()[-1:], [text], "Then her new message needs its own reply.")
        if "Done" not in stream:
            raise Wrong("The refund was paid, and nobody told her. Stream the old turn's end too.")
        if "done" in dict(events[:-1]) or "Sure" not in stream:
            raise Wrong("One stream holds the old turn's end, her own reply, and only then done.")
        why = "Her new message led to a refund of its own, so its stream ends with that approval."
        expect(dict(events).get("approval"), {"order_id": mine}, why)
        if paced.held_back:
            raise Wrong("The old turn's tokens were held back. Send each as it arrives.")
        if 30 in visit.limits:  # With no limit anywhere, other criteria have said so.
            visit.expect_limit()

        pause, visit.after_tools = _Pause(), "Paid"
        visit.model.callbacks = [pause]
        deciding = asyncio.create_task(client.decide(thread, **body))
        deciding.add_done_callback(lambda _: pause.begun.set())
        await pause.begun.wait()
        got, _thanks = await asyncio.gather(deciding, visit.send(thread, "Thanks."))
        why = "A decision streams the rest of the turn, and no summary."
        expect(got, {"reply": "Paid"}, why)
        prompt = [message.text for message in visit.model.provider.requests[-1].messages]
        if "Paid" not in prompt:
            raise Wrong(
                "The customer wrote while a decision's run was under way, and the two runs "
                "overlapped. Both need the same lock, held until the stream ends."
            )
        if other not in " ".join(prompt):
            raise Wrong("The order number must reach the model, though the summary lost it.")
        why = "No approval was waiting, so a decision is a 409."
        expect(await visit.decide(thread, mine), 409, why)


@_conversation("a restart: keeps the owners, and a waiting refund")
async def _restart(visit: Visit, mine: str, *_: str) -> None:
    with earlier_process(visit.answer) as earlier:
        async with visit.open(answer=earlier) as client:
            thread, unused = await client.new_thread(), await client.new_thread(OMAR)
            await visit.send(thread, f"Refund {mine}.")
    async with visit.open(500) as client:
        why = "After a restart, Omar got into Maya's thread."
        expect(await client.status(f"{thread}/messages", OMAR, text="Hi"), 404, why)
        with _unlogged():
            his = await client.request(f"{unused}/messages", OMAR, text="Hi")
        if his.status_code == 404:
            raise Wrong("After a restart, Omar was refused. Is the owner saved with the thread?")
        why = "The provider answered 500. That too gives an error event with the text SORRY."
        expect(await client.turn_in(his), _FAILED, why)
        why = "Omar's message made his thread someone else's. Pass on the caller as customer."
        expect(await client.status(unused, MAYA), 404, why)
        if await client.new_thread() in (thread, unused):
            raise Wrong("After a restart, a saved thread's id was given out again.")
        why = "A thread shows the value of the interrupt that is waiting."
        expect((await client.shown(thread)).get("approval"), {"order_id": mine}, why)
        visit.after_tools = 500
        with _unlogged():
            got = await client.decide(thread, order_id=mine, action="approve")
        visit.expect_paid([mine], "After a restart, the manager's decision must resume the run.")
        why = "The provider answered 500 after the payment. A decision's stream reports that too."
        expect(got, _FAILED, why)
        why = "The question has been answered, so the thread shows None for its approval."
        expect((await client.shown(thread)).get("approval"), None, why)
