import re

from langchain_core.messages import HumanMessage
from langgraph.types import Overwrite

from tests.catalogue import right, wrong


def masked(message, count=0):
    text = re.sub(r"\b\d{4}( ?\d{4}){3}\b", "[card]", message.text, count=count)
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


@wrong("mask_cards", "Mask only the HumanMessages")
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


@right("mask_cards")
async def overwrites_the_list(state):
    return {"messages": Overwrite(returns_every_message(state)["messages"])}


@right("mask_cards")
def block_by_block(state):
    def blocks(message):
        return [
            {"type": "text", "text": masked(HumanMessage([it])).text}
            for it in message.content_blocks
        ]

    return {"messages": [HumanMessage(blocks(m), id=m.id) for m in customers(state)]}


@wrong("mask_cards", "newer models")
def reads_content(state):
    strings = [message for message in customers(state) if isinstance(message.content, str)]
    return {"messages": [masked(message) for message in strings]}


@wrong("mask_cards", "Every card number")
def replaces_the_first_match_everywhere(state):
    found = [(m, re.search(r"\d{4}( ?\d{4}){3}", m.text)) for m in customers(state)]
    return {
        "messages": [HumanMessage(m.text.replace(c[0], "[card]"), id=m.id) for m, c in found if c]
    }


@wrong("mask_cards", "key of the update")
def misspells_the_key(state):
    return {"message": returns_every_message(state)["messages"]}


@wrong("mask_cards", "Only the customer's")
def masks_tool_results_too(state):
    return {"messages": [masked(m) for m in state["messages"] if m.type not in ("ai", "system")]}


@wrong("mask_cards", "Every card number")
def skips_what_looks_masked(state):
    return {"messages": [masked(m) for m in customers(state) if "[card]" not in m.text]}


@wrong("mask_cards", "Every card number")
def looks_at_recent_messages(state):
    return {"messages": [masked(message) for message in customers(state)[-10:]]}


@wrong("mask_cards", "edited the state")
def edits_the_blocks(state):
    for message in customers(state):
        for block in message.content if isinstance(message.content, list) else []:
            if block["type"] == "text":
                block["text"] = masked(HumanMessage(block["text"])).content
    return {"messages": [masked(m) for m in customers(state) if isinstance(m.content, str)]}


@wrong("mask_cards", "Mask only the HumanMessages")
def spares_only_the_model(state):
    chosen = [message for message in state["messages"] if message.type != "ai"]
    return {"messages": [HumanMessage(masked(m).content, id=m.id) for m in chosen]}


@wrong("mask_cards", "keeps its place")
def keeps_only_the_customer(state):
    return {"messages": Overwrite([masked(message) for message in customers(state)])}
