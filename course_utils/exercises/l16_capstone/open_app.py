import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fastapi import FastAPI
from langchain_core.callbacks import AsyncCallbackHandler
from langchain_core.runnables import ensure_config

from course_utils.checking import Answer, Exercise, Wrong, describe, expect, expect_type
from course_utils.checking.kit.streams import comes_true, expect_success
from course_utils.checking.tracebacks import explain, unwrap
from course_utils.exercises.l16_capstone._shared import (
    SUMMARY,
    Shop,
    agent_model,
    calling,
    some_orders,
)
from course_utils.scaffold.serving import CHAT_PAGE, MANAGER_TOKEN, bearer, in_process, read_events

MAYA, OMAR = "demo-maya", "demo-omar"

open_app = Exercise(
    "open_app",
    hints=[
        "Begin with your `build_chat_app` from lesson 12, inside `async with "
        "AsyncSqliteSaver.from_conn_string(path) as saver:`, and end with `yield app`.",
        "Both streaming endpoints do the same with different inputs, a message or a `Command`. "
        "Write one async generator that takes the thread's lock, streams the tokens of your "
        "model's node, and then looks at `aget_state(...).interrupts`.",
        "Refuse in dependencies: one compares the saved `customer` with the caller, and one needs "
        "`Manager`, the `Decision` and a waiting interrupt. Keep the locks in a dictionary, with "
        "`async with locks.setdefault(thread_id, asyncio.Lock()):`.",
    ],
    errors={
        "^HTTPException|response already started": "The refusal came from inside the stream, "
        "after 200 OK. Raise it in a dependency.",
        "^OpenAIAPIError|^ZeroDivisionError": "The run's exception broke the connection. Catch it, "
        "and send error and done.",
        "didn't yield": "open_app must yield the app.",
    },
)


class _Visit:
    """A client of the learner's app, which keeps a transcript for the feedback."""

    def __init__(self, answer: Answer, orders: dict[str, Any], path: Path) -> None:
        self.answer, self.shop, self.path = answer, Shop(orders), path
        self.transcript: list[str] = []

    @asynccontextmanager
    async def running(self, *script: Any) -> AsyncIterator[None]:
        self.model = agent_model(script)
        self.transcript.append("(the app starts)")
        async with self.answer(self.model, self.shop, str(self.path)) as app:
            self.client = in_process(expect_type(app, FastAPI))
            yield

    async def new_thread(self, token: str = MAYA) -> str:
        response = await self.client.post("/threads", headers=bearer(token))
        return f"/threads/{expect_success(response).json()['thread_id']}"

    async def status(self, path: str, token: str, **body: str) -> int:
        method = "POST" if body or path == "/threads" else "GET"
        response = await self.client.request(method, path, json=body or None, headers=bearer(token))
        self.transcript.append(f"{token} sends {method} {body or ''}: {response.status_code}")
        return response.status_code

    async def shown(self, thread: str, token: str = MAYA) -> Any:
        response = await self.client.get(thread, headers=bearer(token))
        if response.status_code == 404:
            raise Wrong("The owner was refused their own thread. Is the owner saved with it?")
        return expect_success(response).json()

    def stream(self, path: str, token: str, **body: str) -> Any:
        self.transcript.append(f"{token}: {', '.join(body.values())}")
        return self.client.stream("POST", path, json=body, headers=bearer(token))

    async def say(self, thread: str, text: str, token: str = MAYA) -> dict[str, Any]:
        return await self._read(self.stream(f"{thread}/messages", token, text=text))

    async def decide(self, thread: str, action: str, order_id: str) -> dict[str, Any]:
        decision = {"action": action, "order_id": order_id}
        return await self._read(self.stream(f"{thread}/approval", MANAGER_TOKEN, **decision))

    async def _read(self, stream: Any) -> dict[str, Any]:
        """The tokens joined as "reply", and the data of an approval or an error."""
        async with stream as response:
            events = [event async for event in read_events(expect_success(response))]
        turn = {name: data for name, data in events if name in ("approval", "error")}
        if reply := "".join(data["text"] for name, data in events if name == "token"):
            turn["reply"] = reply
        self.transcript.append(f"  {describe(turn)}")
        if SUMMARY in reply:
            raise Wrong("The summary's tokens reached the customer. Filter by node.")
        if events[-1:] != [("done", {})] or "done" in dict(events[:-1]):
            raise Wrong("Every stream ends with one done event, whose data is {}.")
        return turn


