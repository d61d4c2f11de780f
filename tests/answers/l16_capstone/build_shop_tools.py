import asyncio
from datetime import date
from functools import cache, wraps
from types import SimpleNamespace
from uuid import uuid4

from tests.answers.l16_capstone._shared import tools_with
from tests.catalogue import right, wrong


@right("build_shop_tools")
def named_by_the_decorator(shop):
    return tools_with(shop)


@wrong("build_shop_tools", "same for one order")
def new_key_each_time(shop):
    return tools_with(shop, key=lambda order_id: str(uuid4()))


@wrong("build_shop_tools", "shared a key")
def keyed_by_the_total(shop):
    return tools_with(shop, key=lambda order_id: str(shop.find_order(order_id)["total"]))


@wrong("build_shop_tools", "After a restart")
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


@right("build_shop_tools")
def async_only(shop):
    def in_a_thread(function):
        return lambda **arguments: asyncio.to_thread(function, **arguments)

    tools = tools_with(shop)
    for each in tools:
        each.func, each.coroutine = None, wraps(each.func)(in_a_thread(each.func))
    return tools


@wrong("build_shop_tools", "After a restart")
def key_from_the_clock(shop):
    return tools_with(shop, key=lambda order_id: f"{order_id}-{date.today()}")


@wrong("build_shop_tools", "After a restart")
def key_from_hash(shop):
    return tools_with(shop, key=lambda order_id: str(hash(order_id)))


@wrong("build_shop_tools", "said that it had paid")
def swallows_a_lost_connection(shop):
    return tools_with(shop, ignored=[ConnectionError])


@wrong("build_shop_tools", "from its number alone")
def puts_the_status_in_the_key(shop):
    return tools_with(shop, key=lambda order_id: order_id + shop.find_order(order_id)["status"])


@wrong("build_shop_tools", "in small letters")
def tidies_the_number_but_not_the_key(shop):
    lenient = SimpleNamespace(find_order=lambda it: shop.find_order(it.upper()), pay=shop.pay)
    return tools_with(lenient)
