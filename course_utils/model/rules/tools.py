"""Decides which tools to call, from their names, descriptions and parameters."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from course_utils.model.rules.arguments import (
    FREE_TEXT,
    Schema,
    remembered_value,
    resolved,
    stated_values,
    takes_order,
)
from course_utils.model.rules.conversation import Conversation
from course_utils.model.rules.facts import QUESTION, Line, facts_in
from course_utils.model.rules.recall import asked_about, best_note, is_personal, personal_facts
from course_utils.model.rules.talk import failed
from course_utils.model.words import (
    ORDER_ID,
    content_words,
    kinds_of,
    listed,
    meanings,
    order_ids,
    products,
    sentences,
)

_CHANGES = (
    "refund cancel delete remove send update change set save remember create book pay charge place "
    "apply reserve subscribe unsubscribe buy return exchange"
)
_READS = "get look lookup check search find list fetch read show track calculate transfer"
_VERBS = "|".join(f"{_CHANGES} {_READS} give tell".split())
_CHANGE_VERBS = _CHANGES.replace(" ", "|")
_CHANGING, _READING = meanings(_CHANGES), meanings(_READS) - {"where"}
_CLAUSE_BREAK = re.compile(
    r"(?i)(?:[,;]| and| then| also| but| so| or)+ (?=(?:what|where|how|when|is|are|do|does|can"
    rf"|could|please|i|my|don't|the \w+ (?:of|in)|{_VERBS})\b)"
)
_REQUEST = re.compile(
    rf"(?i)^(?:(?:ok|okay|yes|now|then|and|also|just|actually|so|hi)\W+)*(?:{_VERBS}|issue|process|make)\b"
    r"|\b(?:please|want|need|d like|go ahead|give me|let's|(?:can|could|will|would) you"
    r"|(?:can|could|may) i (?:get|have)(?=.*(?:\d{3}|\b(?:it|this|that|my)\b)| an? \w+\W*$))\b"
)
_NOT_A_REQUEST = re.compile(
    r"(?i)\b(?:if|whether|unless|policy|policies|rules|terms|status|eligible|refundable|refunds|maybe"
    r"|later|yet|orders\?)(?!\w)"
    r"|(?:\b(?:not|no|never|without|dont|how|why|what|when|know|explain|about|might|check|tell"
    r"|show|find|look|track|see|confirm|list|help with|question|info\w*|think\w*|wonder\w*"
    rf"|rather than|instead of|thanks for|thank you for)\b|n't).*\b(?:{_CHANGE_VERBS}|money back)"
)
_BACKS_OUT = re.compile(r"(?i)\b(?:not?|never|dont|forget|thanks|later|bye)\b|n't")
_ASKING = "Could you tell me the "
_MOST_CLAUSES = 20


class Tool:
    def __init__(self, definition: dict[str, Any]) -> None:
        self.name: str = definition["name"]
        self.schema: Schema = definition.get("parameters", {})
        self.parameters = {
            name: resolved(schema, self.schema)
            for name, schema in self.schema.get("properties", {}).items()
        }
        self.name_words = meanings(self.name) - _READING
        options = [str(o) for schema in self.parameters.values() for o in schema.get("enum", ())]
        described = " ".join([definition.get("description", ""), *self.parameters, *options])
        self.words = self.name_words | meanings(described) - _READING - {"return", "customer"}
        first = self.name.lower().replace("-", "_").split("_")[0]
        reads = first in _READS.split() or self.name_words & {"policy", "where", "info", "history"}
        #: What the tool changes. Such a tool is called only when the customer asks for that.
        self.changes = set() if reads else self.name_words & _CHANGING
        self.searches = not self.changes and bool({"query", "question"} & set(self.parameters))


@dataclass
class Call:
    tool: Tool
    arguments: dict[str, Any]
    missing: list[str] = field(default_factory=list)

    def question(self) -> str:
        names = [
            re.sub(r"^order( id)?$", "order number", n.replace("_", " ")) for n in self.missing
        ]
        return f"{_ASKING}{listed(names)}?"


def plan_calls(conversation: Conversation, tools: list[Tool], parallel: bool) -> list[Call]:
    """The calls that the latest message asks for and that have not been made."""
    if not tools or any(map(failed, conversation.results)):
        return []
    calls = _calls_for(_with_pending_request(conversation), conversation, tools)
    # Counted by name, so that a call whose arguments a reviewer edited is not made again.
    made = Counter(name for name, _ in conversation.calls(conversation.turn + 1))
    waiting = []
    for call in calls:
        if made[call.tool.name] <= 0:
            waiting.append(call)
        elif not parallel:
            made[call.tool.name] -= 1
    return waiting if parallel else waiting[:1]


def closest_tool(conversation: Conversation, tools: list[Tool]) -> Tool:
    said = meanings(conversation.question)
    return max(tools, key=lambda tool: (not tool.changes, len(said & tool.words)))


def _clauses(text: str) -> list[str]:
    parts = [part for sentence in sentences(text) for part in _CLAUSE_BREAK.split(sentence)]
    excluded = r"(?i)(?:,| but| and) not .*| (?:instead of|rather than) (?:order )?\w+\d.*"
    return [re.sub(excluded, "", part) for part in parts[-_MOST_CLAUSES:]]


def _with_pending_request(conversation: Conversation) -> list[str]:
    """The clauses to act on. A short reply to the model's question completes the request before."""
    clauses = _clauses(conversation.question)
    reply = conversation.question.strip()
    is_answer = len(meanings(reply)) <= 4 and not QUESTION.match(reply)
    backs_out = _BACKS_OUT.search(reply) or meanings(reply) & (_CHANGING | _READING)
    if _ASKING in conversation.previous_reply and is_answer and not backs_out:
        before = _clauses(conversation.previous_question)
        return [f"{clause.rstrip('.?!')} {reply}" for clause in before]
    return clauses


