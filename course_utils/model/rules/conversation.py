"""A request's messages, read as who said what."""

import json
import re
from functools import cached_property
from html import unescape
from typing import Any

from course_utils.model.rules.facts import Fact, Line
from course_utils.model.rules.reading import facts_in, latest_facts
from course_utils.model.tokens import text_of
from course_utils.model.words import sentences

_ROLES = {"human": "user", "customer": "user", "ai": "assistant", "agent": "assistant"}
_ROLES |= {"bot": "assistant", "developer": "system"}
# A history pasted into a prompt: "Human: ..." lines, or a printed list of messages or dicts.
_LABEL = re.compile(
    r"(?im)(?:^[ \t*\[-]{0,4}|(?<=[.!?:] ))(human|user|ai|assistant|agent|bot|tool|system"
    r"|customer(?=: \S+ \S))(?:message)?[\]*]{0,2}: "
)
_PRINTED = re.compile(
    r"(?:(Human|AI|Tool|System)Message\(content="
    r"""|["']role["']: ["'](\w+)["'], ["']content["']: )"""
    r"""(["'])((?:\\.|(?!\3)[^\\]){0,2000})\3"""
)
_TAGGED = re.compile(r'(?s)<message type="(\w+)">([^<]*(?:<(?!/?message)[^<]*)*)</message>')


def _role(label: str) -> str:
    return _ROLES.get(label.lower(), label.lower())


def read_lines(message: dict[str, Any]) -> list[Line]:
    """The sentences of a message. Those of a pasted history go to their own speakers."""
    role, text = _role(message["role"]), text_of(message)
    if role in ("tool", "assistant"):
        return [Line(role, sentence) for sentence in sentences(text)]
    if tagged := _TAGGED.findall(text):  # The instructions around it are beyond these rules.
        spoken = [(by, re.sub(r"<tool_call.*|</?content>|\s+", " ", it)) for by, it in tagged]
        history = "".join(f"\n{by}: {unescape(it)}" for by, it in spoken)
        text = "Summarize this." * ("summar" in text.lower()) + history
    if printed := list(_PRINTED.finditer(text)):
        history = "".join(f"\n{found[1] or found[2]}: {found[4]}" for found in printed)
        after = re.split(r"[)}]\]", text[printed[-1].end() :])[-1]
        text = f"{text[: printed[0].start()].rstrip('[{')}{history}\n\n{after}"
    own, *pasted = _LABEL.split(text)
    lines = [Line(role, sentence) for sentence in sentences(own)]
    for label, said in zip(pasted[::2], pasted[1::2], strict=True):
        said, _, after = said.partition("\n\n")
        lines += [Line(_role(label), sentence, pasted=True) for sentence in sentences(said)]
        lines += [Line(role, sentence) for sentence in sentences(after)]
    return lines


class Conversation:
    def __init__(self, messages: list[dict[str, Any]]) -> None:
        self.messages = messages
        self.lines_of = [read_lines(message) for message in messages]
        self.lines = [line for lines in self.lines_of for line in lines]
        asked = [index for index, message in enumerate(messages) if message["role"] == "user"]
        #: Where the user's latest message stands, or -1.
        self.turn = asked[-1] if asked else -1
        self.question = text_of(messages[self.turn]) if asked else ""
        self.previous_question = text_of(messages[asked[-2]]) if len(asked) > 1 else ""
        self.previous_reply = text_of(messages[self.turn - 1]) if self.turn > 0 else ""
        #: What tools have returned since the model last spoke to the user.
        self.results: list[str] = []
        for message in messages[self.turn + 1 :]:
            if message["role"] == "tool":
                self.results.append(text_of(message))
            elif message["role"] == "assistant" and not message.get("tool_calls"):
                self.results = []

    @cached_property
    def facts(self) -> list[Fact]:
        """What is known, oldest first."""
        return latest_facts(self.lines)

    @cached_property
    def just_stated(self) -> list[Fact]:
        """What the latest message says, apart from a summary that is pasted into it."""
        said = sentences(self.question)
        own = [text for text in said if not re.search(r"(?i)\bthe (customer|user)\b", text)]
        return [fact for text in own for fact in facts_in(Line("user", text))]

    def said_by(self, role: str) -> list[str]:
        return [line.text for line in self.lines if line.role == role]

    def value_of(self, kind: str) -> str | None:
        return next((fact.value for fact in reversed(self.facts) if fact.kind == kind), None)

    def calls(self, start: int = 0) -> list[tuple[str, dict[str, Any]]]:
        """The name and arguments of each tool call from message `start` on."""
        return [
            (call["function"]["name"], as_object(call["function"]["arguments"]))
            for message in self.messages[start:]
            for call in message.get("tool_calls") or ()
        ]


def as_object(text: str) -> dict[str, Any]:
    """The JSON object that `text` is, or an empty one."""
    try:
        value = json.loads(text)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}
