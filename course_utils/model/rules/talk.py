"""Replies in words: greeting, noting, recalling, and passing on what tools returned."""

import re

from course_utils.model.rules.conversation import Conversation, as_object
from course_utils.model.rules.facts import QUESTION, Fact, Line, facts_in
from course_utils.model.rules.recall import asked_about, best_note, is_personal, personal_facts
from course_utils.model.words import as_sentence, listed, meanings, order_ids, products, sentences

STAND_IN = "I am a small rule-based stand-in for a real model, so I cannot help with that."
_GREETING = re.compile(
    r"(?i)(say )?(hi|hello|hey|good (morning|afternoon|evening)|hola|bonjour)\b|你好"
)
_SMALL_TALK = [
    (r"\b(bye|goodbye|see you|that's all|that is all)\b", "Goodbye, and thank you!"),
    (r"\b(thanks|thank you|cheers)\b", "You're welcome!"),
    (r"^(please )?(don't|do not)\b", "All right, I won't."),
    (r"\b(a|some) (question|problem)s?\b|\bneed (some )?help\b", "Of course. Tell me more."),
    (r"\bhow are you\b", "Very well, thank you. How can I help?"),
    (
        r"^(ok|okay|yes|no|sure|great|fine|good|perfect|never mind|sounds)\b[\w ,]{0,12}\W*$",
        "All right.",
    ),
]
_REFUSAL = re.compile(
    r"(?i)\b(rejected|declined|denied|refused|not (approved|allowed|authori[sz]ed|permitted))\b"
)
_ERROR = re.compile(
    r"(?i)^\W*(\w*(error|exception)|failed)\b|\b(timed out|there is no|not found)\b"
)
_ACTIONS = meanings("refund cancel return exchange buy")
_ADVICE = re.compile(r"(?i)\b(recommend|suggest|should i (buy|try|get|order|drink))")
_THIRD = re.compile(r"(?i)\b(the (customer|user)|their|they)\b")
_LONGEST_RESULT = 3  # sentences
_MOST_ANSWERS = 6


def talk(conversation: Conversation, tool_names: list[str]) -> str:
    said = sentences(conversation.question)
    own = [text for text in said if not re.search(r"(?i)\bthe (customer|user)\b", text)]
    stated = [fact for text in own for fact in facts_in(Line("user", text))]
    questions = [part for text in said for part in _questions(text)][-_MOST_ANSWERS:]
    parts = []
    if names := [fact.value for fact in stated if fact.kind == "name"]:
        parts.append(f"Nice to meet you, {names[-1]}!")
    elif not said or _GREETING.match(said[0]):
        name = conversation.value_of("name")
        parts.append(f"Hello, {name}!" if name else "Hello!")
    greeted = len(parts)

    if meanings(conversation.question) & {"broken", "negative"} and not questions:
        parts.append("I am sorry to hear that.")
    asked = order_ids(" ".join(questions))
    news = [f for f in stated if f.kind not in ("name", "note") and f.value not in asked]
    if news:
        noted = [fact.told[0].lower() + fact.told[1:-1] for fact in news[-_MOST_ANSWERS:]]
        parts.append(f"Noted: {listed(noted)}.")
    earlier = [fact for fact in conversation.facts if fact.kind != "note" or fact not in stated]
    answers = [_answer(question, earlier, conversation, tool_names) for question in questions]
    parts += dict.fromkeys(answers)

    if len(parts) == greeted:
        if not greeted and (reply := _small_talk(conversation.question)):
            parts.append(reply)
        elif meanings(conversation.question) & _ACTIONS and not stated:
            parts.append("I cannot do that from here.")
        elif not greeted and (stated or re.match(r"(?i)(i|we|my|it)\b(?! want| need)", said[0])):
            parts.append("Noted, thank you.")
        else:
            is_more = len(meanings(conversation.question)) > 3
            parts.append("How can I help?" if greeted and (names or not is_more) else STAND_IN)
    return " ".join(parts)


def _questions(sentence: str) -> list[str]:
    """Each thing that a sentence asks: "What is my name and my order number?" asks two."""
    parts = re.split(
        r"(?i)(?:,| and|, and) (?=my |what|where|which|who|how|when|do |can )", sentence
    )
    for index, part in enumerate(parts):
        if QUESTION.match(part) or _ADVICE.search(part) or " to know " in part:
            asked = parts[index:]
            break
    else:
        asked = parts[-1:] if sentence.endswith(("?", "？")) else []
    if len(asked) == 1 and (both := re.search(r"(?i)\bmy ([\w ]+?),? and ([\w ]+)\W*$", asked[0])):
        return [f"my {topic}" for topic in both.groups()]
    return asked


def _small_talk(text: str) -> str | None:
    return next((reply for cue, reply in _SMALL_TALK if re.search(cue, text, re.I)), None)


