import asyncio
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import cache

from langgraph.func import entrypoint, task

from tests.catalogue import right, wrong


def cheapest(prices):
    return sorted(prices, key=prices.get)[0]


def results(futures):
    return {name: future.result() for name, future in futures.items()}


def finder(carriers, saver, collect=results, pick=cheapest, call=lambda ask, town: ask(town)):
    ask = task(lambda name, town: call(carriers[name], town))

    @entrypoint(checkpointer=saver)
    def find(town):
        return pick(collect({name: ask(name, town) for name in carriers}))

    return find


@right("build_price_finder")
def sorts_the_names(carriers, saver):
    return finder(carriers, saver)


@right("build_price_finder")
def async_with_the_carrier_as_an_argument(carriers, saver):
    @task
    def ask(carrier, town):
        return carrier(town)

    @entrypoint(saver)
    async def find(town):
        prices = await asyncio.gather(*(ask(carrier, town) for carrier in carriers.values()))
        return list(carriers)[prices.index(min(prices))]

    return find


@wrong("build_price_finder", "before the next was asked")
def waits_for_each(carriers, saver):
    ask = task(lambda name, town: carriers[name](town))
    return entrypoint(saver)(lambda town: min(carriers, key=lambda name: ask(name, town).result()))


@wrong("build_price_finder", "had answered was asked again")
def uses_plain_threads(carriers, saver):
    @entrypoint(saver)
    def find(town):
        with ThreadPoolExecutor() as pool:
            return cheapest(results({n: pool.submit(ask, town) for n, ask in carriers.items()}))

    return find


@wrong("build_price_finder", "In a tie")
def breaks_ties_by_the_alphabet(carriers, saver):
    return finder(carriers, saver, pick=lambda prices: min((prices[n], n) for n in prices)[1])


@wrong("build_price_finder", "In a tie")
def takes_the_first_to_answer(carriers, saver):
    def collect(futures):
        names = {future: name for name, future in futures.items()}
        return {names[future]: future.result() for future in as_completed(names)}

    return finder(carriers, saver, collect=collect)


@wrong("build_price_finder", "That is the price")
def returns_the_price(carriers, saver):
    return finder(carriers, saver, pick=lambda prices: min(prices.values()))


@wrong("build_price_finder", "gives a future")
def compares_futures(carriers, saver):
    return finder(carriers, saver, collect=dict)


@wrong("build_price_finder", "caller was not told")
def skips_a_carrier_that_times_out(carriers, saver):
    def call(ask, town):
        try:
            return ask(town)
        except TimeoutError:
            return 999

    return finder(carriers, saver, call=call)


@wrong("build_price_finder", "Pass saver")
def has_no_saver(carriers, saver):
    return finder(carriers, None)


@wrong("build_price_finder", "comes back from the saver as a list")
def compares_saved_tuples(carriers, saver):
    ask = task(lambda at, name, town: (carriers[name](town), at, name))

    @entrypoint(saver)
    def find(town):
        futures = [ask(at, name, town) for at, name in enumerate(carriers)]
        return min(future.result() for future in futures)[-1]

    return find


@wrong("build_price_finder", "not the name of the cheapest")
def drops_the_cents(carriers, saver):
    return finder(carriers, saver, call=lambda ask, town: int(ask(town)))


@wrong("build_price_finder", "not the name of the cheapest")
def starts_from_a_high_price(carriers, saver):
    return finder(carriers, saver, pick=lambda prices: cheapest({"": 9999} | prices))


@wrong("build_price_finder", "Prices change")
def remembers_prices(carriers, saver):
    return finder(carriers, saver, call=cache(lambda ask, town: ask(town)))
