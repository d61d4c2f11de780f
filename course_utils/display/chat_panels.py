"""The parts of the chat view, as HTML and as text."""

from html import escape

from course_utils.display.conversation import Call, Conversation, Note
from course_utils.display.markup import count, div, span
from course_utils.display.values import (
    describe,
    message_html,
    one_line,
    role,
    said,
    shorten,
)

_LONGEST = 4000  # characters of one message


def _calls(conversation: Conversation, turn: int = -1) -> list[Call]:
    return list(conversation.turns[turn].calls.values()) if conversation.turns else []


def _size(call: Call) -> str:
    return f"{count(len(call.messages), 'message')}, {call.tokens} tokens"


def _bubble(kind: str, label: str, text: str) -> str:
    body = escape(shorten(text, _LONGEST))
    return f'<div class="lg-bubble {kind}">{span("role", label)} <span>{body}</span></div>'


def transcript(conversation: Conversation) -> str:
    lines = []
    for key, line in conversation.transcript.items():
        if isinstance(line, Note):
            lines.append(div(line.kind, line.text))
            continue
        kind = {"human": "lg-human", "tool": "lg-tool"}.get(line.type, "lg-ai")
        if getattr(line, "tool_calls", None) and not line.text:
            kind = "lg-tool"
        label = role(line) + (" · error" if getattr(line, "status", "") == "error" else "")
        if key not in conversation.in_state:
            kind, label = f"{kind} lg-gone", f"{label} · no longer in state"
        lines.append(_bubble(kind, label, said(line)))
    return "".join(lines) or div("note", "No messages yet.")


def arriving(conversation: Conversation) -> str:
    notes = conversation.arriving.values()
    return "".join(_bubble("lg-arriving", f"{note.kind} …", note.text) for note in notes)


def question(conversation: Conversation) -> str:
    if not conversation.interrupts:
        return ""
    return div("pause", f"Waiting for an answer to {describe(conversation.interrupts[0].value)}")


def beside(conversation: Conversation) -> str:
    calls = _calls(conversation)
    parts = [div("heading", "What the model was sent")]
    # The first node to call is the one that answers, and its last call holds the most.
    answering = [call for call in calls if call.node == calls[0].node]
    for call in calls:
        messages = "".join(message_html(message, limit=_LONGEST) for message in call.messages)
        if call.tools:
            messages += div("note", f"Tool definitions: {', '.join(call.tools)}")
        parts.append(
            f"<details{' open' if call is answering[-1] else ''}><summary>"
            f"{span('name', call.node)} {span('note', _size(call))}</summary>{messages}</details>"
        )
    if not calls:
        parts.append(div("note", "Nothing in this turn." if conversation.turns else "Nothing yet."))
    facts = []
    if summary := conversation.state.get("summary"):
        facts += [div("heading", "Summary"), div("prose", str(summary))]
    turns = (_calls(conversation, turn) for turn in range(len(conversation.turns))[-12:])
    if tokens := [turn[0].tokens for turn in turns if turn]:
        facts += [
            div("heading", "Tokens in each turn's first call"),
            div("prose", " → ".join(tokens)),
        ]
    others = [
        f"<div>{span('name', key)} {span('value', describe(value))}</div>"
        for key, value in conversation.state.items()
        if key not in ("messages", "summary")
    ]
    if others:
        facts += [div("heading", "Other state"), *others]
    return (
        f'<div class="lg-sent">{"".join(parts)}</div><div class="lg-facts">{"".join(facts)}</div>'
    )


def text(conversation: Conversation) -> str:
    lines = []
    for key, line in conversation.transcript.items():
        if isinstance(line, Note):
            lines.append(one_line(line.text, 160))
        else:
            gone = "" if key in conversation.in_state else " (no longer in state)"
            lines.append(f"{role(line)}{gone}: {one_line(said(line), 160)}")
    if len(lines) > 40:
        lines[:-40] = [f"… {len(lines) - 40} earlier lines"]
    lines += [f"waiting on: {one_line(describe(i.value), 160)}" for i in conversation.interrupts]
    if summary := conversation.state.get("summary"):
        lines.append(f"summary: {one_line(str(summary), 300)}")
    lines += sorted(f"{call.node} sent {_size(call)}" for call in _calls(conversation))
    return "\n".join(lines) or "A chat with no messages yet."
