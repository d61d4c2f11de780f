"""The parts of the chat view, as HTML and as text."""

from html import escape

from langgraph.types import Interrupt

from course_utils.display.chat_thread import Aside, ChatThread, Prompt
from course_utils.display.markup import count, div, span
from course_utils.display.pauses import at_breakpoint, question_text
from course_utils.display.values import describe, message_html, one_line, shorten
from course_utils.messages import role, said

_LONGEST = 4000  # characters of one message


def _calls(thread: ChatThread, turn: int = -1) -> list[Prompt]:
    return list(thread.turns[turn].prompts.values()) if thread.turns else []


def _size(call: Prompt) -> str:
    return f"{count(len(call.messages), 'message')}, {call.tokens} tokens"


def _bubble(kind: str, label: str, text: str) -> str:
    body = escape(shorten(text, _LONGEST))
    return f'<div class="lg-bubble {kind}">{span("role", label)} <span>{body}</span></div>'


def transcript(thread: ChatThread) -> str:
    lines = []
    for key, line in thread.transcript.items():
        if isinstance(line, Aside):
            lines.append(div(line.kind, line.text))
            continue
        kind = {"human": "lg-human", "tool": "lg-tool"}.get(line.type, "lg-ai")
        if getattr(line, "tool_calls", None) and not line.text:
            kind = "lg-tool"
        label = role(line) + (" · error" if getattr(line, "status", "") == "error" else "")
        if key not in thread.in_state:
            kind, label = f"{kind} lg-gone", f"{label} · no longer in state"
        lines.append(_bubble(kind, label, said(line)))
    return "".join(lines) or div("note", "No messages yet.")


def arriving(thread: ChatThread) -> str:
    return "".join(
        _bubble("lg-arriving", f"{it.kind} …", it.text) for it in thread.arriving.values()
    )


def question(asked: Interrupt) -> str:
    return div("pause", f"Waiting on: {shorten(question_text(asked), _LONGEST)}")


def unfinished(thread: ChatThread) -> str:
    """Why nodes are left to run, when no question holds them up."""
    if thread.interrupts or not thread.waiting:
        return ""
    if thread.failed:
        return div("note", f"Still to run: {thread.waiting}")
    return div("pause", at_breakpoint(thread.waiting))


def beside(thread: ChatThread) -> str:
    calls = _calls(thread)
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
        parts.append(div("note", "Nothing in this turn." if thread.turns else "Nothing yet."))
    facts = []
    if summary := thread.state.get("summary"):
        facts += [div("heading", "Summary"), div("prose", str(summary))]
    turns = (_calls(thread, turn) for turn in range(len(thread.turns))[-12:])
    if tokens := [turn[0].tokens for turn in turns if turn]:
        facts += [
            div("heading", "Tokens in each turn's first call"),
            div("prose", " → ".join(tokens)),
        ]
    others = [
        f"<div>{span('name', key)} {span('value', describe(value))}</div>"
        for key, value in thread.state.items()
        if key not in ("messages", "summary")
    ]
    if others:
        facts += [div("heading", "Other state"), *others]
    return (
        f'<div class="lg-sent">{"".join(parts)}</div><div class="lg-facts">{"".join(facts)}</div>'
    )


def text(thread: ChatThread) -> str:
    lines = []
    for key, line in thread.transcript.items():
        if isinstance(line, Aside):
            lines.append(one_line(line.text, 160))
        else:
            gone = "" if key in thread.in_state else " (no longer in state)"
            lines.append(f"{role(line)}{gone}: {one_line(said(line), 160)}")
    if len(lines) > 40:
        lines[:-40] = [f"… {len(lines) - 40} earlier lines"]
    lines += [f"waiting on: {one_line(question_text(asked), 160)}" for asked in thread.interrupts]
    if unfinished(thread) and not thread.failed:
        lines.append(at_breakpoint(thread.waiting))
    if summary := thread.state.get("summary"):
        lines.append(f"summary: {one_line(str(summary), 300)}")
    lines += sorted(f"{call.node} sent {_size(call)}" for call in _calls(thread))
    return "\n".join(lines) or "A chat with no messages yet."