def _calls_for(clauses: list[str], conversation: Conversation, tools: list[Tool]) -> list[Call]:
    calls: list[Call] = []
    chosen = [_choose(clause, conversation, tools) for clause in clauses]
    acts = any(tool and tool.changes for tool in chosen)
    for index, (clause, tool) in enumerate(zip(clauses, chosen, strict=True)):
        # Beside "refund it", "A1001 arrived cracked" is the reason, not a second request.
        if tool and (not acts or QUESTION.match(clause) or _REQUEST.search(clause)):
            # "It" is what the message named last before this clause, or else names after it.
            nearby = [*reversed(clauses[:index]), *clauses[index + 1 :]]
            calls += [c for c in _fill(tool, clause, nearby, conversation) if c not in calls]
    return calls


def _choose(clause: str, conversation: Conversation, tools: list[Tool]) -> Tool | None:
    ids, goods = order_ids(clause), products(clause)
    said = meanings(ORDER_ID.sub("", clause)) - _READING
    asks = bool(QUESTION.match(clause)) or clause.endswith("?")
    requests = bool(_REQUEST.search(clause))

    if requests and not _NOT_A_REQUEST.search(clause.partition(" because ")[0]):
        wanted = said | ({"refund"} if "return" in said else set())
        if changing := [tool for tool in tools if tool.changes & wanted]:
            return max(changing, key=lambda t: (len(said & t.name_words), len(said & t.words)))
    for tool in tools:
        if tool.name.startswith(("transfer_to", "handoff_to", "hand_off_to")):
            if (said | kinds_of(said)) & tool.name_words - {"agent"}:
                return tool
    if not asks and not requests:
        stated = {fact.kind for fact in facts_in(Line("user", clause))}
        if stated - {"order", "note"} or (
            ids and said <= {"order", "number"} and "my" in clause.lower()
        ):
            return None
    if asks and not ids and is_personal(clause):
        about = asked_about(clause)
        lists_them = any(about and about <= t.name_words and not t.parameters for t in tools)
        if about <= {"order", "number", "name"} or personal_facts(about, conversation.facts):
            if not lists_them or "number" in about:
                return None
        elif about == {"buy"}:
            said = {"order"}

    subject = meanings(" ".join(goods))
    rest = {word for word in said if not word.isdigit()} - subject - ({"buy"} if goods else set())
    last_used = [name for name, _ in conversation.calls()[-1:]]
    best, best_score = None, 0.0
    for tool in tools:
        fits = bool(ids and any(map(takes_order, tool.parameters))) or bool(
            goods
            and tool.words & {"product", "item"}
            and not any(map(takes_order, tool.parameters))
        )
        by_name, shared = rest & tool.name_words, rest & tool.words
        if tool.changes or ("policy" in said and "policy" not in tool.words):
            continue
        if asks or requests:
            is_meant = (
                by_name or (fits and (ids or shared or not rest)) or 2 * len(shared) > len(rest)
            )
        else:
            is_meant = (fits and not rest) or (fits and shared) or len(shared) > 1
            is_meant = is_meant or (by_name and "order" not in by_name and len(rest) <= 3)
        score = 2 * len(by_name) + len(shared) + 2 * fits + 0.1 * (tool.name in last_used)
        score += 0.5 * any(
            tool.name.startswith(word) for word in content_words(clause.replace("ook up", "ook"))
        )
        if is_meant and score > best_score:
            best, best_score = tool, score
    if best is None and re.match(r"(?i)(and|(what|how) about)\b", clause) and len(rest) <= 2:
        best = next((t for t in tools if t.name in last_used and not t.changes), None)
    # A general question, such as "How long does delivery take?", may be answered in the prompt.
    general = not ids and not goods and not is_personal(clause) and not conversation.results
    if asks and general and best_note(clause, conversation.facts):
        if best is None or any(map(takes_order, best.parameters)) and said - best.words:
            return None
    if best is None and asks and len(said) > 0:
        return next((tool for tool in tools if tool.searches), None)
    return best


