import openai
from langgraph.errors import NodeTimeoutError

from tests.catalogue import right, wrong

LOST = (TimeoutError, NodeTimeoutError, ConnectionError, openai.APIConnectionError)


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


@wrong("is_transient", "Name it too")
def gives_up_on_a_slow_node(error):
    return by_openai_class(error) and not isinstance(error, NodeTimeoutError)


@wrong("is_transient", "not on the list")
def follows_the_cause(error):
    return by_openai_class(error) or by_openai_class(error.__cause__)


@wrong("is_transient", "from 500 up")
def only_above_500(error):
    return by_openai_class(error) and getattr(error, "status_code", 0) != 500
