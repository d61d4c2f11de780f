import json
import re

from langchain_core.messages import get_buffer_string

from tests.answers.l06_summarization._shared import numbers
from tests.catalogue import right, wrong


def everything_said(messages):
    calls = [call["args"] for message in messages for call in getattr(message, "tool_calls", [])]
    return json.dumps([calls, [message.text for message in messages]])


@right("lost_orders")
def from_the_transcript(messages, summary):
    return sorted(set(numbers(everything_said(messages))) - set(numbers(summary)))


@wrong("lost_orders", "not in the text")
def text_only(messages, summary):
    return sorted({n for message in messages for n in numbers(message.text) if n not in summary})


@wrong("lost_orders", "every number of every message")
def customer_only(messages, summary):
    return from_the_transcript([m for m in messages if m.type == "human"], summary)


@wrong("lost_orders", "not in the text")
def first_call_only(messages, summary):
    calls = [call["args"] for m in messages if m.type == "ai" for call in m.tool_calls[:1]]
    said = str([calls, [message.text for message in messages]])
    return sorted(set(numbers(said)) - set(numbers(summary)))


@wrong("lost_orders", "every number of every message")
def skips_system_messages(messages, summary):
    return from_the_transcript([m for m in messages if m.type != "system"], summary)


@wrong("lost_orders", "each number once")
def with_repeats(messages, summary):
    return sorted(n for n in numbers(everything_said(messages)) if n not in summary)


@wrong("lost_orders", "lost only if")
def either_way(messages, summary):
    return sorted(set(numbers(everything_said(messages))) ^ set(numbers(summary)))


@wrong("lost_orders", "Part of an id")
def searches_the_ids_too(messages, summary):
    return sorted(set(numbers(get_buffer_string(messages))) - set(numbers(summary)))


@wrong("lost_orders", "newer models")
def joins_the_content(messages, summary):
    said = " ".join(message.content for message in messages) + everything_said(messages)
    return sorted(set(numbers(said)) - set(numbers(summary)))


@wrong("lost_orders", "not in the text")
def only_arguments_that_are_strings(messages, summary):
    values = [
        v for m in messages for call in getattr(m, "tool_calls", []) for v in call["args"].values()
    ]
    said = " ".join([*(m.text for m in messages), *(v for v in values if isinstance(v, str))])
    return sorted(set(numbers(said)) - set(numbers(summary)))


@wrong("lost_orders", "not in the text")
def wants_a_word_boundary_in_escaped_text(messages, summary):
    return sorted(set(re.findall(r"\bA\d{4}", everything_said(messages))) - set(numbers(summary)))


@wrong("lost_orders", "put a space between")
def joins_with_no_space(messages, summary):
    text = "".join(message.text for message in messages) + everything_said(messages)
    return sorted(set(numbers(text)) - set(numbers(summary)))


@wrong("lost_orders", "a photo's data")
def searches_all_the_content(messages, summary):
    said = everything_said(messages) + str([message.content for message in messages])
    return sorted(set(numbers(said)) - set(numbers(summary)))


@wrong("lost_orders", "lost only if")
def splits_the_summary_into_words(messages, summary):
    words = summary.replace(",", " ").replace(".", " ").split()
    return sorted(set(numbers(everything_said(messages))) - set(words))


@wrong("lost_orders", "every number of every message")
def skips_errors(messages, summary):
    return from_the_transcript(
        [m for m in messages if getattr(m, "status", "") != "error"], summary
    )


@wrong("lost_orders", "every number of every message")
def reads_recent_messages(messages, summary):
    return sorted(set(numbers(everything_said(messages[-20:]))) - set(numbers(summary)))