def _fill(tool: Tool, clause: str, nearby: list[str], conversation: Conversation) -> list[Call]:
    """One call, or one for each value where the clause lists several for a parameter."""
    required = tool.schema.get("required", ())
    options: dict[str, list[Any]] = {}
    taken: list[Any] = []
    for name, schema in tool.parameters.items():
        is_list = schema.get("type") == "array"
        single = resolved(schema.get("items", {}), tool.schema) if is_list else schema
        values = stated_values(name, single, clause, tool.words)
        if meanings(name) & FREE_TEXT and values == [clause] and tool.changes:
            values = [conversation.question[:400]]
        if not values and takes_order(name):
            values = next(
                filter(
                    None, (stated_values(name, single, c, set()) for c in nearby if order_ids(c))
                ),
                [],
            )
        # Two parameters of one type, as in add(a, b), take the values in turn.
        for value in taken:
            if value in values:
                values.remove(value)
        if not values and name in required:
            remembered = remembered_value(name, single, conversation, clause)
            values = [] if remembered is None else [remembered]
        is_guess = single.get("type") == "string" and "enum" not in single and not takes_order(name)
        if values and (
            name in required
            or not is_guess
            or len(tool.parameters) == 1
            or meanings(name) & FREE_TEXT
        ):
            taken += values[:1]
            options[name] = [values] if is_list else values
    missing = [name for name in required if name not in options]
    first = {name: values[0] for name, values in options.items()}
    for name, values in options.items():
        if others := [value for value in values if value not in taken and value != first[name]]:
            if len(options) == 1 or tool.parameters[name].get("type") == "string":
                return [Call(tool, first | {name: v}, missing) for v in [first[name], *others]]
    return [Call(tool, first, missing)]
