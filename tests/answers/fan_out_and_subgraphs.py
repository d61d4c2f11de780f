import operator
import re
from typing import Annotated, TypedDict

from langchain_core.messages import AIMessage, RemoveMessage
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Command, Send

from tests.catalogue import harmless, right, wrong


def mentions(state):
    return re.findall(r"\bA[0-9]{4}\b", state["text"])


def sends(state, numbers):
    return [Send("look_up", state | {"order_id": number}) for number in numbers]


@right("send_look_ups")
def whole_state_in_the_payload(state):
    numbers = sorted(set(mentions(state)), key=state["text"].index)
    return sends(state, numbers) or "ask_for_number"


@wrong("send_look_ups", "looked up twice")
def keeps_repeats(state):
    return sends(state, mentions(state)) or "ask_for_number"


@wrong("send_look_ups", "keep the text's order")
def sorts(state):
    return sends(state, sorted(set(mentions(state)))) or "ask_for_number"


@wrong("send_look_ups", "starts no task")
def forgets_the_empty_case(state):
    return sends(state, dict.fromkeys(mentions(state)))


@wrong("send_look_ups", "nothing else of the state")
def expects_the_state_to_come_too(state):
    return sends({}, dict.fromkeys(mentions(state))) or "ask_for_number"


@wrong("send_look_ups", "has no order number")
def ignores_the_case(state):
    return whole_state_in_the_payload(state | {"text": state["text"].upper()})


@right("wrap_subgraph")
def replaces_everything(subgraph):
    clear = RemoveMessage(id=REMOVE_ALL_MESSAGES)
    return lambda state: {"messages": [clear, *subgraph.invoke(state)["messages"]]}


def wrapper(subgraph, pass_on):
    def node(state):
        before, after = state["messages"], subgraph.invoke(state)["messages"]
        gone = {m.id for m in before} - {m.id for m in after}
        return {"messages": [RemoveMessage(id=it) for it in gone] + pass_on(before, after)}

    return node


@wrong("wrap_subgraph", "deletes nothing")
def returns_the_result(subgraph):
    return lambda state: subgraph.invoke(state)


@wrong("wrap_subgraph", "loses the edit")
def only_new_ids(subgraph):
    return wrapper(subgraph, lambda old, new: [m for m in new if m.id not in {o.id for o in old}])


@wrong("wrap_subgraph", "slice at the old length")
def slices(subgraph):
    return wrapper(subgraph, lambda old, new: new[len(old) :] + new[:-1])


@wrong("wrap_subgraph", "exactly once")
def runs_it_twice(subgraph):
    return wrapper(subgraph, lambda old, new: subgraph.invoke({"messages": old})["messages"])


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


CALL_A_HUMAN = "Let me fetch a colleague."


class Team(MessagesState):
    desk: str
    transfer_to: str | None
    made: int


def team(desks, limit, checkpointer, begin=None, clear=True, refusal=None):
    """Each desk is a subgraph node, and a switchboard node routes between them."""

    def switchboard(state):
        target = state.get("transfer_to")
        cleared = {"transfer_to": None} if clear else {}
        if not target:
            return Command(goto=END)
        if target in desks and state["made"] < limit:
            return Command(
                goto=target, update=cleared | {"desk": target, "made": state["made"] + 1}
            )
        return Command(update=cleared | {"messages": refusal or AIMessage(CALL_A_HUMAN)})

    builder = StateGraph(Team).add_node(switchboard).add_edge(START, "begin")
    builder.add_node("begin", begin or (lambda s: {"desk": s.get("desk", "front"), "made": 0}))
    builder.add_conditional_edges("begin", lambda state: state["desk"])
    for name, desk in desks.items():
        builder.add_node(name, desk).add_edge(name, "switchboard")
    return builder.compile(checkpointer=checkpointer)


@right("build_team")
def with_a_switchboard(desks, max_handoffs, checkpointer):
    return team(desks, max_handoffs, checkpointer)


@wrong("build_team", "old transfer_to")
def leaves_the_request_standing(desks, max_handoffs, checkpointer):
    return team(desks, max_handoffs, checkpointer, clear=False)


@wrong("build_team", "its own last run ended")
def always_starts_at_the_front(desks, max_handoffs, checkpointer):
    return team(desks, max_handoffs, checkpointer, lambda state: {"desk": "front", "made": 0})


@wrong("build_team", "Reset the count")
def never_resets(desks, max_handoffs, checkpointer):
    return team(desks, max_handoffs, checkpointer, lambda s: {"desk": "front", "made": 0} | s)


@wrong("build_team", "Exactly max_handoffs")
def one_too_many(desks, max_handoffs, checkpointer):
    return team(desks, max_handoffs + 1, checkpointer)


@wrong("build_team", "checkpointer that you were given")
def no_memory(desks, max_handoffs, checkpointer):
    return team(desks, max_handoffs, None)


@wrong("build_team", "replaces itself")
def one_message_for_every_refusal(desks, max_handoffs, checkpointer):
    return team(desks, max_handoffs, checkpointer, refusal=AIMessage(CALL_A_HUMAN))


@wrong("build_team", "several messages")
def passes_on_the_last_reply(desks, max_handoffs, checkpointer):
    def last_reply(result):
        return result | {"messages": result["messages"][-1:]}

    return team({n: desk | last_reply for n, desk in desks.items()}, max_handoffs, checkpointer)


for messages in ("messages", "[*messages, AIMessage(CALL_A_HUMAN)]"):
    command = f"return Command(update={{'messages': {messages}}}"
    harmless("build_team", f"{command}, goto=END) => {command})", "With no route, a run ends.")
