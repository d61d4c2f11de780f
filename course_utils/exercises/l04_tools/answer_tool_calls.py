import threading

from langchain_core.messages import ToolMessage
from langchain_core.tools import tool

from course_utils.checking import Answer, Exercise, Wrong, describe, expect, expect_type
from course_utils.checking.kit.calls import NameAndArgs, calling, tool_call
from course_utils.checking.kit.conditions import PADDING
from course_utils.checking.kit.purity import call_purely
from course_utils.checking.kit.timing import LastFirst
from course_utils.exercises.l04_tools._shared import (
    FAULTS,
    breaker,
    expect_error,
    expect_tried_once,
    fault,
    pack_call,
    packer,
)

answer_tool_calls = Exercise(
    "answer_tool_calls",
    hints=[
        "Make a dictionary from each tool's `.name` to the tool. A call is a dictionary with "
        '`"name"`, `"args"` and `"id"`.',
        "Put `try` and `except Exception` inside the loop, so that one failure does not end it.",
        'Append `ToolMessage(chosen.invoke(call["args"]), tool_call_id=call["id"])`, or on a '
        'failure `ToolMessage(str(error), tool_call_id=call["id"], status="error")`.',
    ],
    errors={
        r"^\w+: ('|\[Errno 28\] )?fault \d": "A tool's exception got out. Catch any Exception, "
        "and answer the call with it.",
        "^KeyError: '(gift_wrap|Pack|pac')|^StopIteration|^UnboundLocalError": "A model can ask "
        "for a tool that does not exist. That call needs an answer too.",
        "^ValueError: max_workers": "A message may have no calls, and a pool needs at least one "
        "worker. With no calls, return an empty list.",
        "^IndexError: tuple index": "An exception's args may be empty. Its text is str(error).",
        "^KeyError: 'tool_call_id'": "A ToolMessage quotes its call's id as tool_call_id, not id.",
        "^ValidationError: .* for pack": "A tool raises on bad arguments. Answer that call too.",
    },
)


@tool
def read_log(line: str, log: str = "shop") -> str:
    """Give back a line of a log."""
    return line


def _answered(answer: Answer, calls: list[NameAndArgs]) -> list[ToolMessage]:
    """The answers, once they are known to pair up and to be right for the calls that work."""
    message = calling(
        *(tool_call(name, f"call_{19 - at}", **args) for at, (name, args) in enumerate(calls)),
        text="" if len(calls) == 1 else "One moment.",
    )
    boxes = [arguments["box"] for name, arguments in calls if name == "pack" and arguments]
    caller, last_first = threading.current_thread(), LastFirst(list(dict.fromkeys(boxes)))

    def finish(box: int) -> None:
        if threading.current_thread() is not caller:  # The answer runs its calls side by side.
            last_first(box)

    (pack, packed), (break_down, raised) = packer(finish), breaker()
    tools = [break_down, pack, read_log]
    why = "The model's message was changed. It stays in the history, so only read it."
    results = expect_type(
        call_purely(lambda given: answer(given, tools), why, message=message), list
    )
    ids = [result.tool_call_id for result in results if isinstance(result, ToolMessage)]
    if len(ids) < len(results):
        raise Wrong("Each item of the list must be a ToolMessage.", got=describe(results))
    why = "Each call gets one answer, in order, with the call's id as its tool_call_id."
    expect(ids, [call["id"] for call in message.tool_calls], why)
    for (name, arguments), result in zip(calls, results, strict=True):
        if name == "pack" and arguments:
            _expect_result(result, f"Box {arguments['box']} is packed.")
        elif name == "read_log":
            _expect_result(result, arguments["line"])
    why = "Each call runs the tool that it names exactly once, and no other."
    expect(sorted(packed), sorted(boxes), why, show="boxes packed: {}".format)
    failing = sum(name == "break_down" for name, _ in calls)
    expect_tried_once(raised, failing)
    expect(len(raised), failing, why, show="calls of break_down: {}".format)
    return results


def _expect_result(result: ToolMessage, text: str) -> None:
    if "object is not callable" in result.text:
        why = "Run a tool with its invoke method."
    elif "tool_call_id=" in result.text:
        why = "Given the whole call, invoke returns a ToolMessage. Use that, or pass only the args."
    elif result.status == "error":
        why = "This call is good, yet it got an error. Is your except hiding a slip of your own?"
    else:
        why = "The content is what the tool returns for the call's arguments."
    expect(result.content, text, why)
    expect(result.status, "success", "A call that worked was marked as an error.")


@answer_tool_calls.criterion(
    "answers each call with its tool's result",
    examples=[{"calls": calls} for calls in ([], [pack_call(1)], [pack_call(1), pack_call(1)])]
    + [
        {
            "calls": [
                ("read_log", {"log": "till", "line": line})
                for line in ("Error: none today.", "", f" Thé\n{PADDING}\n")
            ]
        }
    ],
    generate=lambda rng: {"calls": [pack_call(box) for box in rng.sample(range(100), 3)]},
    count=1,
    points=2,
)
def _runs_calls(answer: Answer, calls: list[NameAndArgs]) -> None:
    _answered(answer, calls)


@answer_tool_calls.criterion(
    "reports a tool that raises, and carries on",
    examples=[{"calls": [pack_call(1), ("pack", {})]}]
    + [
        {"calls": [("break_down", {"kind": kind, "text": "fault 1"}) for kind in kinds]}
        for kinds in (["TimeoutError"], FAULTS)
    ],
    generate=lambda rng: {"calls": [pack_call(1), *[fault("ValueError", rng)] * 2, pack_call(2)]},
    count=1,
)
def _reports_fault(answer: Answer, calls: list[NameAndArgs]) -> None:
    why = "The model can act only on what it reads. Put the exception's text in the content."
    for (_, arguments), result in zip(calls, _answered(answer, calls), strict=True):
        if "box" not in arguments:
            expect_error(result, arguments.get("text", "box"), why)


@answer_tool_calls.criterion(
    "reports an unknown tool, and carries on",
    examples=[{"before": [], "name": name} for name in ("gift_wrap_and_pack", "Pack", "pac")],
    generate=lambda rng: {"before": [pack_call(1)], "name": f"gift_wrap_{rng.randint(10, 99)}"},
    count=1,
)
def _reports_unknown(answer: Answer, before: list[NameAndArgs], name: str) -> None:
    result = _answered(answer, [*before, (name, {"box": 2}), pack_call(3)])[len(before)]
    expect_error(result, name, "Tell the model which name was not a tool.")
