"""Fills a JSON schema from the conversation, going by each field's name and type."""

import math
import re
from typing import Any

from course_utils.model.rules.arguments import (
    FREE_TEXT,
    Schema,
    as_type,
    numbers,
    remembered_values,
    resolved,
    takes_order,
)
from course_utils.model.rules.conversation import Conversation
from course_utils.model.rules.facts import Fact
from course_utils.model.rules.recall import personal_facts
from course_utils.model.rules.results import report_results
from course_utils.model.rules.summary import summarize
from course_utils.model.rules.talk import talk
from course_utils.model.words import (
    AMOUNT,
    kinds_of,
    meanings,
    order_ids,
    products,
)

_MEMORIES = meanings("memories facts notes details content text statement")
_CATCH_ALL = meanings(
    "other general fact none unknown neutral chat chitchat smalltalk normal medium"
)
_VAGUE = meanings("customer user needs wants is has new known list")
# In a field's name such as "preferred_category", these words leave the fact's kind open.
_GENERAL = meanings("like dislike allergy live product item category things home stated")
_CATEGORIES = ("tea", "teaware", "appliances")
_EMPTY = {"string": "", "integer": 0, "number": 0, "boolean": False}
_DEEPEST = 5  # A schema may refer to itself.


def fill(schema: Schema, conversation: Conversation) -> dict[str, Any]:
    return _Filler(schema, conversation).record(resolved(schema, schema), None, 0)


def schema_in_prompt(conversation: Conversation) -> Schema:
    """JSON mode sends no schema, so the keys are those that the prompt quotes or lists."""
    text = " ".join(line.text for line in conversation.lines if "json" in line.text.lower())
    keys = re.findall(r"""["'`](\w+)["'`]""", text)
    if not keys and (named := re.search(r"(?i)\b(?:keys?|fields?):? ([\w, ]+)", text)):
        keys = [key for key in re.findall(r"\w+", named[1]) if key != "and"]
    is_list = {key: key.endswith("s") and not key.endswith(("ss", "us")) for key in keys}
    fields = {key: {"type": ["array" if is_list[key] else "string", "null"]} for key in keys}
    return {"type": "object", "properties": fields}


def _by_topic(facts: list[Fact]) -> dict[str, str]:
    """Each value under what it is: a liking for oolong under "tea"."""
    filed = {}
    for fact in facts:
        topic = fact.topic.removeprefix("am ")
        if fact.kind == "habit" and "like" in meanings(topic):
            kinds = kinds_of(meanings(fact.value))
            topic = next((k for k in (*_CATEGORIES, "contact") if meanings(k) <= kinds), "likes")
        filed[topic.replace(" ", "_")] = fact.value
    return filed


