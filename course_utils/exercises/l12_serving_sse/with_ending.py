import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from random import Random
from typing import Any

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect
from course_utils.checking.kit.apps import DONE, SORRY
from course_utils.checking.kit.faults import outages
from course_utils.checking.kit.streams import Reader
from course_utils.shop import PRODUCTS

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


_ODD_PAIRS = [
    ("token", {"text": ""}),
    ("error", {"text": "No such order."}),
    ("approval", {"id": 1}),
]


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
    if reader.held_back and len(got) >= len(pairs) + 1:
        raise Wrong("Each pair must be passed on as it arrives.", got=describe(got))
    return [tuple(pair) if isinstance(pair, list) else pair for pair in got]


@with_ending.criterion(
    "ends with done, after an apology if it failed",
    examples=[{"pairs": []}, {"pairs": [("token", {"text": " "}), ("reset", {})] * 2 + _ODD_PAIRS}],
    generate=_tokens,
    count=1,
)
async def _ends(answer: Answer, pairs: list[Any]) -> None:
    why = "A stream that went well is its own pairs, and then one done."
    expect(await _ended(answer, pairs, None), [*pairs, DONE], why)
    errors = [type(it)("password=oolong") for it in outages()]
    for error in [*errors, ExceptionGroup("password=oolong", errors), TimeoutError()]:
        got = await _ended(answer, pairs, error)
        why = "After a failure come one error, with SORRY as its text, and one done."
        if "password" in str(got):
            why = "The exception's own text reached the customer. It may hold secrets."
        expect(got, [*pairs, ("error", {"text": SORRY}), DONE], why)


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


@with_ending.criterion("can be closed halfway", generate=_tokens, count=1)
async def _closed(answer: Answer, pairs: list[Any]) -> None:
    async def broken() -> AsyncIterator[Any]:
        for pair in pairs:
            yield pair
        raise ConnectionError("The line is dead.")

    await _close_after(1, answer(_then_cancelled(pairs)))
    with suppress(ConnectionError, StopAsyncIteration):  # Those are the first criterion's to judge.
        await _close_after(len(pairs) + 1, answer(broken()))


async def _close_after(count: int, stream: Any) -> None:
    if not hasattr(stream, "athrow"):
        await Reader().read(stream)
    for _ in range(count):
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
