import time
from contextlib import suppress
from datetime import date
from functools import cache
from types import SimpleNamespace
from typing import TypedDict
from uuid import uuid4

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_config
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


@wrong("build_payout", "After a restart it paid again")
def keys_by_hash(saver, bank, notify):
    return payout(saver, bank, notify, key=lambda state: str(hash(state["claim_id"])))


@wrong("build_payout", "Only approve may pay")
def pays_whatever_is_not_rejected(saver, bank, notify):
    def leniently(ask, state):
        return {"action": "reject" if ask()["action"] == "reject" else "approve"}

    return payout(saver, bank, notify, leniently)


@right("build_payout")
def pays_in_the_async_node_that_asks(saver, bank, notify):
    async def review(state):
        if interrupt("Pay?")["action"] == "approve":
            bank.pay(amount=state["amount"], key=state["claim_id"])

    builder = StateGraph(Claim).add_sequence([("tell", lambda s: notify(s["claim_id"])), review])
    return builder.add_edge(START, "tell").compile(saver)


@right("build_payout")
def tries_the_bank_twice(saver, bank, notify):
    def pay(amount, key):
        try:
            bank.pay(amount, key)
        except ConnectionError:
            bank.pay(amount, key)

    return payout(saver, SimpleNamespace(pay=pay), notify)


@wrong("build_payout", "After a restart it paid again")
def keys_by_the_day(saver, bank, notify):
    return payout(saver, bank, notify, key=lambda state: f"{state['claim_id']} {date.today()}")


@wrong("build_payout", "After a restart it paid again")
def remembers_its_keys(saver, bank, notify):
    key_of = cache(lambda claim_id: str(time.time_ns()) + claim_id)
    return payout(saver, bank, notify, key=lambda state: key_of(state["claim_id"]))


@wrong("build_payout", "not a thread")
def keys_by_thread(saver, bank, notify):
    return payout(saver, bank, notify, key=lambda _: get_config()["configurable"]["thread_id"])


@wrong("build_payout", "Let its error end the run")
def hides_a_time_out(saver, bank, notify):
    def pay(amount, key):
        with suppress(TimeoutError):
            bank.pay(amount, key)

    return payout(saver, SimpleNamespace(pay=pay), notify)


TOLD = set()


@wrong("build_payout", "The resume notified again")
def remembers_whom_it_told(saver, bank, notify):
    def once(ask, state):
        if (saver, state["claim_id"]) not in TOLD:
            TOLD.add((saver, state["claim_id"]))
            notify(state["claim_id"])
        return ask()

    return payout(saver, bank, str, once)


@wrong("build_payout", "earlier approval")
def never_takes_an_approval_back(saver, bank, notify):
    def sticky(ask, state):
        decision = ask()
        return {"action": "approve"} if state.get("approved") else decision

    return payout(saver, bank, notify, sticky)


@wrong("build_payout", "the one that is given")
def makes_its_own_saver(saver, bank, notify):
    return payout(InMemorySaver(), bank, notify)


@wrong("build_payout", "nothing may catch it")
def no_edge_to_the_review(saver, bank, notify):
    builder = payout(saver, bank, notify).builder
    builder.edges.remove(("prepare", "review"))
    return builder.compile(checkpointer=saver)


@wrong("build_payout", "Two claims shared one key")
def cuts_the_key_short(saver, bank, notify):
    return payout(saver, bank, notify, key=lambda state: state["claim_id"][:8])
