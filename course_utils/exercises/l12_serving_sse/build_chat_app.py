import asyncio
from collections.abc import Awaitable, Callable
from json import JSONDecodeError
from random import Random
from typing import Any

from fastapi import FastAPI
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, expect_type
from course_utils.checking.kit.streams import PiecesModel, Reader, comes_true, expect_success
from course_utils.exercises.l12_serving_sse._shared import SORRY
from course_utils.scaffold.serving import (
    CHAT_PAGE,
    CUSTOMER_TOKENS,
    bearer,
    in_process,
    read_events,
)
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
        "^HTTPException|response already started": "The refusal came from inside the stream, "
        "after 200 OK. Raise it in a dependency.",
        "password=": "The run's exception escaped and broke the connection. Catch it, and say so "
        "in the stream.",
        "^SSEError": "The reply must have the content type text/event-stream.",
    },
)

_DONE: tuple[str, dict[str, str]] = ("done", {})


_REFUSALS = {
    404: "The caller's own thread was not found. Check the endpoint's path, and that you record "
    "the id as a str: a UUID never equals the text in a path.",
    422: "FastAPI could not fill a parameter. Each must be named in the path, be the body's "
    "model, or be marked Depends.",
}


def _accepted(response: Any) -> Any:
    """The response to a good message on the caller's own thread."""
    if why := _REFUSALS.get(response.status_code):
        raise Wrong(why, got=f"status {response.status_code}")
    return expect_success(response)


class _Shop:
    """The learner's app, around an agent that looks up an order when it is asked where."""

    def __init__(self, answer: Answer, token: str, pieces: list[str]) -> None:
        self.token, self.pieces = token, pieces
        self.heard: list[list[str]] = []
        self.after_piece: Callable[[], Awaitable[object]] = lambda: asyncio.sleep(0)
        builder = StateGraph(MessagesState).add_node(self.agent).add_node(ToolNode([lookup_order]))
        builder.add_edge(START, "agent").add_edge("tools", "agent")
        graph = builder.add_conditional_edges("agent", tools_condition).compile(InMemorySaver())
        self.client = in_process(expect_type(answer(graph), FastAPI))

    async def agent(self, state: MessagesState) -> dict[str, Any]:
        self.heard.append([str(m.text) for m in state["messages"] if m.type == "human"])
        if state["messages"][-1].text.startswith("Where"):
            call = {"name": "lookup_order", "args": {"order_id": "A1002"}, "id": "call_1"}
            return {"messages": [AIMessage("", tool_calls=[call])]}
        model = PiecesModel(pieces=self.pieces, after_piece=self.after_piece)
        return {"messages": [await model.ainvoke("Hi")]}

    async def new_thread(self, token: str | None = None) -> str:
        response = await self.client.post("/threads", headers=bearer(token or self.token))
        body = expect_success(response).json()
        if not isinstance(body, dict) or not isinstance(body.get("thread_id"), str):
            raise Wrong('POST /threads must give {"thread_id": a string}.', got=describe(body))
        return body["thread_id"]

    def post(self, thread: str, text: str, headers: dict[str, str] | None = None) -> Any:
        headers = bearer(self.token) if headers is None else headers
        path = f"/threads/{thread}/messages"
        return self.client.stream("POST", path, json={"text": text}, headers=headers)

    async def say(self, thread: str, text: str, reader: Reader | None = None) -> list[Any]:
        async with self.post(thread, text) as response:
            try:
                return await (reader or Reader()).read(read_events(_accepted(response)))
            except JSONDecodeError:
                raise Wrong("The data of every event must be JSON, done's too.") from None

    def tokens(self) -> list[Any]:
        return [("token", {"text": piece}) for piece in self.pieces]


def _visit(rng: Random) -> Case:
    pieces = [rng.choice(list(PRODUCTS)), "\n\n", f" {rng.randint(2, 99)} 煎茶"]
    return {"token": rng.choice(list(CUSTOMER_TOKENS)), "pieces": pieces}


@build_chat_app.criterion("serves the page, and a turn's events", generate=_visit, count=1)
async def _serves(answer: Answer, **visit: Any) -> None:
    shop = _Shop(answer, **visit)
    page = expect_success(await shop.client.get("/"))
    if page.text != CHAT_PAGE or "html" not in page.headers.get("content-type", ""):
        raise Wrong("GET / must give CHAT_PAGE, in an HTMLResponse.")
    got = await shop.say(await shop.new_thread(), "Where is A1002?")
    expected = [("status", {"text": "Running lookup_order"}), *shop.tokens(), _DONE]
    expect(got, expected, "A turn is the events that run_turn gives, and then one done.")


