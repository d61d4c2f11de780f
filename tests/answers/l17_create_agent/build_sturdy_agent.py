from langchain.agents import create_agent
from langchain.agents.middleware import (
    ModelCallLimitMiddleware,
    ModelFallbackMiddleware,
    ModelRetryMiddleware,
    ToolErrorMiddleware,
    wrap_model_call,
)
from langchain_core.tools import ToolException

from tests.catalogue import right, wrong

TOOL_DOWN = "This tool is not working. Suggest trying again later."


def explain(error, request):
    return str(error) if isinstance(error, ToolException) else TOOL_DOWN


def sturdy(
    layers=lambda fallback, retry: [fallback, retry], retry=None, limit=None, on_error=explain
):
    def build(model, backup, tools, saver):
        retrying = ModelRetryMiddleware(**{"on_failure": "error"} | (retry or {}))
        middleware = [
            ModelCallLimitMiddleware(**limit or {"run_limit": 4}),
            ToolErrorMiddleware(on_error),
            *layers(ModelFallbackMiddleware(backup), retrying),
        ]
        return create_agent(model, tools, middleware=middleware, checkpointer=saver)

    return build


def by_hand(fallback, retry):
    @wrap_model_call
    async def persist(request, handler):
        for _ in range(3):
            try:
                return await handler(request)
            except Exception:
                continue
        return await handler(request.override(model=fallback.models[0]))

    return [persist]


@wrap_model_call
def passes_on(request, handler):
    return handler(request)


right("build_sturdy_agent", "retries_by_hand")(sturdy(by_hand))
right("build_sturdy_agent", "long_pauses")(sturdy(retry={"initial_delay": 30}))

for name, diagnosis, answer in [
    ("retry_outside", "inside the fallback", sturdy(lambda *both: both[::-1])),
    ("retry_continues", "error into the reply", sturdy(retry={"on_failure": "continue"})),
    ("three_retries", "two retries", sturdy(retry={"max_retries": 3})),
    ("no_fallback", "backup was not asked", sturdy(lambda fallback, retry: [retry])),
    ("apologises", "must raise", sturdy(retry={"on_failure": lambda error: "Sorry."})),
    ("sync_wrapper", "must be async", sturdy(lambda *both: [*both, passes_on][::-1])),
    ("both_limits", "start afresh", sturdy(limit={"run_limit": 4, "thread_limit": 50})),
    ("thread_limit", "start afresh", sturdy(limit={"thread_limit": 4})),
    (
        "limit_raises",
        "must not raise",
        sturdy(limit={"run_limit": 4, "exit_behavior": "error"}),
    ),
    ("shows_all", "may hold a secret", sturdy(on_error=lambda error, _: str(error))),
    ("hides_all", "written for the model", sturdy(on_error=lambda *_: TOOL_DOWN)),
    (
        "lets_others_out",
        "every kind of exception",
        sturdy(on_error=lambda error, _: str(error) if isinstance(error, ToolException) else None),
    ),
]:
    wrong("build_sturdy_agent", diagnosis, name)(answer)


wrong("build_sturdy_agent", "written for the model", "exact_class")(
    sturdy(on_error=lambda error, _: str(error) if type(error) is ToolException else TOOL_DOWN)
)


wrong("build_sturdy_agent", "written for the model", "cuts_the_text")(
    sturdy(on_error=lambda error, request: explain(error, request)[:200])
)


@wrong("build_sturdy_agent", "just three times")
def falls_back_to_the_model_again(model, backup, tools, saver):
    build = sturdy(lambda _, retry: [ModelFallbackMiddleware(backup, model), retry])
    return build(model, backup, tools, saver)
