"""The real model, and a scripted one for tests."""

import os
from typing import Any, Self
from uuid import uuid4

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_openai import ChatOpenAI

NO_MODEL = "No model is set up. Fill in DESK_MODEL, DESK_BASE_URL and DESK_API_KEY in .env."


def real_model() -> ChatOpenAI | None:
    """None if no setting names one."""
    settings = [os.environ.get(f"DESK_{name}") for name in ("MODEL", "BASE_URL", "API_KEY")]
    if not any(settings):
        return None
    if not all(settings):
        raise ValueError(NO_MODEL)
    model, base_url, api_key = settings
    return ChatOpenAI(
        model=model,
        base_url=base_url,
        api_key=api_key,
        timeout=60,
        # OpenAI's newer models need this for tools, and most other providers lack it.
        use_responses_api=base_url.startswith("https://api.openai.com/") or None,
    )


class ScriptedModel(BaseChatModel):
    """Answers a person with `calls`, or else with `text`. Repeats the results of its calls."""

    calls: list[dict[str, Any]] = []
    text: str = NO_MODEL

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: Any, **options: Any) -> Self:
        return self

    def _generate(self, messages: list[BaseMessage], *args: Any, **options: Any) -> ChatResult:
        if messages[-1].type == "tool":
            reply = AIMessage(" ".join(it.text for it in messages if it.type == "tool"))
        elif self.calls:
            reply = AIMessage("", tool_calls=[it | {"id": str(uuid4())} for it in self.calls])
        else:
            reply = AIMessage(self.text)
        return ChatResult(generations=[ChatGeneration(message=reply)])
