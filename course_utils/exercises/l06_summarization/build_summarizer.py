from collections import Counter
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from itertools import count
from random import Random
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from openai import BadRequestError

from course_utils.checking import (
    Answer,
    Case,
    Exercise,
    Wrong,
    describe,
    expect,
    expect_graph,
    outline,
)
from course_utils.checking.kit import graphs
from course_utils.checking.kit.conditions import (
    PADDING,
    UNTIDY_TEXT,
    real_messages_but,
    scripted_model,
)
from course_utils.checking.kit.histories import (
    expect_messages,
    gist,
    history,
    random_turns,
    turn_starts,
)
from course_utils.checking.kit.replies import expect_said
from course_utils.checking.kit.sharing import SHARED, among_others, next_reply, scripted
from course_utils.checking.trial import current_trial

Messages = list[BaseMessage]

build_summarizer = Exercise(
    "build_summarizer",
    hints=[
        "Two nodes and a router. The first replies, the router compares `len(messages)` with "
        "`max_messages`, and the second summarizes and removes.",
        "Find the position of the latest `HumanMessage`. The messages before it are the ones to "
        "show in the second call, and the ones to remove.",
        "Both nodes read `state.get('summary')`. The second returns "
        "`{'summary': answer.text, 'messages': [RemoveMessage(id=m.id) for m in leaving]}`.",
    ],
    errors={
        "KeyError: 'summary'": "There may be no summary yet. Read it with state.get().",
        "RequestError: .*tool_call": "A call was separated from its result in a prompt. Cut at the "
        "latest HumanMessage, not a fixed number of messages from the end.",
        r"^KeyError: (\"'|'A1002')|missing variables": "A message or a summary has a brace in it, "
        "and it became part of a template or a format string. Pass such text in as a value.",
        "RequestError: .*empty array": "The model was called with no messages.",
    },
    show=outline,
)

_SUMMARY = "Maya has order {A1002}."  # The braces trip a summary that is pasted into a template.
_LONG_SUMMARY = f"{_SUMMARY} {PADDING}and so on."


@dataclass
class _Run:
    """What one run was given and did. The model's nth answer in a run is `answers[n]`."""

    messages: Messages
    summary: str | None
    states: list[dict[str, Any]]
    prompts: list[Messages]
    answers: list[str]

    @property
    def result(self) -> Messages:
        return expect_messages(self.states[-1]["messages"])

    @property
    def cut(self) -> int:
        return turn_starts(self.messages)[-1]


class _Summarizer:
    """The learner's graph, on a model that never gives the same answer twice."""

    def __init__(self, answer: Answer, max_messages: int) -> None:
        self.threads = count()
        self.max_messages = max_messages
        self.graph = expect_graph(answer(scripted_model([next_reply] * 40), max_messages))

    def states(self, inputs: dict[str, Any], thread: str) -> list[dict[str, Any]]:
        """Each state of one run."""
        parts = graphs.run(self.graph, inputs, graphs.on_thread(thread), stream_mode=["values"])
        states = [state for _, state in parts]
        if not states or "messages" not in states[-1]:
            raise Wrong("The graph's result has no messages key. Is it in the schema?")
        return states

    def run(self, messages: Messages, summary: str | None = None) -> _Run:
        inputs = {"messages": messages} | ({} if summary is None else {"summary": summary})
        thread = str(next(self.threads))
        answers = [f"Model answer {thread}{letter}." for letter in "abcdef"]
        if summary == _LONG_SUMMARY:
            answers[1] += f"\n{PADDING}and so on."
        with scripted(answers) as requests:
            states = self.states(deepcopy(inputs), thread)
        if not requests:
            raise Wrong("The model that was passed in was never called.")
        return _Run(messages, summary, states, [it.messages for it in requests], answers)

    def judge(self, run: _Run) -> None:
        """Every clause of the statement."""
        _judge_reply(run)
        _judge_briefing(run)
        if len(run.messages) + 1 <= self.max_messages:
            _judge_left_alone(run)
        else:
            _judge_removal(run)
            _judge_new_summary(run)


def _unseen(messages: Messages, prompt: Messages) -> Messages:
    """Those whose text is not in the prompt, whether as messages or pasted into one."""
    shown = "\n".join(message.text for message in prompt)
    times = Counter(str(message.text) for message in messages)
    return [m for m in messages if m.text and shown.count(m.text) < times[m.text]]


