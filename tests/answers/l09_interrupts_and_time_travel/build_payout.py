from typing import TypedDict
from uuid import uuid4

from langgraph.graph import END, START, StateGraph
from langgraph.types import interrupt

from tests.catalogue import right, wrong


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
