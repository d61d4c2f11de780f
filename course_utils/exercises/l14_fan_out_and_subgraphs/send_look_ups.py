import re
from random import Random
from typing import Any

from langgraph.types import Send

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect
from course_utils.checking.kit.conditions import PADDING
from course_utils.checking.kit.faults import MORE_THAN_A_PAGE
from course_utils.checking.kit.nodes import call_node

send_look_ups = Exercise(
    "send_look_ups",
    hints=[
        '`re.findall(r"A\\d{4}", text)` gives every mention, repeats included.',
        "A `set` drops repeats but loses the order. `dict.fromkeys(numbers)` keeps it.",
        'Build `Send("look_up", {"order_id": ..., "customer": ...})` for each number, after '
        "dealing with the case of none.",
    ],
)


def _mentioning(*numbers: str, customer: str = "maya") -> Case:
    return {"customer": customer, "text": f"Any news of {', '.join(numbers)}?"}


def _numbers(rng: Random) -> list[str]:
    return [f"A{number}" for number in rng.sample(range(1000, 9999), rng.randint(2, 5))]


def _payloads(answer: Answer, customer: str, text: str) -> list[dict[str, Any]]:
    routed = call_node(answer, {"customer": customer, "text": text})
    if routed == "ask_for_number":
        raise Wrong("The text has order numbers. Any A and four digits is one, in ORDERS or not.")
    sends = [routed] if isinstance(routed, Send) else routed
    if not isinstance(sends, list | tuple) or not all(isinstance(it, Send) for it in sends):
        raise Wrong("To start tasks, a router returns a list of Send.", got=describe(routed))
    for send in sends:
        expect(send.node, "look_up", "The first argument of Send is the name of the node to run.")
        if not isinstance(send.arg, dict) or not {"order_id", "customer"} <= send.arg.keys():
            raise Wrong(
                "A task sees its payload and nothing else of the state, so that must be a dict "
                "with both order_id and customer.",
                got=describe(send.arg),
            )
        expect(send.arg["customer"], customer, "The payload's customer is the state's.")
    return [send.arg for send in sends]


@send_look_ups.criterion(
    "sends each order number with its customer",
    examples=[_mentioning("A1001"), _mentioning("A1002", "A1001")]
    + [{"customer": "sam", "text": "A1003,A1002/A1001 (and #A1005's box)\nA0004"}]
    + [{"customer": "Sam-7", "text": f"Not A12 or a1002 or B1003, but A1001. {PADDING}A9000"}]
    + [_mentioning(*(f"A{2000 + number}" for number in range(MORE_THAN_A_PAGE)))],
    generate=lambda rng: _mentioning(*_numbers(rng), customer=rng.choice(["omar", "lena"])),
    count=5,
)
def _sends_each(answer: Answer, customer: str, text: str) -> None:
    numbers = re.findall(r"A\d{4}", text)
    sent = [payload["order_id"] for payload in _payloads(answer, customer, text)]
    if sent != numbers and sorted(sent, key=str) == sorted(numbers):
        expect(sent, numbers, "Results arrive in the order of the list, so keep the text's order.")
    if len(sent) > 1 and sent == numbers[-1:] * len(numbers):
        expect(sent, numbers, "All the tasks share one dict. Make a new payload for each.")
    expect(sent, numbers, "Every order number in the text gets a task of its own.")


@send_look_ups.criterion(
    "sends a repeated number once",
    examples=[{"mentions": ["A1001", "A1001"]}, {"mentions": ["A1002", "A1001", "A1002"]}],
    generate=lambda rng: {"mentions": rng.choices(_numbers(rng), k=6)},
    count=5,
)
def _sends_once(answer: Answer, mentions: list[str]) -> None:
    sent = [payload["order_id"] for payload in _payloads(answer, **_mentioning(*mentions))]
    expect(
        sent,
        sorted(set(mentions), key=mentions.index),
        "Each number is sent once, at the place of its first mention.",
        {"A number that is mentioned twice would be looked up twice.": mentions},
    )


@send_look_ups.criterion(
    "asks when there is no number",
    examples=[
        {"text": text} for text in ("", "A 2024 gift, in A4 paper", "Is it a1001, A100 or B1001?")
    ],
    guard=True,
)
def _asks(answer: Answer, text: str) -> None:
    routed = call_node(answer, {"customer": "maya", "text": text})
    if routed != ["ask_for_number"]:
        silent: Case = {"An empty list starts no task, so the run would end with no reply.": []}
        expect(
            routed,
            "ask_for_number",
            "This text has no order number, which is a capital A and four digits.",
            silent,
        )
