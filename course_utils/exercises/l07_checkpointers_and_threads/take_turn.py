from random import Random
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect
from course_utils.checking.kit.conditions import BLOCKS, PADDING, dressed
from course_utils.checking.kit.graphs import on_thread
from course_utils.checking.kit.histories import gist

take_turn = Exercise(
    "take_turn",
    hints=[
        "Look hard at the config. Then ask of each part of the input: does the thread have this "
        "already?",
        "The checkpointer supplies the history, so send only the new message. An input overwrites "
        "a plain key, so send `language` only when the saved state lacks it.",
    ],
    errors={"KeyError: 'language'": "A new thread's values are an empty dict."},
)


class _Talk(MessagesState):
    language: str


def _echo(text: str) -> str:
    return f'You said:\n"{text}"'


class _Listener:
    """A graph that notes each state it is given. "Speak X" sets the thread's language."""

    def __init__(self, answer: Answer) -> None:
        self.answer = answer
        self.seen: list[_Talk] = []
        builder = StateGraph(_Talk).add_node("reply", self.reply).add_edge(START, "reply")
        self.graph = builder.compile(InMemorySaver())

    def reply(self, state: _Talk) -> dict[str, Any]:
        self.seen.append(state)
        text = state["messages"][-1].text
        change = {"language": text.removeprefix("Speak ")} if text.startswith("Speak ") else {}
        return {
            "messages": dressed([AIMessage("One moment."), AIMessage(_echo(text))]),
            **change,
        }

    def hear(self, thread: str, text: str) -> _Talk:
        reply = self.answer(self.graph, thread, text)
        if self.seen:
            why = "The run must find the customer's text, just as it came, as the newest message."
            expect(self.seen[-1]["messages"][-1].text, text, why)
        expect(reply, _echo(text), "Return the text of the last message of the run.")
        return self.seen[-1]


def _two_threads(rng: Random) -> Case:
    number = rng.randint(1, 99)
    return {"threads": [f"{name}{number}" for name in ("Maya-", " maya: ")]}


@take_turn.criterion(
    "talks to the thread that it is given", generate=_two_threads, count=1, also=[BLOCKS]
)
def _own_thread(answer: Answer, threads: list[str]) -> None:
    listener = _Listener(answer)
    for thread in threads:
        listener.hear(thread, f"This is {thread}.")
    for thread in threads:
        saved = listener.graph.get_state(on_thread(thread)).values.get("messages", [])
        why = "The turn was not saved under the thread_id that was passed in."
        expect([message.text for message in saved[:1]], [f"This is {thread}."], why)


@take_turn.criterion(
    "adds each message once",
    examples=[{"lines": ["Yes.", "Yes.", f"Hello,\n{{you}}. {PADDING}Bye."]}],
)
def _no_repeats(answer: Answer, lines: list[str]) -> None:
    listener = _Listener(answer)
    expected: list[BaseMessage] = []
    for line in lines:
        got = listener.hear("maya", line)["messages"]
        expected.append(HumanMessage(line))
        if gist(got) != gist(expected):
            raise Wrong(
                "The thread has its history already. Sent again without ids, it is added again."
                if len(got) > len(expected)
                else "The graph must find the history, and then the new text as a HumanMessage.",
                expected=describe(expected),
                got=describe(got),
            )
        expected += [AIMessage("One moment."), AIMessage(_echo(line))]


@take_turn.criterion("starts a thread in English, and then leaves its language alone")
def _keeps_the_language(answer: Answer) -> None:
    listener = _Listener(answer)
    first = listener.hear("maya", "Speak Welsh").get("language")
    why = "A new thread has no language until the input gives it one. Its saved values are empty."
    expect(first, "English", why)
    second = listener.hear("maya", "Diolch.").get("language")
    expect(second, "Welsh", "The starting value was sent again, and overwrote the saved one.")
    other = listener.hear("omar", "Hello.").get("language")
    expect(other, "English", "Each new thread starts in English, whatever others have chosen.")
    listener.graph.update_state(on_thread("lena"), {"language": "German"}, "reply")
    emptied = listener.hear("lena", "Hallo.").get("language")
    why = "A thread may have a saved language before its first turn. Look in its saved values."
    expect(emptied, "German", why)
