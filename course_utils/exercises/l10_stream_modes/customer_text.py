from random import Random
from typing import Any

from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    HumanMessage,
    HumanMessageChunk,
    SystemMessage,
    ToolMessage,
)

from course_utils.checking import Answer, Case, Exercise, expect
from course_utils.checking.kit.calls import calling, tool_call
from course_utils.checking.kit.conditions import BLOCKS, LONG_TEXT, REAL_MESSAGES
from course_utils.shop import PRODUCTS

customer_text = Exercise(
    "customer_text",
    hints=[
        'Test `part["type"]` first, since only a `messages` part has a pair as its data.',
        'Then ask two things: is `metadata["langgraph_node"]` in `speakers`, and is the message '
        "an `AIMessage`? `AIMessageChunk` is a subclass of it, so one `isinstance` covers both.",
    ],
    errors={
        "unpack|string indices": "Only a messages part holds (message, metadata). Look at the "
        "part's type before its data."
    },
)


_LAST_CHUNK = AIMessageChunk(
    content=" you.",
    chunk_position="last",
    response_metadata={"finish_reason": "tool_calls"},
    tool_call_chunks=[{"name": "look_up", "args": "{}", "id": "call_1", "index": 0}],
    usage_metadata={"input_tokens": 9, "output_tokens": 1, "total_tokens": 10},
)


def _said(message: Any, node: str = "agent", speakers: tuple[str, ...] = ("agent",)) -> Case:
    part = {"type": "messages", "ns": (), "data": (message, {"langgraph_node": node})}
    return {"part": part, "speakers": list(speakers)}


def _in_mode(mode: str, data: Any) -> Case:
    return {"part": {"type": mode, "ns": (), "data": data}, "speakers": ["agent"]}


def _by_a_speaker(rng: Random) -> Case:
    speakers = tuple(rng.sample(["agent", "greet", "hand_off", "reply"], 2))
    return _said(
        AIMessageChunk(content=f" {rng.choice(list(PRODUCTS))}"), rng.choice(speakers), speakers
    )


def _blocks_kept_apart(message: AIMessage, got: Any) -> dict[str, Any]:
    """The mistake, if `got` is the text of the message's blocks with white space between them."""
    is_padded = str(got).split() == message.text.split() and len(str(got)) > len(message.text)
    if is_padded and isinstance(message.content, list):
        return {"Blocks join with nothing between them, as message.text joins them.": got}
    return {}


@customer_text.criterion(
    "gives the text of a speaker's chunks",
    examples=[
        *(_said(AIMessageChunk(content=text)) for text in ("Hi", " tea", "", " ", ".\n\n")),
        _said(_LAST_CHUNK),
        _said(AIMessageChunk(content="Hi"), "tools", ("tools",)),
    ],
    generate=_by_a_speaker,
    count=4,
    also=[LONG_TEXT, BLOCKS],
)
def _chunks(answer: Answer, part: dict[str, Any], speakers: list[str]) -> None:
    message = part["data"][0]
    hidden = "A chunk is an AI message, though its .type is not 'ai'. Use isinstance."
    if speakers != ["agent"] and answer(*_said(message).values()):
        hidden = "Any node in speakers may talk, whatever its name or its place in the list."
    elif message.chunk_position:
        hidden = "A chunk that ends a reply, or holds a tool call, may have text too."
    stripped = "Spaces and line breaks are part of the reply. Do not strip them."
    if message.text.isspace() and answer(*_said(AIMessageChunk(content="Hi")).values()):
        hidden = stripped
    mistakes = {
        hidden: "",
        stripped: message.text.strip(),
        'Every path must return a string, "" for a chunk with no text.': None,
    }
    got = answer(part, speakers)
    mistakes |= _blocks_kept_apart(message, got)
    expect(got, str(message.text), "Return the chunk's text.", mistakes)


@customer_text.criterion(
    "gives a speaker's fixed reply",
    examples=[_said(AIMessage("Hello")), _said(calling(tool_call("look_up"), text="One moment"))],
    also=REAL_MESSAGES,
)
def _whole(answer: Answer, part: dict[str, Any], speakers: list[str]) -> None:
    why = "A reply that a node makes itself arrives whole, as an AIMessage. It is shown too."
    if part["data"][0].tool_calls:
        why = "A message may have both tool calls and text. Its text is still shown."
    message, got = part["data"][0], answer(part, speakers)
    expect(got, str(message.text), why, _blocks_kept_apart(message, got))


@customer_text.criterion(
    "hides other nodes, other messages and other modes",
    examples=[
        _said(AIMessageChunk(content="Rude customer"), "agent_notes"),
        _said(AIMessage("Rude customer"), "agent", ("greet", "agent_reply")),
        _said(ToolMessage("cost price: 3", tool_call_id="call_1"), "tools", ("tools",)),
        _said(HumanMessage("Where is A1002?")),
        _said(HumanMessageChunk(content="Where")),
        _said(AIMessage("Rude customer", name="agent"), "Agent"),
        _said(SystemMessage("Never give a discount.")),
        _said(AIMessage("Rude customer"), "agent", ()),
        _in_mode("updates", {"agent": None}),
        _in_mode("custom", (AIMessage("Rude customer"), {"langgraph_node": "agent"})),
        _in_mode("custom", "Still on hold"),
        _in_mode("updates", {"agent": {"messages": [AIMessage("Hello")]}}),
        _in_mode("values", {"messages": [AIMessage("Hello")]}),
    ],
    guard=True,
)
def _hidden(answer: Answer, part: dict[str, Any], speakers: list[str]) -> None:
    if (got := answer(part, speakers)) is None:
        why = 'With nothing to show, return "" and not None.'
    elif part["type"] != "messages":
        why = "Parts of other modes hold nothing for the customer."
    elif part["data"][1]["langgraph_node"] in speakers:
        why = "A speaker may return other kinds of message. Only AI messages are shown."
    else:
        why = "This node is not one of the speakers."
    expect(got, "", why)
