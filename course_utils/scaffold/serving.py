"""Runs a web app for a lesson: on a real server, or in process for a check."""

import asyncio
import os
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx2
import uvicorn
from starlette.types import ASGIApp, Message

from course_utils.errors import CourseError

# These stand in for a login. The chat page knows the same ones.
CUSTOMER_TOKENS = {"demo-maya": "maya", "demo-omar": "omar", "demo-lena": "lena"}
MANAGER_TOKEN = "demo-manager"

CHAT_PAGE = Path(__file__).with_name("chat_page.html").read_text(encoding="utf-8")


def bearer(token: str) -> dict[str, str]:
    """The header with which a caller shows a token."""
    return {"Authorization": f"Bearer {token}"}


@contextmanager
def serve(app: ASGIApp) -> Iterator[str]:
    """Run `app` on uvicorn, on a free loopback port, until the block ends. Gives its URL.

    The server has a thread and an event loop of its own, so the block may call it and wait.
    """
    config = uvicorn.Config(
        app, host="127.0.0.1", port=0, ws="none", log_config=None, timeout_graceful_shutdown=2
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        while not server.started:
            if not thread.is_alive():
                raise CourseError("The server did not start. The app's own error says why.")
            thread.join(0.01)
        yield f"http://127.0.0.1:{server.servers[0].sockets[0].getsockname()[1]}"
    finally:
        server.should_exit = True
        thread.join()


def show_link(url: str) -> None:
    """Show a link to the page at this loopback URL, that works from the learner's browser."""
    from IPython.display import display  # An exported app runs without IPython.

    address = url
    if prefix := os.environ.get("JUPYTERHUB_SERVICE_PREFIX"):  # Binder is a JupyterHub too.
        address = f"{prefix}proxy/{urlsplit(url).port}/"
    link = f'<a href="{escape(address)}" target="_blank">Open the chat page</a>'
    display({"text/html": link, "text/plain": f"Open {address}"}, raw=True)


async def read_events(response: httpx2.Response) -> AsyncIterator[tuple[str, Any]]:
    """Each server-sent event as it arrives: its name, and its data decoded from JSON."""
    async for event in httpx2.EventSource(response):
        yield event.event, event.json()


def in_process(app: ASGIApp) -> httpx2.AsyncClient:
    """A client that calls `app` with no socket, and without running its lifespan.

    A response streams. To leave `client.stream(...)` early is to disconnect, and that waits for
    the app to return. An exception in the app is raised to a caller who is still reading.
    """
    return httpx2.AsyncClient(transport=_StreamingTransport(app), base_url="http://localhost")


class _StreamingTransport(httpx2.AsyncBaseTransport):
    """The library's own ASGITransport holds a response back until it is whole."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        exchange = _Exchange(self.app, request, await request.aread())
        start = await exchange.next_message()
        if start is None:
            raise httpx2.RemoteProtocolError("The app returned without a response.")
        return httpx2.Response(start["status"], headers=start.get("headers"), stream=exchange)


class _Exchange(httpx2.AsyncByteStream):
    """One request, and the task in which the app answers it."""

    def __init__(self, app: ASGIApp, request: httpx2.Request, body: bytes) -> None:
        self.unread = [{"type": "http.request", "body": body}]
        self.sent: asyncio.Queue[Message | None] = asyncio.Queue()
        self.gone = asyncio.Event()
        self.task = asyncio.ensure_future(app(_scope(request), self.receive, self.sent.put))
        self.task.add_done_callback(lambda _: self.sent.put_nowait(None))

    async def receive(self) -> Message:
        if self.unread:
            return self.unread.pop()
        await self.gone.wait()
        return {"type": "http.disconnect"}

    async def next_message(self) -> Message | None:
        message = await self.sent.get()
        if message is None:
            await self.task
        return message

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while message := await self.next_message():
            yield message.get("body", b"")

    async def aclose(self) -> None:
        self.gone.set()
        # FastAPI can itself raise when a client leaves with an event on its way.
        await asyncio.gather(self.task, return_exceptions=True)


def _scope(request: httpx2.Request) -> dict[str, Any]:
    return {
        "type": "http",
        # uvicorn's version, which decides how Starlette looks out for a disconnect.
        "asgi": {"version": "3.0", "spec_version": "2.3"},
        "http_version": "1.1",
        "method": request.method,
        "scheme": request.url.scheme,
        "path": request.url.path,
        "query_string": request.url.query,
        "headers": [(name.lower(), value) for name, value in request.headers.raw],
    }
