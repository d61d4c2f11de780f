import asyncio
import html
import secrets
from contextlib import asynccontextmanager
from itertools import count
from uuid import uuid4

from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.responses import HTMLResponse, StreamingResponse

from course_utils.scaffold.serving import CHAT_PAGE, CUSTOMER_TOKENS
from tests.answers.l12_serving_sse._shared import DONE
from tests.answers.l12_serving_sse.sse_frame import over_several_lines
from tests.answers.l12_serving_sse.with_ending import pair_by_pair, tells_all
from tests.catalogue import right, wrong


async def from_events(graph, inputs, config):
    async for event in graph.astream_events(inputs, config, version="v2"):
        if event["event"] == "on_tool_start":
            yield "status", {"text": f"Running {event['name']}"}
        elif event["event"] == "on_chat_model_stream" and event["data"]["chunk"].text:
            yield "token", {"text": event["data"]["chunk"].text}


def by_hand(
    graph,
    turn=from_events,
    ending=pair_by_pair,
    new_id=secrets.token_urlsafe,
    refusal=lambda owner, caller: owner != caller and 404,
    thread_of=lambda thread, caller: f"{caller}/{thread}",
    buffering="no",
    late=False,
    one_each=False,
    detail=lambda thread, owner: f"There is no thread {thread}.",
):
    app, owners = FastAPI(), {}
    app.get("/", response_class=HTMLResponse)(lambda: CHAT_PAGE)

    def caller_of(request):
        token = request.headers.get("authorization", "").partition(" ")[2]
        if token not in CUSTOMER_TOKENS:
            raise HTTPException(401)
        return CUSTOMER_TOKENS[token]

    @app.post("/threads", status_code=201)
    def create(request: Request):
        for old in [it for it in owners if one_each and owners[it] == caller_of(request)]:
            del owners[old]
        owners[thread := new_id()] = caller_of(request)
        return {"thread_id": thread}

    @app.post("/threads/{thread}/messages")
    async def send(thread: str, body: dict, request: Request):
        caller = caller_of(request)
        status = refusal(owners.get(thread), caller)
        if status and not late:
            raise HTTPException(status, detail(thread, owners.get(thread)))

        async def frames():
            if status:
                raise HTTPException(status)
            config = {"configurable": {"thread_id": thread_of(thread, caller)}}
            async for pair in ending(turn(graph, {"messages": body["text"]}, config)):
                yield over_several_lines(*pair)

        headers = {"X-Accel-Buffering": buffering}
        return StreamingResponse(frames(), media_type="text/event-stream", headers=headers)

    return app


@right("build_chat_app")
def with_events_and_no_dependencies(graph):
    return by_hand(graph)


@right("build_chat_app")
def with_a_lifespan(graph):
    @asynccontextmanager
    async def lifespan(app):
        app.mount("/", by_hand(graph))
        yield

    return FastAPI(lifespan=lifespan)


numbers = count()


@wrong("build_chat_app", "across a restart")
def counts_threads_in_a_global(graph):
    return by_hand(graph, new_id=lambda: str(next(numbers)))


@wrong("build_chat_app", "wait for a turn on another thread")
def one_lock_for_all(graph):
    lock = asyncio.Lock()

    async def turn(*arguments):
        async with lock:
            async for pair in from_events(*arguments):
                yield pair

    return by_hand(graph, turn=turn)


@wrong("build_chat_app", "done came twice")
def wraps_twice(graph):
    return by_hand(graph, ending=lambda events: pair_by_pair(pair_by_pair(events)))


@wrong("build_chat_app", "the model went on")
def bare_astream(graph):
    async def turn(graph, inputs, config):
        async for message, _ in graph.astream(inputs, config, stream_mode="messages"):
            if message.text:
                yield "token", {"text": message.text}

    return by_hand(graph, turn=turn)


@wrong("build_chat_app", "across a restart")
def counts_threads(graph):
    return by_hand(graph, new_id=map(str, count()).__next__)


@wrong("build_chat_app", "got into another's thread")
def any_known_thread(graph):
    return by_hand(graph, refusal=lambda owner, caller: not owner and 404)


@wrong("build_chat_app", "never made")
def any_unclaimed_thread(graph):
    return by_hand(graph, refusal=lambda owner, caller: owner not in (None, caller) and 404)


@wrong("build_chat_app", "A 403")
def forbids(graph):
    return by_hand(graph, refusal=lambda owner, caller: owner != caller and 403)


@wrong("build_chat_app", "Raise it in a dependency")
def refuses_in_the_stream(graph):
    return by_hand(graph, late=True)


@wrong("build_chat_app", "thread that its path names")
def one_thread_a_customer(graph):
    return by_hand(graph, thread_of=lambda thread, caller: caller)


@wrong("build_chat_app", "nginx collects")
def lets_nginx_buffer(graph):
    return by_hand(graph, buffering="yes")


@wrong("build_chat_app", "with the text SORRY")
def leaks_the_error(graph):
    return by_hand(graph, ending=tells_all)


@wrong("build_chat_app", "exception escaped")
def catches_nothing(graph):
    async def ending(events):
        async for pair in events:
            yield pair
        yield DONE

    return by_hand(graph, ending=ending)


@wrong("build_chat_app", "The two 404s differ")
def explains_the_refusal(graph):
    return by_hand(graph, detail=lambda thread, owner: "Not yours" if owner else "Not found")


@wrong("build_chat_app", "A UUID never equals")
def keeps_the_uuid(graph):
    return by_hand(graph, new_id=uuid4)


@wrong("build_chat_app", "could not fill a parameter")
def forgets_depends(graph):
    app = FastAPI()
    app.post("/threads/{thread}/messages")(lambda thread, customer: None)
    app.mount("/", by_hand(graph))
    return app


@wrong("build_chat_app", "She may own many")
def one_thread_for_each_customer(graph):
    return by_hand(graph, one_each=True)


@wrong("build_chat_app", "just as she sent it")
def cuts_the_question(graph):
    def turn(graph, inputs, config):
        return from_events(graph, {"messages": inputs["messages"][:2000]}, config)

    return by_hand(graph, turn)


@right("build_chat_app")
def refuses_a_long_question(graph):
    async def limit(request: Request):
        if len(await request.body()) > 2000:
            raise HTTPException(413)

    app = FastAPI()
    app.include_router(by_hand(graph).router, dependencies=[Depends(limit)])
    return app


@right("build_chat_app")
def strips_the_question(graph):
    def turn(graph, inputs, config):
        return from_events(graph, {"messages": inputs["messages"].strip()}, config)

    return by_hand(graph, turn)


@wrong("build_chat_app", "the events that run_turn gives")
def escapes_the_tokens(graph):
    async def turn(*arguments):
        async for name, data in from_events(*arguments):
            yield name, {"text": html.escape(data["text"])}

    return by_hand(graph, turn)


@wrong("build_chat_app", "will soon repeat")
def makes_short_ids(graph):
    return by_hand(graph, new_id=lambda: uuid4().hex[:6])


async def customer_events(graph, inputs, config):
    """Has the lesson's name, so the check breaks a reply off. It never takes that reply back."""
    async for pair in from_events(graph, inputs, config):
        yield pair


@wrong("build_chat_app", "reset event was lost")
def drops_the_reset(graph):
    return by_hand(graph, customer_events)
