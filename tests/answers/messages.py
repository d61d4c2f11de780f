import operator
import re
from typing import Annotated, TypedDict

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langgraph.graph import START, MessagesState, StateGraph, add_messages

from course_utils.shop import ORDERS, SYSTEM_PROMPT
from tests.catalogue import right, wrong


@right("merge_messages")
def by_position(current, update):
    merged = list(current)
    for message in update:
        ids = [old.id for old in merged]
        if message.id in ids:
            merged[ids.index(message.id)] = message
        else:
            merged.append(message)
    return merged


@wrong("merge_messages", "replaces that one")
def only_appends(current, update):
    return current + update


@wrong("merge_messages", "moved to the end")
def removes_and_appends(current, update):
    return [old for old in current if old.id not in {new.id for new in update}] + update


@wrong("merge_messages", "old message stayed")
def skips_known_ids(current, update):
    return current + [new for new in update if new.id not in {old.id for old in current}]


@wrong("merge_messages", "update itself has brought")
def looks_only_in_current(current, update):
    newer = {new.id: new for new in update}
    added = [new for new in update if new.id not in {old.id for old in current}]
    return [newer.get(old.id, old) for old in current] + added


@wrong("merge_messages", "changed current in place")
def merges_in_place(current, update):
    current[:] = by_position(current, update)
    return current


@wrong("merge_messages", "do the merging yourself")
def calls_the_library(current, update):
    return add_messages(current, update)


def masked(message, count=0):
    text = re.sub(r"\d{4}( ?\d{4}){3}", "[card]", message.content, count=count)
    return message.model_copy(update={"content": text})


def customers(state):
    return [message for message in state["messages"] if message.type == "human"]


@right("mask_cards")
def returns_every_message(state):
    return {"messages": [masked(m) if m.type == "human" else m for m in state["messages"]]}


@right("mask_cards")
def no_update_when_clean(state):
    changed = [masked(message) for message in customers(state) if masked(message) != message]
    return {"messages": changed} if changed else None


@wrong("mask_cards", "give it the same id")
def forgets_the_id(state):
    return {"messages": [HumanMessage(masked(message).content) for message in customers(state)]}


@wrong("mask_cards", "Every card number")
def only_the_newest(state):
    return {"messages": [masked(customers(state)[-1])]}


@wrong("mask_cards", "Every card number")
def only_the_first_card(state):
    return {"messages": [masked(message, count=1) for message in customers(state)]}


@wrong("mask_cards", "Only the customer's")
def masks_every_role(state):
    return {"messages": [masked(message) for message in state["messages"]]}


@wrong("mask_cards", "its role")
def makes_every_message_human(state):
    return {"messages": [HumanMessage(masked(m).content, id=m.id) for m in state["messages"]]}


@wrong("mask_cards", "edited the state")
def edits_the_message(state):
    for message in customers(state):
        message.content = masked(message).content
    return {"messages": customers(state)}


@wrong("mask_cards", "put the list in a dict")
def returns_the_bare_list(state):
    return returns_every_message(state)["messages"]


PROMPT = ("system", SYSTEM_PROMPT)
SIGN_OFF = ("ai", "Is there anything else?")


def one_node(node, schema=MessagesState):
    return StateGraph(schema).add_node("answer", node).add_edge(START, "answer").compile()


def assistant(model, send=lambda said: [PROMPT, *said], keep=lambda reply: [reply, SIGN_OFF]):
    return one_node(lambda state: {"messages": keep(model.invoke(send(state["messages"])))})


@right("build_assistant")
def with_shorthand(model):
    return assistant(model, keep=lambda reply: [("ai", reply.text), SIGN_OFF])


@wrong("build_assistant", "send the whole conversation")
def still_sends_the_last(model):
    return assistant(model, send=lambda said: [PROMPT, said[-1]])


@wrong("build_assistant", "must start with a system message")
def drops_the_prompt(model):
    return assistant(model, send=list)


@wrong("build_assistant", "prompt was stored")
def still_stores_the_prompt(model):
    return assistant(model, keep=lambda reply: [PROMPT, reply, SIGN_OFF])


@wrong("build_assistant", "bare string")
def still_returns_text(model):
    return assistant(model, keep=lambda reply: [reply.text, SIGN_OFF])


@wrong("build_assistant", "reused keeps its id")
def still_reuses_the_object(model):
    last_words = AIMessage(SIGN_OFF[1])
    return assistant(model, keep=lambda reply: [reply, last_words])


@wrong("build_assistant", "must be flat")
def forgets_the_star(model):
    return assistant(model, send=lambda said: [PROMPT, said])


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
