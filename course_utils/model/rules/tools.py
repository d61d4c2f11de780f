"""Picks the tool that a clause asks for."""

import re
from typing import Any

from course_utils.model.rules.arguments import FREE_TEXT, Schema, resolved, takes_order
from course_utils.model.rules.conversation import Conversation
from course_utils.model.rules.facts import Line
from course_utils.model.rules.reading import QUESTION, facts_in
from course_utils.model.rules.recall import asked_about, best_note, is_personal, personal_facts
from course_utils.model.words import (
    ORDER_ID,
    content_words,
    kinds_of,
    meanings,
    order_ids,
    products,
    sentences,
)

_READS = "get look lookup check search find list fetch read show track calculate count retrieve"
_VERBS = f"{_READS} refund cancel send save remember give tell".replace(" ", "|")
_READING = meanings(_READS) - {"where"}
_CLAUSE_BREAK = re.compile(
    r"(?i)(?:[,;]| and| then| also| but| so| or)+ (?=(?:what|where|how|when|is|are|do|does|can"
    rf"|could|please|i|my|don't|the \w+ (?:of|in)|\w+ (?:it|that|my|the result)|{_VERBS})\b)"
)
_REQUEST = re.compile(rf"(?i)^(?:\w+, )?(?:{_VERBS})\b|\b(?:please|want|need|d like|can you)\b")
# A change needs these words and no others before its verb. Any other wording is only talk of it.
_COMMAND = re.compile(
    r"(?i)(?:(?:ok|okay|yes|now|then|and|also|just|actually|so|hi|please|pls|go ahead|let's|issue"
    r"|process|make|give me|(?:i|we)(?:'d| would)? (?:want|need|like)|to|get|have|an?|my|the|full"
    r"|(?P<asks>(?:can|could|will|would|may) (?:you|i(?= get| have))))\W+)*"
    r"(?P<verb>\w+) ?(?P<rest>.*)"
)
_OBJECT = re.compile(r"(?i)\d|\b(?:it|this|that|my|me|the|them)\b|^\W*(?:please\W*)?$")
_EXCLUDED = re.compile(r"(?i)(?:,| but| and) not .*| (?:instead of|rather than) (?:order )?\w+\d.*")
_MOST_CLAUSES = 20


class Tool:
    def __init__(self, definition: dict[str, Any]) -> None:
        self.name: str = definition["name"]
        self.schema: Schema = definition.get("parameters") or {}
        self.parameters = {
            name: resolved(schema, self.schema)
            for name, schema in self.schema.get("properties", {}).items()
        }
        self.name_words = meanings(self.name) - _READING
        options = [str(o) for schema in self.parameters.values() for o in schema.get("enum", ())]
        description = definition.get("description") or ""
        described = " ".join([description, *self.parameters, *options])
        self.words = self.name_words | meanings(described) - _READING - {"return", "customer"}
        self.hands_off = self.name.startswith(("transfer_to", "handoff_to", "hand_off_to"))
        verbs = [re.findall("[a-z]+|$", text.lower())[0] for text in (self.name, description)]
        reads = (
            meanings(" ".join(verbs)) & meanings(_READS)
            or "get" in verbs
            or self.name in ("add", "subtract", "multiply", "divide")
            or (verbs[1] in ("return", "returns", "current", "the") and "return" not in self.name)
        )
        named = self.name_words & meanings(verbs[1]) or meanings(verbs[0])
        #: The verb of a tool that may do harm. It is called only on a command.
        self.changes = set() if reads or self.hands_off else named or {self.name}
        self.searches = not self.changes and bool({"query", "question"} & set(self.parameters))
        self.takes_order = any(map(takes_order, self.parameters))
        self.takes_text = not self.takes_order and meanings(" ".join(self.parameters)) & FREE_TEXT


