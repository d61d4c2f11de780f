from typing import Literal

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


@right("review_claim")
async def as_an_async_node(state):
    return with_a_schema(state)


@wrong("review_claim", "unknown action must not pay")
def looks_for_the_word(state):
    if state["amount"] <= 20:
        return {"granted": state["amount"]}
    decision = interrupt(dict(state))
    if "approve" in decision["action"]:
        return {"granted": state["amount"]}
    return {"granted": min(decision["amount"], state["amount"]) if "amount" in decision else 0}


@wrong("review_claim", "The answer is a dict")
def compares_the_whole_answer(state):
    return reviewed(state, lambda decision: state["amount"] if decision == "approve" else 0)


@wrong("review_claim", "Every path")
def changes_the_state_in_place(state):
    state["granted"] = with_a_schema(state)["granted"]


@wrong("review_claim", "response_schema refused")
def schema_without_an_edit(state):
    class Strict(BaseModel):
        action: Literal["approve", "reject"]

    if state["amount"] > 20 and interrupt(dict(state), response_schema=Strict).action == "reject":
        return {"granted": 0}
    return {"granted": state["amount"]}


@wrong("review_claim", "an earlier claim's granted")
def leaves_granted_as_it_was(state):
    return {"granted": with_a_schema(state)["granted"] or state.get("granted", 0)}
