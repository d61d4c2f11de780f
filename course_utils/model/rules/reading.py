"""Finds what sentences say about the customer, however a message, prompt or summary words it."""

import re
from collections.abc import Iterable, Iterator

from course_utils.model.rules.facts import (
    Fact,
    Line,
    attribute_fact,
    habit_facts,
    order_fact,
    reworded,
)
from course_utils.model.words import AMOUNT, FILLER, as_sentence, meanings, order_ids, products

_CUSTOMER = r"(?:the |this )?(?:customer|user)"
_NAME = r"(?-i:[^\W\d_a-z])[^\W\d_]*(?:['-][^\W\d_]{2,})?"
_FULL_NAME = rf"((?:(?:Dr|Mr|Ms|Mrs)\.? )?{_NAME}(?: (?!I\b){_NAME}){{0,2}})(?!\w|'(?!s order))"
_NO_NAME = """
    sorry fine good great back new sure happy sad angry looking done ready interested urgent
    confused tired vegan vegetarian allergic unknown none null english british american customer
    user nobody everyone anyone hungry thirsty busy late lost stuck cold home here unsure
"""
_NOT_NAMES = FILLER | set(_NO_NAME.split())
_NAMINGS = {
    "user": rf"\b(?:i am|this is|it's|name's) {_FULL_NAME}|^(?:\w+, )?{_FULL_NAME} here\b"
    r"|\bcall me (\w+)$|^(?:(?:hi|hello|hey)\W+)?i am (?!\w{3,}(?:ed|ing)$)([^\W\d]+)$",
    "assistant": rf"^(?:hello|hi|nice to meet you|welcome back|thanks|goodbye),? {_FULL_NAME}",
    "system": rf"(?:^|: ){_FULL_NAME}(?:'s order| (?:asked|wants|ordered|likes|prefers|lives"
    r"|bought|paid|has order|is allergic))\b",
    "any": rf"\b(?:(?:talking|speaking|chatting) (?:to|with)|call me|{_CUSTOMER}"
    rf"(?: is called| is named| named| is|,|:)) {_FULL_NAME}|(?:我叫|我的名字是)(\w{{1,4}})",
}
_VERBS = (
    "like|love|prefer|enjoy|hate|dislike|avoid|drink|collect|own|speak|use|have(?= an? | two | \\d)"
    "|live in|live at|live on|work as|work at|work in|work for|come from|moved to|paid|spent"
    "|bought|ordered|was charged|am allergic to|am based in|am from|am interested in|am looking for"
    "|am(?= an? | vegan| vegetarian| lactose| \\d)"
)
_BASE = {"are": "am", "is": "am", "were": "was", "has": "have", "was": "was", "always": "always"}
_ADVERBS = r"(?:(?:really|also|usually|only|always|now|still|just|much|actually|would) )*"
_HABIT = re.compile(rf"(?i){_ADVERBS}(do not |never |no longer )?{_ADVERBS}({_VERBS}) (.+)")
_PAIR = re.compile(
    r"""(?:^|(?<=[{,;:] )|(?<=\{))["']?([A-Za-z][\w ]{0,29}?)["']?(?:: |=)"""
    r"""(\[[^\]]*\]|"[^"]*"|'[^']*'|[^,;:={}]++(?![:=]))"""
)
_EMPTY_FIELD = re.compile(
    r"""(?i)["']?\b\w{1,30}(?: \w{1,30})?["']?(?:: |=)(?:null|none|unknown|\[\]|\{\}|""|'')"""
    r"(?:, ?|\.?$|(?=[})])| (?=\w+=))"
)
_HEADING = re.compile(
    r"(?i)summar|conversation|memor|context|facts|profile|know|note|polic|so far|instruct|error"
)
_SHOP_TERMS = meanings("returns refunds shipping opening hours shop time")
_CLAUSE_BREAK = re.compile(
    r"(?i)(?:[,;:]| and| but| so| because| though)+ (?=(?:i|my|you|your|they|their|he|she|it|the "
    r"(?:customer|user|\w+ is|\w+ was)|what|where|how|can|could|please|thanks|is|do)\b"
    r"|(?:live|like|love|prefer|work|hate|has|have|am)s? )"
)
QUESTION = re.compile(
    r"(?i)^(?:(?:and|so|ok|okay|also|hi|hello|but|now|sorry|please|thanks)\W+)*(?:whats?|wheres?"
    r"|when|which|whos?|why|hows?|(?:do|does|did|is|are|am|was|were|can|could|will|would|should|has|have)"
    r"(?! not)|tell me|remind me)\b"
)
_INSTRUCTION = re.compile(
    r"(?i)(?:you|your|be|always|never|do not|don't|use|answer|reply|respond|keep|if|ask|only|help"
    r"|please|call|say|write|extract|return|extend|update|include|here)\b"
)


