import functools
import operator
from typing import Annotated, TypedDict

from langgraph.func import task
from langgraph.graph import START, StateGraph
from langgraph.types import CachePolicy, Send, interrupt

from tests.catalogue import right, wrong

BY_TOWN = CachePolicy(ttl=3600, key_func=operator.itemgetter("town"))


class State(TypedDict):
    customer: str
    parcels: dict
    rates: Annotated[dict, operator.or_]
    off: int
    prices: Annotated[dict, operator.or_]


def is_agreed(parcel, price):
    return price <= 20 or interrupt({"parcel": parcel, "price": price})["action"] == "approve"


def price_list(
    rate,
    discount,
    saver,
    cache,
    policy=BY_TOWN,
    towns=set,
    discount_policy=None,
    off=lambda state: state["off"],
    groups=lambda parcels: [{key: town} for key, town in parcels.items()],
    agreed=is_agreed,
):
    def agree(state):
        offers = {key: state["rates"][it] - off(state) for key, it in state["parcels"].items()}
        return {"prices": {key: price for key, price in offers.items() if agreed(key, price)}}

    def to_towns(state):
        return [Send("rate", state | {"town": town}) for town in towns(state["parcels"].values())]

    def to_parcels(state):
        return [Send("agree", state | {"parcels": group}) for group in groups(state["parcels"])]

    builder = StateGraph(State).add_node(agree)
    builder.add_node("rate", lambda s: {"rates": {s["town"]: rate(s["town"])}}, cache_policy=policy)
    builder.add_node(
        "discount", lambda s: {"off": discount(s["customer"])}, cache_policy=discount_policy
    )
    builder.add_conditional_edges(START, to_towns).add_edge("rate", "discount")
    return builder.add_conditional_edges("discount", to_parcels).compile(saver, cache=cache)


@right("build_price_list")
def with_its_own_key(*given):
    return price_list(*given)


@right("build_price_list")
def with_a_cached_task_in_an_async_node(rate, discount, saver, cache):
    get_rate = task(cache_policy=CachePolicy(ttl=3600))(lambda town: rate(town))

    async def look_up(state):
        rates = {town: await get_rate(town) for town in sorted(set(state["parcels"].values()))}
        return {"rates": rates, "off": discount(state["customer"])}

    def to_parcels(state):
        parcels = state["parcels"].items()
        return [Send("agree", [key, state["rates"][it] - state["off"]]) for key, it in parcels]

    builder = StateGraph(State).add_node(look_up).add_edge(START, "look_up")
    builder.add_node("agree", lambda offer: {"prices": dict([offer] * is_agreed(*offer))})
    return builder.add_conditional_edges("look_up", to_parcels).compile(saver, cache=cache)


@wrong("build_price_list", "compile with cache")
def forgets_the_cache(rate, discount, saver, cache):
    return price_list(rate, discount, saver, None)


@wrong("build_price_list", "the town alone")
def keys_on_the_whole_state(*given):
    return price_list(*given, policy=CachePolicy(ttl=3600, key_func=repr))


@wrong("build_price_list", "Give the policy a ttl")
def keeps_rates_for_ever(*given):
    return price_list(*given, policy=CachePolicy(key_func=BY_TOWN.key_func))


@wrong("build_price_list", "all miss the cache")
def one_branch_for_each_parcel(*given):
    return price_list(*given, towns=list)


@wrong("build_price_list", "discount was used again")
def caches_the_discount(*given):
    return price_list(*given, discount_policy=CachePolicy(key_func=lambda s: s["customer"]))


@wrong("build_price_list", "changed during the pause")
def reads_the_discount_beside_the_question(rate, discount, *given):
    return price_list(rate, discount, *given, off=lambda state: discount(state["customer"]))


@wrong("build_price_list", "one at a time")
def asks_in_a_loop(*given):
    return price_list(*given, groups=lambda parcels: [parcels])


@wrong("build_price_list", "only if it was approved")
def keeps_unless_rejected(*given):
    def agreed(parcel, price):
        return price <= 20 or interrupt({"parcel": parcel, "price": price})["action"] != "reject"

    return price_list(*given, agreed=agreed)


@right("build_price_list")
def never_goes_below_zero(*given):
    def off(state):
        return min(state["off"], *(state["rates"][town] for town in state["parcels"].values()))

    return price_list(*given, off=off)


@wrong("build_price_list", "were rounded")
def drops_the_cents(rate, *given):
    return price_list(lambda town: int(rate(town)), *given)


@wrong("build_price_list", "a price may be 0")
def drops_a_free_parcel(*given):
    return price_list(*given, agreed=lambda parcel, price: price and is_agreed(parcel, price))


@wrong("build_price_list", "and about no other")
def compares_whole_dollars(*given):
    return price_list(*given, agreed=lambda key, price: price < 21 or is_agreed(key, price))


@wrong("build_price_list", "discount was used again")
def remembers_the_discount_in_the_builder(rate, discount, *given):
    return price_list(rate, functools.cache(discount), *given)


@wrong("build_price_list", "Give the policy a ttl")
def counts_in_milliseconds(*given):
    return price_list(*given, policy=CachePolicy(ttl=3600_000, key_func=BY_TOWN.key_func))


@wrong("build_price_list", "were rounded")
def rounds_to_cents(rate, *given):
    return price_list(lambda town: round(rate(town), 2), *given)


@wrong("build_price_list", "A parcel is missing")
def loses_a_price_on_the_limit(*given):
    return price_list(*given, agreed=lambda key, price: price != 20 and is_agreed(key, price))