def _answer(question: str, facts: list[Fact], conversation: Conversation, tools: list[str]) -> str:
    wanted = asked_about(question)
    if re.search(r"(?i)\babout me\b", question) and not wanted:
        known = [fact.told for fact in facts if fact.kind == "name"]
        known += [fact.told for fact in facts if fact.kind not in ("name", "note")][-_MOST_ANSWERS:]
        return " ".join(known) or "I don't know anything about you yet."
    if re.search(
        r"(?i)\b(who|what) are you\b|your name|who am i (talk|speak)|(what|which) shop", question
    ):
        prompt = [text for role, text, _ in conversation.lines if role == "system"]
        roles = [text.removeprefix("You are ") for text in prompt if text.startswith("You are ")]
        return as_sentence(f"I am {[*roles, 'a small rule-based stand-in for a real model'][0]}")
    if _ADVICE.search(question):
        liked = [fact for fact in personal_facts({"like"}, facts) if products(fact.value)]
        if liked:
            return f"{liked[-1].told[:-1]}, so I suggest that."
        return "I don't know what you like, so I cannot suggest anything yet."
    if re.search(
        r"(?i)what did i (just |first )?(say|ask)\W*(first\W*)?$|my \w+ (message|question)",
        question,
    ):
        before = [text for role, text, _ in conversation.lines if role == "user"]
        before = before[: -len(sentences(conversation.question))]
        if before:
            return f'You said: "{before[0 if "first" in question else -1]}"'
        return "I don't know. I see no earlier message."
    if is_personal(question) or wanted <= {"order", "number", "name"} or _THIRD.search(question):
        if found := personal_facts(wanted, facts):
            if len(found) > 1 and re.search(r"(?i)\b(orders|numbers)\b", question):
                return f"Your orders are {listed([f.value for f in found[-_MOST_ANSWERS:]])}."
            if wanted <= {"like", "dislike", "allergy"}:
                return " ".join(fact.told for fact in found[-3:])
            return found[0 if "first" in question else -1].told
    if note := best_note(question, facts):
        return note.told
    if re.search(r"(?i)what can you do|can you help( me)?\W*$", question):
        skills = f", and use {listed(tools)}" if tools else ""
        return f"I can remember what you tell me and answer from it{skills}."
    if reply := _small_talk(question):
        return reply
    if "where" in wanted and "order" in wanted or order_ids(question):
        number = [*order_ids(question), conversation.value_of("order")][0]
        if number:
            return f"I don't know. I have no way to look that up for order {number}."
        return "I don't know which order is yours."
    if owned := re.search(
        r"(?i)(?:^|(?:what|when|who)(?:'s| is| was| are| were) |(?:know|remember|me) )my ([\w' -]{1,40}?)(?: is| again)?\W*$",
        question,
    ):
        return f"I don't know your {owned[1]}."
    if is_personal(question) and not re.match(r"(?i)(can|could|will|would) ", question):
        return "I don't know. It is not in the messages that I can see."
    return "I don't know. I am a small rule-based stand-in and answer only from what I am sent."


def failed(result: str) -> bool:
    return bool(_ERROR.search(result[:200]) or _REFUSAL.search(result[:200]))


def report_results(conversation: Conversation) -> str:
    reports = (_report(result, conversation.question) for result in conversation.results)
    said = sentences(conversation.question)
    names = [f.value for text in said for f in facts_in(Line("user", text)) if f.kind == "name"]
    # The same message may also have asked for something that needed no tool.
    recalled = [
        fact.told
        for text in said[-_MOST_ANSWERS:]
        for question in _questions(text)
        if is_personal(question) and not order_ids(question)
        for fact in personal_facts(asked_about(question), conversation.facts)[-1:]
        if fact.kind != "order"
    ]
    greeting = [f"Hello, {name}!" for name in names[-1:]]
    return " ".join(dict.fromkeys([*greeting, *recalled, *reports]))


def _report(result: str, question: str) -> str:
    if fields := as_object(result):
        result = ", ".join(f"{key.replace('_', ' ')}: {value}" for key, value in fields.items())
    if failed(result):
        # ToolNode wraps an exception as "Error: Kind('text')\n Please fix your mistakes."
        reason = re.sub(
            r"(?i)^(\w*(error|exception): )+|\s?Please fix (your|the) .*", "", result[:400]
        )
        reason = re.sub(r"""(?s)^\w+\((["'])(.*)\1\)$""", r"\2", reason.strip())
        opening = "I could not do that" if _REFUSAL.search(reason) else "that did not work"
        return f"Sorry, {opening}. {as_sentence(' '.join(sentences(reason)[:2]))}"
    if result.strip() in ("", "null", "None"):
        return "That is done."
    if result.strip() in ("[]", "{}"):
        return "I found nothing."
    if len(result.split()) == 1 and re.search(r"\d", result):
        return f"The result is {result.strip().rstrip('.')[:400]}."
    said, wanted = list(dict.fromkeys(sentences(result))), meanings(question)
    closest = sorted(range(len(said)), key=lambda index: -len(wanted & meanings(said[index])))
    return " ".join(as_sentence(said[index]) for index in sorted(closest[:_LONGEST_RESULT]))
