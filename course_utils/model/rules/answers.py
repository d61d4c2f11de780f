"""Answers a question from the conversation, or says that the answer is not there."""

import re

from course_utils.model.rules.conversation import Conversation
from course_utils.model.rules.facts import Fact
from course_utils.model.rules.reading import QUESTION
from course_utils.model.rules.recall import asked_about, best_note, is_personal, personal_facts
from course_utils.model.words import as_sentence, listed, order_ids, sentences

# Keeps a reply short, however much a message asks or tells.
MOST_POINTS = 6

_SMALL_TALK = [
    (r"\b(bye|goodbye|see you|that's all|that is all)\b", "Goodbye, and thank you!"),
    (r"\b(thanks|thank you|cheers)\b", "You're welcome!"),
    (r"^(please )?(don't|do not)\b", "All right, I won't."),
    (
        r"^(ok|okay|yes|no|sure|great|fine|good|perfect|never mind|sounds)\b[\w ,]{0,12}\W*$",
        "All right.",
    ),
]
_THIRD = re.compile(r"(?i)\b(the (customer|user)|their|they)\b")
_WHO = re.compile(r"(?i)\b(who|what) are you\b|your name|who am i (talk|speak)|(what|which) shop")
_WHAT_I_SAID = re.compile(
    r"(?i)what did i (just |first )?(say|ask)\W*(first\W*)?$|my \w+ (message|question)"
)
_MY_THING = re.compile(
    r"(?i)(?:^|(?:what|when|who)(?:'?s| is| was| are| were) |(?:know|remember|me) )"
    r"my ([\w' -]{1,40}?)(?: is| again)?\W*$"
)


def questions_in(text: str) -> list[str]:
    return [part for sentence in sentences(text) for part in _asked(sentence)][-MOST_POINTS:]


def _asked(sentence: str) -> list[str]:
    """Each thing that a sentence asks: "What is my name and my order number?" asks two."""
    parts = re.split(
        r"(?i)(?:,| and|, and) (?=my |what|where|which|who|how|when|do |can )", sentence
    )
    for index, part in enumerate(parts):
        if QUESTION.match(part) or " to know " in part:
            asked = parts[index:]
            break
    else:
        asked = parts[-1:] if sentence.endswith(("?", "？")) else []
    if len(asked) == 1 and (both := re.search(r"(?i)\bmy ([\w ]+?),? and ([\w ]+)\W*$", asked[0])):
        return [f"my {topic}" for topic in both.groups()]
    return asked


def small_talk(text: str) -> str | None:
    return next((reply for cue, reply in _SMALL_TALK if re.search(cue, text, re.I)), None)


def answer(question: str, conversation: Conversation) -> str:
    new = set(conversation.just_stated)
    facts = [fact for fact in conversation.facts if fact.kind != "note" or fact not in new]
    return (
        _about_the_chat(question, conversation)
        or _about_the_customer(question, facts)
        or (note := best_note(question, facts))
        and note.told
        or small_talk(question)
        or _unknown(question, conversation)
    )


def _about_the_chat(question: str, conversation: Conversation) -> str | None:
    if _WHO.search(question):
        roles = (text for text in conversation.said_by("system") if text.startswith("You are "))
        role = next(roles, "a small rule-based stand-in for a real model")
        return as_sentence(f"I am {role.removeprefix('You are ')}")
    if _WHAT_I_SAID.search(question):
        if before := conversation.said_by("user")[: -len(sentences(conversation.question))]:
            return f'You said: "{before[0 if "first" in question else -1]}"'
        return "I don't know. I see no earlier message."
    return None


def _about_the_customer(question: str, facts: list[Fact]) -> str | None:
    wanted = asked_about(question)
    if re.search(r"(?i)\babout me\b", question) and not wanted:
        known = [fact.told for fact in facts if fact.kind == "name"]
        known += [fact.told for fact in facts if fact.kind not in ("name", "note")][-MOST_POINTS:]
        return " ".join(known) or "I don't know anything about you yet."
    is_about_them = is_personal(question) or _THIRD.search(question)
    if not (is_about_them or wanted <= {"order", "number", "name"}):
        return None
    found = personal_facts(wanted, facts)
    if len(found) > 1 and re.search(r"(?i)\b(orders|numbers)\b", question):
        return f"Your orders are {listed([fact.value for fact in found[-MOST_POINTS:]])}."
    if wanted <= {"like", "dislike", "allergy"}:
        return " ".join(fact.told for fact in found[-3:])
    return found[0 if "first" in question else -1].told if found else None


def _unknown(question: str, conversation: Conversation) -> str:
    if asked_about(question) >= {"where", "order"} or order_ids(question):
        if number := next(iter(order_ids(question)), conversation.value_of("order")):
            return f"I don't know. I have no way to look that up for order {number}."
        return "I don't know which order is yours."
    if owned := _MY_THING.search(question):
        return f"I don't know your {owned[1]}."
    if is_personal(question) and not re.match(r"(?i)(can|could|will|would) ", question):
        return "I don't know. It is not in the messages that I can see."
    return "I don't know. I am a small rule-based stand-in and answer only from what I am sent."
