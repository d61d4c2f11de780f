"""Calls a learner's chat app as the chat page does, with no socket."""

from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import (
    AbstractAsyncContextManager,
    AsyncExitStack,
    aclosing,
    asynccontextmanager,
    contextmanager,
)
from json import JSONDecodeError
from typing import Any

import httpx2
from fastapi import FastAPI
from starlette.types import Receive, Scope, Send

from course_utils.checking.describe import describe
from course_utils.checking.expectations import expect_type
from course_utils.checking.kit.streams import Reader
from course_utils.checking.tracebacks import explain, is_placeholder, unwrap
from course_utils.checking.wrong import Wrong
from course_utils.scaffold.serving import CHAT_PAGE, MANAGER_TOKEN, bearer, in_process, read_events

Event = tuple[str, Any]

MAYA, OMAR = "demo-maya", "demo-omar"
SORRY = "Sorry, something went wrong. Please try again."
DONE: Event = ("done", {})

# For an exercise's `errors`.
APP_ERRORS = {
    "^HTTPException|response already started": "The refusal came from inside the stream, after "
    "200 OK. Raise it in a dependency.",
    "^SSEError": "The reply must have the content type text/event-stream.",
}
_REFUSALS = {
    404: "A good request got a 404. Compare its path with your endpoint's. If the path is right, "
    "is the thread's owner saved, under the id as a str? A UUID never equals the text in a path.",
    422: "FastAPI could not fill a parameter. Each must be named in the path, be the body's "
    "model, or be marked Depends.",
}


def accepted(response: httpx2.Response) -> httpx2.Response:
    """`response`, unless the app refused the request."""
    if not response.is_success:
        why = "A good request was refused. Compare its method, path and body with your endpoint's."
        raise Wrong(
            _REFUSALS.get(response.status_code, why),
            request=f"{response.request.method} {response.request.url.path}",
            got=f"status {response.status_code}",
        )
    return response


class ChatClient:
    """A thread is its path, as `new_thread` gives it. A token of None sends no header."""

    def __init__(self, http: httpx2.AsyncClient, transcript: list[str]) -> None:
        self.http, self.transcript = http, transcript

    def stream(self, path: str, token: str | None, **body: Any) -> Any:
        """For `async with`. To leave the block early is to close the tab."""
        method = "POST" if body or path == "/threads" else "GET"
        self.transcript.append(f"{token or 'no token'}: {method} {_short(path)} {body or ''}")
        headers = bearer(token) if token else {}
        url = f"http://localhost{path}"  # Joining a path to the base is slow.
        return self.http.stream(method, url, json=body or None, headers=headers)

    async def request(self, path: str, token: str | None, **body: Any) -> httpx2.Response:
        """The whole response, whatever its status."""
        async with self.stream(path, token, **body) as response:
            await response.aread()
        return response

    async def status(self, path: str, token: str | None, **body: Any) -> int:
        return (await self.request(path, token, **body)).status_code

    async def expect_page(self) -> None:
        page = accepted(await self.request("/", None))
        if page.text != CHAT_PAGE or "html" not in page.headers.get("content-type", ""):
            raise Wrong("GET / must give CHAT_PAGE, in an HTMLResponse.")

    async def new_thread(self, token: str = MAYA) -> str:
        body = accepted(await self.request("/threads", token)).json()
        if not isinstance(body, dict) or not isinstance(body.get("thread_id"), str):
            raise Wrong('POST /threads must give {"thread_id": a string}.', got=describe(body))
        return f"/threads/{body['thread_id']}"

    async def shown(self, thread: str, token: str = MAYA) -> dict[str, Any]:
        return expect_type(accepted(await self.request(thread, token)).json(), dict)

    async def events(
        self, path: str, token: str, reader: Reader | None = None, **body: Any
    ) -> list[Event]:
        async with self.stream(path, token, **body) as response:
            return await self.events_in(response, reader)

    async def events_in(
        self, response: httpx2.Response, reader: Reader | None = None
    ) -> list[Event]:
        try:
            events = await (reader or Reader()).read(read_events(accepted(response)))
        except JSONDecodeError:
            raise Wrong("The data of every event must be JSON, done's too.") from None
        self.transcript.append(f"  {describe(_gist(events))}")
        return events

    async def turn_in(self, response: httpx2.Response) -> dict[str, Any]:
        """As `say`, for a response that `request` gave."""
        return _whole_turn(await self.events_in(response))

    async def say(self, thread: str, text: str, token: str = MAYA) -> dict[str, Any]:
        """The tokens joined as "reply", and the data of any "approval" or "error"."""
        return _whole_turn(await self.events(f"{thread}/messages", token, text=text))

    async def decide(self, thread: str, **decision: Any) -> dict[str, Any]:
        """As `say`, for the manager's decision."""
        return _whole_turn(await self.events(f"{thread}/approval", MANAGER_TOKEN, **decision))


def _short(path: str) -> str:
    """Without the thread's random id, so that feedback is the same on every run."""
    parts = path.split("/")
    return "/".join("…" if place == 2 else part for place, part in enumerate(parts))


def _gist(events: list[Event]) -> dict[str, Any]:
    gist = {name: data for name, data in events if name in ("approval", "error")}
    reply = ""
    for name, data in events:
        if name == "token":
            if not isinstance(data, dict) or not isinstance(data.get("text"), str):
                raise Wrong('The data of a token is {"text": a string}.', got=describe(data))
            reply += data["text"]
        elif name == "reset":
            reply = ""
    return gist | {"reply": reply} if reply else gist


def _whole_turn(events: list[Event]) -> dict[str, Any]:
    if events[-1:] != [DONE] or "done" in dict(events[:-1]):
        why = "Every stream ends with one done event, whose data is {}."
        raise Wrong(why, got=describe(events[-3:]))
    return _gist(events)


@asynccontextmanager
async def running(app: Any, transcript: list[str] | None = None) -> AsyncIterator[ChatClient]:
    """Starts a FastAPI app, lifespan and all. `app` may also be an `async with` that gives one."""
    # Closed with no exception in hand, so that an app's own `except` cannot swallow a verdict.
    async with aclosing(AsyncExitStack()) as stack:
        if isinstance(app, AbstractAsyncContextManager):
            app = await stack.enter_async_context(app)
        app = expect_type(app, FastAPI)
        state = await stack.enter_async_context(app.router.lifespan_context(app))

        async def with_state(scope: Scope, receive: Receive, send: Send) -> None:
            await app({**scope, "state": dict(state or {})}, receive, send)

        yield ChatClient(in_process(with_state), [] if transcript is None else transcript)


@contextmanager
def transcribed(errors: Mapping[str, str]) -> Iterator[list[str]]:
    """Gives a transcript for `running`. If the block fails, the feedback shows how it ended."""
    transcript: list[str] = []
    try:
        yield transcript
    except Exception as error:
        if is_placeholder(unwrap(error)):
            raise
        wrong = explain(unwrap(error), errors)
        wrong.rows = {"given": "\n".join(map(str.rstrip, transcript[-10:])), **wrong.rows}
        raise wrong from None
