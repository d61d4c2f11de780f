from langchain_core.messages import AIMessage
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Command

from tests.catalogue import harmless, right, wrong

CALL_A_HUMAN = "Let me fetch a colleague."


class Team(MessagesState):
    desk: str
    transfer_to: str | None
    made: int


def team(desks, limit, checkpointer, begin=None, clear=True, refusal=None, cost=lambda old, new: 1):
    """Each desk is a subgraph node, and a switchboard node routes between them."""

    def switchboard(state):
        target = state.get("transfer_to")
        cleared = {"transfer_to": None} if clear else {}
        if not target:
            return Command(goto=END)
        if target in desks and state["made"] < limit:
            made = state["made"] + cost(state["desk"], target)
            return Command(goto=target, update=cleared | {"desk": target, "made": made})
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


def one_node_team(desks, limit, checkpointer, read, write):
    """`write(made)` is the update that sets the count of hand-offs, and `read` gets it back."""

    async def serve(state):
        desk = state.get("desk", "front")
        made = read(state)
        result = await desks[desk].ainvoke({"messages": state["messages"]})
        update, target = {"messages": result["messages"], "desk": desk}, result.get("transfer_to")
        if target in desks and made < limit:
            return Command(update=update | write(made + 1) | {"desk": target}, goto="serve")
        update["messages"] += [AIMessage(CALL_A_HUMAN)] * bool(target)
        return update | write(0)

    return StateGraph(Team).add_node(serve).add_edge(START, "serve").compile(checkpointer)


@right("build_team")
def async_in_one_node(*arguments):
    def read(state):
        return 0 if state["messages"][-1].type == "human" else state["made"]

    return one_node_team(*arguments, read, lambda made: {"made": made})


@wrong("build_team", "cut short by an exception")
def resets_on_the_way_out(*arguments):
    return one_node_team(*arguments, lambda state: state.get("made", 0), lambda n: {"made": n})


@wrong("build_team", "two runs of the graph overlap")
def counts_outside_the_state(desks, max_handoffs, checkpointer):
    made = 0

    def begin(state):
        nonlocal made
        made = 0
        return {"desk": state.get("desk", "front"), "made": 0}

    def count(result):
        nonlocal made
        made += 1
        return result | {"made": made - 1}

    return team(
        {name: desk | count for name, desk in desks.items()}, max_handoffs, checkpointer, begin
    )


@wrong("build_team", "to itself")
def counts_only_a_change_of_desk(desks, max_handoffs, checkpointer):
    return team(desks, max_handoffs, checkpointer, cost=lambda old, new: old != new)


@right("build_team")
def naming_itself_is_no_hand_off(desks, max_handoffs, checkpointer):
    def staying(name):
        return lambda result: (
            result | {"transfer_to": None} if result.get("transfer_to") == name else result
        )

    return team(
        {name: desk | staying(name) for name, desk in desks.items()}, max_handoffs, checkpointer
    )


@wrong("build_team", "whole conversation so far")
def shows_a_desk_the_last_twenty(desks, max_handoffs, checkpointer):
    def window(state):
        return {"messages": state["messages"][-20:]}

    return team({name: window | desk for name, desk in desks.items()}, max_handoffs, checkpointer)
