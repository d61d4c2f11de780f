import asyncio
from collections import defaultdict
from contextlib import asynccontextmanager
from uuid import uuid4

from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import HTMLResponse, StreamingResponse
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, add_messages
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
        return request.headers.get("authorization", "").partition(" ")[2]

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

    async def tokens(thread, inputs):
        settings = config(thread)
        if isinstance(inputs, Command) and slips.get("resumes_without_limit"):
            del settings["recursion_limit"]
        async for event in graph.astream_events(inputs, settings, version="v2"):
            wanted = event["metadata"].get("langgraph_node") in nodes
            if wanted and event["event"] == "on_chat_model_stream":
                yield sse_frame("token", {"text": event["data"]["chunk"].text})

    async def turn(thread, body):
        state = await graph.aget_state(config(thread))
        if "action" in body and slips.get("tests_again", True) and not is_due(state, body):
            raise LookupError("Another decision came first.")
        for _ in range(slips.get("rounds", 10) if "text" in body else 0):
            if not state.interrupts or not (action := slips.get("settles", "reject")):
                break
            async for frame in tokens(thread, Command(resume={"action": action})):
                yield frame
            state = await graph.aget_state(config(thread))
        inputs = {"messages": body["text"].strip()} if "text" in body else Command(resume=body)
        async for frame in tokens(thread, inputs):
            yield frame
        for question in (await graph.aget_state(config(thread))).interrupts:
            yield sse_frame("approval", question.value)

    async def frames(thread, body):
        async with locks[slips.get("lock_name", lambda thread, body: thread)(thread, body)]:
            try:
                async for frame in turn(thread, body):
                    yield frame
            except Exception:
                yield sse_frame("error", {"text": "Sorry, something went wrong. Please try again."})
        yield sse_frame(slips.get("last", "done"), {})

    app.get("/")(lambda: HTMLResponse(CHAT_PAGE))

    @app.post("/threads", status_code=201)
    async def create(request: Request):
        thread = uuid4().hex
        await graph.aupdate_state(config(thread), {"customer": customer_of(request)}, START)
        return {"thread_id": thread}

    @app.get("/threads/{thread}")
    async def read(thread: str, request: Request):
        state = await owned(thread, request)
        messages = []
        async for past in graph.aget_state_history(config(thread), limit=slips.get("history")):
            messages = add_messages(past.values["messages"], messages)
        said = [m for m in messages if m.type in ("human", "ai") and m.text]
        said = {slips.get("identity", id)(m): m for m in said}.values()
        return {
            "messages": [{"role": m.type, "text": m.text} for m in said],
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
        stream = slips.get(what, lambda stream: stream)(frames(thread, body))
        return StreamingResponse(stream, media_type="text/event-stream")

    async with AsyncSqliteSaver.from_conn_string(path) as saver:
        graph = agent(model, shop, slips.get("saver", saver))
        yield app


@right("open_app")
def on_events(*parts):
    return served(*parts)


@right("open_app")
@asynccontextmanager
async def with_a_lifespan(*parts):
    @asynccontextmanager
    async def lifespan(app):
        async with served(*parts) as inner:
            app.mount("/", inner)
            yield

    yield FastAPI(lifespan=lifespan)


@wrong("open_app", "second approved the next")
def tests_the_decision_outside_the_lock(*parts):
    return served(*parts, tests_again=False)


@wrong("open_app", "need the same lock")
def one_lock_for_each_endpoint(*parts):
    return served(*parts, lock_name=lambda thread, body: (thread, *body))


@wrong("open_app", "has no yield")
@asynccontextmanager
async def returns_the_app(*parts):
    return FastAPI()


@wrong("open_app", "is never paid")
def drops_an_approved_refund(*parts):
    return served(*parts, settles=None)


@wrong("open_app", "Reject what is still open")
def approves_to_get_on(*parts):
    return served(*parts, settles="approve")


@wrong("open_app", "Show the transcript")
def shows_the_models_context(*parts):
    return served(*parts, history=1)


@wrong("open_app", "ends with one done")
def misnames_done(*parts):
    return served(*parts, last="end")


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
    return served(*parts, lock_name=lambda thread, body: uuid4())


@wrong("open_app", "owner saved with the thread")
def in_memory(*parts):
    return served(*parts, saver=InMemorySaver())


@wrong("open_app", "unless the snapshot has interrupts")
def takes_a_next_node_for_a_question(*parts):
    return served(*parts, is_due=lambda state, decision: state.next)


@wrong("open_app", "needs a recursion_limit")
def no_limit(*parts):
    return served(*parts, limit=None)


@wrong("open_app", "needs a recursion_limit")
def no_limit_on_a_resume(*parts):
    return served(*parts, resumes_without_limit=True)


@wrong("open_app", "other thread had to wait")
def one_lock_for_all_her_threads(*parts):
    return served(*parts, lock_name=lambda thread, body: "maya")


@wrong("open_app", "the model went on")
def a_decision_outlives_its_reader(*parts):
    async def shielded(stream):
        while frame := await asyncio.shield(asyncio.ensure_future(anext(stream, None))):
            yield frame

    return served(*parts, approval=shielded)


harmless("open_app", "log.exception('The turn failed') => pass", "No log line is asked for.")
for mutant in ("if calls:", "yield ('status', {'text': 'Reading your new message'})"):
    harmless("open_app", f"{mutant} => pass", "A status is optional.")


@wrong("open_app", "another was waiting")
def takes_part_of_a_number(*parts):
    def is_part(state, decision):
        return any(decision["order_id"] in it.value["order_id"] for it in state.interrupts)

    return served(*parts, is_due=is_part)


@wrong("open_app", "is never paid")
def rejects_two_questions_at_most(*parts):
    return served(*parts, rounds=2)


@wrong("open_app", "each human and AI message")
def shows_a_repeated_reply_once(*parts):
    return served(*parts, identity=lambda it: it.text if it.type == "ai" else it.id)
