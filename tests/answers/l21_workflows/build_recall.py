from contextlib import suppress

from langgraph.func import entrypoint, task
from langgraph.types import interrupt

from tests.catalogue import right, wrong


def saved(function, argument):
    return task(lambda: function(argument))().result()


def plain(function, argument):
    return function(argument)


def one_by_one(refund, orders):
    for order_id in orders:
        saved(refund, order_id)


def recall(
    shop, saver, find=saved, email=saved, refund=one_by_one, refused=lambda a: a != "approve"
):
    @entrypoint(saver)
    def workflow(batch):
        orders = find(shop.orders_in, batch)
        email(shop.email_manager, batch)
        if refused(interrupt({"orders": orders})["action"]):
            return []
        refund(shop.refund, orders)
        return orders

    return workflow


@right("build_recall")
def refunds_side_by_side(shop, saver):
    def refund(pay, orders):
        for future in [task(pay)(order_id) for order_id in orders]:
            future.result()

    return recall(shop, saver, refund=refund)


@right("build_recall")
def async_on_the_shops_own_methods(shop, saver):
    @entrypoint(saver)
    async def workflow(batch):
        await task(shop.email_manager)(batch)
        orders = await task(shop.orders_in)(batch)
        approved = orders * (interrupt({"orders": orders}) == {"action": "approve"})
        for order_id in approved:
            await task(shop.refund)(order_id)
        return approved

    return workflow


@wrong("build_recall", "sent the email again")
def still_emails_in_the_body(shop, saver):
    return recall(shop, saver, email=plain)


@wrong("build_recall", "changed during the pause")
def still_reads_in_the_body(shop, saver):
    return recall(shop, saver, find=plain)


@wrong("build_recall", "caller was not told")
def never_looks_at_the_refunds(shop, saver):
    return recall(shop, saver, refund=lambda pay, orders: [task(pay)(it) for it in orders])


@wrong("build_recall", "Each call must succeed once")
def one_task_for_all_the_refunds(shop, saver):
    def refund(pay, orders):
        saved(lambda orders: [pay(order_id) for order_id in orders], orders)

    return recall(shop, saver, refund=refund)


@wrong("build_recall", "nothing else does")
def pays_unless_rejected(shop, saver):
    return recall(shop, saver, refused=lambda action: action == "reject")


@wrong("build_recall", "has had no email")
def drops_the_email(shop, saver):
    return recall(shop, saver, email=lambda send, batch: None)


@wrong("build_recall", "caller was not told")
def quietly_tries_again(shop, saver):
    def email(send, batch):
        try:
            saved(send, batch)
        except OSError:
            saved(send, batch)

    return recall(shop, saver, email=email)


@wrong("build_recall", "nothing else does")
def looks_for_the_word(shop, saver):
    return recall(shop, saver, refused=lambda action: "approve" not in action)


@wrong("build_recall", "caller was not told")
def excuses_one_kind_of_error(shop, saver):
    def email(send, batch):
        with suppress(ConnectionError):
            saved(send, batch)

    return recall(shop, saver, email=email)
