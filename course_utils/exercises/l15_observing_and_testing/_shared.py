"""A fault in a model that does not come from the provider's client."""

from typing import Any

from langchain_core.callbacks import BaseCallbackHandler


class GatewayError(Exception):
    pass


class Failing(BaseCallbackHandler):
    """Among a model's callbacks, it makes the first `times` calls raise `GatewayError`."""

    raise_error = True

    def __init__(self, times: int) -> None:
        self.times = times

    def on_llm_end(self, *_: Any, **__: Any) -> None:
        if self.times:
            self.times -= 1
            raise GatewayError("The gateway is closed.")
