import operator
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import Command

from tests.catalogue import right, wrong


class Complaint(TypedDict):
    damaged: bool
    notes: Annotated[list[str], operator.add]


def noting(name):
    return lambda state: {"notes": [name]}


def triage(state):
    return Command(
        update={"notes": ["triage"]}, goto="returns" if state["damaged"] else "apologise"
    )


RETURNS = (
    StateGraph(Complaint).add_node("label", noting("label")).add_edge(START, "label").compile()
)


def complaints(*edges, returns=lambda state: RETURNS.invoke({"damaged": True}), before_log=START):
    builder = StateGraph(Complaint).add_node(triage).add_node("returns", returns)
    for name in ("apologise", "log_case", "close"):
        builder.add_node(name, noting(name))
    for edge in [(START, "triage"), (before_log, "log_case"), *edges]:
        builder.add_edge(*edge)
    return builder.compile()


JOINS = [(["returns", "log_case"], "close"), (["apologise", "log_case"], "close")]


@right("build_complaints")
def a_list_edge_for_each_route():
    return complaints(*JOINS)


@wrong("build_complaints", "Both routes ran")
def keeps_the_default_edge():
    return complaints(*JOINS, ("triage", "apologise"))


@wrong("build_complaints", "parent appends them")
def shares_the_notes():
    return complaints(*JOINS, returns=RETURNS)


@wrong("build_complaints", "was skipped")
def waits_for_all_three():
    return complaints((["returns", "apologise", "log_case"], "close"))


@wrong("build_complaints", "shortest branch")
def does_not_wait():
    return complaints(("returns", "close"), ("apologise", "close"), ("log_case", "close"))


@wrong("build_complaints", "stay a subgraph")
def does_away_with_the_subgraph():
    return complaints(*JOINS, returns=noting("label"))


@wrong("build_complaints", "side by side")
def logs_afterwards():
    return complaints(*JOINS, before_log="triage")


@right("build_complaints")
def with_an_async_wrapper():
    async def returns(state):
        return {"notes": (await RETURNS.ainvoke(state))["notes"][len(state["notes"]) :]}

    return complaints(*JOINS, returns=returns)


@wrong("build_complaints", "note was dropped")
def drops_notes_that_it_has_seen():
    def returns(state):
        return {"notes": [it for it in RETURNS.invoke(state)["notes"] if it not in state["notes"]]}

    return complaints(*JOINS, returns=returns)
