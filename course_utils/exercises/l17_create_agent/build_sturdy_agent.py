from collections.abc import Iterable
from typing import Any
from unittest.mock import patch

from langchain.agents.middleware import model_retry
from langchain_core.tools import ToolException
from langgraph.checkpoint.memory import InMemorySaver

from course_utils.checking import Answer, Exercise, Wrong, describe, expect
from course_utils.checking.kit.agent_threads import AGENT_ERRORS, Thread, order_tool
from course_utils.checking.kit.calls import calling, tool_call
from course_utils.checking.kit.conditions import PADDING, scripted_model
from course_utils.checking.kit.faults import outages
from course_utils.checking.trial import changing

build_sturdy_agent = Exercise(
    "build_sturdy_agent",
    hints=[
        "One fault is in the order of the list, two are in options, and one is in `explain`.",
        "The first wrapper is outermost. Which should see a failure first, the retry or the "
        "fallback? And what does the retry do when it gives up?",
        'Put the fallback first, pass `on_failure="error"`, use `run_limit`, and let `explain` '
        "test `isinstance(error, ToolException)`.",
    ],
    errors=AGENT_ERRORS,
)

_TOOL_DOWN = "This tool is not working. Suggest trying again later."


class _NoSuchOrder(ToolException):
    pass


class _Sturdy:
    """The learner's agent, with one tool, which raises `errors[order_id]` if there is one."""

    def __init__(
        self,
        answer: Answer,
        script: Iterable[Any],
        backup_script: Iterable[Any] = ("From the backup.",),
        errors: dict[str, Exception] | None = None,
    ) -> None:
        def outcome(order_id: str) -> str:
            if errors:
                raise errors[order_id]
            return "Shipped."

        model, backup = scripted_model(script), scripted_model(backup_script)
        self.to_model, self.to_backup = model.provider.requests, backup.provider.requests
        tools = [order_tool("find_order", [], outcome)]
        self.saver = InMemorySaver()
        self.thread = Thread(answer(model, backup, tools, self.saver))

    async def turn(self) -> str:
        with changing(patch.object(model_retry, "calculate_delay", return_value=0)):
            await self.thread.say()
        if self.thread.reply.startswith("Model call failed"):
            raise Wrong(
                "The retry gave up and made the error into the reply. Have it raise instead.",
                got=describe(self.thread.reply),
            )
        return self.thread.reply


def _look_up(number: int) -> Any:
    return calling(tool_call("find_order", f"call_{number}", order_id="A1001"))


@build_sturdy_agent.criterion(
    "tries the model three times, and only then the backup",
    examples=[{"faults": [500, 429]}],
    generate=lambda rng: {"faults": rng.choices([429, 500], k=rng.randint(3, 6))},
    count=1,
)
async def _retries_first(answer: Answer, faults: list[int]) -> None:
    agent = _Sturdy(answer, [*faults, "From the model."])
    try:
        reply = await agent.turn()
    except Exception as error:
        if not hasattr(error, "status_code"):
            raise
        raise Wrong("The provider's error ended the run, and the backup was not asked.") from error
    attempts = min(len(faults) + 1, 3)
    if len(agent.to_model) == 1 and agent.to_backup:
        why = "The backup took over at the first fault. Retry 429 and 500, inside the fallback."
    else:
        why = "The model gets three attempts in all: the first, and two retries."
    expect(len(agent.to_model), attempts, why, show="attempts: {}".format)
    expected = "From the backup." if len(faults) >= 3 else "From the model."
    expect(reply, expected, "The reply is that of the first attempt that succeeds.")


@build_sturdy_agent.criterion("raises when the backup is down too")
async def _gives_up(answer: Answer) -> None:
    agent = _Sturdy(answer, [500] * 30, [500] * 30)
    try:
        reply = await agent.turn()
    except Exception as error:
        if isinstance(error, Wrong) or not agent.to_model:
            raise
        if agent.to_backup:
            why = "Even when the backup fails too, model is tried just three times."
            return expect(len(agent.to_model), 3, why, show="attempts: {}".format)
        raise Wrong("The provider's error ended the run, and the backup was not asked.") from error
    raise Wrong("With both models down, the run must raise.", got=describe(reply))


@build_sturdy_agent.criterion("shows the model a ToolException, and hides any other error")
async def _explains(answer: Answer) -> None:
    kinds = [
        ToolException(f"{PADDING}\nGive a number."),
        _NoSuchOrder("No such order."),
        *outages(),
    ]
    errors = {f"A100{number}": error for number, error in enumerate(kinds)}
    calls = [tool_call("find_order", order, order_id=order) for order in errors]
    agent = _Sturdy(answer, [calling(*calls), "Sorry."], errors=errors)
    try:
        await agent.turn()
    except Exception as raised:
        if repr(raised) not in map(repr, kinds):  # asyncio makes a TimeoutError anew.
            raise
        why = "A tool's exception ended the run. Return text for every kind of exception."
        raise Wrong(why, given=f"the tool raises {raised!r}") from raised
    for order, error in errors.items():
        got = str(agent.thread.result(order).text)
        rows = {"given": f"the tool raises {describe(error)}", "got": describe(got)}
        if isinstance(error, ToolException):
            if not all(line in got for line in str(error).splitlines()):
                why = "A ToolException, or a subclass, is written for the model, so pass it all on."
                raise Wrong(why, **rows)
        elif got != _TOOL_DOWN:
            raise Wrong("Any other error may hold a secret. Give exactly TOOL_DOWN.", **rows)


@build_sturdy_agent.criterion("allows four replies in each turn")
async def _limits(answer: Answer) -> None:
    agent = _Sturdy(answer, [_look_up(number) for number in range(16)] + ["Done."] * 3)
    for why in (
        "A model that never stops calling tools gets exactly four replies in a turn.",
        "A later turn did not start afresh. The limit is for a run, not for the thread.",
    ):
        agent.to_model.clear()
        await agent.turn()
        expect(len(agent.to_model), 4, why, show="replies: {}".format)
        agent.thread.expect_saved(agent.saver)
        # Stands in for a long conversation, which any thread_limit would have stopped.
        await agent.thread.agent.aupdate_state(
            agent.thread.config, {"thread_model_call_count": 10**9}
        )
