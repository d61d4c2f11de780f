from functools import cache
from uuid import uuid4

from tests.answers.l16_capstone._shared import tools_with
from tests.catalogue import right, wrong


@right("build_shop_tools")
def named_by_the_decorator(shop):
    return tools_with(shop)


@wrong("build_shop_tools", "same for one order")
def new_key_each_time(shop):
    return tools_with(shop, key=lambda order_id: str(uuid4()))


@wrong("build_shop_tools", "same for one order")
def keyed_by_the_total(shop):
    return tools_with(shop, key=lambda order_id: str(shop.find_order(order_id)["total"]))


@wrong("build_shop_tools", "Only the bank remembers")
def remembers_its_own_keys(shop):
    return tools_with(shop, key=cache(lambda order_id: str(uuid4())))


@wrong("build_shop_tools", "own id was not in approved")
def any_approval_will_do(shop):
    return tools_with(shop, allowed=lambda approved, call_id: approved)


@wrong("build_shop_tools", "which orders exist")
def tells_too_much(shop):
    return tools_with(shop, refusal=lambda order: "Not yours." if order else "No such order.")


@wrong("build_shop_tools", "these two tools")
def only_refunds(shop):
    return tools_with(shop)[:1]