def latest_facts(lines: Iterable[Line]) -> list[Fact]:
    """The facts that still hold, oldest first."""
    known: dict[object, Fact] = {}
    for line in lines:
        for fact in facts_in(line):
            key = fact.key
            # The model's own "Noted: ..." must not outrank the statement that it repeats.
            if line.role != "assistant" or key not in known:
                known.pop(key, None)
                known[key] = fact
    return list(known.values())


def facts_in(line: Line) -> list[Fact]:
    text = re.sub(r"(?i)\bi'?m\b", "I am", line.text)
    text = re.sub(r"(?i)\b(?:don't|dont|doesn't|does not)\b", "do not", text)
    text = re.sub(r"(?i)\bi'd\b", "I would", text)
    clauses = _CLAUSE_BREAK.split(text.rstrip(".!?。 "))
    found: list[Fact] = []
    for index, clause in enumerate(clauses):
        asks = QUESTION.match(clause) or (index == len(clauses) - 1 and text.endswith("?"))
        stated = [] if asks else list(_statements(line.role, clause, continues=bool(found)))
        found += stated
        # An id under another heading, such as a postcode, or given as an example, is no order.
        if not any(fact.kind == "attribute" for fact in stated) and not re.search(
            r"(?i)e\.g\.|example|such as|looks? like|no order", clause
        ):
            found += [order_fact(number) for number in order_ids(clause)]
    is_data = "{" in text or (line.role == "system" and not _INSTRUCTION.match(text))
    if is_data and line.role != "tool":
        found += _pairs(text)
    captured = " ".join(fact.told for fact in found)
    has_more = any(amount not in captured for amount in AMOUNT.findall(text))
    if (has_more or all(fact.kind == "order" for fact in found)) and _is_note(line, bool(found)):
        # A field with no value would match a question about it, and answer nothing.
        note = _note(line._replace(text=_EMPTY_FIELD.sub("", line.text)))
        if re.search(r"\w", note.value):
            found.append(note)
    return found


def _note(line: Line) -> Fact:
    heading, colon, rest = line.text.partition(": ")
    note = as_sentence(rest if colon and _HEADING.search(heading) else line.text)
    is_own = line.role == "user" and re.search(r"(?i)\b(i|my|me)\b", note)
    return Fact("note", "", note, *(reworded(note) if is_own else (note, note)))


def _is_note(line: Line, names_order: bool) -> bool:
    if line.text.endswith(("?", ":")) or QUESTION.match(line.text):
        return False
    if re.search(r"(?i)(has order|order( number| id)? is) \S+$|talked about|error\(", line.text):
        return False
    if line.role == "user":
        return bool(
            AMOUNT.search(line.text)
            or re.search(r"(?i)\b(is|it's|are|was|were|arrived|came)\b", line.text)
        )
    if line.role == "assistant":
        is_report = not re.search(r"(?i)\b(i|you|your)\b", line.text)
        return is_report and (names_order or bool(AMOUNT.search(line.text)))
    return line.role == "tool" or not _INSTRUCTION.match(line.text)


