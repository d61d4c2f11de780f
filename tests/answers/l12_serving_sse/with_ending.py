from tests.answers.l12_serving_sse._shared import APOLOGY, DONE
from tests.catalogue import harmless, right, wrong

harmless("with_ending", "log.error('The turn failed: %r', error) => pass", "no log is asked for")


@right("with_ending")
async def pair_by_pair(events):
    ending = [DONE]
    while True:
        try:
            pair = await anext(events)
        except Exception as error:
            ending[:0] = [] if isinstance(error, StopAsyncIteration) else [APOLOGY]
            break
        yield list(pair)
    for pair in ending:
        yield pair


@wrong("with_ending", "may hold secrets")
async def tells_all(events):
    try:
        async for pair in events:
            yield pair
    except Exception as error:
        yield "error", {"text": str(error)}
    yield DONE


@wrong("with_ending", "yielded again")
async def done_in_finally(events):
    try:
        async for pair in events:
            yield pair
    except Exception:
        yield APOLOGY
    finally:
        yield DONE


@wrong("with_ending", "must not catch CancelledError")
async def swallows_everything(events):
    try:
        async for pair in pair_by_pair(events):
            yield pair
    except BaseException:
        return


@wrong("with_ending", "After a failure come")
async def no_done_after_an_error(events):
    async for pair in pair_by_pair(events):
        yield pair
        if pair == APOLOGY:
            return


@wrong("with_ending", "as it arrives")
async def collects_first(events):
    for pair in [pair async for pair in pair_by_pair(events)]:
        yield pair


@wrong("with_ending", "any kind of Exception")
async def catches_one_kind(events):
    try:
        async for pair in events:
            yield pair
    except ConnectionError:
        yield APOLOGY
    yield DONE


@wrong("with_ending", "After a failure come")
async def knows_a_failure_by_its_text(events):
    reason = ""
    try:
        async for pair in events:
            yield pair
    except Exception as error:
        reason = str(error)
    if reason:
        yield APOLOGY
    yield DONE


@wrong("with_ending", "yielded again")
async def insists_on_done_after_an_apology(events):
    async for pair in pair_by_pair(events):
        if tuple(pair) == APOLOGY:
            try:
                yield pair
            except GeneratorExit:
                yield DONE
        else:
            yield pair