def _conversation(name: str, points: int = 1) -> Callable[[Any], None]:
    """Register `play(visit, *order numbers)`. If it fails, the feedback has its transcript."""

    def register(play: Any) -> None:
        @open_app.criterion(name, generate=some_orders, count=1, points=points)
        async def judge(answer: Answer, orders: dict[str, Any]) -> None:
            with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
                visit = _Visit(answer, orders, Path(folder) / "threads.db")
                try:
                    await play(visit, *orders)
                except NotImplementedError:
                    raise
                except Exception as error:
                    wrong = explain(unwrap(error), open_app.errors)
                    wrong.rows = {"given": "\n".join(visit.transcript[-12:]), **wrong.rows}
                    raise wrong from None

    return register


@_conversation("carries on after a tool or the model fails")
async def _faults(visit: _Visit, mine: str, *_: str) -> None:
    first, second = (calling(("lookup_order", mine, call_id)) for call_id in ("c1", "c2"))
    async with visit.running(first, "It is down.", second, 500, "Back again.\n🍵"):
        page = expect_success(await visit.client.get("/"))
        if page.text != CHAT_PAGE or "html" not in page.headers["content-type"]:
            raise Wrong("GET / must give CHAT_PAGE, in an HTMLResponse.")
        thread, failed = await visit.new_thread(), {"error": {"text": SORRY}}
        visit.shop.fault = ConnectionError("The order system is down.")
        why = "The tokens are the model's reply, without the tools' results."
        expect(await visit.say(thread, f"Where is {mine}?"), {"reply": "It is down."}, why)
        visit.shop.fault = ZeroDivisionError("A bug in the shop's code.")
        why = "A run that fails gives an error event with the text SORRY."
        expect(await visit.say(thread, "Try again. (The tool has a bug.)"), failed, why)
        expect(await visit.say(thread, "Hello? (The provider answers 500.)"), failed, why)
        why = "After a failure, the thread must work again."
        expect(await visit.say(thread, "Hello?"), {"reply": "Back again.\n🍵"}, why)


@_conversation("lets only the manager decide, and pays no rejected refund")
async def _rejected(visit: _Visit, mine: str, other: str, _: str) -> None:
    async with visit.running(calling(("refund_order", mine, "c1")), "Sorry, no."):
        thread = await visit.new_thread()
        status = await visit.status(
            f"{thread}/approval", MANAGER_TOKEN, action="approve", order_id=mine
        )
        expect(status, 409, "A decision is a 409 unless the snapshot has interrupts.")
        why = "A run that pauses sends an approval event with the interrupt's value."
        expect(await visit.say(thread, f"Refund {mine}."), {"approval": {"order_id": mine}}, why)
        status = await visit.status(f"{thread}/approval", MAYA, action="approve", order_id=mine)
        expect(status, 401, "A customer was not refused when she approved her own refund.")
        status = await visit.status(
            f"{thread}/approval", MANAGER_TOKEN, action="approve", order_id=other
        )
        expect(status, 409, "The manager approved one order while another was waiting.")
        why = "A decision resumes the run, and the rest of the turn streams."
        expect(await visit.decide(thread, "reject", mine), {"reply": "Sorry, no."}, why)
        status = await visit.status(
            f"{thread}/approval", MANAGER_TOKEN, action="approve", order_id=mine
        )
        expect(status, 409, "No approval was waiting, so a decision is a 409.")
        expect(visit.shop.paid, [], "A rejected refund was paid.")


@_conversation("knows the order number at the end of a long chat")
async def _long_chat(visit: _Visit, mine: str, *_: str) -> None:
    limits = set()

    def reply(request: Any) -> str:
        limits.add(ensure_config()["recursion_limit"])
        return mine if any(mine in message.text for message in request.messages) else "Which?"

    async with visit.running(*[reply] * 20):
        thread = await visit.new_thread()
        for text in [f"It is {mine}.", "Hm.", "Well.", "I see.", "So.", "Which order was it?"]:
            turn = await visit.say(thread, text)
        expect(turn, {"reply": mine}, "The number must reach the model though the summary lost it.")
        if len((await visit.shown(thread))["messages"]) > 8:
            raise Wrong("The history was never summarized.")
        why = "A model that keeps calling tools needs a recursion_limit to stop it."
        expect(max(limits), 30, why)


