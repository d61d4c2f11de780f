"""OpenAI's chat-completions format: what a provider refuses, and how it lays out a reply."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from course_utils.model.tokens import message_tokens, split_tokens, text_of

Json = dict[str, Any]

_STATUS_ERRORS = {
    401: ("The API key is not valid.", "invalid_request_error", "invalid_api_key"),
    429: ("Rate limit reached. Please try again later.", "requests", "rate_limit_exceeded"),
}


def error_body(message: str, kind: str, code: str | None, param: str | None = None) -> Json:
    return {"error": {"message": message, "type": kind, "param": param, "code": code}}


def status_error(status: int) -> Json:
    if status >= 500:
        return error_body("The server had an error. Please try again.", "server_error", None)
    refused = ("The request was refused.", "invalid_request_error", None)
    return error_body(*_STATUS_ERRORS.get(status, refused))


def refusal(body: Json, tokens: int, context_window: int) -> Json | None:
    """The body of the 400 that a provider gives this request, if it gives one."""
    messages, code = body["messages"], None
    problem = _broken_pairing(messages)
    if not messages:
        problem, code = "Invalid 'messages': empty array.", "empty_array"
    elif not problem and tokens > context_window:
        code = "context_length_exceeded"
        problem = (
            f"This model's maximum context length is {context_window} tokens. However, your "
            f"messages resulted in {tokens} tokens. Please reduce the length of the messages."
        )
    elif body.get("response_format") == {"type": "json_object"} and not any(
        "json" in text_of(message).lower() for message in messages
    ):
        problem = "'messages' must contain the word 'json' to use the 'json_object' format."
    return error_body(problem, "invalid_request_error", code, "messages") if problem else None


def _broken_pairing(messages: list[Json]) -> str | None:
    # Both texts are OpenAI's, so that a learner who meets them at work knows them.
    waiting: dict[str, None] = {}
    for message in messages:
        if message["role"] == "tool":
            if message.get("tool_call_id") not in waiting:
                return (
                    "Invalid parameter: messages with role 'tool' must be a response to a "
                    "preceding message with 'tool_calls'."
                )
            del waiting[message["tool_call_id"]]
        elif waiting:
            break
        else:
            waiting = dict.fromkeys(call["id"] for call in message.get("tool_calls") or ())
    if not waiting:
        return None
    return (
        "An assistant message with 'tool_calls' must be followed by tool messages responding to "
        "each 'tool_call_id'. The following tool_call_ids did not have response messages: "
        + ", ".join(map(str, waiting))
    )


@dataclass
class Completion:
    """One reply, which can be laid out whole or as a stream of chunks."""

    id: str
    model: str
    message: Json
    finish_reason: str
    prompt_tokens: int

    def usage(self) -> Json:
        written = message_tokens(self.message)
        return {
            "prompt_tokens": self.prompt_tokens,
            "completion_tokens": written,
            "total_tokens": self.prompt_tokens + written,
        }

    def whole(self) -> Json:
        choice = self._choice(self.finish_reason, message=self.message)
        return self._envelope("chat.completion", [choice]) | {"usage": self.usage()}

    def chunks(self, with_usage: bool) -> Iterator[tuple[Json, bool]]:
        """Each chunk, and whether it carries a token."""
        opening = None if self.message["content"] is None else ""
        yield self._chunk({"role": "assistant", "content": opening}), False
        for token in split_tokens(text_of(self.message)):
            yield self._chunk({"content": token}), True
        for index, call in enumerate(self.message.get("tool_calls", ())):
            head = call | {"index": index, "function": call["function"] | {"arguments": ""}}
            yield self._chunk({"tool_calls": [head]}), True
            for token in split_tokens(call["function"]["arguments"]):
                fragment = {"index": index, "function": {"arguments": token}}
                yield self._chunk({"tool_calls": [fragment]}), True
        yield self._chunk({}, self.finish_reason), False
        if with_usage:
            yield self._envelope("chat.completion.chunk", []) | {"usage": self.usage()}, False

    def token_chunks(self) -> int:
        """How many of `chunks` carry a token."""
        calls = [call["function"]["arguments"] for call in self.message.get("tool_calls", ())]
        return len(calls) + sum(len(split_tokens(it)) for it in [text_of(self.message), *calls])

    def _chunk(self, delta: Json, finish_reason: str | None = None) -> Json:
        return self._envelope("chat.completion.chunk", [self._choice(finish_reason, delta=delta)])

    def _choice(self, finish_reason: str | None, **content: Json) -> Json:
        return {"index": 0, **content, "logprobs": None, "finish_reason": finish_reason}

    def _envelope(self, kind: str, choices: list[Json]) -> Json:
        return {
            "id": self.id,
            "object": kind,
            "created": 0,
            "model": self.model,
            "choices": choices,
        }
