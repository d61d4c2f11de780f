"""Finds values for a tool's parameters in what the customer wrote."""

import re
from typing import Any

from course_utils.model.rules.conversation import Conversation
from course_utils.model.rules.recall import personal_facts
from course_utils.model.words import (
    AMOUNT,
    ORDER_ID,
    content_words,
    meaning,
    meanings,
    order_ids,
    products,
)

Schema = dict[str, Any]

FREE_TEXT = meanings("query question text message reason note fact content summary issue problem")
FREE_TEXT |= meanings("description topic request details comment task body input subject")
_GOODS = meanings("product item tea sku")
_NUMBER_WORDS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]


def resolved(schema: Schema, root: Schema) -> Schema:
    """A schema with its reference followed and `X | None` read as X."""
    if options := [o for o in schema.get("anyOf", ()) if o.get("type") != "null"]:
        schema = {k: v for k, v in schema.items() if k != "anyOf"} | options[0]
    if reference := schema.get("$ref"):
        schema = root.get("$defs", {}).get(reference.rpartition("/")[2], {}) | schema
    if isinstance(schema.get("type"), list):
        schema = schema | {"type": next(t for t in [*schema["type"], "string"] if t != "null")}
    return schema | ({"enum": [schema["const"]]} if "const" in schema else {})


def takes_order(name: str) -> bool:
    about = meanings(name)
    return bool(about & {"order", "number"}) and not about & meanings("user customer phone product")


def numbers(text: str) -> list[float]:
    text = re.sub(r"(?<=\d),(?=\d{3})", "", ORDER_ID.sub("", text)).lower()
    found = re.findall(
        rf"(?<![\w.])-?\d{{1,15}}(?:\.\d+)?|\b(?:{'|'.join(_NUMBER_WORDS[1:])})\b", text
    )
    return [_NUMBER_WORDS.index(n) + 1 if n.isalpha() else float(n) for n in found]


def as_type(value: Any, schema: Schema) -> Any:
    """`value` as the schema's type, or None if it holds no such thing."""
    if schema.get("type") not in ("integer", "number") or value is None:
        return value
    if isinstance(value, str):
        value = next(iter(numbers(value) or map(int, re.findall(r"\d{1,15}", value))), None)
    return int(value) if value is not None and schema["type"] == "integer" else value


def stated_values(name: str, schema: Schema, clause: str, tool_words: set[str]) -> list[Any]:
    """Every value that `clause` gives the parameter. With `tool_words`, a word left over may do."""
    about, said = meanings(name), meanings(clause)
    if "enum" in schema:
        return [o for o in schema["enum"] if (words := meanings(str(o))) and words <= said]
    if schema.get("type") == "boolean":
        return [not re.search(r"(?i)\b(not?|without)\b|n't", clause)] if about & said else []
    if takes_order(name) and (ids := order_ids(clause)):
        return [as_type(number, schema) for number in ids]
    if schema.get("type") in ("integer", "number"):
        if about & {"price", "pay"} and (amounts := AMOUNT.findall(clause)):
            clause = " ".join(amounts)
        return [as_type(number, schema) for number in numbers(clause)]
    if takes_order(name):
        return re.findall(r"(?<![$\w.])\d{3,12}\b", clause)
    if "email" in about:
        return re.findall(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+", clause)
    if "expression" in about:
        return [found.strip() for found in re.findall(r"[\d(][\d\s.+*/()-]*[\d)]", clause)]
    if about & FREE_TEXT:
        if because := re.search(r"(?i)\b(?:because|(?:remember|note|save) that) (.+)", clause):
            return [because[1].rstrip(".")]
        return [clause]
    if quoted := re.findall(r'["“]([^"”]+)["”]', clause):
        return quoted
    if about & _GOODS and (goods := products(clause)):
        return goods
    proper = re.findall(r"(?<=\w |, )(?!I\b)[A-ZÀ-Þ][^\W\d]+\b(?: [A-ZÀ-Þ][^\W\d]+\b)*", clause)
    if proper := [words for words in proper if not meanings(words) <= tool_words]:
        return proper
    if about & meanings("user customer") or not tool_words:
        return []
    ignored = tool_words | meanings("check look find show see like left list")
    rest = [
        " ".join(word for word in content_words(part) if meaning(word) not in ignored)
        for part in re.split(r",| and | or ", ORDER_ID.sub("", clause))
    ]
    return [words for words in rest if words and len(words.split()) <= 2]


def remembered_values(
    name: str, schema: Schema, conversation: Conversation, clause: str
) -> list[Any]:
    """What "it" may mean for the parameter: the values that were named last."""
    about = meanings(name)
    said = [line.text for line in reversed(conversation.lines) if line.role != "system"]
    if takes_order(name):
        # "Refund the teapot" means the order that a teapot was named with.
        goods = set(products(clause))
        paired = [order_ids(text) for text in said if goods & set(products(text))] if goods else []
        asked = order_ids(conversation.previous_question)
        known = [number] if (number := conversation.value_of("order")) else []
        ids = next(filter(None, paired), asked if len(asked) > 1 else known)
        return [as_type(number, schema) for number in ids]
    if "enum" in schema or re.search(r"(?i)\bwhat (do|else)\b", clause) and about & _GOODS:
        return []
    if about & _GOODS:
        return next(filter(None, map(products, said)), [])[-1:]
    facts = personal_facts(about - meanings("user customer") or {"name"}, conversation.facts)
    values = [fact.value for fact in facts] if len(name) > 1 else []
    if "price" in about and not values:
        order = conversation.value_of("order")
        values = next((AMOUNT.findall(t) for t in said if order in order_ids(t) and "$" in t), [])
    return [value for text in values[-1:] if (value := as_type(text, schema)) is not None]
