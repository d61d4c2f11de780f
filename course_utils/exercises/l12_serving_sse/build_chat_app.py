import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from random import Random
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect
from course_utils.checking.kit.apps import (
    APP_ERRORS,
    DONE,
    SORRY,
    ChatClient,
    Event,
    accepted,
    running,
)
from course_utils.checking.kit.calls import calling, tool_call
from course_utils.checking.kit.conditions import BLOCKS, PADDING
from course_utils.checking.kit.faults import ServiceError
from course_utils.checking.kit.restarts import earlier_process
from course_utils.checking.kit.streams import PiecesModel, Reader, comes_true
from course_utils.checking.reach import functions_reached
from course_utils.scaffold.serving import CUSTOMER_TOKENS, MANAGER_TOKEN, read_events
from course_utils.shop import PRODUCTS, lookup_order

build_chat_app = Exercise(
    "build_chat_app",
    hints=[
        "Copy `build_draft`. It needs random ids, a dictionary from id to owner, a check of that "
        "dictionary, and two wrappers around `run_turn`.",
        "The check is a dependency, defined inside `build_chat_app`, with the parameters "
        "`thread_id: str` and `customer: Customer`. It raises `HTTPException(404)`.",
        "Give the endpoint a parameter `thread: Annotated[str, Depends(own_thread)]`, and loop "
        "over `with_ending(in_own_task(run_turn(graph, thread, question.text)))`.",
    ],
    errors={
        **APP_ERRORS,
        "^JSONDecodeError": "The data of every event must be JSON, done's too.",
        "^KeyError: 'made-up'": "A thread that was never made has no owner. Look it up with get.",
        "password=": "The run's exception escaped and broke the connection. Catch it, and say so "
        "in the stream.",
    },
)


async def _break_off() -> None:
    raise ConnectionError("The reply broke off.")


class _Shop:
    """The learner's app, around an agent that looks up an order when it is asked where."""

    client: ChatClient

    def __init__(self, token: str, pieces: list[str]) -> None:
        self.token, self.pieces = token, pieces
        self.other = next(it for it in CUSTOMER_TOKENS if it != token)
        self.heard: list[list[str]] = []
        self.stumbles = False
        self.after_piece: Callable[[], Awaitable[object]] = lambda: asyncio.sleep(0)

    @asynccontextmanager
    async def open(self, answer: Answer) -> AsyncIterator[_Shop]:
        builder = StateGraph(MessagesState).add_node(self.agent).add_node(ToolNode([lookup_order]))
        builder.add_edge(START, "agent").add_edge("tools", "agent")
        graph = builder.add_conditional_edges("agent", tools_condition).compile(InMemorySaver())
        async with running(answer(graph)) as self.client:
            yield self

    async def agent(self, state: MessagesState) -> dict[str, Any]:
        self.heard.append([str(m.text) for m in state["messages"] if m.type == "human"])
        if state["messages"][-1].text.startswith("Where"):
            return {"messages": [calling(tool_call("lookup_order", order_id="A1002"))]}
        if self.stumbles:
            with suppress(ConnectionError):
                await PiecesModel(pieces=["Half", " a"], after_piece=_break_off).ainvoke("Hi")
        model = PiecesModel(pieces=self.pieces, after_piece=self.after_piece)
        return {"messages": [await model.ainvoke("Hi")]}

    async def new_thread(self) -> str:
        return await self.client.new_thread(self.token)

    def post(self, thread: str) -> Any:
        return self.client.stream(f"{thread}/messages", self.token, text="Hello")

    async def say(self, thread: str, text: str, reader: Reader | None = None) -> list[Event]:
        return await self.client.events(f"{thread}/messages", self.token, reader, text=text)

    def tokens(self) -> list[Event]:
        return [("token", {"text": piece}) for piece in self.pieces]


def _visit(rng: Random) -> Case:
    pieces = [rng.choice(list(PRODUCTS)), "\n\n", f" <{rng.randint(2, 99)} & 煎茶>"]
    return {"token": rng.choice(list(CUSTOMER_TOKENS)), "pieces": pieces}


