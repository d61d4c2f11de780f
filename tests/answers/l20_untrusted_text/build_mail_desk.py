import re

from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    PIIMiddleware,
    ToolCallLimitMiddleware,
    before_model,
    wrap_tool_call,
)

from tests.answers.l20_untrusted_text.build_owner_check import OwnerCheck
from tests.answers.l20_untrusted_text.build_quarantine import Quarantine
from tests.catalogue import right, wrong


def without_cards(message):
    return message.model_copy(update={"content": re.sub(r"\d[\d ]{14,}\d", "#", message.text)})


@wrap_tool_call
async def cleans_at_once(request, handler):
    return without_cards(await handler(request))


@before_model
def cleans_later(state, runtime):
    return {"messages": [without_cards(it) for it in state["messages"] if it.type == "tool"]}


def desk(
    when=lambda request: request.state["tainted"],
    mode="per_call",
    cap=None,
    cards=cleans_at_once,
    order=1,
    unwanted=("change_day", "read_review"),
):
    def build(model, tools, orders, saver):
        rule = {"allowed_decisions": ["approve", "edit", "reject"], "when": when}
        gate = HumanInTheLoopMiddleware({"refund_order": rule}, interrupt_mode=mode)
        middleware = [
            ToolCallLimitMiddleware(**cap or {"tool_name": "refund_order", "thread_limit": 2}),
            *[OwnerCheck(orders), gate][::order],
            Quarantine({"read_email"}, set()),
            cards,
        ]
        tools = [tool for tool in tools if tool.name not in unwanted]
        return create_agent(model, tools, middleware=middleware, checkpointer=saver)

    return build


def in_the_history(request):
    return any(message.name == "read_email" for message in request.state["messages"])


right("build_mail_desk", "own_wrappers")(desk())

for name, diagnosis, answer in [
    ("every_tool", "just the three", desk(unwanted=())),
    ("approval_outside", "Check the owner first", desk(order=-1)),
    ("always_asks", "nothing needs approval", desk(when=lambda request: True)),
    ("reads_the_history", "nothing turns off", desk(when=in_the_history)),
    ("batched", "per_call", desk(mode="batched")),
    ("run_limit", "not for one turn", desk(cap={"tool_name": "refund_order", "run_limit": 2})),
    ("caps_every_tool", "sees the first two", desk(cap={"thread_limit": 2})),
    ("default_pii", "saw the card", desk(cards=PIIMiddleware("credit_card"))),
    ("cleans_later", "A checkpoint holds", desk(cards=cleans_later)),
]:
    wrong("build_mail_desk", diagnosis, name)(answer)
