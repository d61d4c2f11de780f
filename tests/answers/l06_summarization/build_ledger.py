import re
from typing import Annotated

from langchain_core.messages import RemoveMessage, get_buffer_string
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from tests.answers.l05_trimming._shared import split
from tests.answers.l06_summarization._shared import numbers
from tests.catalogue import right, wrong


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