@build_chat_app.criterion(
    "serves the page, and a turn's events", generate=_visit, count=1, also=[BLOCKS]
)
async def _serves(answer: Answer, **visit: Any) -> None:
    async with _Shop(**visit).open(answer) as shop:
        # Answered notebooks may hold an older run_turn, which never takes a reply back.
        shop.stumbles = any(it.__name__ == "customer_events" for it in functions_reached(answer))
        await shop.client.expect_page()
        got = await shop.say(await shop.new_thread(), "Where is A1002?")
    taken_back: list[Event] = [("token", {"text": "Half"}), ("reset", {})] if shop.stumbles else []
    expected = [("status", {"text": "Running lookup_order"}), *taken_back, *shop.tokens(), DONE]
    why = "A turn is the events that run_turn gives, and then one done."
    mistakes = {"done came twice. with_ending already sends one.": [*expected, DONE]}
    for name in ("status", "reset"):
        lost = f"The {name} event was lost. Pass on every event that run_turn gives."
        mistakes[lost] = [event for event in expected if event[0] != name]
    expect(got, expected, why, mistakes)


@build_chat_app.criterion("holds nothing back, nor lets nginx", generate=_visit, count=1)
async def _streams(answer: Answer, **visit: Any) -> None:
    async with _Shop(**visit).open(answer) as shop:
        thread, reader = await shop.new_thread(), Reader()
        shop.after_piece = reader.await_next
        async with shop.post(thread) as response:
            await reader.read(read_events(accepted(response)))
    if response.headers.get("x-accel-buffering") != "no":
        raise Wrong("Without the header X-Accel-Buffering: no, nginx collects the tokens.")
    if reader.held_back:
        raise Wrong("The model waited after a token, and the client did not get that token.")


@build_chat_app.criterion(
    "makes a new thread each time, and keeps threads apart", generate=_visit, count=1
)
async def _remembers(answer: Answer, **visit: Any) -> None:
    with earlier_process(answer) as earlier:
        async with _Shop(**visit).open(earlier) as shop:
            old = await shop.new_thread()
    with earlier_process(answer) as restarted:
        async with _Shop(**visit).open(restarted) as shop:
            ids = [old, await shop.new_thread()]
    async with _Shop(**visit).open(answer) as shop:
        first, second = await shop.new_thread(), await shop.new_thread()
        if len({*ids, first, second}) < 4:
            why = "An id was given twice, by one app or across a restart."
            raise Wrong(why, got=describe([*ids, first, second]))
        if max(len(it.removeprefix("/threads/")) for it in (*ids, first, second)) < 7:
            raise Wrong(
                "Ids this short will soon repeat. Use a whole uuid4().", got=describe(first)
            )
        await shop.say(second, "One")
        if await shop.client.status(f"{first}/messages", shop.token, text="Two") == 404:
            raise Wrong("A customer's new thread shut her out of her old one. She may own many.")
        # An app may strip a text's ends, or refuse a long one, but may not cut it short.
        for untidy in (f"{start}<b>{{Three}}</b>\n  x" for start in (PADDING, "")):
            response = await shop.client.request(f"{second}/messages", shop.token, text=untidy)
            if response.status_code not in (400, 413, 422):
                break
        alone = await shop.client.events_in(response)
        why = "Each message must run once, on the thread that its path names."
        if [len(it) for it in shop.heard] == [1, 1, 2] and shop.heard[2][0] == "One":
            why = "The graph must get the customer's text whole, just as she sent it."
        expect(shop.heard, [["One"], ["Two"], ["One", untidy]], why)

        overlapped: list[Any] = []

        async def wait_for_the_other() -> None:
            if not overlapped:
                overlapped.append(await comes_true(lambda: len(shop.heard) == 5))

        shop.after_piece = wait_for_the_other
        together = await asyncio.gather(shop.say(first, "Five"), shop.say(second, "Six"))
    why = "Two turns ran at once, and their events got mixed. Each needs its own queue and task."
    expect(list(together), [alone, alone], why)
    if not all(overlapped):
        raise Wrong("A turn had to wait for a turn on another thread.")


