import operator
from itertools import count
from typing import Annotated, TypedDict

import openai
from langchain_core.messages import AIMessage
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command, RetryPolicy

from tests.catalogue import harmless, right, wrong

LOST = (TimeoutError, ConnectionError, openai.APIConnectionError)


@right("is_transient")
def by_openai_class(error):
    if isinstance(error, openai.RateLimitError):
        return error.code != "insufficient_quota"
    return isinstance(error, (*LOST, openai.InternalServerError))


@wrong("is_transient", "money has run out")
def every_429(error):
    return isinstance(error, (*LOST, openai.RateLimitError, openai.InternalServerError))


@wrong("is_transient", "Test its class first")
def assumes_a_status(error):
    return isinstance(error, LOST) or (error.status_code >= 429 and by_openai_class(error))


@wrong("is_transient", "or a subclass")
def exact_types(error):
    return type(error) in LOST or (not isinstance(error, LOST) and by_openai_class(error))


@wrong("is_transient", "from 500 up")
def only_500(error):
    return by_openai_class(error) and getattr(error, "status_code", 0) <= 500


@wrong("is_transient", "not on the list")
def any_error_with_a_status(error):
    return getattr(error, "status_code", 0) >= 500 or by_openai_class(error)


class Notice(TypedDict):
    order_id: str
    status: str
    email: str


PASSING = (openai.RateLimitError, openai.InternalServerError)


def notifier(warehouse, model, send, for_warehouse=TimeoutError, for_model=PASSING, goto="deliver"):
    def policy(retry_on):
        return RetryPolicy(initial_interval=0, jitter=False, retry_on=retry_on)

    builder = StateGraph(Notice).add_edge(START, "look_up").add_edge("look_up", "draft")
    builder.add_node(
        "look_up",
        lambda s: {"status": warehouse(s["order_id"])},
        retry_policy=policy(for_warehouse),
    )
    builder.add_node(
        "draft",
        lambda state: {"email": model.invoke(state["status"]).text},
        retry_policy=policy(for_model),
        error_handler=lambda state: Command(update={"email": state["status"]}, goto=goto),
    )
    builder.add_node("deliver", lambda state: send(state["email"]))
    return builder.add_edge("draft", "deliver").compile()


@right("build_notifier")
def one_rule_for_both(*parts):
    return notifier(*parts, by_openai_class, by_openai_class)


@wrong("build_notifier", "does not retry a TimeoutError")
def default_for_the_warehouse(*parts):
    return notifier(*parts, for_warehouse=RetryPolicy().retry_on)


@wrong("build_notifier", "will never succeed")
def retries_everything(*parts):
    return notifier(*parts, for_model=Exception)


@wrong("build_notifier", "Both 429 and 500")
def only_rate_limits(*parts):
    return notifier(*parts, for_model=openai.RateLimitError)


@wrong("build_notifier", "edge is not followed")
def handler_goes_nowhere(*parts):
    return notifier(*parts, goto=())


threads = count()


def failures(graph, conversations, thread=lambda saved: next(threads), caught=Exception, **slips):
    """Reads each turn's own messages from the stream of updates."""
    failed = []
    for saved in conversations:
        config, turn = {"configurable": {"thread_id": str(thread(saved))}}, []
        try:
            for text in saved["say"]:
                updates = graph.stream({"messages": text}, config, stream_mode="updates")
                turn = turn if slips.get("all_turns") else []
                turn += [m for u in updates for change in u.values() for m in change["messages"]]
        except caught:
            failed.append(saved["name"])
            continue
        fold = slips.get("fold", str.casefold)
        tools = [message.name for message in turn if message.type == "tool"]
        if tools != saved["tools"] or fold(saved["mention"]) not in fold(turn[-1].text):
            failed.append(saved["name"])
    return failed


@right("find_failures")
def from_updates(graph, conversations):
    return failures(graph, conversations)


@wrong("find_failures", "threads must be new too")
def names_the_thread_after_the_conversation(graph, conversations):
    return failures(graph, conversations, thread=lambda saved: saved["name"])


@wrong("find_failures", "earlier turns")
def counts_every_turn(graph, conversations):
    return failures(graph, conversations, all_turns=True)


@wrong("find_failures", "ignoring case")
def minds_the_case(graph, conversations):
    return failures(graph, conversations, fold=str)


@wrong("find_failures", "play the rest")
def lets_it_raise(graph, conversations):
    return failures(graph, conversations, caught=())


@wrong("find_failures", "judged as usual")
def stops_at_the_first_exception(graph, conversations):
    failed = []
    for saved in conversations:
        try:
            failed += failures(graph, [saved], caught=())
        except Exception:
            return [*failed, saved["name"]]
    return failed


class Plain(MessagesState):
    tokens: int


class Summed(MessagesState):
    tokens: Annotated[int, operator.add]


def metered(
    model,
    backup,
    tools,
    budget,
    schema=Plain,
    bind_backup=True,
    cuts_in=False,
    caught=openai.APIError,
):
    def agent(state):
        try:
            reply = model.bind_tools(tools).invoke(state["messages"])
        except caught:
            reply = (backup.bind_tools(tools) if bind_backup else backup).invoke(state["messages"])
        total = state.get("tokens", 0) + reply.usage_metadata["total_tokens"]
        return {"messages": reply, "tokens": total}

    def gate(state):
        return "stop" if state.get("tokens", 0) >= budget else "agent"

    def after(state):
        return "stop" if cuts_in and gate(state) == "stop" else tools_condition(state)

    stop = AIMessage("This is taking longer than it should. A colleague will write to you.")
    builder = StateGraph(schema).add_node(agent).add_node("tools", ToolNode(tools))
    builder.add_node("stop", lambda state: {"messages": stop}).add_edge("stop", END)
    builder.add_conditional_edges(START, gate).add_conditional_edges("tools", gate)
    return builder.add_conditional_edges("agent", after).compile()


@right("build_metered_agent")
def with_a_gate_and_a_plain_key(*parts):
    return metered(*parts)


@wrong("build_metered_agent", "return only that")
def adds_the_total_to_itself(*parts):
    return metered(*parts, schema=Summed)


@wrong("build_metered_agent", "offered the tools")
def bare_backup(*parts):
    return metered(*parts, bind_backup=False)


@wrong("build_metered_agent", "left unanswered")
def stops_before_the_tools(*parts):
    return metered(*parts, cuts_in=True)


@wrong("build_metered_agent", "backup was not asked")
def falls_back_only_after_a_500(*parts):
    return metered(*parts, caught=openai.InternalServerError)


@wrong("build_metered_agent", "even the first call")
def only_when_exceeded(model, backup, tools, budget):
    return metered(model, backup, tools, budget + 1)


harmless(
    "build_notifier",
    "for_warehouse = RetryPolicy(**pace, retry_on=TimeoutError) => "
    "for_warehouse = RetryPolicy(retry_on=TimeoutError)",
    "The default is three attempts too, with longer pauses.",
)
