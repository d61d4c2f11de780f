"""A stand-in for a provider's server, which the real OpenAI client reaches inside the process."""

import asyncio
import base64
import hashlib
import json
import threading
import time
from collections import Counter, deque
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import httpx2
from langchain_core.messages import AIMessage, BaseMessage, convert_to_messages
from langchain_core.runnables import ensure_config

from course_utils.errors import CourseError
from course_utils.model import wire
from course_utils.model.rules import respond
from course_utils.model.tokens import prompt_tokens, split_tokens
from course_utils.model.wire import Json

CONTEXT_WINDOW = 128_000


@dataclass
class Request:
    """One request that the provider got, and how far its answer went."""

    body: Json = field(repr=False)
    prompt_tokens: int
    status: int = 200
    chunks_sent: int = 0
    finished: bool = False

    @cached_property
    def messages(self) -> list[BaseMessage]:
        """What the model was shown. Message ids are not sent, so these have none."""
        return convert_to_messages(self.body["messages"])

    @property
    def tools(self) -> list[str]:
        return [tool["function"]["name"] for tool in self.body.get("tools", ())]


@dataclass(frozen=True)
class CutStream:
    """A fault: the connection drops after `after` tokens of `text`, or of the rules' reply."""

    text: str | None = None
    after: int = 3


Reply = str | AIMessage | int | CutStream | None
ScriptItem = Reply | Callable[[Request], Reply]


class OfflineProvider(httpx2.BaseTransport, httpx2.AsyncBaseTransport):
    """Answers from its script while that lasts, and then from the rules."""

    def __init__(
        self,
        script: Iterable[ScriptItem] = (),
        delay: float = 0.0,
        context_window: int = CONTEXT_WINDOW,
    ) -> None:
        if isinstance(script, Reply) or callable(script):
            raise CourseError("A script is a list of replies. Put this one in square brackets.")
        self.requests: list[Request] = []
        self.delay = delay
        self.context_window = context_window
        self._script = deque(item if callable(item) else _checked(item) for item in script)
        self._times_seen: Counter[str] = Counter()
        self._lock = threading.Lock()

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        return response_to(self.answer(json.loads(request.content)))

    def answer(self, body: Json) -> Writer | httpx2.Response:
        """A reply that is yet to be written, or an error."""
        record = Request(body, prompt_tokens(body["messages"], body.get("tools", ())))
        refusal = wire.refusal(body, record.prompt_tokens, self.context_window)
        with self._lock:
            self.requests.append(record)
            item = self._script.popleft() if self._script and not refusal else None
            seed = self._seed(body)
        reply = _checked(item(record)) if callable(item) else item
        if refusal or isinstance(reply, int):
            record.status = reply if isinstance(reply, int) else 400
            return httpx2.Response(record.status, json=refusal or wire.status_error(record.status))

        cut_after = None
        if isinstance(reply, CutStream):
            cut_after, reply = reply.after, reply.text
        completion = _complete(record, respond(body) if reply is None else reply, seed)
        return Writer(record, completion, self.delay, cut_after)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        return self.handle_request(request)

    def _seed(self, body: Json) -> str:
        """The source of a reply's ids: the same on every run, yet new for each reply of a thread.

        A trimmed prompt can repeat. The count tells repeats apart for one model, and the graph's
        step, which a saved thread carries on, does so across models and restarts.
        """
        step = ensure_config()["metadata"].get("langgraph_step")
        prompt = _short_hash(json.dumps([step, body["messages"]], sort_keys=True))
        self._times_seen[prompt] += 1
        return f"{prompt} {self._times_seen[prompt]}"


def _checked(reply: object) -> Reply:
    if not isinstance(reply, Reply) or (isinstance(reply, int) and not 400 <= reply < 600):
        raise CourseError(
            f"A script cannot hold {reply!r}. Use text, an AIMessage, an error status such as 429, "
            "CutStream(), None for the rules' reply, or a function that returns one of these."
        )
    return reply


