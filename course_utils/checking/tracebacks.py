"""An exception, told from the learner's own line."""

import re
import traceback
from collections.abc import Iterable, Mapping
from types import FrameType

from course_utils.checking.describe import shorten
from course_utils.checking.kit.conditions import BLOCKS
from course_utils.checking.reach import is_learners, names_in
from course_utils.checking.slips import NO_AWAIT
from course_utils.checking.wrong import Wrong
from course_utils.paths import PACKAGE

# These errors prove their cause, so they come before an exercise's own patterns.
_SLIPS = {
    r"'coroutine'|<coroutine object|got coroutine": NO_AWAIT,
    r"'async_generator' object is not (iterable|an iterator)": (
        "This is an async generator. Loop over it with async for."
    ),
    r"async_generator.* (can't be used in 'await'|can't be awaited)": (
        "An async generator cannot be awaited. Loop over it with async for."
    ),
    r"'async for' requires an object with __aiter__": (
        "async for needs an async stream, such as astream. Use a plain for with any other."
    ),
    r"^AttributeError: 'dict' object has no attribute": (
        'This value is a plain dict, as a TypedDict is. Read a key with ["key"], not with a dot.'
    ),
    r"^TypeError: '\w*Message(Chunk)?' object is not subscriptable": (
        'A message is an object, not a dict. Write message.text, not message["content"].'
    ),
    r"^TypeError: '\w*(Chat|Model|Runnable|Tool|Compiled)\w*' object is not callable": (
        "A model, a tool or a graph is not called with brackets. Use its .invoke(...)."
    ),
}
_LIST_FOR_TEXT = (
    r"got 'list'|str instance, list found"
    r"|'list' object has no attribute '(r?split|splitlines|[lr]?strip|lower|replace|\w+swith)'"
)
_COMMON_ERRORS = {
    r"^TypeError: .*(can't be used in 'await'|can't be awaited)": (
        "Only an async call can be awaited, such as ainvoke. Drop the await, or use that form."
    ),
    r"Message as a sequence": (
        "A list of messages must be flat. Unpack the conversation: [prompt, *messages]."
    ),
    r"^RecursionError": "The function calls itself and never stops.",
    r"^GraphRecursionError": "The graph went round and round without reaching END.",
    r"^InvalidUpdateError: .*one value per step": (
        "Two nodes wrote to one key in the same step, and that key has no reducer."
    ),
    r"^InvalidUpdateError: Expected dict": "A node must return a dict of the keys that it changes.",
    r"must have an entrypoint": "No edge leaves START, so the graph has nowhere to begin.",
    r"^NameError": (
        "Python does not know that name. Check its spelling, and run the cell that defines it."
    ),
    r"^TypeError: .*(positional argument|unexpected keyword)": (
        "A call does not fit its function's parameters. Keep the signature that the exercise gives."
    ),
    r"object is not callable": "Something that is not a function was called.",
    r"RequestError: .*tool_call": (
        "The model was sent a tool call without its result, or a result without its call."
    ),
}


def learners_line(frames: Iterable[tuple[FrameType, int]]) -> dict[str, str]:
    """The feedback row for the last of the learner's frames, if there is one."""
    own = [it for it in frames if is_learners(it[0].f_code.co_filename)]
    for frame in traceback.StackSummary.extract(iter(own[-1:])):
        return {"at": shorten(f"line {frame.lineno}, in {frame.name}: {frame.line}")}
    return {}


def _frames(error: BaseException) -> list[tuple[FrameType, int]]:
    return list(traceback.walk_tb(error.__traceback__))


def is_placeholder(error: BaseException) -> bool:
    """Libraries raise NotImplementedError too, and that does not mean an unwritten answer."""
    if not isinstance(error, NotImplementedError):
        return False
    origin = _frames(error)[-1][0].f_code.co_filename
    return is_learners(origin) or origin.startswith(str(PACKAGE))


def unwrap(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def _message(error: BaseException) -> str:
    # Unlike str(), this survives an exception class whose own __str__ is broken.
    return str(traceback.TracebackException(type(error), error, None, compact=True))


def _reads_content(error: BaseException) -> bool:
    codes = (frame.f_code for frame, _ in _frames(error))
    return any(is_learners(it.co_filename) and "content" in names_in(it) for it in codes)


def explain(error: BaseException, known_errors: Mapping[str, str]) -> Wrong:
    if isinstance(error, Wrong):
        return error
    if is_placeholder(error):
        return Wrong("This part is not written yet.", **learners_line(_frames(error)))
    summary = shorten(f"{type(error).__name__}: {_message(error)}")
    where = learners_line(_frames(error))
    slips = _SLIPS | ({_LIST_FOR_TEXT: BLOCKS.diagnosis} if _reads_content(error) else {})
    for pattern, sentence in [*slips.items(), *known_errors.items(), *_COMMON_ERRORS.items()]:
        if re.search(pattern, summary, re.DOTALL):
            diagnosis = sentence
            break
    else:
        diagnosis = (
            "Your code raised an exception."
            if where
            else "This was raised while the check used what your answer returned."
        )
    # LangGraph ends its messages with a line that links to its website.
    return Wrong(diagnosis, raised=summary.split("\nFor troubleshooting")[0], **where)