def _judge_reply(run: _Run) -> None:
    if unseen := _unseen(run.messages, run.prompts[0]):
        raise Wrong(
            "The first call writes the reply, and is sent every message in the state.",
            missing=describe(unseen),
            sent=describe(run.prompts[0]),
        )
    given = gist(run.messages)
    sent = [it for it in gist(run.prompts[0]) if it in given and it[0] != "system"]
    # An answer may paste the conversation into one message, and then none stands in the prompt.
    if len(sent) > 1 and sent != [it for it in given if it[0] != "system"]:
        raise Wrong(
            "The first call gets each message once, in order, and in its own role.",
            sent=describe(run.prompts[0]),
        )
    added = [message for message in run.result if gist([message])[0] not in given]
    reply = gist([AIMessage(run.answers[0])])
    if gist(added) != reply or gist(run.result[-1:]) != reply:
        _judge_not_stored(run)
        raise Wrong(
            "A run adds one message, at the end: the model's reply, as an AIMessage.",
            expected=f"[ai {run.answers[0]!r}] added",
            got=f"{describe(added)} added",
        )


def _judge_not_stored(run: _Run) -> None:
    summaries = [text for text in (run.summary, run.answers[1]) if text]
    for state in run.states:
        for message in expect_messages(state["messages"]):
            is_prompt = isinstance(message, SystemMessage) and message not in run.messages
            if is_prompt or any(s in message.text for s in summaries):
                raise Wrong(
                    "A summary or a system message was stored in messages. Put it only in the "
                    "list that you send.",
                    got=describe(state["messages"]),
                )


def _judge_briefing(run: _Run) -> None:
    _judge_not_stored(run)
    carriers = [m for m in run.prompts[0] if run.summary and run.summary in m.text]
    if run.summary and not any(isinstance(message, SystemMessage) for message in carriers):
        raise Wrong(
            "The summary was sent as part of the talk. It must be a system message."
            if carriers
            else "The reply was written without the summary. The model knows only what it is sent.",
            sent=describe(run.prompts[0]),
        )


def _judge_left_alone(run: _Run) -> None:
    if len(run.prompts) > 1:
        raise Wrong(
            "It summarized too soon. Exactly max_messages may stand after the reply.",
            expected="calls: 1",
            got=f"calls: {len(run.prompts)}",
        )
    if gist(run.result[:-1]) != gist(run.messages):
        raise Wrong("Within the limit, every message stays as it is.", got=outline(run.result))
    _judge_summary_kept(run)


def _judge_summary_kept(run: _Run) -> None:
    if (summary := run.states[-1].get("summary") or "") != (run.summary or ""):
        raise Wrong(
            "With no second call, the summary comes back as it went in.",
            expected=describe(run.summary or ""),
            got=describe(summary),
        )


def _judge_removal(run: _Run) -> None:
    expected, kept = run.messages[run.cut :], run.result[:-1]
    if gist(kept) == gist(expected):
        return
    if len(run.prompts) == 1:
        why = "No summary was made, though more than max_messages stood once the reply was added."
    elif len(kept) == len(run.messages):
        why = "Nothing was removed. Return a RemoveMessage for each message that goes."
    elif len(kept) < len(expected):
        why = "Part of the latest turn was removed. With tools, a turn is more than two messages."
    else:
        why = "All that comes before the latest HumanMessage goes, and the rest stays in order."
    raise Wrong(why, expected=outline([*expected, run.result[-1]]), got=outline(run.result))


def _judge_new_summary(run: _Run) -> None:
    if len(run.prompts) == 1 and run.cut == 0:
        return _judge_summary_kept(run)  # Nothing can go, so the second call is optional.
    if len(run.prompts) != 2:
        raise Wrong(
            "Over the limit a run makes two calls: one for the reply, then one for the summary.",
            expected="calls: 2",
            got=f"calls: {len(run.prompts)}",
        )
    sent = run.prompts[1]
    if unseen := _unseen(run.messages[: run.cut], sent):
        raise Wrong(
            "A message was removed unread. Show the second call all that goes, tool results too.",
            missing=describe(unseen),
            sent=describe(sent),
        )
    if run.summary and not any(run.summary in message.text for message in sent):
        raise Wrong(
            "The second call was not shown the earlier summary, so all that it held is lost.",
            sent=describe(sent),
        )
    summary = run.states[-1].get("summary")
    if summary and summary != run.summary and str(summary) in run.answers[1][:-1]:
        why = "Part of the second answer was cut off. Its whole text is the summary."
        raise Wrong(
            why, expected=f"{len(run.answers[1])} characters", got=f"{len(summary)} characters"
        )
    if not isinstance(summary, str) or summary.strip() != run.answers[1]:
        raise Wrong(
            "summary must be the text of the second answer: not the message, and nothing more."
            if summary and run.answers[1] in str(summary)
            else "The second answer did not become the summary. Is the key returned, and in the "
            "schema?",
            expected=describe(run.answers[1]),
            got=describe(summary),
        )


def _case(shape: str, max_messages: int, summary: str | None = None) -> Case:
    case = {"messages": history(shape), "max_messages": max_messages}
    return case if summary is None else case | {"summary": summary}


def _same_words(case: Case) -> Case:
    for message in case["messages"]:
        message.content = message.content and "Yes."
    return case


