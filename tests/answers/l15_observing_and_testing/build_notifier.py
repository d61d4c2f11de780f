from functools import cache
from typing import TypedDict

import openai
from langgraph.errors import NodeError
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, RetryPolicy

from tests.answers.l15_observing_and_testing.is_transient import by_openai_class
from tests.catalogue import harmless, right, wrong


class Notice(TypedDict):
    order_id: str
    status: str
    email: str


PASSING = (openai.RateLimitError, openai.InternalServerError)


def notifier(
    warehouse,
    model,
    send,
    for_warehouse=TimeoutError,
    for_model=PASSING,
    goto="deliver",
    handler=None,
    for_send=(),
):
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
        error_handler=handler or (lambda s: Command(update={"email": s["status"]}, goto=goto)),
    )
    builder.add_node("deliver", lambda state: send(state["email"]), retry_policy=policy(for_send))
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


harmless(
    "build_notifier",
    "for_warehouse = RetryPolicy(**pace, retry_on=TimeoutError) => "
    "for_warehouse = RetryPolicy(retry_on=TimeoutError)",
    "The default is three attempts too, with longer pauses.",
)
harmless(
    "build_notifier",
    "for_model = RetryPolicy(**pace, retry_on=(openai.RateLimitError, openai.InternalServerError))"
    " => for_model = RetryPolicy(retry_on=(openai.RateLimitError, openai.InternalServerError))",
    "The default is three attempts too, with longer pauses.",
)


@wrong("build_notifier", "has no status_code")
def expects_a_status_on_every_error(*parts):
    def handler(state, error: NodeError):
        goto = "deliver" if error.error.status_code >= 400 else END
        return Command(update={"email": state["status"]}, goto=goto)

    return notifier(*parts, handler=handler)


@wrong("build_notifier", "Both 429 and 500")
def retries_429_inside_the_node_too(warehouse, model, send):
    kinds = (openai.RateLimitError,)
    model = model.with_retry(retry_if_exception_type=kinds, wait_exponential_jitter=False)
    return notifier(warehouse, model, send)


@wrong("build_notifier", "send raised")
def retries_the_sending(*parts):
    return notifier(*parts, for_send=Exception)


@wrong("build_notifier", "send raised")
def retries_a_timeout_in_the_sending(*parts):
    return notifier(*parts, for_send=TimeoutError)


@wrong("build_notifier", "warehouse anew")
def remembers_an_old_status(warehouse, model, send):
    return notifier(cache(warehouse), model, send)


@wrong("build_notifier", "told the order's status")
def drafts_without_the_status(warehouse, model, send):
    return notifier(warehouse, (lambda status: "Write an email.") | model, send)


@wrong("build_notifier", "error ended the run")
def handles_only_the_clients_errors(*parts):
    def handler(state, error: NodeError):
        if not isinstance(error.error, openai.OpenAIError):
            raise error.error
        return Command(update={"email": state["status"]}, goto="deliver")

    return notifier(*parts, handler=handler)
