from collections.abc import Sequence
from random import Random
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langsmith import tracing_context

from course_utils.checking import Answer, Case, Exercise, expect
from course_utils.checking.kit.checkpoints import copy_latest
from course_utils.checking.kit.faults import MORE_THAN_A_PAGE
from course_utils.checking.kit.graphs import on_thread
from course_utils.checking.kit.histories import asking_for, expect_messages, history

full_transcript = Exercise(
    "full_transcript",
    hints=[
        "`graph.get_state_history(config)` yields snapshots, newest first. Each has `.values`.",
        "Go through them oldest first, and put each message in a dictionary under its id. A "
        "dictionary keeps a key's first place and its last value.",
    ],
    errors={
        "'generator' object": "get_state_history gives a generator. Make a list of it.",
        "^TypeError: tuple indices": "A snapshot is not a dict. Its state is in snapshot.values.",
        "unhashable type": "A message cannot be a key or go in a set. Its id can.",
    },
)


def _said(number: int, text: str = "") -> BaseMessage:
    kind = HumanMessage if number % 2 else AIMessage
    return kind(text or f"Line {number}.", id=f"m{number}")


def _graph(saver: InMemorySaver, updates: Sequence[Sequence[BaseMessage]] = ()) -> Any:
    left = iter(updates)
    builder = StateGraph(MessagesState).add_node("edit", lambda state: {"messages": next(left)})
    return builder.add_edge(START, "edit").compile(saver)


def _case(*runs: list[BaseMessage], **others: Any) -> Case:
    """A run's first message is its input, and the rest are its node's update.

    `edits` are written after the runs, one at a time, with `update_state`. All of that is done
    here, since a class shares its cases.
    """
    saver = InMemorySaver()
    graph = _graph(saver, [[], *(run[1:] for run in runs)])
    with tracing_context(enabled=False):
        graph.invoke({"messages": [_said(99, "Another thread.")]}, on_thread("maya"))
        for run in runs:
            graph.invoke({"messages": run[:1]}, on_thread("case-7"))
        copy_latest(saver, "case-7", ["case-7"] * others.get("later_checkpoints", 0))
        for edit in others.get("edits", ()):
            graph.update_state(on_thread("case-7"), {"messages": [edit]})
    return {"runs": list(runs), **others, "_saver": saver}


def _forgetful(rng: Random) -> Case:
    """Each run adds two messages. Most remove the two before."""
    runs = []
    for first in range(7, 7 + 2 * rng.randint(2, 3), 2):
        gone = [first - 2, first - 1] if first > 7 and rng.random() < 0.8 else []
        runs.append([_said(first), _said(first + 1), *(RemoveMessage(f"m{n}") for n in gone)])
    return _case(*runs)


def _judge_transcript(
    answer: Answer,
    runs: list[list[BaseMessage]],
    _saver: InMemorySaver,
    later_checkpoints: int = 0,
    edits: Sequence[BaseMessage] = (),
) -> None:
    graph = _graph(_saver)
    written = [m for run in [*runs, edits] for m in run if not isinstance(m, RemoveMessage)]
    expected = list({message.id: message for message in written}.values())
    got = expect_messages(answer(graph, on_thread("case-7")))
    ids, expected_ids = [m.id for m in got], [m.id for m in expected]
    if len(set(ids)) < len(ids):
        why = "A message stands in many checkpoints. Keep one for each id."
    elif set(ids) - set(expected_ids):
        why = "This is from another thread. Use the graph and the config that were passed in."
    elif {str(m.text) for m in expected if m.id not in ids} == {""}:
        why = "A message with no text, such as a call to a tool, belongs in the transcript too."
    elif set(ids) != set(expected_ids) and later_checkpoints:
        why = "This thread is long, and some of its messages are missing. Read it with no limit."
    elif set(ids) != set(expected_ids):
        why = (
            "Every message of every checkpoint counts, not just those in the latest or at the end "
            "of a run. Two messages with the same text are still two."
        )
    elif ids != expected_ids:
        why = "Keep the order of first appearance. The history comes newest first."
    else:
        why = "A message that was replaced appears in its latest version."
    expect(got, expected, why)


full_transcript.criterion(
    "gives every message once, in order, removed ones too",
    examples=[
        _case(),
        _case([_said(2), _said(1)], edits=[_said(3), RemoveMessage("m3"), _said(4)]),
        _case([_said(1, "Yes."), _said(2)], [_said(3, "Yes."), RemoveMessage("m3")]),
        _case(history("h2sa" + "ha" * 11), [_said(29), RemoveMessage("m2"), RemoveMessage("m3")]),
        _case(
            [_said(1), _said(2)],
            [_said(3), RemoveMessage("m1")],
            later_checkpoints=MORE_THAN_A_PAGE,
            edits=[_said(4)],
        ),
    ],
    generate=_forgetful,
    count=1,
    points=2,
)(_judge_transcript)

full_transcript.criterion(
    "gives a replaced message in its latest version",
    examples=[
        _case([_said(1), _said(2), _said(1, "Line 1, edited.")], [_said(3), RemoveMessage("m1")]),
        _case(
            history("h1"),
            [_said(1, "Edited."), RemoveMessage("m3")],
            edits=[*history("h"), asking_for(["call_9"]).model_copy(update={"id": "m2"})]
            + [_said(4), _said(3, "Back.")],
        ),
    ],
)(_judge_transcript)
