import re

from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    PIIMiddleware,
    ToolCallLimitMiddleware,
    before_model,
    wrap_tool_call,
)

from tests.answers.l20_untrusted_text.build_owner_check import Customer, OwnerCheck
from tests.answers.l20_untrusted_text.build_quarantine import Quarantine, Sticky
from tests.catalogue import right, wrong


def without_cards(message, pattern=r"\d[\d -]{14,}\d"):
    return message.model_copy(update={"content": re.sub(pattern, "#", message.text)})


def cleans(pattern):
    @wrap_tool_call
    async def clean(request, handler):
        return without_cards(await handler(request), pattern)

    return clean


@wrap_tool_call
async def cleans_at_once(request, handler):
    return without_cards(await handler(request))


@wrap_tool_call
async def cleans_the_email(request, handler):
    result = await handler(request)
    return without_cards(result) if request.tool_call["name"] == "read_email" else result


@before_model
def cleans_later(state, runtime):
    return {"messages": [without_cards(it) for it in state["messages"] if it.type == "tool"]}


def desk(
    when=lambda request: request.state["tainted"],
    mode="per_call",
    cap=None,
    cards=cleans_at_once,
    order=1,
    limit=ToolCallLimitMiddleware,
    decisions=("approve", "edit", "reject"),
    unwanted=("change_day", "read_email_log"),
):
    def build(model, tools, orders, saver):
        rule = {"allowed_decisions": list(decisions), "when": when}
        gate = HumanInTheLoopMiddleware({"refund_order": rule}, interrupt_mode=mode)
        middleware = [
            limit(**cap or {"tool_name": "refund_order", "thread_limit": 2}),
            *[OwnerCheck(orders), gate][::order],
            Quarantine({"read_email"}, set()),
            cards,
        ]
        tools = [tool for tool in tools if tool.name not in unwanted]
        return create_agent(model, tools, middleware=middleware, checkpointer=saver)

    return build


def in_the_history(request):
    return any(message.name == "read_email" for message in request.state["messages"])


def until_one_is_approved(request):
    latest = request.state["messages"][-2]
    is_paid = latest.name == "refund_order" and latest.status == "success"
    return request.state["tainted"] and not is_paid


right("build_mail_desk", "own_wrappers")(desk())

for name, diagnosis, answer in [
    ("every_tool", "just the three", desk(unwanted=())),
    ("approval_outside", "Check the owner first", desk(order=-1)),
    ("always_asks", "nothing needs approval", desk(when=lambda request: True)),
    ("reads_the_history", "nothing turns off", desk(when=in_the_history)),
    ("asks_once", "for one refund", desk(when=until_one_is_approved)),
    ("batched", "per_call", desk(mode="batched")),
    ("run_limit", "not for one turn", desk(cap={"tool_name": "refund_order", "run_limit": 2})),
    ("caps_every_tool", "Give it a tool_name", desk(cap={"thread_limit": 2})),
    ("caps_at_3", "sees the first two", desk(cap={"tool_name": "refund_order", "thread_limit": 3})),
    ("cannot_reject", "may say no", desk(decisions=["approve"])),
    ("cleans_the_email", "Clean every result", desk(cards=cleans_the_email)),
    ("misses_dashes", "dashes or neither", desk(cards=cleans(r"\d[\d ]{14,}\d"))),
    ("hides_every_digit", "the rest of each", desk(cards=cleans(r"\d"))),
    ("by_prefix", "just the three", desk(unwanted=["change_day"])),
    ("default_pii", "saw the card", desk(cards=PIIMiddleware("credit_card"))),
    ("cleans_later", "A checkpoint holds", desk(cards=cleans_later)),
]:
    wrong("build_mail_desk", diagnosis, name)(answer)


@wrong("build_mail_desk", "new order was refused")
def copies_the_orders(model, tools, orders, saver):
    return desk()(model, tools, dict(orders), saver)


@right("build_mail_desk")
def tests_the_class_of_the_context(*given):
    def when(request):
        return request.state["tainted"] or not isinstance(request.runtime.context, Customer)

    return desk(when=when)(*given)


class CountedAndMarked(ToolCallLimitMiddleware.state_schema, Sticky):
    pass


class CapsAfterAnEmail(ToolCallLimitMiddleware):
    state_schema = CountedAndMarked

    async def aafter_model(self, state, runtime):
        update = await super().aafter_model(state, runtime) or {}
        return update if state.get("tainted") else update | {"messages": []}


@wrong("build_mail_desk", "even if it has read no email")
def caps_only_after_an_email(*given):
    return desk(limit=CapsAfterAnEmail)(*given)
