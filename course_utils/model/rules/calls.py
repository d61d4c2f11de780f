"""Turns the latest message into tool calls, with their arguments."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from course_utils.model.rules.arguments import (
    FREE_TEXT,
    remembered_values,
    resolved,
    stated_values,
    takes_order,
)
from course_utils.model.rules.conversation import Conversation
from course_utils.model.rules.reading import QUESTION
from course_utils.model.rules.results import failed
from course_utils.model.rules.tools import Clause, Tool, choose_tool, clauses_of
from course_utils.model.words import ORDER_ID, listed, meanings, order_ids, products

_BACKS_OUT = re.compile(r"(?i)\b(?:not?|never|dont|forget|thanks|later|bye)\b|n't")
_CONDITION = re.compile(
    r"(?i)\b(?:if|whether|unless|provided|assuming|long as|in case|once|until|maybe"
    r"|later|never mind|(?:when|after|before) (?!i \w+ed)|(?:wait|\w+n't|not|no)\W*$|or\b)"
)
_UNSURE = "I am a small rule-based stand-in. Please ask for one plain step, with no condition."
_ASKING = "Could you tell me the "


@dataclass
class Call:
    tool: Tool
    arguments: dict[str, Any]
    missing: list[str] = field(default_factory=list)

    def question(self) -> str:
        if self.missing == [_UNSURE]:
            return _UNSURE
        names = [re.sub("^order(_id)?$", "order_number", n).replace("_", " ") for n in self.missing]
        return f"{_ASKING}{listed(names)}?"


def plan_calls(conversation: Conversation, tools: list[Tool], parallel: bool) -> list[Call]:
    """The calls that the latest message asks for and that have not been made."""
    if not tools or any(map(failed, conversation.results)):
        return []
    verbs = meanings("check find show").union(*(tool.changes for tool in tools))
    calls = _calls_for(_with_pending_request(conversation, verbs), conversation, tools)
    # Counted by name, so that a call whose arguments a reviewer edited is not made again.
    made = Counter(name for name, _ in conversation.calls(conversation.turn + 1))
    waiting = []
    for call in calls:
        if made[call.tool.name] <= 0:
            waiting.append(call)
        elif not parallel:
            made[call.tool.name] -= 1
    return waiting if parallel else waiting[:1]


def _with_pending_request(conversation: Conversation, verbs: set[str]) -> list[str]:
    """The clauses to act on. A short reply may complete or correct the request before it."""
    reply, before = conversation.question.strip()[:400], conversation.previous_question
    if meant := re.match(r"(?i)(?:\w+\W+){0,2}i meant? (\S+(?: \S+)?)$", reply):
        return [_without_subject(clause, meant[1]) for clause in clauses_of(before)[-1:]]
    is_answer = len(meanings(reply)) <= 4 and not QUESTION.match(reply)
    backs_out = _BACKS_OUT.search(reply) or meanings(reply) & verbs
    if _ASKING in conversation.previous_reply and is_answer and not backs_out:
        return [f"{clause.rstrip('.?!')} {reply}" for clause in clauses_of(before)]
    return clauses_of(conversation.question)


def _without_subject(clause: str, meant: str) -> str:
    old = "|".join([ORDER_ID.pattern, *(rf"(?i:{good}s?)" for good in products(clause))])
    return re.sub(old, lambda _: meant.rstrip(".!"), clause) if re.search(old, clause) else meant


def _calls_for(texts: list[str], conversation: Conversation, tools: list[Tool]) -> list[Call]:
    clauses = [Clause(text) for text in texts]
    chosen = [choose_tool(clause, conversation, tools) for clause in clauses]
    acts = any(tool and tool.changes for tool in chosen)
    calls: list[Call] = []
    for index, (clause, tool) in enumerate(zip(clauses, chosen, strict=True)):
        # Beside "refund it", "A1001 arrived cracked" is the reason, not a second request.
        if tool and tool.changes and _CONDITION.search(" ".join(texts).partition(" because ")[0]):
            calls.append(Call(tool, {}, [_UNSURE]))
        elif tool and (not acts or tool.changes or clause.requests or QUESTION.match(clause.text)):
            # "It" is what the message named last before this clause, or else names after it.
            nearby = [*reversed(texts[:index]), *texts[index + 1 :]]
            with_order = next(filter(order_ids, nearby), "")
            text = _with_last_result(clause.text, conversation, is_first=not calls)
            options = _options(tool, text, with_order, conversation)
            calls += [call for call in _spread(tool, options) if call not in calls]
    return calls


def _with_last_result(clause: str, conversation: Conversation, is_first: bool) -> str:
    """In "double that", the number that a tool has just given."""
    earlier = re.findall(r"^The result is (\S+)\.$", conversation.previous_reply) * is_first
    for result in (conversation.results or earlier)[-1:]:
        if re.fullmatch(r"-?[\d.]+", result):
            clause = re.sub(r"(?i)\b(?:that|it|the result)\b", result, clause)
    return re.sub(r"([\d.]+) from (-?[\d.]+)", r"\2 and \1", clause)


def _options(
    tool: Tool, clause: str, with_order: str, conversation: Conversation
) -> dict[str, list[Any]]:
    """The values on offer for each parameter that has any."""
    options: dict[str, list[Any]] = {}
    for name, schema in tool.parameters.items():
        is_list = schema.get("type") == "array"
        single = resolved(schema.get("items", {}), tool.schema) if is_list else schema
        is_free_text = meanings(name) & FREE_TEXT
        values = stated_values(name, single, clause, set() if tool.changes else tool.words)
        if is_free_text and values == [clause] and tool.changes:
            values = [conversation.question[:400]]
        is_stated = bool(values)
        if not values and takes_order(name):
            values = stated_values(name, single, with_order, set())
        # Two parameters of one type, as in add(a, b), take the values in turn.
        for taken, *_ in options.values():
            if taken in values:
                values.remove(taken)
        is_guess = single.get("type") == "string" and not (
            "enum" in single or takes_order(name) or is_free_text
        )
        if name not in tool.schema.get("required", ()):
            values = [] if is_guess and len(tool.parameters) > 1 else values
        elif not values:
            values = remembered_values(name, single, conversation, clause)
        if tool.changes and len(values) > 1 and not is_stated:
            values = []  # "Refund it", after two orders were named.
        if values:
            options[name] = [values] if is_list else values
    return options


def _spread(tool: Tool, options: dict[str, list[Any]]) -> list[Call]:
    """One call, or one for each value where the clause lists several for a parameter."""
    missing = [name for name in tool.schema.get("required", ()) if name not in options]
    first = {name: values[0] for name, values in options.items()}
    for name, values in options.items():
        others = [value for value in values if value not in first.values()]
        if others and (len(options) == 1 or tool.parameters[name].get("type") == "string"):
            return [Call(tool, first | {name: value}, missing) for value in [first[name], *others]]
        if others:  # More numbers than parameters.
            missing = [_UNSURE]
    return [Call(tool, first, missing)]
