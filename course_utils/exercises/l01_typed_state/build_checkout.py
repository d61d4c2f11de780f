from random import Random
from typing import Any

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, expect_graph
from course_utils.checking.kit.graphs import run

build_checkout = Exercise(
    "build_checkout",
    hints=[
        "A fault may show only in a later node. For each node, ask which keys it reads, what "
        "update it returns, and whether the schema has that key.",
        "Compare the spelling in `add_up` with the schema. Then look at what `ship` returns.",
        "The `= False` in a `TypedDict` does nothing, so `wrap` must cope with a missing `gift`.",
    ],
    errors={
        "KeyError: 'subtotal'": "Nothing has written subtotal. An update's unknown keys are "
        "dropped, so look at the node before this one.",
        "KeyError: 'sub_total'": "The result needs subtotal, so use that spelling everywhere.",
        "KeyError: 'gift'": "A TypedDict's default never applies, so gift is absent.",
    },
)


def _plain(price: int, quantity: int, gift: bool = False) -> Case:
    return {"order": {"price": price, "quantity": quantity, "gift": gift}}


def _basket(rng: Random) -> Case:
    order = {"price": rng.randint(5, 30), "quantity": rng.randint(2, 4), "gift": True}
    return {"order": order}


def _charged(answer: Answer, order: dict[str, Any], key: str) -> Any:
    result = run(expect_graph(answer()), dict(order))
    if key not in result:
        raise Wrong(
            f"The result has no {key}. A value is kept only if a node returns it, "
            "under a key that the schema has.",
            got=describe(result),
        )
    if not order.items() <= result.items():
        raise Wrong("The result must still hold the input, as it was.", got=describe(result))
    return result[key]


@build_checkout.criterion(
    "adds up the subtotal", examples=[_plain(13, 0), _plain(79, 25)], generate=_basket, count=1
)
def _subtotal(answer: Answer, order: dict[str, Any]) -> None:
    subtotal = order["price"] * order["quantity"]
    expect(_charged(answer, order, "subtotal"), subtotal, "The subtotal is price times quantity.")


@build_checkout.criterion(
    "charges for shipping below 40",
    examples=[_plain(13, 0), _plain(20, 2), _plain(13, 3, gift=True), _plain(79, 1, gift=True)],
)
def _shipping(answer: Answer, order: dict[str, Any]) -> None:
    shipping = _charged(answer, order, "shipping")
    if order["price"] * order["quantity"] < 40:
        expect(shipping, 5, "Below a subtotal of 40, shipping is 5.")
    else:
        expect(shipping, 0, "From a subtotal of 40 up, shipping is free.")


@build_checkout.criterion(
    "wraps gifts, and copes when gift is left out",
    examples=[
        {"order": {"price": 9, "quantity": 2, **gift}}
        for gift in ({}, {"gift": False}, {"gift": True})
    ]
    + [_plain(79, 2, gift=True)],
)
def _wrapping(answer: Answer, order: dict[str, Any]) -> None:
    wrapping = _charged(answer, order, "wrapping")
    if order.get("gift"):
        expect(wrapping, 3, "Wrapping a gift costs 3, for the whole order.")
    else:
        expect(wrapping, 0, "Unless gift is true, wrapping is 0.")
