import re
from collections import Counter
from typing import Annotated

from langchain_core.messages import RemoveMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from tests.answers._turns import split
from tests.answers.l06_summarization._shared import numbers
from tests.catalogue import right, wrong


def results(state):
    return [message for message in state["messages"] if message.type == "tool"]


def totals_in(messages):
    prices = [(m.text, re.search(r"\$(\d+)", m.text)) for m in messages]
    return {"totals": {numbers(text)[0]: int(price[1]) for text, price in prices if price}}


def record(state):
    return totals_in(results(state))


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
    return ledger(lambda state: totals_in(state["messages"]), forget)


@wrong("build_ledger", "and nothing else")
def keeps_two():
    return ledger(record, lambda s: {"messages": [RemoveMessage(m.id) for m in s["messages"][:-2]]})


@wrong("build_ledger", "newer models")
def joins_the_content():
    def record_content(state):
        found = re.findall(r"(A\d{4}) \(\w+, \$(\d+)", " ".join(m.content for m in results(state)))
        return {"totals": {order: int(total) for order, total in found}}

    return ledger(record_content, forget)


@wrong("build_ledger", "customer can type anything")
def believes_the_model():
    return ledger(lambda s: totals_in(m for m in s["messages"] if m.type != "human"), forget)


@wrong("build_ledger", "the later one counts")
def first_result_wins():
    return ledger(lambda state: totals_in(reversed(results(state))), forget)


@wrong("build_ledger", "replaces the older")
def adds_the_totals_up():
    return ledger(record, forget, merge=lambda old, new: dict(Counter(old) + Counter(new)))


@wrong("build_ledger", "replaces the older")
def skips_a_total_of_zero():
    return ledger(
        record,
        forget,
        merge=lambda old, new: old | {k: v for k, v in new.items() if v} if old else new,
    )


@wrong("build_ledger", "and nothing else")
def spares_system_messages():
    def forget_talk(state):
        old = [m for turn in split(state["messages"])[:-1] for m in turn if m.type != "system"]
        return {"messages": [RemoveMessage(message.id) for message in old]}

    return ledger(record, forget_talk)


@wrong("build_ledger", "anywhere in its result")
def matches_only_at_the_start():
    def record_matches(state):
        return totals_in([m for m in results(state) if re.match(r"Order A\d{4}", m.text)])

    return ledger(record_matches, forget)
