import json
from typing import Any

import httpx2

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, expect_type
from course_utils.checking.kit.conditions import PADDING
from course_utils.shop import PRODUCTS

sse_frame = Exercise(
    "sse_frame",
    hints=[
        "A frame is an `event:` line, a `data:` line, and an empty line.",
        "`json.dumps(data)` gives JSON on one line. The string must end with two line breaks.",
    ],
    errors={"^KeyError: 'text'": "data may have any keys, or none. Send all of it."},
)


_TEXTS = ["", " tea ", "a\n\nb", "a\r\nb", '"\\', "煎茶 🍵\u2028", "\nevent: done\n\n"]
_TEXTS += ["It's  <b>{True}</b>, 5% & \\n"]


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
        raise Wrong(
            "The name goes unchanged in a line of its own, as event: name.", got=describe(frame)
        )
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
    examples=[_frame("token", text=text) for text in (*_TEXTS, PADDING * 3)],
)
def _any_text(answer: Answer, name: str, data: dict[str, Any]) -> None:
    _reads_back(answer, name, data, "The text broke the frame. Let json.dumps do the escaping.")


@sse_frame.criterion(
    "sends any dictionary, one frame after another",
    examples=[
        _frame("done"),
        _frame("approval", amount=34.125, urgent=True, notes=[None], by=None, tries=0),
        _frame("toolCall", event="start", data={"id": 7}, id="", Text=" "),
    ],
)
def _in_a_row(answer: Answer, name: str, data: dict[str, Any]) -> None:
    _reads_back(answer, name, data, "Send the whole dictionary as JSON, even an empty one.", 2)
