from contextlib import suppress
from types import SimpleNamespace
from typing import Any, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_config
from langgraph.graph import START, StateGraph

from tests.catalogue import right, wrong

FEES = {("Leeds", "York"): 4, ("York", "Leeds"): 5, ("Leeds", "Bath"): 9, ("Bath", "York"): 11}
SHARED_NOTES = {}


class Dispatch(TypedDict):
    origin: str
    destination: str
    kept: Any
    booking: str


def dispatcher(saver, courier, keep=lambda route: None, label=None, fee=None):
    def plan(state):
        return {"kept": keep((state["origin"], state["destination"]))}

    def book(state):
        route = state["origin"], state["destination"]
        text = label() if label else " to ".join(route)
        return {"booking": courier.book(text, fee(state) if fee else FEES[route])}

    builder = StateGraph(Dispatch).add_sequence([plan, book])
    return builder.add_edge(START, "plan").compile(checkpointer=saver)


def with_notes(saver, courier, notes):
    def keep(route):
        notes["label"] = " to ".join(route)

    return dispatcher(saver, courier, keep, label=lambda: notes["label"])


@right("build_dispatcher")
def works_it_out_when_booking(saver, courier):
    return dispatcher(saver, courier)


@wrong("build_dispatcher", "no saver can store")
def still_saves_the_client(saver, courier):
    return dispatcher(saver, courier, keep=lambda route: courier)


@wrong("build_dispatcher", "came back as a list")
def still_trusts_the_tuple(saver, courier):
    return dispatcher(saver, courier, keep=tuple, fee=lambda state: FEES[state["kept"]])


@wrong("build_dispatcher", "was not in the checkpoint")
def still_keeps_notes(saver, courier):
    return with_notes(saver, courier, {})


@wrong("build_dispatcher", "another parcel's label")
def makes_the_notes_global(saver, courier):
    return with_notes(saver, courier, SHARED_NOTES)


@wrong("build_dispatcher", "Compile the graph with it")
def drops_the_saver(saver, courier):
    return dispatcher(None, courier)


@wrong("build_dispatcher", "the saver given")
def brings_its_own_saver(saver, courier):
    return dispatcher(InMemorySaver(), courier)


LABELS = {}


@right("build_dispatcher")
def async_with_the_fee_in_the_state(saver, courier):
    async def plan(state):
        route = state["origin"], state["destination"]
        return {"kept": [" to ".join(route), FEES[route]]}

    builder = StateGraph(Dispatch).add_node(plan).add_edge(START, "plan")
    builder.add_node("book", lambda state: {"booking": courier.book(*state["kept"])})
    return builder.add_edge("plan", "book").compile(checkpointer=saver)


@wrong("build_dispatcher", "was not in the checkpoint")
def keeps_a_table_by_thread(saver, courier):
    def thread():
        return get_config()["configurable"]["thread_id"]

    def keep(route):
        LABELS[thread()] = " to ".join(route)

    return dispatcher(saver, courier, keep, label=lambda: LABELS[thread()])


@wrong("build_dispatcher", "Let the error through")
def hides_a_timeout(saver, courier):
    def book(label, fee):
        with suppress(TimeoutError):
            return courier.book(label, fee)

    return dispatcher(saver, SimpleNamespace(book=book))


@wrong("build_dispatcher", "next parcel was not booked")
def books_once_for_each_thread(saver, courier):
    def book(state):
        route = state["origin"], state["destination"]
        return {"booking": state.get("booking") or courier.book(" to ".join(route), FEES[route])}

    return StateGraph(Dispatch).add_node(book).add_edge(START, "book").compile(saver)


def on_failure(saver, courier, handle):
    def book(label, fee):
        try:
            return courier.book(label, fee)
        except ConnectionError:
            return handle(label, fee)

    return dispatcher(saver, SimpleNamespace(book=book))


@wrong("build_dispatcher", "Call the courier once")
def tries_the_courier_again(saver, courier):
    return on_failure(saver, courier, courier.book)


@wrong("build_dispatcher", "the courier's own exception")
def raises_another_error(saver, courier):
    def complain(label, fee):
        raise RuntimeError(f"Could not book {label}.")

    return on_failure(saver, courier, complain)