class Clause:
    """One thing that the customer says or asks."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.ids, self.goods = order_ids(text), products(text)
        self.words = meanings(ORDER_ID.sub("", text)) - _READING
        self.asks = bool(QUESTION.match(text)) or text.endswith("?")
        self.requests = bool(_REQUEST.search(text))


def clauses_of(text: str) -> list[str]:
    parts = [part for sentence in sentences(text) for part in _CLAUSE_BREAK.split(sentence)]
    return [_EXCLUDED.sub("", part) for part in parts[-_MOST_CLAUSES:]]


def closest_tool(conversation: Conversation, tools: list[Tool]) -> Tool:
    said = meanings(conversation.question)
    return max(tools, key=lambda tool: (not tool.changes, len(said & tool.words)))


def choose_tool(clause: Clause, conversation: Conversation, tools: list[Tool]) -> Tool | None:
    if tool := _change_asked_for(clause, tools) or _hand_off(clause, tools):
        return tool
    if _only_informs(clause) or _asks_to_recall(clause, conversation, tools):
        return None
    reading = [tool for tool in tools if not tool.changes]
    best = _best_reader(clause, conversation, reading)
    if not clause.asks:
        return best
    # "How long does delivery take?" may be answered in the prompt, and is about no one order.
    is_general = not (clause.ids or clause.goods or is_personal(clause.text))
    is_poor_fit = best is None or (best.takes_order and clause.words - best.words)
    may_use_notes = is_general and is_poor_fit and not conversation.results
    if may_use_notes and best_note(clause.text, conversation.facts):
        return None
    return best or next((tool for tool in reading if tool.searches and clause.words), None)


def _change_asked_for(clause: Clause, tools: list[Tool]) -> Tool | None:
    command = _COMMAND.match(clause.text.replace("money back", "refund"))
    if not command or clause.asks and not (command["asks"] and _OBJECT.search(command["rest"])):
        return None
    verb = meanings(command["verb"].lower().replace("return", "return refund"))
    said = re.split(r"[,.]| (?:because|since|as|which|that|it) (?=\w)", command["rest"])[0]
    things = meanings(ORDER_ID.sub("", said)) - meanings(" ".join([*clause.goods, "broken pls"]))

    def is_meant(tool: Tool) -> bool:
        """Each word needs a place in the call, so "refund $5 of it" refunds nothing."""
        is_named = clause.ids or things & tool.words
        free = [name for name in tool.schema.get("required", ()) if not takes_order(name)]
        return bool(things <= tool.words or tool.takes_text or free and is_named)

    return max(
        (tool for tool in tools if tool.changes & verb and is_meant(tool)),
        key=lambda tool: (len(clause.words & tool.name_words), len(clause.words & tool.words)),
        default=None,
    )


def _hand_off(clause: Clause, tools: list[Tool]) -> Tool | None:
    topics = (clause.words | kinds_of(clause.words)) - {"agent"}
    return next((tool for tool in tools if tool.hands_off and topics & tool.name_words), None)


def _only_informs(clause: Clause) -> bool:
    if clause.asks or clause.requests:
        return False
    if clause.ids and clause.words <= {"order", "number"} and "my" in clause.text.lower():
        return True
    return any(fact.kind not in ("order", "note") for fact in facts_in(Line("user", clause.text)))


def _asks_to_recall(clause: Clause, conversation: Conversation, tools: list[Tool]) -> bool:
    if not clause.asks or clause.ids or not is_personal(clause.text):
        return False
    about = asked_about(clause.text)
    has_own_tool = any(about <= tool.name_words and not tool.parameters for tool in tools)
    if about and has_own_tool and "number" not in about:
        return False
    return about <= {"order", "number", "name"} or bool(personal_facts(about, conversation.facts))


def _best_reader(clause: Clause, conversation: Conversation, tools: list[Tool]) -> Tool | None:
    # What is asked, without the things that it is asked about.
    topic = {word for word in clause.words if not word.isdigit()} - meanings(" ".join(clause.goods))
    if clause.goods:
        topic -= {"buy"}
    elif clause.asks and is_personal(clause.text) and asked_about(clause.text) == {"buy"}:
        topic = {"order"}
    last_used = [name for name, _ in conversation.calls()[-1:]]
    scores = {
        tool: score + 0.1 * (tool.name in last_used)
        for tool in tools
        if (score := _score(tool, clause, topic))
    }
    if not scores and re.match(r"(?i)(and|(what|how) about)\b", clause.text) and len(topic) <= 2:
        return next((tool for tool in tools if tool.name in last_used), None)
    return max(scores, key=scores.__getitem__, default=None)


def _score(tool: Tool, clause: Clause, topic: set[str]) -> float:
    """How well the tool suits the clause, or 0 if it is not meant."""
    if "policy" in topic and "policy" not in tool.words:
        return 0
    takes_goods = tool.words & {"product", "item"}
    has_argument = bool(clause.ids if tool.takes_order else clause.goods and takes_goods)
    by_name, shared = topic & tool.name_words, topic & tool.words
    if has_argument and (shared or not topic):
        is_meant = True
    elif clause.asks or clause.requests:
        is_meant = bool(by_name or (has_argument and clause.ids)) or 2 * len(shared) > len(topic)
    else:
        is_meant = len(shared) > 1 or (bool(by_name) and "order" not in by_name and len(topic) <= 3)
    said = content_words(re.sub(r"(?i)look up", "look", clause.text))
    has_same_verb = tool.name.startswith(tuple(said))
    return is_meant * (2 * len(by_name) + len(shared) + 2 * has_argument + 0.5 * has_same_verb)
