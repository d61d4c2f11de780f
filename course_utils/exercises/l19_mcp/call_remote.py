import inspect
from typing import Any

from mcp.types import CallToolResult, ImageContent, TextContent, Tool

from course_utils.checking import Answer, Exercise, Wrong, describe, expect
from course_utils.checking.kit.conditions import PADDING
from course_utils.exercises.l19_mcp._shared import ORDER_SCHEMA, remote_tool

call_remote = Exercise(
    "call_remote",
    hints=[
        'Pass `ainvoke` a whole tool call, with `"type": "tool_call"` and any id. Only then do you '
        "get a message with `status`, `artifact` and `text`.",
        'Test `status` first. Then, if there is an `artifact`, return its `"structured_content"`.',
    ],
    errors={
        "does not support sync invocation": "An MCP tool is async only. Await its ainvoke.",
        "'list' object has no attribute": "Bare arguments give only a list of blocks. Pass a whole "
        'tool call, with "type": "tool_call", to get a message.',
        "KeyError: 'text'": "A block may be a picture, with no text. The message's .text skips it.",
        "No such parcel": "The exception must be a RuntimeError.",
        "'NoneType' object": "A result with no structured content has None as its artifact.",
    },
)


_PHOTO = ImageContent(type="image", data="AAAA", mime_type="image/png")
_PARAMETERS = {
    "order_id": {"type": "string"},
    "name": {"type": "string", "default": ""},
    "note": {"anyOf": [{"type": "string"}, {"type": "null"}], "default": "None given."},
}
_TRACK = Tool(name="track_parcel", input_schema=ORDER_SCHEMA | {"properties": _PARAMETERS})


async def _call(
    answer: Answer, blocks: list[str | None], data: Any = None, fails: bool = False
) -> Any:
    seen: list[dict[str, Any]] = []

    def track_parcel(**sent: Any) -> CallToolResult:
        seen.append(sent)
        content: Any = [
            _PHOTO if it is None else TextContent(type="text", text=it) for it in blocks
        ]
        return CallToolResult(content=content, structured_content=data, is_error=fails)

    args = {"order_id": "A1002", "name": "Maya", "note": None}
    pending = answer(await remote_tool(_TRACK, track_parcel), dict(args))
    if not inspect.isawaitable(pending):
        raise Wrong("call_remote is awaited, so write it with async def.")
    try:
        return await pending
    except RuntimeError as error:
        if fails or type(error) is not RuntimeError:
            raise
        raise Wrong("This call succeeded. Judge by its status, and not by its words.") from error
    finally:
        if seen not in ([], [args]):
            raise Wrong("Call the tool once, with args.", got=f"calls: {describe(seen)}")


@call_remote.criterion(
    "returns structured content",
    examples=[{"structured": {}}, {"structured": {"result": "ok"}}],
    generate=lambda rng: {"structured": {"error": None, "stops": rng.randrange(1000)}},
    count=1,
)
async def _gives_data(answer: Answer, structured: dict[str, Any]) -> None:
    mistakes: dict[str, Any] = {
        "This is the whole artifact. The data is one level down.": {
            "structured_content": structured
        }
    }
    if "result" in structured:
        mistakes['The key "result" is part of the data. Do not unwrap it.'] = structured["result"]
    why = "When the artifact has structured content, return it as it came, even if it is empty."
    expect(await _call(answer, ["On its way."], structured), structured, why, mistakes)


@call_remote.criterion(
    "returns the text when there is no data",
    examples=[
        {"blocks": it}
        for it in ([], ["Error 7 is fixed. ", PADDING, "It left."], ['{"stops": 1}\n'])
    ],
)
async def _gives_text(answer: Answer, blocks: list[str]) -> None:
    mistakes = {"A result can have several blocks. Its .text joins them.": "".join(blocks[:1])}
    why = "With no structured content, return the text as a string."
    got = await _call(answer, [*blocks, None])
    if not isinstance(got, str) or "".join(got.split()) != "".join("".join(blocks).split()):
        expect(got, "".join(blocks), why, mistakes)
    if not all(block.strip() in got for block in blocks):
        expect(got, "".join(blocks), "Keep the text as it came, with its spaces and line breaks.")


@call_remote.criterion(
    "raises when the call failed",
    examples=[{"blocks": ["No such parcel. ", PADDING, "Ask again."]}],
)
async def _raises(answer: Answer, blocks: list[str]) -> None:
    try:
        got = await _call(answer, [*blocks], {"code": 404}, fails=True)
    except NotImplementedError:  # It is a RuntimeError too.
        raise
    except RuntimeError as raised:
        if any(it.strip() not in str(raised) for it in blocks) or "'type'" in str(raised):
            raise Wrong(
                "Raise with all of the result's .text.", got=describe(str(raised))
            ) from raised
    else:
        why = "A failed call does not raise by itself. Only its status tells."
        raise Wrong(why, expected="RuntimeError", got=describe(got))
