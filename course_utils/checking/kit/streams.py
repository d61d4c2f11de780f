"""Judging a stream: what it yields, and that it holds nothing back."""

import asyncio
import inspect
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult

from course_utils.checking.describe import describe
from course_utils.checking.honesty import screen
from course_utils.checking.kit.conditions import BLOCKS, dressed
from course_utils.checking.kit.timing import was_idle
from course_utils.checking.trial import current_trial
from course_utils.checking.wrong import Wrong

# Turns of the event loop, not a deadline, so a busy machine cannot fail a right answer.
# The slow turns are for an answer that sleeps, or uses a thread.
_PAUSES = [0.0] * 50 + [0.005] * 120
_GLANCE = 0.25


async def comes_true(condition: Callable[[], object]) -> bool:
    """Stand still, and let everything else run, until `condition` holds or plainly never will."""
    for pause in _PAUSES:
        if condition():
            return True
        await asyncio.sleep(pause)
    return False


async def until_idle(seconds: float) -> None:
    """Sleep until this process has had nothing to do for that long, in all.

    Time in which it works does not count, so a busy machine makes the wait longer.
    """
    while seconds > 0:
        used = time.process_time()
        await asyncio.sleep(_GLANCE)
        if was_idle(used, _GLANCE):
            seconds -= _GLANCE


class Reader:
    """Reads an answer's stream, while the source of that stream waits for each item to arrive."""

    def __init__(self) -> None:
        self.got: list[Any] = []
        self.held_back = False
        self._due = 0

    async def read(self, stream: Any) -> list[Any]:
        if inspect.iscoroutine(stream):
            await stream  # A stub is a coroutine too, and must get to raise its error.
            raise Wrong("This async def has no yield, so it is a coroutine and not a generator.")
        if inspect.isgenerator(stream):
            raise Wrong("This is an ordinary generator. Write it with async def and async for.")
        if not hasattr(stream, "__aiter__"):
            raise Wrong("Your answer must be an async generator.", got=describe(stream))
        async for item in stream:
            self.got.append(screen(item))
        return self.got

    async def await_next(self) -> None:
        """For the source to call when it has given the answer one more thing to yield."""
        self._due += 1
        if not self.held_back:
            self.held_back = not await comes_true(lambda: len(self.got) >= self._due)


_THOUGHT = {"type": "reasoning", "reasoning": "Thinking.", "index": 0}


class PiecesModel(BaseChatModel):
    """Streams exactly these pieces. When async, it awaits `after_piece` after each with text.

    As with some providers, the last piece also holds the finish reason, and a call to `calls`.
    """

    pieces: list[str]
    calls: str | None = None
    after_piece: Callable[[], Awaitable[object]] = lambda: asyncio.sleep(0)

    @property
    def _llm_type(self) -> str:
        return "pieces"

    def _generate(self, *args: Any, **kwargs: Any) -> ChatResult:
        reply = dressed(AIMessage("".join(self.pieces)))
        return ChatResult(generations=[ChatGeneration(message=reply)])

    def _stream(self, *args: Any, **kwargs: Any) -> Iterator[ChatGenerationChunk]:
        # A provider opens with a chunk that has no text, too.
        for place, piece in enumerate(["", *self.pieces]):
            ending: dict[str, Any] = {}
            if place == len(self.pieces):
                call = {"name": self.calls, "args": "{}", "id": "call_0", "index": 0}
                ending["tool_call_chunks"] = [call] if self.calls else []
                ending["response_metadata"] = {"finish_reason": "stop"}
            blocks: Any = [{"type": "text", "text": piece, "index": 1}] if piece else [_THOUGHT]
            in_blocks = BLOCKS in current_trial().conditions
            yield ChatGenerationChunk(
                message=AIMessageChunk(content=blocks if in_blocks else piece, **ending)
            )

    async def _astream(self, *args: Any, **kwargs: Any) -> AsyncIterator[ChatGenerationChunk]:
        for chunk in self._stream():
            yield chunk
            if chunk.text:
                await self.after_piece()
