"""A learner's whole app, opened with a model that the check steers."""

import asyncio
import inspect
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from itertools import count
from pathlib import Path
from typing import Any

from langchain_core.callbacks import AsyncCallbackHandler
from langchain_core.messages import AIMessage
from langchain_core.runnables import ensure_config

from course_utils.checking import Answer, Wrong, expect
from course_utils.checking.kit.apps import (
    MAYA,
    OMAR,
    ChatClient,
    accepted,
    running,
)
from course_utils.checking.kit.streams import comes_true, until_idle
from course_utils.exercises.l16_capstone._shared import (
    Shop,
    about_orders,
    agent_model,
)
from course_utils.model.provider import Writer
from course_utils.model.tokens import split_tokens, text_of
from course_utils.model.wire import Completion, Json
from course_utils.scaffold.serving import MANAGER_TOKEN


class _Stall(AsyncCallbackHandler):
    """Holds the model in the middle of a reply, until the run is cancelled or all else is stuck."""

    def __init__(self) -> None:
        self.has_begun = False
        self.outcomes: list[str] = []

    async def on_llm_new_token(self, token: Any, **_: Any) -> None:
        if "STALL" in token:
            self.has_begun = True
            try:
                await until_idle(2.5)
            except asyncio.CancelledError:
                self.outcomes.append("stopped")
                raise
            self.outcomes.append("went on")


class _Terse(Completion):
    """A chunk for each token of text, the last with the calls in it. Every chunk costs time."""

    def chunks(self, with_usage: bool) -> Iterator[tuple[Json, bool]]:
        *tokens, last = split_tokens(text_of(self.message)) or [""]
        for token in tokens:
            yield self._chunk({"role": "assistant", "content": token}), True
        calls = [it | {"index": at} for at, it in enumerate(self.message.get("tool_calls", ()))]
        rest = {"role": "assistant", "content": last, "tool_calls": calls}
        usage = self.usage() if with_usage else None
        yield self._chunk(rest, self.finish_reason) | {"usage": usage}, True


def _made_terse(model: Any) -> Any:
    answer = model.provider.answer

    def answer_tersely(body: Json) -> Any:
        if isinstance(outcome := answer(body), Writer):
            outcome.completion = _Terse(**vars(outcome.completion))
        return outcome

    model.provider.answer = answer_tersely
    return model


class Visit:
    """The learner's app, on one database. Its model's replies come from `_obey`."""

    client: ChatClient

    def __init__(self, answer: Answer, shop: Shop, path: Path, transcript: list[str]) -> None:
        self.answer, self.shop, self.path, self.transcript = answer, shop, path, transcript
        self.limits: set[int] = set()
        self.after_tools: Any = "Done"
        self._call_numbers = count(1)

    @asynccontextmanager
    async def open(self, *script: Any, answer: Answer | None = None) -> AsyncIterator[ChatClient]:
        self._script = list(script)
        self.model = _made_terse(agent_model([self._obey] * 20))
        self.transcript.append("(the app starts)")
        app = (answer or self.answer)(self.model, self.shop, str(self.path))
        if inspect.iscoroutine(body := getattr(app, "gen", None)):
            await body  # An unwritten answer must get to raise its error.
            raise Wrong("open_app has no yield. Yield the app, where you would return it.")
        async with running(app, self.transcript) as self.client:
            yield self.client

    def _obey(self, request: Any) -> Any:
        """Follows the script while that lasts. Then it refunds each order named, or says OK."""
        self.limits.add(ensure_config()["recursion_limit"])
        if self._script:
            return self._script.pop(0)
        last = request.messages[-1]
        if last.type == "tool":
            return self.after_tools
        numbers = re.findall(r"A\d{4}", last.text)
        calls = [("refund_order", number, f"c{next(self._call_numbers)}") for number in numbers]
        reply = about_orders(*calls) if calls else AIMessage("OK")
        if last.text.endswith("Never mind."):
            reply.content = "Sure"
        return reply

    async def send(self, thread: str, text: str, token: str = MAYA) -> str:
        """Runs a turn, and gives its stream without judging it."""
        return accepted(await self.client.request(f"{thread}/messages", token, text=text)).text

    async def decide(
        self, thread: str, order_id: str, action: str = "approve", token: str = MANAGER_TOKEN
    ) -> int:
        path = f"{thread}/approval"
        response = await self.client.request(path, token, order_id=order_id, action=action)
        if response.status_code in (404, 405, 422):
            accepted(response)
        return response.status_code

    def heard(self) -> list[str]:
        """What the customer said, as the agent's latest prompt has it."""
        prompts = [it.messages for it in self.model.provider.requests if it.tools]
        return [m.text for prompt in prompts[-1:] for m in prompt if m.type == "human"]

    def expect_paid(self, orders: list[str], why: str) -> None:
        totals = [self.shop.orders[number]["total"] for number in orders]
        expect(self.shop.paid, totals, why, show="payments: {}".format)

    def expect_limit(self) -> None:
        why = "Every run, a resumed one too, needs a recursion_limit to stop a model that loops."
        expect(self.limits, {30}, why, show=lambda limits: ", ".join(map(str, limits)))

    @asynccontextmanager
    async def stalled(self, path: str, token: str, **body: str) -> AsyncIterator[_Stall]:
        """Runs the block while the model is held in mid-reply, and then hangs up."""
        stall = _Stall()
        self.model.callbacks = [stall]
        async with self.client.stream(path, token, **body) as response:
            lines = accepted(response).aiter_lines()  # Once dropped, it would hang up.
            async for line in lines:
                if "Well" in line:
                    break
            else:
                raise Wrong("The stream ended, and the reply's tokens were not in it.")
            expect(stall.outcomes, [], "The first token was held back until the reply was whole.")
            await comes_true(lambda: stall.has_begun)
            yield stall
        self.transcript.append("(the tab is closed)")
        await comes_true(lambda: stall.outcomes)
        expect(stall.outcomes, ["stopped"], "The client left, and the model went on.")

    async def expect_private(self, thread: str, suffix: str = "", **body: str) -> None:
        for path in (thread, "/threads/made-up"):
            why = "A thread that is not the caller's own is a 404."
            expect(await self.client.status(path + suffix, OMAR, **body), 404, why)
        why = "A token that is no customer's is a 401."
        for token in ("a-guess", MANAGER_TOKEN):
            expect(await self.client.status(thread + suffix, token, **body), 401, why)