@_conversation("serves two customers at once, and keeps them apart")
async def _two_customers(visit: _Visit, *_: str) -> None:
    async with visit.running(*[lambda request: f"Re: {request.messages[-1].text}"] * 3):
        hers, his = await visit.new_thread(MAYA), await visit.new_thread(OMAR)
        await asyncio.gather(
            visit.say(hers, "One"), visit.say(hers, "Two"), visit.say(his, "Three", OMAR)
        )
        texts = sorted(message["text"] for message in (await visit.shown(hers))["messages"])
        why = "Maya sent two messages at once. Unless their runs take turns, one is lost."
        expect(texts, ["One", "Re: One", "Re: Two", "Two"], why)
        said = [{"role": "human", "text": "Three"}, {"role": "ai", "text": "Re: Three"}]
        why = "A thread shows its own messages, and None when no approval is waiting."
        expect(await visit.shown(his, OMAR), {"messages": said, "approval": None}, why)
        for thread in (hers, "/threads/made-up"):
            statuses = [await visit.status(thread, OMAR)]
            statuses.append(await visit.status(f"{thread}/messages", OMAR, text="Hi"))
            expect(statuses, [404, 404], "A thread that is not the caller's own is a 404.")
        statuses = [await visit.status(path, "a-guess") for path in ("/threads", hers)]
        expect(statuses, [401, 401], "A token that is no customer's is a 401.")


@_conversation("keeps a waiting refund across a restart", points=2)
async def _restart(visit: _Visit, mine: str, *_: str) -> None:
    script = [calling(("lookup_order", mine, "c1")), calling(("refund_order", mine, "c2"))]
    async with visit.running(*script):
        thread, unused = await visit.new_thread(), await visit.new_thread()
        await visit.say(thread, f"Refund {mine}.")
    async with visit.running("Refunded."):
        expected = {
            "messages": [{"role": "human", "text": f"Refund {mine}."}],
            "approval": {"order_id": mine},
        }
        why = "A thread shows its human and AI messages that have text, and what is waiting."
        expect(await visit.shown(thread), expected, why)
        expect((await visit.shown(unused))["messages"], [], "An unused thread has no messages.")
        expect(
            await visit.status(thread, OMAR), 404, "After a restart, Omar got into Maya's thread."
        )
        why = "After a restart, the manager's decision must resume the run."
        expect(await visit.decide(thread, "approve", mine), {"reply": "Refunded."}, why)
        expect(
            visit.shop.paid, [visit.shop.orders[mine]["total"]], "An approved refund is paid once."
        )


class _Stall(AsyncCallbackHandler):
    """Holds the model in the middle of its first reply, until the run is cancelled."""

    def __init__(self) -> None:
        self.outcomes: list[str] = []

    async def on_llm_new_token(self, token: Any, **_: Any) -> None:
        if "STALL" in token:
            try:
                await asyncio.sleep(2.5)
            except asyncio.CancelledError:
                self.outcomes.append("stopped")
                raise
            self.outcomes.append("went on")


@_conversation("streams, and stops when the customer leaves")
async def _leaves(visit: _Visit, *_: str) -> None:
    async with visit.running("Well STALL then.", "Hello, Omar.", "Hello again."):
        stall = _Stall()
        visit.model.callbacks = [stall]
        hers, his = await visit.new_thread(MAYA), await visit.new_thread(OMAR)
        async with visit.stream(f"{hers}/messages", MAYA, text="Hi (a slow reply)") as response:
            events = read_events(expect_success(response))  # Once dropped, it would hang up.
            async for name, _data in events:
                if name == "token":
                    break
            expect(stall.outcomes, [], "The first token was held back until the reply was whole.")
            await visit.say(his, "Hi", OMAR)
            expect(stall.outcomes, [], "Omar had to wait for Maya. Give each thread its own lock.")
        visit.transcript.append("(Maya closes the tab)")
        await comes_true(lambda: stall.outcomes)
        expect(stall.outcomes, ["stopped"], "The client left, and the model went on.")
        why = "After a disconnect, the thread must work again."
        expect(await visit.say(hers, "Hello?"), {"reply": "Hello again."}, why)


SORRY = "Sorry, something went wrong. Please try again."
