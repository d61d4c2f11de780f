from typing import TypedDict
from uuid import uuid4

from langgraph.graph import END, START, StateGraph
from langgraph.types import interrupt
from pydantic import BaseModel

from tests.catalogue import right, wrong


class Decision(BaseModel):
    action: str
    amount: int = 0


@right("review_claim")
def with_a_schema(state):
    if state["amount"] < 21:
        return {"granted": state["amount"]}
    decision = interrupt({"text": "Pay this?", **state}, response_schema=Decision)
    offers = {"approve": state["amount"], "edit": decision.amount}
    return {"granted": min(offers.get(decision.action, 0), state["amount"])}


def reviewed(state, grant):
    return {"granted": state["amount"] if state["amount"] <= 20 else grant(interrupt(dict(state)))}


@wrong("review_claim", "must not trouble the manager")
def always_asks(state):
    return {"granted": state["amount"] * (interrupt(dict(state))["action"] == "approve")}


@wrong("review_claim", "read its action")
def any_answer_is_yes(state):
    return reviewed(state, lambda decision: state["amount"] if decision else 0)


@wrong("review_claim", "never raise it")
def no_cap(state):
    def grant(decision):
        return {"approve": state["amount"], "edit": decision.get("amount")}.get(
            decision["action"], 0
        )

    return reviewed(state, grant)


@wrong("review_claim", "unknown action must not pay")
def pays_unless_rejected(state):
    def grant(decision):
        return 0 if decision["action"] == "reject" else min(decision.get("amount", 99), claimed)

    claimed = state["amount"]
    return reviewed(state, grant)


@wrong("review_claim", "tells the manager the claim_id")
def asks_in_words(state):
    if state["amount"] > 20:
        interrupt("May I refund this?")
    return {"granted": state["amount"]}


class Claim(TypedDict):
    claim_id: str
    amount: int
    approved: bool
    key: str


def payout(saver, bank, before, around=lambda ask, state: ask(), key=lambda state: state["key"]):
    def prepare(state):
        before(state["claim_id"])
        return {"key": str(uuid4())}

    def review(state):
        return {"approved": around(lambda: interrupt("Pay?"), state)["action"] == "approve"}

    def pay(state):
        bank.pay(state["amount"], key(state))

    builder = StateGraph(Claim).add_sequence([prepare, review]).add_node(pay)
    builder.add_conditional_edges("review", lambda state: "pay" if state["approved"] else END)
    return builder.add_edge(START, "prepare").compile(checkpointer=saver)


@right("build_payout")
def saves_a_random_key_first(saver, bank, notify):
    return payout(saver, bank, notify)


@wrong("build_payout", "nothing may catch it")
def still_catches(saver, bank, notify):
    def carefully(ask, state):
        try:
            return ask()
        except Exception:
            return {"action": "reject"}

    return payout(saver, bank, notify, carefully)


@wrong("build_payout", "The resume notified again")
def still_notifies_in_the_node(saver, bank, notify):
    return payout(saver, bank, str, lambda ask, state: notify(state["claim_id"]) or ask())


@wrong("build_payout", "By the pause")
def notifies_after_the_answer(saver, bank, notify):
    return payout(saver, bank, str, lambda ask, state: [ask(), notify(state["claim_id"])][0])


@wrong("build_payout", "same key as the first attempt")
def still_makes_a_new_key(saver, bank, notify):
    return payout(saver, bank, notify, key=lambda state: str(uuid4()))


@wrong("build_payout", "Two claims shared one key")
def keys_by_amount(saver, bank, notify):
    return payout(saver, bank, notify, key=lambda state: str(state["amount"]))


@wrong("build_payout", "differs in each process")
def keys_by_hash(saver, bank, notify):
    return payout(saver, bank, notify, key=lambda state: str(hash(state["claim_id"])))


@wrong("build_payout", "Only approve may pay")
def pays_whatever_is_not_rejected(saver, bank, notify):
    def leniently(ask, state):
        return {"action": "reject" if ask()["action"] == "reject" else "approve"}

    return payout(saver, bank, notify, leniently)


@right("regenerate")
def through_the_history(graph, config):
    wanted = graph.get_state(config).config
    for snapshot in list(graph.get_state_history(config)):
        if snapshot.config == wanted:
            if snapshot.next == ("agent",):
                return graph.invoke(None, config | snapshot.config)
            wanted = snapshot.parent_config


def replay_first(graph, config, fits):
    return graph.invoke(None, next(filter(fits, graph.get_state_history(config))).config)


@wrong("regenerate", "wrong branch")
def newest_in_the_history(graph, config):
    return replay_first(graph, config, lambda snapshot: snapshot.next == ("agent",))


@wrong("regenerate", "A tool ran again")
def back_to_the_question(graph, config):
    return replay_first(graph, config, lambda it: it.values["messages"][-1].type == "human")


@wrong("regenerate", "The model was not called")
def one_step_back(graph, config):
    return graph.invoke(None, graph.get_state(config).parent_config)


@wrong("regenerate", "just what came before")
def asks_again(graph, config):
    return graph.invoke({"messages": [("user", "Try again.")]}, config)


@wrong("regenerate", "A node before agent ran again")
def sends_the_old_state_as_input(graph, config):
    snapshot = graph.get_state(config)
    while "agent" not in snapshot.next:
        snapshot = graph.get_state(snapshot.parent_config)
    return graph.invoke(snapshot.values, snapshot.config)
