import re
from typing import Annotated

from langchain_core.messages import RemoveMessage, get_buffer_string
from langchain_core.messages.utils import count_tokens_approximately
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from tests.answers.trimming import joined, split
from tests.catalogue import right, wrong


@right("route_by_tokens")
def adds_up_each_message(state, max_tokens):
    *old, latest = split(state["messages"])
    tokens = sum(count_tokens_approximately([message]) for message in joined(old))
    return "tools" if latest[-1].tool_calls else [END, "summarize"][tokens > max_tokens]


@wrong("route_by_tokens", "only what would go")
def counts_everything(state, max_tokens):
    latest = count_tokens_approximately(split(state["messages"])[-1])
    return adds_up_each_message(state, max_tokens - latest)


@wrong("route_by_tokens", "Exactly max_tokens")
def at_the_limit(state, max_tokens):
    return adds_up_each_message(state, max_tokens - 1)


@wrong("route_by_tokens", "old turns are over the limit")
def counts_messages(state, max_tokens):
    if state["messages"][-1].tool_calls:
        return "tools"
    return "summarize" if len(joined(split(state["messages"])[:-1])) > max_tokens else END


@wrong("route_by_tokens", "waiting for its result")
def size_first(state, max_tokens):
    if count_tokens_approximately(joined(split(state["messages"])[:-1])) > max_tokens:
        return "summarize"
    return adds_up_each_message(state, max_tokens)


@wrong("route_by_tokens", "Earlier calls have been answered")
def any_call(state, max_tokens):
    if any(getattr(message, "tool_calls", None) for message in state["messages"]):
        return "tools"
    return adds_up_each_message(state, max_tokens)


@wrong("route_by_tokens", "the constant END")
def end_as_a_word(state, max_tokens):
    return adds_up_each_message(state, max_tokens).replace(END, "END")


def numbers(text):
    return re.findall("A[0-9]{4}", text)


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


def record(state):
    results = [m.text for m in state["messages"] if m.type == "tool"]
    return {"totals": {numbers(text)[0]: int(re.search(r"\$(\d+)", text)[1]) for text in results}}


def forget(state):
    return {"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), *split(state["messages"])[-1]]}


def ledger(*nodes, merge=lambda old, new: old | new):
    class Ledger(MessagesState):
        totals: Annotated[dict, merge]

    steps = [(f"step_{number}", node) for number, node in enumerate(nodes)]
    return StateGraph(Ledger).add_sequence(steps).add_edge(START, "step_0").compile()


@right("build_ledger")
def in_one_node():
    return ledger(lambda state: record(state) | forget(state))


@wrong("build_ledger", "Nothing was deleted")
def still_slices():
    return ledger(record, lambda state: {"messages": split(state["messages"])[-1]})


@wrong("build_ledger", "Record, then forget")
def still_forgets_first():
    return ledger(forget, record)


@wrong("build_ledger", "an update overwrites")
def still_overwrites():
    return ledger(record, forget, merge=lambda old, new: new)


@wrong("build_ledger", "replaces the older")
def older_wins():
    return ledger(record, forget, merge=lambda old, new: new | old)


@wrong("build_ledger", "Nothing was recorded")
def starts_after_record():
    return ledger(forget)


@wrong("build_ledger", "cannot be added")
def adds_dictionaries():
    return ledger(record, forget, merge=lambda old, new: old + new)


@wrong("build_ledger", "customer can type anything")
def believes_the_customer():
    def record_all(state):
        found = re.findall(r"(A\d{4}) \(\w+, \$(\d+)", get_buffer_string(state["messages"]))
        return {"totals": {order: int(total) for order, total in found}}

    return ledger(record_all, forget)


@wrong("build_ledger", "and nothing else")
def keeps_two():
    return ledger(record, lambda s: {"messages": [RemoveMessage(m.id) for m in s["messages"][:-2]]})
