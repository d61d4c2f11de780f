import asyncio
from collections import defaultdict
from contextlib import asynccontextmanager
from uuid import uuid4

from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import HTMLResponse, StreamingResponse
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START
from langgraph.types import Command

from course_utils.scaffold.serving import CHAT_PAGE, CUSTOMER_TOKENS
from tests.answers.l16_capstone._shared import agent
from tests.catalogue import harmless, right, wrong
from tests.lessons import TASKS

sse_frame = next(task.load(task.reference) for task in TASKS if task.id == "sse_frame")


def is_due(state, decision):
    return {"order_id": decision["order_id"]} in [question.value for question in state.interrupts]


@asynccontextmanager
async def served(model, shop, path, nodes=("reply",), managers=("demo-manager",), **slips):
    """On astream_events and a plain StreamingResponse, with no dependencies."""
    app, locks = FastAPI(), defaultdict(asyncio.Lock)

    def token_of(request):
        return request.headers["authorization"].split()[-1]

    def customer_of(request):
        if token_of(request) not in CUSTOMER_TOKENS:
            raise HTTPException(401)
        return CUSTOMER_TOKENS[token_of(request)]

    def config(thread):
        return {"configurable": {"thread_id": thread}, "recursion_limit": slips.get("limit", 30)}

    async def owned(thread, request):
        state = await graph.aget_state(config(thread))
        if state.values.get("customer") != customer_of(request):
            raise HTTPException(404)
        return state

    async def frames(thread, inputs):
        async with locks[slips.get("lock_name", str)(thread)]:
            try:
                async for event in graph.astream_events(inputs, config(thread), version="v2"):
                    wanted = event["metadata"].get("langgraph_node") in nodes
                    if wanted and event["event"] == "on_chat_model_stream":
                        yield sse_frame("token", {"text": event["data"]["chunk"].text})
                for question in (await graph.aget_state(config(thread))).interrupts:
                    yield sse_frame("approval", question.value)
            except Exception:
                yield sse_frame("error", {"text": "Sorry, something went wrong. Please try again."})
        yield sse_frame("done", {})

    app.get("/")(lambda: HTMLResponse(CHAT_PAGE))

    @app.post("/threads", status_code=201)
    async def create(request: Request):
        thread = uuid4().hex
        await graph.aupdate_state(config(thread), {"customer": customer_of(request)}, START)
        return {"thread_id": thread}

    @app.get("/threads/{thread}")
    async def read(thread: str, request: Request):
        state = await owned(thread, request)
        said = [m for m in state.values["messages"] if m.type in ("human", "ai") and m.content]
        return {
            "messages": [{"role": m.type, "text": m.content} for m in said],
            "approval": state.interrupts[0].value if state.interrupts else None,
        }

    @app.post("/threads/{thread}/{what}")
    async def post(thread: str, what: str, body: dict, request: Request):
        if what == "messages":
            await owned(thread, request)
        elif token_of(request) not in managers:
            raise HTTPException(401)
        elif not slips.get("is_due", is_due)(await graph.aget_state(config(thread)), body):
            raise HTTPException(409)
        inputs = {"messages": body["text"]} if what == "messages" else Command(resume=body)
        return StreamingResponse(frames(thread, inputs), media_type="text/event-stream")

    async with AsyncSqliteSaver.from_conn_string(path) as saver:
        graph = agent(model, shop, slips.get("saver", saver))
        yield app


@right("open_app")
def on_events(*parts):
    return served(*parts)


@wrong("open_app", "Filter by node")
def streams_the_summary(*parts):
    return served(*parts, nodes=("reply", "tidy"))


@wrong("open_app", "her own refund")
def anyone_may_approve(*parts):
    return served(*parts, managers=("demo-manager", *CUSTOMER_TOKENS))


@wrong("open_app", "another was waiting")
def approves_whatever_waits(*parts):
    return served(*parts, is_due=lambda state, decision: state.interrupts)


@wrong("open_app", "take turns")
def no_lock(*parts):
    return served(*parts, lock_name=lambda thread: uuid4())


@wrong("open_app", "owner saved with it")
def in_memory(*parts):
    return served(*parts, saver=InMemorySaver())


@wrong("open_app", "unless the snapshot has interrupts")
def takes_a_next_node_for_a_question(*parts):
    return served(*parts, is_due=lambda state, decision: state.next)


@wrong("open_app", "needs a recursion_limit")
def no_limit(*parts):
    return served(*parts, limit=None)


harmless("open_app", "log.exception('The turn failed') => pass", "No log line is asked for.")
STREAM = "parts = agent.astream(inputs, on(thread_id), stream_mode='messages', {}version='v2')"
harmless(
    "open_app",
    STREAM.format("durability='sync', ") + " => " + STREAM.format(""),
    "It matters only if the process is killed in the middle of a run.",
)
