import re

from langchain_core.messages import SystemMessage
from langgraph.graph import END, START, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, interrupt

from tests.answers.capstone import State, after_the_real_results, summary_node, tools_with
from tests.catalogue import right, wrong


def explain(error: LookupError | ConnectionError):
    return "That did not work."


def agent(model, shop, saver, approves="approve".__eq__, close=after_the_real_results, **slips):
    """Routes with Command, and notes the orders in the node that calls the model."""
    tools = tools_with(shop)

    async def reply(state):
        last = state["messages"][-1]
        new = re.findall(r"A[0-9]{4}", last.text) if last.type == "human" else []
        system = SystemMessage(f"{state.get('summary')} {state['orders'] + new}")
        bound, prompt = model.bind_tools(tools), [system, *close(state["messages"])]
        message = bound.invoke(prompt) if slips.get("blocks") else await bound.ainvoke(prompt)
        too_long = len(state["messages"]) >= slips.get("most", 8)
        goto = "ask" if message.tool_calls else "tidy" if too_long else END
        return Command(update={"messages": message, "orders": new}, goto=goto)

    def ask(state):
        calls = state["messages"][-1].tool_calls
        refunds = [c for c in calls if c["name"] == "refund_order" or slips.get("asks_always")]
        return {"approved": [c["id"] for c in refunds if approves(interrupt(c["args"])["action"])]}

    builder = StateGraph(State).add_node(reply).add_node("tidy", summary_node(model))
    run_tools = ToolNode(tools, handle_tool_errors=slips.get("handler", explain))
    builder.add_sequence([ask, ("tools", run_tools)])
    return builder.add_edge(START, "reply").add_edge("tools", "reply").compile(saver)


@right("build_capstone_agent")
def with_commands(*parts):
    return agent(*parts)


@wrong("build_capstone_agent", "Only the action approve")
def pays_unless_rejected(*parts):
    return agent(*parts, approves="reject".__ne__)


@wrong("build_capstone_agent", "open call reached the model")
def sends_the_raw_history(*parts):
    return agent(*parts, close=list)


@wrong("build_capstone_agent", "Only a refund needs")
def asks_about_everything(*parts):
    return agent(*parts, asks_always=True)


@wrong("build_capstone_agent", "more than MAX_MESSAGES")
def summarizes_one_early(*parts):
    return agent(*parts, most=7)


@wrong("build_capstone_agent", "cannot stop invoke")
def blocks(*parts):
    return agent(*parts, blocks=True)


@wrong("build_capstone_agent", "A bug in a tool")
def handles_every_error(*parts):
    return agent(*parts, handler=True)
