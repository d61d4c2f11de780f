from copy import deepcopy
from random import Random

from course_utils.checking import Answer, Case, Exercise, expect, expect_graph
from course_utils.checking.kit.graphs import run
from course_utils.exercises.l02_reducers._shared import Values
from course_utils.shop import PRODUCTS

build_till = Exercise(
    "build_till",
    hints=[
        "Go key by key. Which reducer does LangGraph find for it, and what does that reducer do "
        "with the value that the node returns?",
        "On a list, `+=` works in place, and `scan` has a conditional edge. And only the last "
        "item in `Annotated` counts.",
        "`scan` should return just the price as `total`, and `redeem` needs `Overwrite([])`.",
    ],
    errors={
        "^InvalidUpdateError: At key 'notes'": "Two nodes write notes in one step, and LangGraph "
        "finds no reducer for it. Where in Annotated does it look?",
        "can only concatenate list": "operator.add joins two lists, so the update must be a list.",
    },
)


def _sale(rng: Random) -> Case:
    basket = rng.choices(list(PRODUCTS), k=12)
    sale = {
        "product": rng.choice(list(PRODUCTS)),
        "basket": basket,
        "total": sum(PRODUCTS[name]["price"] for name in basket) - rng.randint(1, 9),
        "coupons": [rng.randint(1, 9)] * 2 + rng.sample(range(1, 20), 4),
    }
    return {"sale": sale}


_SECOND_MUG = [{"sale": {"product": "mug", "basket": ["mug"], "total": 14, "coupons": []}}]
# Sold out, in an empty basket, and with a coupon that is worth more than the sale.
_ROOIBOS = [{"sale": {"product": "rooibos", "basket": [], "total": 0, "coupons": [50]}}]


def _sold(answer: Answer, sale: Values) -> Values:
    return run(expect_graph(answer()), deepcopy(sale))


@build_till.criterion("keeps both notes", examples=_SECOND_MUG + _ROOIBOS)
def _notes(answer: Answer, sale: Values) -> None:
    notes = [f"{PRODUCTS[sale['product']]['stock']} in stock", f"Scanned {sale['product']}"]
    kept = sorted(_sold(answer, sale).get("notes", []))
    expect(kept, notes, "The notes are the line from count_stock and the line from scan.")


@build_till.criterion("adds the product once", examples=_SECOND_MUG, generate=_sale, count=1)
def _basket(answer: Answer, sale: Values) -> None:
    basket = [*sale["basket"], sale["product"]]
    mistakes = {
        "A reducer runs twice before a router, so one that works in place adds twice.": [
            *basket,
            sale["product"],
        ],
        "The reducer keeps the old basket, so return only the new item.": sale["basket"] + basket,
    }
    why = "The basket keeps what it had, and gains the product at the end."
    expect(_sold(answer, sale).get("basket"), basket, why, mistakes)


@build_till.criterion(
    "adds the price to the total", examples=_SECOND_MUG + _ROOIBOS, generate=_sale, count=1
)
def _total(answer: Answer, sale: Values) -> None:
    total = sale["total"] + PRODUCTS[sale["product"]]["price"]
    twice = "The old total was counted by the node and again by the reducer."
    why = "The total grows by the product's price."
    expect(_sold(answer, sale).get("total"), total, why, {twice: total + sale["total"]})


@build_till.criterion("uses up the coupons", examples=_ROOIBOS, generate=_sale, count=1)
def _coupons(answer: Answer, sale: Values) -> None:
    result = _sold(answer, sale)
    expect(result.get("discount"), sum(sale["coupons"]), "The discount is the sum of the coupons.")
    kept = {"The coupons are still there. An empty list adds nothing.": sale["coupons"]}
    expect(result.get("coupons"), [], "Once redeemed, coupons is an empty list.", kept)