@build_chat_app.criterion("holds nothing back, nor lets nginx", generate=_visit, count=1)
async def _streams(answer: Answer, **visit: Any) -> None:
    shop, reader = _Shop(answer, **visit), Reader()
    thread = await shop.new_thread()
    async with shop.post(thread, "Hello") as response:
        await response.aread()
    if _accepted(response).headers.get("x-accel-buffering") != "no":
        raise Wrong("Without the header X-Accel-Buffering: no, nginx collects the tokens.")
    shop.after_piece = reader.await_next
    await shop.say(thread, "Hello", reader)
    if reader.held_back:
        raise Wrong("The model waited after a token, and the client did not get that token.")


@build_chat_app.criterion(
    "makes a new thread each time, and remembers it", generate=_visit, count=1
)
async def _remembers(answer: Answer, **visit: Any) -> None:
    shop, restarted = _Shop(answer, **visit), _Shop(answer, **visit)
    ids = [await shop.new_thread(), await shop.new_thread(), await restarted.new_thread()]
    if len(set(ids)) < len(ids):
        raise Wrong("An id was given twice, by one app or across a restart.", got=describe(ids))
    for thread, text in [(ids[0], "One"), (ids[1], "Two"), (ids[0], "Three")]:
        await shop.say(thread, text)
    why = "Each message must run once, on the thread that its path names."
    expect(shop.heard, [["One"], ["Two"], ["One", "Three"]], why)


@build_chat_app.criterion("refuses strangers, and others' threads", generate=_visit, count=1)
async def _refuses(answer: Answer, **visit: Any) -> None:
    shop = _Shop(answer, **visit)
    other = next(token for token in CUSTOMER_TOKENS if token != shop.token)
    mine, theirs = await shop.new_thread(), await shop.new_thread(other)

    bodies: dict[str, str] = {}

    async def status(thread: str, headers: dict[str, str] | None = None) -> int:
        async with shop.post(thread, "Hello", headers) as response:
            await response.aread()
        bodies[thread] = response.text.replace(thread, "...")
        return response.status_code

    for headers in ({}, bearer("guess")):
        created = await shop.client.post("/threads", headers=headers)
        why = "Both POST endpoints answer 401 to a caller with no customer's token."
        expect([created.status_code, await status(mine, headers)], [401, 401], why)
    revealing = {"A 403 tells the caller that the thread exists.": 403}
    expect(await status(theirs), 404, "A customer got into another's thread.", revealing)
    expect(await status("made-up"), 404, "A thread that the server never made is a 404.")
    why = "The two 404s differ, which tells the caller that the thread exists."
    expect(bodies[theirs], bodies["made-up"], why)
    expect(shop.heard, [], "The graph ran for a request that was refused.")
    await shop.say(mine, "Hello")


@build_chat_app.criterion("reports a failure in the stream", generate=_visit, count=1)
async def _apologises(answer: Answer, **visit: Any) -> None:
    shop, reader = _Shop(answer, **visit), Reader()

    async def fail() -> None:
        await reader.await_next()
        raise ConnectionError("password=oolong")

    shop.after_piece = fail
    got = await shop.say(await shop.new_thread(), "Hello", reader)
    why = "When the run fails, one error with the text SORRY follows the tokens, and then done."
    expect(got, [shop.tokens()[0], ("error", {"text": SORRY}), _DONE], why)


@build_chat_app.criterion("stops the model when the client leaves", generate=_visit, count=1)
async def _stops(answer: Answer, **visit: Any) -> None:
    shop = _Shop(answer, **visit)
    outcomes: list[str] = []

    async def keep_writing() -> None:
        try:
            await comes_true(lambda: outcomes)
        except asyncio.CancelledError:
            outcomes.append("stopped")
            raise
        outcomes.append("went on")

    shop.after_piece = keep_writing
    async with shop.post(await shop.new_thread(), "Hello") as response:
        await anext(read_events(_accepted(response)), None)
    await comes_true(lambda: outcomes)
    if outcomes != ["stopped"]:
        raise Wrong("The client left, and the model went on. Run the turn in a task of its own.")
