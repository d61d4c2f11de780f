from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, SummarizationMiddleware
from langchain.tools import ToolRuntime, tool

from tests.catalogue import right, wrong

SUMMARY = {"trigger": {"messages": 12}, "keep": ("messages", 4), "trim_tokens_to_summarize": None}


def head_desk(
    gated="clerk",
    gate_name=None,
    summary=None,
    sent=lambda request, state: [("user", request)],
    back=lambda result: result["messages"][-1].content,
    offers_refund=False,
    saved=("desk",),
    allowed=("approve", "reject"),
    direct=False,
    clerk_summarizes=False,
):
    def build(model, clerk_model, lookup, refund, saver):
        rule = {gate_name or refund.name: {"allowed_decisions": list(allowed)}}
        gates = {"clerk": [], "desk": [], gated: [HumanInTheLoopMiddleware(rule)]}
        savers = dict.fromkeys(saved, saver)
        clerk = create_agent(
            clerk_model,
            [refund],
            system_prompt="You handle refunds.",
            middleware=gates["clerk"],
            checkpointer=savers.get("clerk"),
        )

        @tool("ask_refund_clerk", description="Hands a refund to the clerk.", return_direct=direct)
        def delegate(request: str, runtime: ToolRuntime):
            return back(clerk.invoke({"messages": sent(request, runtime.state)}))

        return create_agent(
            model,
            [delegate, lookup] + [refund] * offers_refund,
            middleware=[
                *gates["desk"],
                SummarizationMiddleware(
                    clerk_model if clerk_summarizes else model, **SUMMARY | (summary or {})
                ),
            ],
            checkpointer=savers.get("desk"),
        )

    return build


right("build_head_desk", "sync_tool")(head_desk())
right("build_head_desk", "saver_for_both")(head_desk(saved=("desk", "clerk")))

for name, diagnosis, answer in [
    ("gate_on_the_supervisor", "clerk's own middleware", head_desk(gated="desk")),
    ("gate_by_a_fixed_name", "clerk's own middleware", head_desk(gate_name="refund_order")),
    ("offers_refund", "and nothing else", head_desk(offers_refund=True)),
    ("no_saver", "not saved in saver", head_desk(saved=())),
    ("returns_the_state", "clerk's last reply", head_desk(back=lambda result: result)),
    (
        "shares_the_chat",
        "and no more",
        head_desk(sent=lambda r, state: [*state["messages"][:1], r]),
    ),
    ("no_trigger", "Set trigger and keep", head_desk(summary={"trigger": None})),
    ("keeps_two", "latest 4 messages stay", head_desk(summary={"keep": ("messages", 2)})),
    ("default_trim", "removed unread", head_desk(summary={"trim_tokens_to_summarize": 4000})),
]:
    wrong("build_head_desk", diagnosis, name)(answer)


wrong("build_head_desk", "removed unread", "a_large_limit")(
    head_desk(summary={"trim_tokens_to_summarize": 100_000})
)


wrong("build_head_desk", "both decisions", "cannot_reject")(head_desk(allowed=["approve"]))


wrong("build_head_desk", "Below 12 messages", "triggers_on_tokens_too")(
    head_desk(summary={"trigger": [("messages", 12), ("tokens", 4000)]})
)
wrong("build_head_desk", "clerk's last reply", "joins_every_reply")(
    head_desk(back=lambda result: "".join(m.text for m in result["messages"] if m.type == "ai"))
)
wrong("build_head_desk", "get to read it", "returns_directly")(head_desk(direct=True))
wrong("build_head_desk", "Summarize with model", "clerk_summarizes")(
    head_desk(clerk_summarizes=True)
)