class _Filler:
    def __init__(self, root: Schema, conversation: Conversation) -> None:
        self.root, self.conversation = root, conversation
        self.facts = [fact for fact in conversation.facts if fact.kind != "note"]
        pasted = [line.text for line in conversation.lines if line.pasted and line.role == "user"]
        self.text = " ".join(pasted) or conversation.question

    def record(self, schema: Schema, fact: Fact | None, depth: int) -> dict[str, Any]:
        """An object about the whole conversation or, as an item of a list, about one fact."""
        if not schema.get("properties"):
            return _by_topic(self.facts)
        filled = {}
        for name, written in schema["properties"].items():
            field = resolved(written, self.root)
            value = self.value(name, field, fact, depth) if depth < _DEEPEST else None
            if value is None and "default" in field:
                value = field["default"]
            elif value is None and "'null'" not in str([written.get("type"), written.get("anyOf")]):
                value = self.blank(field)
            filled[name] = value
        return filled

    def blank(self, field: Schema) -> Any:
        if options := field.get("enum"):
            return next((o for o in options if meanings(str(o)) & _CATCH_ALL), options[-1])
        if field.get("type") == "array":
            return []
        return field.get("minimum", _EMPTY.get(field.get("type", "string"), {}))

    def value(self, name: str, field: Schema, fact: Fact | None, depth: int) -> Any:
        about, kind = meanings(name) - _VAGUE, field.get("type", "string")
        text = fact.written if fact else self.text
        if "enum" in field:
            return self.choice(field, text)
        if kind == "object":
            return self.record(field, fact, depth + 1)
        if kind == "array":
            return self.items(name, field, depth)
        if kind == "boolean":
            return bool(about & meanings(text))
        if kind != "string":
            return self.number(about, field, text)
        return self.string(name, field, fact)

    def number(self, about: set[str], field: Schema, text: str) -> float | None:
        found = self.known(about) if about != {"price"} else []
        amounts = AMOUNT.findall(text) if about & {"price", "pay"} else numbers(text)
        number = as_type(found[-1].value if found else next(iter(amounts), None), field)
        low, high = field.get("minimum", -math.inf), field.get("maximum", math.inf)
        return number if number is not None and low <= number <= high else None

    def string(self, name: str, field: Schema, fact: Fact | None) -> str | None:
        about, text = meanings(name) - _VAGUE, self.text
        if fact:
            if about & meanings("key topic kind category type"):
                return fact.topic
            return fact.value if about & meanings("value") or takes_order(name) else fact.written
        if "summary" in about:
            return summarize(self.conversation)
        if about & meanings("answer reply response"):
            conversation = self.conversation
            return report_results(conversation) if conversation.results else talk(conversation)
        if about <= {"product", "item", "name"} and about - {"name"} and (goods := products(text)):
            return goods[-1]
        if found := self.known(about or {"name"}):
            return found[-1].value
        if about & _MEMORIES and self.facts:
            return self.facts[-1].written
        if about & (FREE_TEXT | meanings("reasoning explanation")):
            return text[:400]
        values = [] if "like" in about else remembered_values(name, field, self.conversation, text)
        return values[-1] if values else None

    def known(self, about: set[str]) -> list[Fact]:
        """The facts that a field's name asks for or, failing that, the name in part."""
        in_part = about & {"like", "dislike", "allergy", "live"} if about <= _GENERAL else set()
        return personal_facts(about, self.facts) or personal_facts(in_part, self.facts)

    def items(self, name: str, field: Schema, depth: int) -> list[Any]:
        about, item = meanings(name) - _VAGUE, resolved(field.get("items", {}), self.root)
        if "enum" in item:
            return [option for option in item["enum"] if self.support(option, field, self.text)]
        facts = self.facts if about & _MEMORIES or not about else self.known(about)
        if item.get("type") == "object":
            return [self.record(item, fact, depth + 1) for fact in facts]
        if about & _MEMORIES:
            values = [fact.written for fact in facts]
        elif about & meanings("products items topics") and "like" not in about:
            values = products(self.text)
        else:
            values = [part for fact in facts for part in re.split(r",? and |, ", fact.value)]
        return [value for v in values if (value := as_type(v, item)) is not None]

    def choice(self, field: Schema, text: str) -> Any:
        scores = [self.support(option, field, text) for option in field["enum"]]
        return field["enum"][scores.index(max(scores))] if max(scores) else None

    def support(self, option: Any, field: Schema, text: str) -> float:
        """How well `text` fits an option's name, and what the prompt or field says about it."""
        text = re.sub(r"(?i)(?:\bnot|n't) (?:very )?(?:good|happy|great|work\w*)", " bad ", text)
        said = meanings(text) | ({"order"} if order_ids(text) else set())
        own = meanings(str(option))
        explained = self.explanation(option, field)
        wider = kinds_of(said) | ({"product"} if said & {"stock", "price"} else set())
        if said & {"broken", "dislike"}:
            wider.add("negative")
        elif "like" in said:
            wider.add("positive")
        # "Refund my order" is about the refund: nearly every message names an order.
        direct = sum(2 if word == "order" else 4 for word in said & own)
        return direct + 1.5 * len(said & explained - own) + len(wider & (own | explained))

    def explanation(self, option: Any, field: Schema) -> set[str]:
        """What a description or system prompt says of the option, as in "billing for refunds"."""
        options = field.get("enum", [option])
        guide = "\n".join([field.get("description", ""), *self.conversation.said_by("system")])
        explained: set[str] = set()
        for part in re.split(r"[\n;.]|, (?=(?:or |and )?\W?\w+\W? (?:for|if|when)\b)", guide):
            places = {o: at for o in options if (at := part.lower().find(str(o).lower())) >= 0}
            lists_all = len(places) >= max(2, len(options))
            if places.get(option) == min(places.values(), default=-1) and not lists_all:
                explained |= meanings(part)
        return explained
