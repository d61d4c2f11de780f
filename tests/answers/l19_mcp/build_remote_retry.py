from langchain.agents.middleware import AgentMiddleware, ToolRetryMiddleware, wrap_tool_call
from langchain_core.messages import ToolMessage

from tests.catalogue import right, wrong


def is_error(result):
    return isinstance(result, ToolMessage) and result.status == "error"


class Retry(AgentMiddleware):
    def __init__(self, safe, attempts, failed=is_error):
        self.safe, self.attempts, self.failed = safe, attempts, failed

    async def awrap_tool_call(self, request, handler, tried=1):
        result = await handler(request)
        if self.failed(result) and request.tool_call["name"] in self.safe and tried < self.attempts:
            return await self.awrap_tool_call(request, handler, tried + 1)
        return result


right("build_remote_retry", "a_class")(Retry)


@wrong("build_remote_retry", "read the result's status")
def stock_retry(safe, attempts):
    return ToolRetryMiddleware(max_retries=attempts - 1, tools=list(safe), initial_delay=0)


@wrong("build_remote_retry", "times at most")
def one_too_many(safe, attempts):
    return Retry(safe, attempts + 1)


@wrong("build_remote_retry", "not in safe")
def retries_everything(safe, attempts):
    return Retry(safe | {"find_a_van"}, attempts)


@wrong("build_remote_retry", "must be async")
def sync_wrapper(safe, attempts):
    return wrap_tool_call(lambda request, handler: handler(request))


@wrong("build_remote_retry", "as it came")
def own_apology(safe, attempts):
    @wrap_tool_call
    async def retry(request, handler):
        result = await Retry(safe, attempts).awrap_tool_call(request, handler)
        sorry = ToolMessage("Sorry.", tool_call_id=request.tool_call["id"])
        return sorry if is_error(result) else result

    return retry


@wrong("build_remote_retry", "Leave out the try")
def keeps_the_try(safe, attempts):
    @wrap_tool_call
    async def retry(request, handler):
        try:
            return await Retry(safe, attempts).awrap_tool_call(request, handler)
        except Exception:
            return await handler(request)

    return retry


@wrong("build_remote_retry", "which has no status")
def expects_a_message(safe, attempts):
    return Retry(safe, attempts, lambda result: result.status == "error")


@wrong("build_remote_retry", "request.tool is None")
def asks_the_tool_for_its_name(safe, attempts):
    @wrap_tool_call
    async def retry(request, handler):
        if request.tool.name not in safe:
            return await handler(request)
        return await Retry(safe, attempts).awrap_tool_call(request, handler)

    return retry


@wrong("build_remote_retry", "A Command has no status")
def retries_all_but_success(safe, attempts):
    return Retry(safe, attempts, lambda result: getattr(result, "status", None) != "success")


@wrong("build_remote_retry", "not in safe")
def matches_the_end_of_a_name(safe, attempts):
    @wrap_tool_call
    async def retry(request, handler):
        name = request.tool_call["name"]
        names = {name} if name.endswith(tuple(safe)) else set()
        return await Retry(names, attempts).awrap_tool_call(request, handler)

    return retry


@wrong("build_remote_retry", "not in safe")
def takes_no_names_for_all(safe, attempts):
    return Retry(safe or {"find_a_van"}, attempts)
