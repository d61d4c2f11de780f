import operator
from typing import Annotated, TypedDict

from langgraph.graph import MessagesState, add_messages

from tests.catalogue import right, wrong


def move_to_the_end(current, update):
    for number in update:
        current = [other for other in current if other != number] + [number]
    return current


@right("support_state")
class State(TypedDict, total=False):
    messages: Annotated[list, add_messages]
    customer: str
    summary: str
    approved: list
    orders: Annotated[list, lambda old, new: move_to_the_end(old, new)[-5:]]


@wrong("support_state", "has no reducer")
class Replaces(State):
    orders: list


@wrong("support_state", "stands only once")
class Appends(State):
    orders: Annotated[list, operator.add]


@wrong("support_state", "moves to the end")
class FirstMention(State):
    orders: Annotated[list, lambda old, new: list(dict.fromkeys(old + new))[-5:]]


@wrong("support_state", "Only the last")
class Unbounded(State):
    orders: Annotated[list, move_to_the_end]


@wrong("support_state", "lacks its key")
class Incomplete(MessagesState):
    customer: str


@wrong("support_state", "skipped the reducer")
class MayBeNone(State):
    orders: Annotated[list | None, lambda old, new: move_to_the_end([], old + new)[-5:]]


@wrong("support_state", "An empty update replaces")
class KeepsOldApprovals(State):
    approved: Annotated[list, lambda old, new: new or old]


@wrong("support_state", "Drop them first")
class CutsFirst(State):
    orders: Annotated[list, lambda old, new: move_to_the_end([], (old + new)[-5:])]
