"""Passes on what tools returned, errors and refusals too."""

import re

from course_utils.model.rules.answers import questions_in
from course_utils.model.rules.conversation import Conversation, as_object
from course_utils.model.rules.recall import asked_about, is_personal, personal_facts
from course_utils.model.words import as_sentence, meanings, order_ids, sentences

_REFUSAL = re.compile(
    r"(?i)\b(rejected|declined|denied|refused|not (approved|allowed|authori[sz]ed|permitted))\b"
)
_ERROR = re.compile(
    r"(?i)^\W*(\w*(error|exception)|failed)\b|\b(timed out|there is no|not found)\b"
)
_LONGEST_RESULT = 3  # sentences


def failed(result: str) -> bool:
    return bool(_ERROR.search(result[:200]) or _REFUSAL.search(result[:200]))


def report_results(conversation: Conversation) -> str:
    greetings = [f"Hello, {f.value}!" for f in conversation.just_stated if f.kind == "name"]
    # The same message may also have asked for something that needed no tool.
    recalled = [
        fact.told
        for question in questions_in(conversation.question)
        if is_personal(question) and not order_ids(question)
        for fact in personal_facts(asked_about(question), conversation.facts)[-1:]
        if fact.kind != "order"
    ]
    reports = [_report(result, conversation.question) for result in conversation.results]
    return " ".join(dict.fromkeys([*greetings[-1:], *recalled, *reports]))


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