def _random_case(rng: Random, over_by: int, summary: str) -> Case:
    shape = "h1a" + random_turns(rng, 0, 1) + rng.choice(["h1", "h2", "h11"])
    return _case(shape, len(history(shape)) + 1 - over_by, summary)


def _one_run(answer: Answer, max_messages: int, **inputs: Any) -> _Run:
    run = _Summarizer(answer, max_messages).run(**inputs)
    _judge_reply(run)
    return run


@build_summarizer.criterion(
    "within the limit, adds one reply and changes nothing else",
    examples=[_case("h", 2), _case("ha" * 15 + "h", 40, "")],
    generate=lambda rng: _random_case(rng, over_by=0, summary=_LONG_SUMMARY),
    count=1,
)
def _within_the_limit(answer: Answer, **case: Any) -> None:
    run = _one_run(answer, **case)
    _judge_not_stored(run)
    _judge_left_alone(run)


@build_summarizer.criterion(
    "sends the summary as a system message, and never stores it",
    examples=[_case("h1", 9, _LONG_SUMMARY), _case("ha h", 2, _SUMMARY)],
)
def _briefs_the_model(answer: Answer, **case: Any) -> None:
    _judge_briefing(_one_run(answer, **case))


@build_summarizer.criterion(
    "over the limit, removes all before the latest HumanMessage",
    examples=[_case("h1a h2", 8), _case("sha h h", 5), _case("a h", 1)]
    + [_same_words(_case("ha ha ha h", 7))],
)
def _removes(answer: Answer, **case: Any) -> None:
    _judge_removal(_one_run(answer, **case))


@build_summarizer.criterion(
    "makes the new summary from the earlier one and all that goes",
    examples=[_same_words(_case("ha ha h", 3)), _case("sh2a" + "ha" * 12 + "h1", 33, "")],
    generate=lambda rng: _random_case(rng, over_by=1, summary=_LONG_SUMMARY),
    count=1,
    also=real_messages_but(UNTIDY_TEXT),  # A transcript in JSON escapes its line breaks.
)
def _summarizes(answer: Answer, **case: Any) -> None:
    if case.get("summary") or not current_trial().conditions:  # One harsh case shows it all.
        run = _one_run(answer, **case)
        _judge_new_summary(run)
        _judge_removal(run)


@build_summarizer.criterion(
    "copes with a turn that is over the limit by itself",
    examples=[_case("h", 1), _case("h2", 3, _SUMMARY), _case("ha h11", 3, _SUMMARY)],
)
def _one_long_turn(answer: Answer, max_messages: int, **inputs: Any) -> None:
    summarizer = _Summarizer(answer, max_messages)
    summarizer.judge(summarizer.run(**inputs))


@build_summarizer.criterion("carries one conversation on, and keeps it from another", also=SHARED)
def _among_others(answer: Answer) -> None:
    summarizer = _Summarizer(answer, max_messages=3)

    def over_the_limit(thread: str) -> None:
        messages = [*history("ha" if thread == "maya" else "h2a"), HumanMessage("Thank you.")]
        summarizer.judge(summarizer.run(messages, f"The customer is {thread}."))

    if current_trial().conditions:
        among_others(over_the_limit)
    else:
        _run_after_run(summarizer)
        _loses_nothing_unread(summarizer)


def _loses_nothing_unread(summarizer: _Summarizer) -> None:
    messages, result = history("ha h"), None
    with scripted(["Reply.", 400, "Summary."]), suppress(BadRequestError):
        inputs = {"messages": deepcopy(messages), "summary": _SUMMARY}
        result = summarizer.states(inputs, "failing")[-1]
    if result and result.get("summary") != "Summary.":
        why = "The second call failed, yet something was dropped. Keep it all, or let the run fail."
        expect_said(result["messages"][:3], messages, why)
        expect(result.get("summary"), _SUMMARY, why)


def _run_after_run(summarizer: _Summarizer) -> None:
    messages, summary = history("ha"), None
    for number in range(2):
        question = HumanMessage(f"Next question {number}.", id=f"q{number}")
        run = summarizer.run([*messages, question], summary)
        try:
            summarizer.judge(run)
        except Wrong as wrong:
            given = f"messages = {outline(run.messages)}\nsummary = {summary!r}\nmax_messages = 3"
            wrong.rows["given"] = f"run {number + 1} of one graph\n{given}"
            raise
        messages, summary = run.result, run.states[-1]["summary"]
    stranger = summarizer.run(history("h"))
    if any(
        word in m.text for m in stranger.prompts[0] for word in ("Model answer", "Next question")
    ):
        raise Wrong(
            "A new conversation was sent part of the last one. Keep the summary in the state only.",
            sent=describe(stranger.prompts[0]),
        )
    summarizer.judge(stranger)
