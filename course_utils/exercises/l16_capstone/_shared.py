"""What this lesson's checks share."""

import asyncio
import re
from collections.abc import Iterable
from random import Random
from typing import Any

from langchain_core.callbacks import AsyncCallbackHandler
from langchain_core.messages import AIMessage

from course_utils.checking import Case, Wrong
from course_utils.checking.kit.calls import calling, tool_call
from course_utils.checking.kit.conditions import scripted_model

SUMMARY = "SUMMARY"


class Shop:
    def __init__(self, orders: dict[str, Any]) -> None:
        self.orders = orders
        self.payments: dict[str, int] = {}
        self.fault: Exception | None = None
        self.bank_fault: Exception | None = None

    @property
    def paid(self) -> list[int]:
        return list(self.payments.values())

    def find_order(self, order_id: str) -> dict[str, Any] | None:
        if self.fault:
            raise self.fault
        return self.orders.get(order_id)

    def pay(self, amount: int, key: str) -> None:
        if self.bank_fault:
            raise self.bank_fault
        self.payments.setdefault(key, amount)


def is_declined(text: str | None) -> bool:
    """Whether this is the notebook's DECLINED. Answered notebooks hold it in two wordings."""
    return bool(re.fullmatch(r"The manager (has not approved|declined) this refund\.", text or ""))


def some_orders(rng: Random) -> Case:
    """Two orders of Maya's, and then one of Omar's."""
    numbers, totals = rng.sample(range(2000, 9999), 3), rng.sample(range(101, 999), 3)
    statuses = rng.sample(["packing", "shipped", "delivered"], 3)
    rows = zip(numbers, ["maya", "maya", "omar"], totals, statuses, strict=True)
    return {
        "orders": {
            f"A{number}": {"customer": customer, "item": "tea", "total": total, "status": status}
            for number, customer, total, status in rows
        }
    }


def show_orders(orders: dict[str, Any]) -> str:
    line = "{} ({customer}'s, {status}, total {total})"
    return ", ".join(line.format(number, **order) for number, order in orders.items())


def agent_model(script: Iterable[Any]) -> Any:
    """The script is for the agent alone, so a summary at the wrong time takes no reply from it."""
    items = iter(script)

    def reply(request: Any) -> Any:
        item = next(items, None) if request.tools else SUMMARY
        return item(request) if callable(item) else item

    return scripted_model([reply] * 40)


class MustAwait(AsyncCallbackHandler):
    """Notices a model's blocking `invoke`, which runs async callbacks on another event loop."""

    def __init__(self, model: Any) -> None:
        self.loop, self.blocked = asyncio.get_running_loop(), False
        model.callbacks = [self]

    async def on_llm_end(self, *_: Any, **__: Any) -> None:
        self.blocked |= asyncio.get_running_loop() is not self.loop

    def verify(self) -> None:
        if self.blocked:
            raise Wrong("A disconnect cannot stop invoke. Await ainvoke, in an async node.")


def about_orders(*calls: tuple[str, str, str]) -> AIMessage:
    """A message that makes each call, given as (tool, order number, call id)."""
    return calling(*(tool_call(name, id_, order_id=number) for name, number, id_ in calls))
