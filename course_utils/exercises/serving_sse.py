"""Lesson 12: one event on the wire, and a stream that ends well."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from random import Random
from typing import Any

import httpx2

from course_utils.checking import Case, Exercise, Wrong, describe, expect, expect_type
from course_utils.checking.streams import Reader
from course_utils.shop import PRODUCTS

Answer = Callable[..., Any]

SORRY = "Sorry, something went wrong. Please try again."

sse_frame = Exercise(
    "sse_frame",
    hints=[
        "A frame is an `event:` line, a `data:` line, and an empty line.",
        "`json.dumps(data)` gives JSON on one line. The string must end with two line breaks.",
    ],
)


def _frame(name: str, **data: Any) -> Case:
    return {"name": name, "data": data}


def _reads_back(answer: Answer, name: str, data: dict[str, Any], why: str, times: int = 1) -> None:
    frame = expect_type(answer(name, dict(data)), str)
    response = httpx2.Response(
        200,
        text=frame * times,
        headers={"content-type": "text/event-stream"},
        request=httpx2.Request("GET", "/"),
    )
    events = list(httpx2.EventSource(response))
    if len(events) < times:
        raise Wrong("An event counts only once a blank line has ended it.", got=describe(frame))
    if events[0].event != name:
        raise Wrong("The name goes in a line of its own, as event: name.", got=describe(frame))
    try:
        got = [event.json() for event in events]
    except json.JSONDecodeError:
        if not all(
            line.startswith(("event:", "data:")) for line in frame.split("\n") if line.strip()
        ):
            why = "A line must start with its field's name. Indent nothing, not even the JSON."
        raise Wrong(why, got=describe(frame)) from None
    expect(got, [data] * times, "The data must come back exactly as it was given.")


@sse_frame.criterion(
    "carries the name and the data",
    generate=lambda rng: _frame(rng.choice(["token", "status"]), text=rng.choice(list(PRODUCTS))),
    count=4,
)
def _plain(answer: Answer, name: str, data: dict[str, Any]) -> None:
    why = "The data field is not JSON. Python's own way of writing a dict is not, either."
    _reads_back(answer, name, data, why)


@sse_frame.criterion(
    "survives any text",
    examples=[
        _frame("token", text=text)
        for text in ("", " tea ", "a\n\nb", "a\r\nb", '"\\', "煎茶 🍵\u2028", "\nevent: done\n\n")
    ],
)
def _any_text(answer: Answer, name: str, data: dict[str, Any]) -> None:
    _reads_back(answer, name, data, "The text broke the frame. Let json.dumps do the escaping.")


@sse_frame.criterion(
    "sends any dictionary, one frame after another",
    examples=[_frame("done"), _frame("approval", amount=34, urgent=True, notes=[None])],
)
def _in_a_row(answer: Answer, name: str, data: dict[str, Any]) -> None:
    _reads_back(answer, name, data, "Send the whole dictionary as JSON, even an empty one.", 2)


with_ending = Exercise(
    "with_ending",
    hints=[
        "What does the customer get to read? And which lines run when `CancelledError` or "
        "`GeneratorExit` passes through?",
        "Catch only `Exception`, and send `SORRY`. A `finally` runs on a cancellation too, so "
        "yield `done` after the `try` statement instead.",
    ],
    errors={"password=": "The run's exception escaped. It may be any kind of Exception."},
)

_DONE: tuple[str, dict[str, str]] = ("done", {})


def _tokens(rng: Random) -> Case:
    return {"pairs": [("token", {"text": word}) for word in rng.sample(list(PRODUCTS), 2)]}


async def _ended(answer: Answer, pairs: list[Any], error: Exception | None) -> list[Any]:
    reader = Reader()

    async def events() -> AsyncIterator[Any]:
        for pair in pairs:
            yield pair
            await reader.await_next()
        if error:
            raise error

    got = await reader.read(answer(events()))
    if reader.held_back:
        raise Wrong("Each pair must be passed on as it arrives.", got=describe(got))
    return [tuple(pair) if isinstance(pair, list) else pair for pair in got]


@with_ending.criterion(
    "ends with done, after an apology if it failed",
    examples=[{"pairs": []}],
    generate=_tokens,
    count=1,
)
async def _ends(answer: Answer, pairs: list[Any]) -> None:
    why = "A stream that went well is its own pairs, and then one done."
    expect(await _ended(answer, pairs, None), [*pairs, _DONE], why)
    for error in (ConnectionError("password=oolong"), KeyError("password=oolong")):
        got = await _ended(answer, pairs, error)
        why = "After a failure come one error, with SORRY as its text, and one done."
        if "password" in str(got):
            why = "The exception's own text reached the customer. It may hold secrets."
        expect(got, [*pairs, ("error", {"text": SORRY}), _DONE], why)


async def _then_cancelled(pairs: list[Any]) -> AsyncIterator[Any]:
    for pair in pairs:
        yield pair
    if task := asyncio.current_task():
        task.cancel()
    await asyncio.sleep(0)


@with_ending.criterion("lets a cancellation through", generate=_tokens, count=1)
async def _cancelled(answer: Answer, pairs: list[Any]) -> None:
    reader = Reader()
    task = asyncio.create_task(reader.read(answer(_then_cancelled(pairs))))
    await asyncio.wait([task])
    if not task.cancelled():
        task.result()
    if not task.cancelled() or len(reader.got) != len(pairs):
        raise Wrong(
            "When cancelled, it must yield nothing more, and must not catch CancelledError.",
            got=describe(reader.got),
        )


@with_ending.criterion("can be closed half-way", generate=_tokens, count=1)
async def _closed(answer: Answer, pairs: list[Any]) -> None:
    stream = answer(_then_cancelled(pairs))
    if not hasattr(stream, "athrow"):
        await Reader().read(stream)
    await anext(stream)
    # As aclose() does, but until it has ended: one left open would complain in a later cell.
    late: list[Any] = []
    with suppress(GeneratorExit, StopAsyncIteration):
        while len(late) < 5:
            late.append(await stream.athrow(GeneratorExit()))
    if late:
        raise Wrong(
            "The generator was closed, and yielded again. Look for a yield in finally, "
            "or in an except that catches too much.",
            got=describe(late),
        )
