"""A reply in words: a greeting, a note of what was said, and the answers."""

import re

from course_utils.model.rules.answers import MOST_POINTS, answer, questions_in, small_talk
from course_utils.model.rules.conversation import Conversation
from course_utils.model.words import listed, meanings, order_ids, sentences

_STAND_IN = "I am a small rule-based stand-in for a real model, so I cannot help with that."
_GREETING = re.compile(
    r"(?i)(say )?(hi|hello|hey|good (morning|afternoon|evening)|hola|bonjour)\b|你好"
)
_ACTIONS = meanings("refund cancel return exchange buy")


def talk(conversation: Conversation) -> str:
    questions = questions_in(conversation.question)
    parts = []
    asked = order_ids(" ".join(questions))
    noted = [
        fact.told[0].lower() + fact.told[1:-1]
        for fact in conversation.just_stated
        if fact.kind not in ("name", "note") and fact.value not in asked
    ]
    if noted:
        parts.append(f"Noted: {listed(noted[-MOST_POINTS:])}.")
    parts += dict.fromkeys(answer(question, conversation) for question in questions)
    greeting = _greeting(conversation)
    return " ".join([greeting, *(parts or [_fallback(conversation, bool(greeting))])]).lstrip()


def _greeting(conversation: Conversation) -> str:
    if names := [fact.value for fact in conversation.just_stated if fact.kind == "name"]:
        return f"Nice to meet you, {names[-1]}!"
    said = sentences(conversation.question)
    if said and not _GREETING.match(said[0]):
        return ""
    name = conversation.value_of("name")
    return f"Hello, {name}!" if name else "Hello!"


def _fallback(conversation: Conversation, greeted: bool) -> str:
    """The reply to a message with nothing to note or answer."""
    text, stated = conversation.question.strip(), conversation.just_stated
    if not greeted and (reply := small_talk(text)):
        return reply
    if meanings(text) & _ACTIONS and not stated:
        return "I cannot do that from here."
    if greeted:
        is_introduction = any(fact.kind == "name" for fact in stated)
        return "How can I help?" if is_introduction or len(meanings(text)) <= 3 else _STAND_IN
    is_statement = stated or re.match(r"(?i)(i|we|my|it)\b(?! want| need)", text)
    return "Noted, thank you." if is_statement else _STAND_IN
