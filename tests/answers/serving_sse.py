import json

from course_utils.exercises.serving_sse import SORRY
from tests.catalogue import harmless, right, wrong

harmless("with_ending", "log.error('The turn failed: %r', error) => pass", "no log is asked for")


@right("sse_frame")
def over_several_lines(name, data):
    lines = json.dumps(data, indent=1, ensure_ascii=False).split("\n")
    return "".join(f"data:{line}\r\n" for line in lines) + f"event:{name}\r\n\r\n"


@wrong("sse_frame", "a blank line")
def one_line_break(name, data):
    return f"event: {name}\ndata: {json.dumps(data)}\n"


@wrong("sse_frame", "line of its own")
def nameless(name, data):
    return f"data: {json.dumps(data)}\n\n"


@wrong("sse_frame", "Python's own way")
def python_repr(name, data):
    return f"event: {name}\ndata: {data}\n\n"


@wrong("sse_frame", "do the escaping")
def swaps_quotes(name, data):
    return f"event: {name}\ndata: {data}\n\n".replace("'", '"')


@wrong("sse_frame", "even an empty one")
def no_data_when_empty(name, data):
    return f"event: {name}\n" + (f"data: {json.dumps(data)}\n\n" if data else "\n")


@wrong("sse_frame", "exactly as it was given")
def encodes_twice(name, data):
    return over_several_lines(name, json.dumps(data))


@wrong("sse_frame", "Indent nothing")
def indents_the_json(name, data):
    return f"event: {name}\ndata: {json.dumps(data, indent=1)}\n\n"


DONE, APOLOGY = ("done", {}), ("error", {"text": SORRY})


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
