"""Turns the latest message into tool calls, with their arguments."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from course_utils.model.rules.arguments import (
    FREE_TEXT,
    remembered_value,
    resolved,
    stated_values,
    takes_order,
)
from course_utils.model.rules.conversation import Conversation
from course_utils.model.rules.reading import QUESTION
from course_utils.model.rules.results import failed
from course_utils.model.rules.tools import TOOL_VERBS, Clause, Tool, choose_tool, clauses_of
from course_utils.model.words import listed, meanings, order_ids

_BACKS_OUT = re.compile(r"(?i)\b(?:not?|never|dont|forget|thanks|later|bye)\b|n't")
_ASKING = "Could you tell me the "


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


def _with_pending_request(conversation: Conversation) -> list[str]:
    """The clauses to act on. A short reply to the model's question completes the request before."""
    clauses = clauses_of(conversation.question)
    reply = conversation.question.strip()[:400]
    is_answer = len(meanings(reply)) <= 4 and not QUESTION.match(reply)
    backs_out = _BACKS_OUT.search(reply) or meanings(reply) & TOOL_VERBS
    if _ASKING in conversation.previous_reply and is_answer and not backs_out:
        before = clauses_of(conversation.previous_question)
        return [f"{clause.rstrip('.?!')} {reply}" for clause in before]
    return clauses


def _calls_for(texts: list[str], conversation: Conversation, tools: list[Tool]) -> list[Call]:
    clauses = [Clause(text) for text in texts]
    chosen = [choose_tool(clause, conversation, tools) for clause in clauses]
    acts = any(tool and tool.changes for tool in chosen)
    calls: list[Call] = []
    for index, (clause, tool) in enumerate(zip(clauses, chosen, strict=True)):
        # Beside "refund it", "A1001 arrived cracked" is the reason, not a second request.
        if tool and (not acts or clause.requests or QUESTION.match(clause.text)):
            # "It" is what the message named last before this clause, or else names after it.
            nearby = [*reversed(texts[:index]), *texts[index + 1 :]]
            with_order = next(filter(order_ids, nearby), "")
            options = _options(tool, clause.text, with_order, conversation)
            calls += [call for call in _spread(tool, options) if call not in calls]
    return calls


def _options(
    tool: Tool, clause: str, with_order: str, conversation: Conversation
) -> dict[str, list[Any]]:
    """The values on offer for each parameter that has any."""
    options: dict[str, list[Any]] = {}
    for name, schema in tool.parameters.items():
        is_list = schema.get("type") == "array"
        single = resolved(schema.get("items", {}), tool.schema) if is_list else schema
        is_free_text = meanings(name) & FREE_TEXT
        values = stated_values(name, single, clause, tool.words)
        if is_free_text and values == [clause] and tool.changes:
            values = [conversation.question[:400]]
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
            remembered = remembered_value(name, single, conversation, clause)
            values = [] if remembered is None else [remembered]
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
    return [Call(tool, first, missing)]
