from tests.catalogue import right, wrong


@right("route_claim")
def by_pattern(state):
    match state:
        case {"refund": 0}:
            return "decline"
        case {"flagged": True}:
            return "review"
    return "pay" if state["refund"] <= 50 else "review"


@wrong("route_claim", "state.get()")
def indexes_the_flag(state):
    return "review" if state["refund"] and state["flagged"] else by_pattern(state)


@wrong("route_claim", "Test its value")
def flag_is_present(state):
    return "review" if state["refund"] and "flagged" in state else by_pattern(state)


@wrong("route_claim", "whatever the total")
def reads_the_total(state):
    return "review" if state["total"] > 50 else by_pattern(state)


@wrong("route_claim", "rules have an order")
def flag_first(state):
    return "review" if state.get("flagged") else by_pattern(state)


@wrong("route_claim", "only a label")
def returns_an_update(state):
    return {"next": by_pattern(state)}


@right("route_claim")
async def as_an_async_router(state):
    return by_pattern(state)


@wrong("route_claim", "labels are exactly")
def in_capitals(state):
    return by_pattern(state).title()


@wrong("route_claim", "changed it")
def fills_in_the_flag(state):
    state.setdefault("flagged", False)
    return by_pattern(state)


@wrong("route_claim", "Either reason")
def needs_both(state):
    return by_pattern(state | {"flagged": False})
