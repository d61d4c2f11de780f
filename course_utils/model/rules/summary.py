"""Recognises a request for a summary, and writes one that is short and therefore loses things."""

import re

from course_utils.model.rules.conversation import Conversation
from course_utils.model.rules.facts import Line
from course_utils.model.rules.reading import facts_in, latest_facts
from course_utils.model.words import AMOUNT, listed, meanings, order_ids, products

# Besides the name and the latest order number, which are always kept.
RECENT_FACTS = 5
_RECENT_TOPICS = 3
_TOPICS = {"refund": "refunds", "delivery": "delivery", "brew": "brewing", "gift": "gifts"}

_VERB = r"(?:summari[sz]e|recap|condense|compress|distill?|sum (?:\w+ )?up|boil \w+ down|tl;?dr)\b"
_NOUN = r"(?:summary|synopsis|recap|digest)\b"
_WRITE = (
    r"(?:create|write|rewrite|extend|update|make|give|produce|generate|provide|revise|merge|fold"
    r"|combine|add|incorporate|maintain|return|output|expand|refresh|draft|compose|shorten)\b"
)
# "Give a brief answer, using the summary" asks for no summary.
_WRITE_ONE = rf"{_WRITE}(?:(?!using|based on|answer|repl[yi]).){{0,80}}\b{_NOUN}"
_PARAPHRASE = (
    r"\b(?:shorten|gist|overview|notes|(?:key|main|important) (?:points|facts|details))\b.{0,40}"
    r"\b(?:conversation|chat|above|so far|messages|history)\b"
    r"|\bwhat (?:has happened|(?:have|did) we (?:discuss|talk))"
)
_OPENING = r"(?:^|[,:] |\b(?:please|now|briefly|concisely|you|is to|then) )"
_ORDER_TO_SUMMARIZE = re.compile(
    rf"(?i){_OPENING}(?:{_VERB}|{_WRITE_ONE})|\bsummari[sz](?:er|ation)\b"
    r"|^(?:extend|update|revise) (?:it|this|that)\b"
)


def wants_summary(conversation: Conversation) -> bool:
    latest = conversation.lines_of[conversation.turn] if conversation.turn >= 0 else []
    own = [line.text for line in latest if not line.pasted]
    if conversation.turn == len(conversation.messages) - 1:
        for text in own:
            asks = re.search(rf"(?i)\b{_VERB}|\b{_WRITE_ONE}|{_PARAPHRASE}", text)
            if asks and not re.search(r"(?i)(summari[sz]e|of) (my |the )?order", text):
                return True
        # A summary followed by a question is context for that question.
        mentions = [text for text in own if re.search(rf"(?i)\b{_NOUN}", text)]
        if mentions and (own[-1] in mentions or not own[-1].endswith("?")):
            return True
    orders = conversation.said_by("system")
    return any(
        _ORDER_TO_SUMMARIZE.search(text) and not re.search(r"(?i)\b(when|if) |you can", text)
        for text in orders
    )


def summarize(conversation: Conversation) -> str:
    lines = _oldest_first(conversation)
    facts = [
        fact
        for fact in latest_facts(lines)
        if fact.kind != "note" or order_ids(fact.value) or AMOUNT.search(fact.value)
    ]
    names = [fact for fact in facts if fact.kind == "name"]
    latest_order = [fact for fact in facts if fact.kind == "order"][-1:]
    # An order that a note is about needs no sentence of its own.
    noted = {number for fact in facts if fact.kind == "note" for number in order_ids(fact.value)}
    others = [
        fact
        for fact in facts
        if fact not in names + latest_order and not (fact.kind == "order" and fact.value in noted)
    ]
    kept = [*names, *others[-RECENT_FACTS:]]
    last_named = [number for fact in kept for number in order_ids(_shortened(fact.written))][-1:]
    kept += [fact for fact in latest_order if [fact.value] != last_named]
    written = [_shortened(fact.written) for fact in kept]
    if topics := _topics(lines, " ".join(written)):
        written.append(f"They talked about {listed(topics)}.")
    return " ".join(written) or "This stand-in found no details about a customer to keep."


def _oldest_first(conversation: Conversation) -> list[Line]:
    """Wherever it stands in the prompt, an earlier summary is older than the messages."""
    earlier: list[Line] = []
    later: list[Line] = []
    for lines in conversation.lines_of:
        has_summary = any(re.search(rf"(?i)\b{_NOUN}", line.text) for line in lines)
        for line in lines:
            is_speech = line.pasted or re.search(r"\b(I|[Mm]y)\b", line.text)
            (earlier if has_summary and not is_speech else later).append(line)
    return earlier + later


def _shortened(sentence: str) -> str:
    words = sentence.split()
    return sentence if len(words) <= 24 else " ".join(words[:24]).rstrip(",;:.") + "."


def _topics(lines: list[Line], already_said: str) -> list[str]:
    topics: dict[str, None] = {}
    for line in lines:
        if "They talked about" in line.text or (line.role == "user" and not facts_in(line)):
            said = meanings(line.text)
            for topic in products(line.text) + [v for k, v in _TOPICS.items() if k in said]:
                topics.pop(topic, None)
                topics[topic] = None
    return [topic for topic in topics if topic not in already_said.lower()][-_RECENT_TOPICS:]