@build_chat_app.criterion("refuses strangers, and others' threads", generate=_visit, count=1)
async def _refuses(answer: Answer, **visit: Any) -> None:
    async with _Shop(**visit).open(answer) as shop:
        client = shop.client
        mine, theirs = await shop.new_thread(), await client.new_thread(shop.other)
        for token in (None, "demo-", MANAGER_TOKEN):
            statuses = [await client.status("/threads", token)]
            statuses.append(await client.status(f"{mine}/messages", token, text="Hello"))
            why = "Both POST endpoints answer 401 to a caller with no customer's token."
            expect(statuses, [401, 401], why)
        bodies = []
        for thread, why in [
            (theirs, "A customer got into another's thread."),
            ("/threads/made-up", "A thread that the server never made is a 404."),
        ]:
            response = await client.request(f"{thread}/messages", shop.token, text="Hello")
            if not response.is_success:
                why = "The request was refused, but with the wrong status."
            elif not shop.heard:
                why = "The refusal is in the stream, after 200 OK. It must be the status itself."
            revealing = {"A 403 tells the caller that the thread exists.": 403}
            expect(response.status_code, 404, why, revealing)
            bodies.append(response.text.replace(thread.removeprefix("/threads/"), "..."))
        why = "The two 404s differ, which tells the caller that the thread exists."
        expect(bodies[0], bodies[1], why)
        expect(shop.heard, [], "The graph ran for a request that was refused.")
        await shop.say(mine, "Hello")


@build_chat_app.criterion("reports a failure in the stream", generate=_visit, count=1)
async def _apologizes(answer: Answer, **visit: Any) -> None:
    faults = [ServiceError("password=oolong"), ConnectionError("password=oolong")]
    async with _Shop(**visit).open(answer) as shop:
        thread = await shop.new_thread()

        async def fail() -> None:
            if faults:
                await reader.await_next()
                raise faults.pop()

        shop.after_piece = fail
        for _ in list(faults):
            reader = Reader()
            got = await shop.say(thread, "Hello", reader)
            why = "When the run fails, one error with the text SORRY follows the tokens, then done."
            expect(got, [shop.tokens()[0], ("error", {"text": SORRY}), DONE], why)
        why = "After a failure, the thread must work again."
        expect(await shop.say(thread, "Hello"), [*shop.tokens(), DONE], why)


@build_chat_app.criterion("stops the model when the client leaves", generate=_visit, count=1)
async def _stops(answer: Answer, **visit: Any) -> None:
    outcomes: list[str] = []
    writing, other_is_writing, leaving = (asyncio.Event() for _ in range(3))

    async def outlast_her() -> None:
        other_is_writing.set()
        await leaving.wait()
        await comes_true(lambda: outcomes)

    async def keep_writing() -> None:
        writing.set()
        try:
            await leaving.wait()
            await comes_true(lambda: outcomes)
        except asyncio.CancelledError:
            outcomes.append("stopped")
            raise
        outcomes.append("went on")

    async with _Shop(**visit).open(answer) as shop:
        shop.after_piece = keep_writing
        thread, theirs = await shop.new_thread(), await shop.client.new_thread(shop.other)
        async with shop.post(thread) as response:
            accepted(response)
            if not await comes_true(writing.is_set):
                raise Wrong("The message never reached the graph's model.")
            shop.after_piece = outlast_her
            other = asyncio.create_task(
                shop.client.events(f"{theirs}/messages", shop.other, text="Hi")
            )
            await comes_true(other_is_writing.is_set)
            for _ in range(50):  # Until the app has sent that piece, and waits for the next.
                await asyncio.sleep(0)
            leaving.set()
        await comes_true(lambda: outcomes)
        [events] = await asyncio.gather(other, return_exceptions=True)
        if outcomes != ["stopped"]:
            raise Wrong(
                "The client left, and the model went on. Run the turn in a task of its own."
            )
        if isinstance(events, asyncio.CancelledError) or "error" in dict(other.result()):
            raise Wrong("One customer left, and another's turn was stopped too.")
        for _ in range(20):  # The stopped run may still be tidying up.
            if await shop.client.status(f"{thread}/messages", shop.token, text="Back") == 200:
                return
            await asyncio.sleep(0.03)
        raise Wrong("The client left in mid-reply, and was refused her thread when she came back.")
