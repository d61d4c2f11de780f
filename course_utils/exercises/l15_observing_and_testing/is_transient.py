from typing import Any

import httpx2
import openai
from langgraph.errors import GraphRecursionError, NodeTimeoutError

from course_utils.checking import Answer, Exercise, expect, expect_type

is_transient = Exercise(
    "is_transient",
    hints=[
        "Only an `openai.APIStatusError` has a `status_code`, so test for that class first.",
        "`isinstance(error, (A, B, C))` is true for subclasses too; `type(error) in ...` is not.",
    ],
    errors={"no attribute '(status_)?code'": "Not every error has a code. Test its class first."},
)


class _OurOwnError(Exception):
    status_code, code = 503, None


class _SlowWarehouse(TimeoutError):
    pass


def _caused_by_a_timeout(error: Exception) -> Exception:
    error.__cause__ = error.__context__ = TimeoutError()
    return error


_REQUEST = httpx2.Request("POST", "http://offline.invalid")
_ERRORS: dict[str, tuple[Exception, bool]] = {
    "TimeoutError": (TimeoutError(), True),
    "a subclass of TimeoutError": (_SlowWarehouse(), True),
    "BrokenPipeError": (BrokenPipeError(), True),
    "RuntimeError, raised from a TimeoutError": (
        _caused_by_a_timeout(RuntimeError("Connection timeout: it timed out.")),
        False,
    ),
    "httpx2.ReadTimeout": (httpx2.ReadTimeout("No reply."), False),
    "GraphRecursionError": (GraphRecursionError(), False),
    "ConnectionError": (ConnectionError(), True),
    "ConnectionResetError": (ConnectionResetError(), True),
    "openai.APIConnectionError": (openai.APIConnectionError(request=_REQUEST), True),
    "openai.APITimeoutError": (openai.APITimeoutError(_REQUEST), True),
    "NodeTimeoutError": (NodeTimeoutError("agent", 31, kind="run", run_timeout=30), True),
    "KeyError": (KeyError("order_id"), False),
    "ValueError": (ValueError("500 is not a quantity"), False),
    "FileNotFoundError": (FileNotFoundError(), False),
    "openai.OpenAIError": (openai.OpenAIError("The API key is not set."), False),
    "openai.APIError": (openai.APIError("Bad reply.", _REQUEST, body=None), False),
    "Exception": (Exception(), False),
    "an error of our own, with a status_code of 503": (_OurOwnError(), False),
}


def _status_error(status_code: int, code: str | None = None) -> openai.APIStatusError:
    kinds: dict[int, Any] = {400: openai.BadRequestError, 429: openai.RateLimitError}
    kind = openai.InternalServerError if status_code >= 500 else openai.APIStatusError
    response = httpx2.Response(status_code, request=_REQUEST)
    return kinds.get(status_code, kind)("Refused.", response=response, body={"code": code})


@is_transient.criterion(
    "retries a server's error, and not our own",
    examples=[
        {"status_code": status}
        for status in (400, 401, 403, 404, 408, 409, 422, 425, 499, 500, 501, 503, 599)
    ],
    count=4,
    generate=lambda rng: {
        "status_code": rng.choice([rng.randint(430, 499), rng.randint(500, 599)])
    },
)
def _by_status(answer: Answer, status_code: int) -> None:
    verdict = expect_type(answer(_status_error(status_code)), bool)
    if status_code >= 500:
        expect(verdict, True, "Any status from 500 up is the server's fault, and may pass.")
    else:
        expect(verdict, False, "The same bad request will be refused again.")


@is_transient.criterion(
    "retries a 429 unless the quota is spent",
    examples=[
        {"code": code}
        for code in (None, "rate_limit_exceeded", "quota_per_minute", "insufficient_quota")
    ],
)
def _by_code(answer: Answer, code: str | None) -> None:
    verdict = answer(_status_error(429, code))
    if code == "insufficient_quota":
        expect(verdict, False, "This 429 means that the money has run out. Look at error.code.")
    else:
        expect(verdict, True, "An ordinary 429 passes if you wait.")
    why = "Only a 429 is judged by its code. Look at the status first."
    expect([answer(_status_error(status, code)) for status in (400, 503)], [False, True], why)


@is_transient.criterion(
    "retries lost connections, and not bugs", examples=[{"error": name} for name in _ERRORS]
)
def _by_class(answer: Answer, error: str) -> None:
    exception, transient = _ERRORS[error]
    if isinstance(exception, NodeTimeoutError):
        why = "NodeTimeoutError is not a subclass of TimeoutError. Name it too."
    elif transient:
        why = "This is one of the listed classes or a subclass of one, so it is retried."
    else:
        why = "An error that is not on the list is not retried."
    expect(answer(exception), transient, why)