def _short_hash(text: str) -> str:
    return base64.b32encode(hashlib.sha256(text.encode()).digest())[:6].decode().lower()


def _complete(request: Request, reply: str | AIMessage, seed: str) -> wire.Completion:
    body = request.body
    text, finish_reason = reply if isinstance(reply, str) else str(reply.text), "stop"
    stops = body.get("stop") or ()
    for stop in [stops] if isinstance(stops, str) else stops:
        text = text.partition(stop)[0]
    limit = body.get("max_completion_tokens")
    if limit and len(tokens := split_tokens(text)) > limit:
        text, finish_reason = "".join(tokens[:limit]), "length"
    message: Json = {"role": "assistant", "content": text, "refusal": None}
    if isinstance(reply, AIMessage) and (reply.tool_calls or reply.invalid_tool_calls):
        calls = [(c, json.dumps(c["args"], ensure_ascii=False)) for c in reply.tool_calls]
        broken = [(c, c["args"] or "") for c in reply.invalid_tool_calls]
        message["content"], finish_reason = text or None, "tool_calls"
        message["tool_calls"] = [
            {
                "id": call["id"] or f"call_{_short_hash(f'{seed} {index}')}",
                "type": "function",
                "function": {"name": call["name"], "arguments": arguments},
            }
            for index, (call, arguments) in enumerate([*calls, *broken])
        ]
    completion_id = f"chatcmpl-{_short_hash(seed)}"
    return wire.Completion(
        completion_id, body["model"], message, finish_reason, request.prompt_tokens
    )


@dataclass
class Writer:
    """A reply that is written only as it is read, so a reader who leaves stops it.

    Its parts are the chunks of a stream, or else the one whole reply.
    """

    request: Request
    completion: wire.Completion
    delay: float
    cut_after: int | None

    def parts(self) -> Generator[Json]:
        for piece in self._pieces:
            if piece is not None:
                yield piece
            elif self.delay:
                time.sleep(self.delay)

    async def aparts(self) -> AsyncGenerator[Json]:
        for piece in self._pieces:
            if piece is not None:
                yield piece
            else:
                await asyncio.sleep(self.delay)

    @cached_property  # A second reader carries on where the first left off.
    def _pieces(self) -> Iterator[Json | None]:
        """The parts, with None wherever a token takes its time."""
        request, streamed = self.request, self.request.body.get("stream")
        if not (streamed or self.delay) and self.cut_after is None:
            yield None  # Nobody can see the tokens go by, so one wait stands for them all.
            request.chunks_sent, request.finished = self.completion.token_chunks(), True
            yield self.completion.whole()
            return
        with_usage = request.body.get("stream_options", {}).get("include_usage", False)
        for chunk, is_token in self.completion.chunks(with_usage):
            is_end = any(choice["finish_reason"] for choice in chunk["choices"])
            if self.cut_after is not None and (
                is_end or (is_token and request.chunks_sent >= self.cut_after)
            ):
                raise httpx2.RemoteProtocolError(
                    "peer closed connection without sending complete message body"
                )
            if is_token:
                yield None
                request.chunks_sent += 1
            if streamed:
                yield chunk
        request.finished = True
        if not streamed:
            yield self.completion.whole()


def response_to(outcome: Writer | httpx2.Response) -> httpx2.Response:
    if isinstance(outcome, httpx2.Response):
        return outcome
    streamed = outcome.request.body.get("stream")
    kind = "text/event-stream" if streamed else "application/json"
    body = _Body(outcome, "data: {}\n\n", b"data: [DONE]\n\n") if streamed else _Body(outcome)
    return httpx2.Response(200, headers={"content-type": kind}, stream=body)


@dataclass
class _Body(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    writer: Writer
    frame: str = "{}"
    ending: bytes = b""

    def __iter__(self) -> Iterator[bytes]:
        for part in self.writer.parts():
            yield self.frame.format(json.dumps(part)).encode()
        yield self.ending

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for part in self.writer.aparts():
            yield self.frame.format(json.dumps(part)).encode()
        yield self.ending