def _names(role: str, clause: str) -> Iterator[Fact]:
    for pattern in (_NAMINGS.get(role), _NAMINGS["any"]):
        if pattern and (named := re.search(pattern, clause, re.I)):
            name = next(filter(None, named.groups()))
            if name.split()[0].lower() not in _NOT_NAMES:
                yield attribute_fact("name", name)
                if clause.startswith(" from ", named.end()):
                    yield from habit_facts(
                        None, "am from", clause[named.end() :].removeprefix(" from ")
                    )


def _statements(role: str, clause: str, continues: bool) -> Iterator[Fact]:
    """What one clause states. If it `continues` a statement, it may leave out its subject."""
    yield from _names(role, clause)
    # In a system prompt "you" is the model, and in the model's own words "I" is.
    owner = {"user": "my|our|", "assistant": "your|"}.get(role, "my|")
    subject = {"user": "i|", "assistant": "you|"}.get(role, "i|")
    if owned := re.search(
        rf"(?i)\b(?:{owner}{_CUSTOMER}'s|their|^his|^her) ((?:[\w'-]+ ){{0,3}}?[\w'-]+?)"
        r"(?: (is|are|was)|(?<=name)'s) (?:now |actually )?(.+)",
        clause,
    ):
        topic, verb, value = owned.groups()
        if not order_ids(topic) and "order" not in meanings(topic):
            yield attribute_fact(topic, value, verb or "is")
            return
    starts = [
        found.end() for found in re.finditer(rf"(?i)\b(?:{subject}{_CUSTOMER}|they) ", clause)
    ]
    if role != "user" or continues:  # A stored memory may read "Likes oolong" or "Maya likes it".
        starts += [0] + [
            found.end() for found in re.finditer(rf"(?:^|: ){_NAME} (?=\w+s )", clause)
        ]
    for start in starts[:4]:
        if habit := _HABIT.match(_first_person(clause[start:], bare=start == 0 and not continues)):
            if not re.search(r"(?i)would (like|love)|\bif\b", clause):
                yield from habit_facts(*habit.groups())
            return
    if role == "user" and (kept := re.search(r"(?i)\b(?:remember|note) that (.+)", clause)):
        told, written = map(as_sentence, reworded(kept[1]))
        yield Fact("habit", "note", kept[1], told, written)


def _first_person(predicate: str, bare: bool) -> str:
    """Turns "likes tea" into "like tea". With no subject, "Use the tools" is no habit."""
    verb, _, rest = predicate.partition(" ")
    verb = verb.lower()
    if verb == "allergic":
        return f"am {verb} {rest}"
    if bare and not verb.endswith("s"):
        return ""
    return f"{_BASE.get(verb, verb.removesuffix('s'))} {rest}"


def _pairs(text: str) -> Iterator[Fact]:
    """Fields of a profile, as in `name: Maya` or `{"favourite_tea": "oolong"}`."""
    for key, raw in _PAIR.findall(text):
        topic = re.sub(r"(?i)^(the )?(customer|user)('s)? ", "", key.replace("_", " ")).lower()
        value = re.sub(r"""^\[|\]$|(?<!\w)["']|["'](?!\w)""", "", raw).strip(" .")
        if _HEADING.search(key) or value.lower() in ("", "none", "null", "unknown"):
            continue
        if meanings(topic) <= _SHOP_TERMS or topic in products(topic):
            continue
        if "order" in meanings(topic) and order_ids(f"order {value}"):
            yield from map(order_fact, order_ids(f"order {value}"))
        elif topic in ("likes", "dislikes", "prefers"):
            yield from habit_facts(None, topic[:-1], value)
        elif topic not in ("customer", "user") and len(topic.split()) <= 3:
            is_plural = topic.endswith("s") and not topic.endswith(("ss", "us"))
            yield attribute_fact(topic, value, "are" if is_plural else "is")
