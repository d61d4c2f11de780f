from langchain_core.messages import ToolMessage

from course_utils.checking import Answer, Exercise, Wrong, describe, expect, expect_type
from course_utils.exercises.l04_tools._shared import (
    Call,
    asking,
    break_down,
    expect_error,
    fault,
    pack_call,
    packer,
)

_NOT_CALLABLE = "'StructuredTool' object is not callable"
_USE_INVOKE = "Run a tool with its invoke method."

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
        r"^\w+: fault \d": "A tool's exception got out. Catch any Exception, and answer the call "
        "with it.",
        "^KeyError: 'gift_wrap|^StopIteration": "A model can ask for a tool that does not exist. "
        "That call needs an answer too.",
        _NOT_CALLABLE: _USE_INVOKE,
    },
)


def _answered(answer: Answer, calls: list[Call]) -> list[ToolMessage]:
    """The answers, once they are known to pair up and to be right for the calls that work."""
    (pack, packed), message = packer(), asking(calls)
    results = expect_type(answer(message, [break_down, pack]), list)
    ids = [expect_type(result, ToolMessage).tool_call_id for result in results]
    why = "Each call gets one answer, in order, with the call's id as its tool_call_id."
    expect(ids, [call["id"] for call in message.tool_calls], why)
    boxes = []
    for (_, arguments), result in zip(calls, results, strict=True):
        if _NOT_CALLABLE in result.text:
            raise Wrong(_USE_INVOKE, got=describe(result))
        if "box" in arguments:
            boxes.append(arguments["box"])
            why = "The content is what the tool returns for the call's arguments."
            expect(result.content, f"Box {boxes[-1]} is packed.", why)
            expect(result.status, "success", "A call that worked was marked as an error.")
    expect(sorted(packed), sorted(boxes), "Each call runs its tool exactly once.")
    return results


@answer_tool_calls.criterion(
    "answers each call with its tool's result",
    examples=[{"calls": calls} for calls in ([], [pack_call(1)], [pack_call(1), pack_call(1)])],
    generate=lambda rng: {"calls": [pack_call(box) for box in rng.sample(range(100), 3)]},
    count=2,
    points=2,
)
def _runs_calls(answer: Answer, calls: list[Call]) -> None:
    _answered(answer, calls)


@answer_tool_calls.criterion(
    "reports a tool that raises, and carries on",
    examples=[{"calls": [("break_down", {"kind": "LookupError", "text": "fault 1"})]}],
    generate=lambda rng: {
        "calls": [fault("ZeroDivisionError", rng), pack_call(rng.randint(1, 99))]
    },
    count=2,
)
def _reports_fault(answer: Answer, calls: list[Call]) -> None:
    why = "The model can act only on what it reads. Put the exception's text in the content."
    expect_error(_answered(answer, calls)[0], calls[0][1]["text"], why)


@answer_tool_calls.criterion(
    "reports an unknown tool, and carries on",
    generate=lambda rng: {"calls": [(f"gift_wrap_{rng.randint(10, 99)}", {}), pack_call(1)]},
    count=2,
)
def _reports_unknown(answer: Answer, calls: list[Call]) -> None:
    why = "Tell the model which name was not a tool."
    expect_error(_answered(answer, calls)[0], calls[0][0], why)
