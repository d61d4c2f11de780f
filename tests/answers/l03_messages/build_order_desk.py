import operator
import re
from typing import Annotated, TypedDict

from langchain_core.messages import SystemMessage
from langgraph.graph import MessagesState

from course_utils.shop import ORDERS, SYSTEM_PROMPT
from tests.answers.l03_messages._shared import one_node
from tests.catalogue import right, wrong


class Desk(MessagesState):
    order_id: str


def newest_order(state):
    named = re.findall("|".join(ORDERS), state["messages"][-1].text)
    return {"order_id": named.pop()} if named else {}


def open_order(state, noted):
    order_id = (state | noted).get("order_id")
    return f"{order_id}: {ORDERS[order_id]['status'].upper()}" if order_id else "No order is open."


def desk(model, note=newest_order, facts=open_order, schema=Desk):
    def answer(state):
        noted = note(state)
        prompt = SystemMessage(f"{facts(state, noted)}\n{SYSTEM_PROMPT}")
        return noted | {"messages": [model.invoke([prompt, *state["messages"]])]}

    return one_node(answer, schema)


@right("build_order_desk")
def in_one_node(model):
    return desk(model)


@wrong("build_order_desk", "leave order_id out")
def wipes_the_order(model):
    return desk(model, note=lambda state: {"order_id": None} | newest_order(state))


@wrong("build_order_desk", "does not exist")
def believes_any_number(model):
    def note(state):
        named = re.findall(r"A\d{4}", state["messages"][-1].text)
        return {"order_id": named[-1]} if named else {}

    return desk(model, note=note)


@wrong("build_order_desk", "this very turn")
def prompt_is_a_turn_behind(model):
    return desk(model, facts=lambda state, noted: open_order(state, {}))


@wrong("build_order_desk", "not open")
def sends_every_order(model):
    return desk(model, facts=lambda state, noted: str(ORDERS))


@wrong("build_order_desk", "keeps what it had")
def no_reducer(model):
    class Plain(TypedDict):
        messages: list
        order_id: str

    return desk(model, schema=Plain)


@wrong("build_order_desk", "must be add_messages")
def only_appends_messages(model):
    class Appending(TypedDict):
        messages: Annotated[list, operator.add]
        order_id: str

    return desk(model, schema=Appending)


def last_of(named):
    named = [number for number in named if number in ORDERS]
    return {"order_id": named[-1]} if named else {}


@wrong("build_order_desk", "newer models")
def searches_the_content(model):
    return desk(model, lambda state: last_of(re.findall(r"A\d{4}", state["messages"][-1].content)))


@wrong("build_order_desk", "id was taken for an order")
def searches_the_whole_object(model):
    return desk(model, lambda state: last_of(re.findall(r"A\d{4}", str(state["messages"][-1]))))


@wrong("build_order_desk", "becomes the last order")
def goes_through_the_shops_orders(model):
    return desk(model, lambda state: last_of(n for n in ORDERS if n in state["messages"][-1].text))


@wrong("build_order_desk", "becomes the last order")
def drops_repeats_first(model):
    def note(state):
        return last_of(dict.fromkeys(re.findall(r"A\d{4}", state["messages"][-1].text)))

    return desk(model, note)


@wrong("build_order_desk", "a key of the schema")
def order_is_not_in_the_schema(model):
    return desk(model, schema=MessagesState)


@wrong("build_order_desk", "The next customer")
def remembers_the_order_outside(model):
    latest = {}
    return desk(
        model, facts=lambda state, noted: latest.update(state | noted) or open_order(latest, {})
    )


@wrong("build_order_desk", "one system message, with all")
def sends_two_system_messages(model):
    return desk((lambda sent: [SystemMessage(SYSTEM_PROMPT), *sent]) | model)


@wrong("build_order_desk", "leave order_id out")
def falls_back_on_old_messages(model):
    def note(state):
        old = {} if "order_id" in state else newest_order({"messages": state["messages"][:1]})
        return newest_order(state) or old

    return desk(model, note=note)


@wrong("build_order_desk", "becomes the last order")
def prefers_another_order(model):
    def note(state):
        named = re.findall("|".join(ORDERS), state["messages"][-1].text)
        others = [number for number in named if number != state.get("order_id")]
        return {"order_id": others[-1]} if others else {}

    return desk(model, note=note)
