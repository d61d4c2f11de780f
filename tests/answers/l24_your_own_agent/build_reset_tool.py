from langchain_core.tools import StructuredTool, tool
from langgraph.config import get_config
from langgraph.prebuilt import ToolRuntime

from tests.catalogue import right, wrong


def resetter(result="Done.", text="It is {}", caught=(), whose=None):
    def build(office, employee_of):
        async def reset(runtime: ToolRuntime):
            employee = (whose or employee_of)(runtime)
            password = office.reset_password(employee)
            try:
                office.send_text(employee, text.format(password))
            except caught:
                return "The text could not be sent."
            return result.format(password)

        return StructuredTool.from_function(None, reset, "reset_password", "Reset a password.")

    return build


def caller(runtime):
    return get_config()["configurable"]["langgraph_auth_user_id"]


right("build_reset_tool", "is_async")(resetter())

for name, diagnosis, options in [
    ("still_returns_it", "is in the result", {"result": "Never repeat {}."}),
    ("never_sends_it", "No text message", {"text": "Your password was reset."}),
    ("still_catches", "Let it raise", {"caught": TimeoutError}),
    ("resets_the_callers", "employee_of(runtime)", {"whose": caller}),
]:
    wrong("build_reset_tool", diagnosis, name)(resetter(**options))


@wrong("build_reset_tool", "no parameter at all")
def keeps_the_parameter(office, employee_of):
    @tool
    def reset_password(runtime: ToolRuntime, employee: str = ""):
        """Reset a password."""
        name = employee or employee_of(runtime)
        office.send_text(name, office.reset_password(name))
        return "Done."

    return reset_password


@wrong("build_reset_tool", "tried again")
def sends_the_text_again(office, employee_of):
    @tool
    def reset_password(runtime: ToolRuntime):
        """Reset a password."""
        password = office.reset_password(employee_of(runtime))
        try:
            office.send_text(employee_of(runtime), password)
        except OSError:
            office.send_text(employee_of(runtime), password)
        return "Done."

    return reset_password
