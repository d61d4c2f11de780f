from langchain_core.messages import get_buffer_string

from tests.answers.l06_summarization._shared import numbers
from tests.catalogue import right, wrong


@right("lost_orders")
def from_the_transcript(messages, summary):
    return sorted(set(numbers(get_buffer_string(messages))) - set(numbers(summary)))


@wrong("lost_orders", "not in the text")
def text_only(messages, summary):
    return sorted({n for message in messages for n in numbers(message.text) if n not in summary})


@wrong("lost_orders", "every number of every message")
def customer_only(messages, summary):
    return from_the_transcript([m for m in messages if m.type == "human"], summary)


@wrong("lost_orders", "not in the text")
def first_call_only(messages, summary):
    calls = [message.tool_calls[:1] for message in messages if message.type == "ai"]
    said = str([calls, [message.text for message in messages]])
    return sorted(set(numbers(said)) - set(numbers(summary)))


@wrong("lost_orders", "every number of every message")
def skips_system_messages(messages, summary):
    return from_the_transcript([m for m in messages if m.type != "system"], summary)


@wrong("lost_orders", "each number once")
def with_repeats(messages, summary):
    return sorted(n for n in numbers(get_buffer_string(messages)) if n not in summary)


@wrong("lost_orders", "lost only if")
def either_way(messages, summary):
    return sorted(set(numbers(get_buffer_string(messages))) ^ set(numbers(summary)))
