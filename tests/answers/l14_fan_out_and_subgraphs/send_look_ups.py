import re

from langgraph.types import Send

from tests.catalogue import right, wrong


def mentions(state):
    return re.findall(r"\bA[0-9]{4}\b", state["text"])


def sends(state, numbers):
    return [Send("look_up", state | {"order_id": number}) for number in numbers]


@right("send_look_ups")
def whole_state_in_the_payload(state):
    numbers = sorted(set(mentions(state)), key=state["text"].index)
    return sends(state, numbers) or "ask_for_number"


@wrong("send_look_ups", "looked up twice")
def keeps_repeats(state):
    return sends(state, mentions(state)) or "ask_for_number"


@wrong("send_look_ups", "keep the text's order")
def sorts(state):
    return sends(state, sorted(set(mentions(state)))) or "ask_for_number"


@wrong("send_look_ups", "starts no task")
def forgets_the_empty_case(state):
    return sends(state, dict.fromkeys(mentions(state)))


@wrong("send_look_ups", "nothing else of the state")
def expects_the_state_to_come_too(state):
    return sends({}, dict.fromkeys(mentions(state))) or "ask_for_number"


@wrong("send_look_ups", "has no order number")
def ignores_the_case(state):
    return whole_state_in_the_payload(state | {"text": state["text"].upper()})


@right("send_look_ups")
async def as_an_async_router(state):
    return whole_state_in_the_payload(state)


@wrong("send_look_ups", "a task of its own")
def splits_on_spaces(state):
    words = [word.strip(",?") for word in state["text"].split()]
    numbers = dict.fromkeys(word for word in words if re.fullmatch(r"A\d{4}", word))
    return sends(state, numbers) or "ask_for_number"


@wrong("send_look_ups", "share one dict")
def reuses_the_payload(state):
    payload, tasks = {"customer": state["customer"]}, []
    for number in dict.fromkeys(mentions(state)):
        payload["order_id"] = number
        tasks.append(Send("look_up", payload))
    return tasks or "ask_for_number"


def finding(pattern):
    def route(state):
        numbers = dict.fromkeys(re.findall(pattern, state["text"]))
        return [Send("look_up", state | {"order_id": it}) for it in numbers] or "ask_for_number"

    return route


right("send_look_ups", "four_digits_or_more")(finding(r"A\d{4,}"))


wrong("send_look_ups", "has no order number", "three_digits_will_do")(finding(r"A\d{3,4}"))
wrong("send_look_ups", "a task of its own", "no_leading_zero")(finding(r"A[1-9]\d{3}"))
