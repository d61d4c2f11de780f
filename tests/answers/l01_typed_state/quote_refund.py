from langgraph.types import Command

from tests.catalogue import right, wrong


@right("quote_refund")
def by_shares(state):
    halves = (state["days"] < 31) + (state["days"] < 61)
    return {"refund": int(state["total"] * halves / 2)}


@wrong("quote_refund", "Return the update")
def assigns(state):
    state["refund"] = by_shares(state)["refund"]


@wrong("quote_refund", "A node returns a dict")
def bare_number(state):
    return by_shares(state)["refund"]


@wrong("quote_refund", "only the keys that change")
def whole_state(state):
    return state | by_shares(state)


@wrong("quote_refund", "Day 30 itself")
def strict_bounds(state):
    return by_shares(state | {"days": state["days"] + 1})


@wrong("quote_refund", "keeps the 50 cents")
def true_division(state):
    return {"refund": state["total"] / 2} if 30 < state["days"] <= 60 else by_shares(state)


@wrong("quote_refund", "plain dict")
def attributes(state):
    return {"refund": state.total if state.days <= 30 else 0}


@right("quote_refund")
async def as_an_async_node(state):
    return by_shares(state)


@right("quote_refund")
def as_a_command(state):
    return Command(update=by_shares(state))


@wrong("quote_refund", "number of dollars")
def as_text(state):
    return {"refund": f"${by_shares(state)['refund']}"}


@wrong("quote_refund", "rounds up")
def rounds_to_nearest(state):
    return {"refund": round(state["total"] / 2)} if 30 < state["days"] <= 60 else by_shares(state)


@wrong("quote_refund", "From day 0")
def tests_sixty_first(state):
    return {"refund": state["total"] // 2 if state["days"] <= 60 else 0}


@wrong("quote_refund", "Does every path")
def no_last_branch(state):
    if state["days"] <= 60:
        return by_shares(state)


@wrong("quote_refund", "sure to be in the state")
def reads_what_it_should_write(state):
    return {"refund": state["refund"] if state["days"] <= 30 else 0}


@wrong("quote_refund", "From day 0")
def keeps_an_earlier_quote(state):
    return {"refund": state["refund"]} if "refund" in state else by_shares(state)


@wrong("quote_refund", "rounds up")
def pays_at_least_a_dollar(state):
    refund = by_shares(state)["refund"]
    return {"refund": max(1, refund) if 30 < state["days"] <= 60 else refund}
