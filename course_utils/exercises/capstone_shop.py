"""The shop, and the customers' orders, that the capstone's checks hand to the learner's code."""

from random import Random
from typing import Any

from langchain_core.messages import AIMessage

from course_utils.checking import Case

DECLINED = "The manager declined this refund."
CUT_SHORT = "This call was cut short, and may not have run."
SORRY = "Sorry, something went wrong. Please try again."


class Shop:
    def __init__(self, orders: dict[str, Any]) -> None:
        self.orders = orders
        self.payments: dict[str, int] = {}
        self.fault: Exception | None = None

    @property
    def paid(self) -> list[int]:
        return list(self.payments.values())

    def find_order(self, order_id: str) -> dict[str, Any] | None:
        if self.fault:
            raise self.fault
        return self.orders.get(order_id)

    def pay(self, amount: int, key: str) -> None:
        self.payments.setdefault(key, amount)


def some_orders(rng: Random) -> Case:
    """Two orders of Maya's, and then one of Omar's."""
    numbers, totals = rng.sample(range(2000, 9999), 3), rng.sample(range(11, 99), 3)
    statuses = rng.sample(["packing", "shipped", "delivered"], 3)
    rows = zip(numbers, ["maya", "maya", "omar"], totals, statuses, strict=True)
    return {
        "orders": {
            f"A{number}": {"customer": customer, "item": "tea", "total": total, "status": status}
            for number, customer, total, status in rows
        }
    }


def calling(*calls: tuple[str, str, str]) -> AIMessage:
    """A message that makes each call, given as (tool, order number, call id)."""
    return AIMessage(
        "", tool_calls=[{"name": n, "args": {"order_id": o}, "id": i} for n, o, i in calls]
    )
