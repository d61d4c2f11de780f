from typing import Any

from langchain_core.tools import BaseTool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

from course_utils.checking import Answer, Exercise, Wrong, describe, expect, expect_type
from course_utils.checking.kit.calls import calling, tool_call
from course_utils.checking.kit.graphs import on_thread, run
from course_utils.exercises.l24_your_own_agent._desk import someone
from course_utils.exercises.l24_your_own_agent._office import PASSWORD, SECRET, Office

build_reset_tool = Exercise(
    "build_reset_tool",
    hints=[
        "A docstring and a result are only words to a model. What can it choose, and what does it "
        "get to read?",
        "Remove the parameter `employee`, the `try`, and the password in the result.",
    ],
)


class _Outage(ConnectionError, TimeoutError, RuntimeError, ValueError, KeyError):
    """An error of every common family, so that one failure finds any narrow `except`."""


class _State(MessagesState):
    employee: str


def _tool(answer: Answer, office: Office) -> BaseTool:
    reset = expect_type(answer(office, lambda runtime: runtime.state["employee"]), BaseTool)  # type: ignore[type-abstract]
    expect(reset.name, "reset_password", "The model will call the tool by this name.")
    return reset


def _use(reset: BaseTool, employee: str) -> Any:
    builder = StateGraph(_State).add_node(ToolNode([reset])).add_edge(START, "tools")
    inputs = {"messages": [calling(tool_call(reset.name))], "employee": employee}
    return run(builder.compile(), inputs, on_thread(langgraph_auth_user_id="ida"))["messages"][-1]


@build_reset_tool.criterion("resets only the employee's own password", generate=someone, count=1)
def _own_password(answer: Answer, employee: str) -> None:
    office = Office()
    reset = _tool(answer, office)
    why = "The model can choose whose password is reset. Give it no parameter at all."
    expect(list(reset.args), [], why)
    for name in (employee, "Kim.Li"):
        office.log.clear()
        _use(reset, name)
        why = "Reset once and send one text, both for employee_of(runtime)."
        expect(office.log, [f"reset for {name}", f"text to {name}"], why)


@build_reset_tool.criterion("gives the password to the phone, and to nobody else")
def _keeps_the_secret(answer: Answer) -> None:
    office = Office()
    result = _use(_tool(answer, office), "kim")
    if any(part in repr(result.content).lower() for part in SECRET.split("-")) or SECRET in repr(
        result
    ):
        why = "The password is in the result, which the model and the saver both get."
        raise Wrong(why, got=describe(result))
    if not any(PASSWORD in text for text in office.texts):
        raise Wrong("No text message holds the new password.", texts=describe(office.texts))
    if result.text in ("", "null"):
        raise Wrong("Return a sentence, so that the model can say what happened.")


@build_reset_tool.criterion(
    "lets a failure through", examples=[{"failing": "send_text"}, {"failing": "reset_password"}]
)
def _fails_aloud(answer: Answer, failing: str) -> None:
    office = Office()
    reset = _tool(answer, office)
    office.failing[failing] = outage = _Outage("The office did not answer.")
    try:
        result = _use(reset, "kim")
    except Exception as error:
        if outage not in (error, error.__cause__, error.__context__):
            raise
    else:
        why = "The office failed, and the tool returned as if all were well. Let it raise."
        raise Wrong(why, raised=repr(outage), got=describe(result))
    expect(
        office.raised, [failing], "A call that failed was tried again. Raise at the first error."
    )
