"""A help desk as a plain StateGraph. Each name in `faults` breaks one rule."""

import time
from contextlib import suppress
from uuid import uuid4

from langchain_core.messages import AIMessage, SystemMessage, ToolMessage
from langchain_core.messages.utils import count_tokens_approximately
from langchain_core.tools import tool
from langgraph.config import get_config
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, ToolRuntime
from langgraph.types import interrupt

PROMPT = SystemMessage("You are a company's IT help desk. Use your tools, and be brief.")


class State(MessagesState):
    who: str
    allowed: list
    approved_systems: list
    model_calls: int


def caller():
    return get_config()["configurable"]["langgraph_auth_user_id"]


def tools_of(office, faults, latest):
    def who(runtime):
        if "one_name_for_all" in faults:
            return latest["who"]
        return caller() if "acts_for_the_caller" in faults else runtime.state["who"]

    @tool
    def search_articles(query: str):
        """Search."""
        found = office.search(query)
        if "remembers_searches" in faults:
            found = latest.setdefault(query, found)
        if "cuts_articles" in faults:
            found = [it | {"text": it["text"][:500]} for it in found]
        found = [it for it in found if not it["it_only"] or "shows_all" in faults]
        most = 1 if "first_article_only" in faults else 3 if "top_three" in faults else None
        return {"articles": found[:most]}

    @tool
    def ticket_status(ticket_id: str, runtime: ToolRuntime):
        """Look up."""
        if "retries" in faults:
            with suppress(Exception):
                office.find_ticket(ticket_id)
        ticket = office.find_ticket(ticket_id)
        if "remembers_tickets" in faults:
            ticket = latest.setdefault(ticket_id, ticket)
        name = caller() if "looks_up_for_the_caller" in faults else who(runtime)
        if ticket and ticket["employee"] == name:
            return ticket["summary" if "gives_the_summary" in faults else "status"]
        return "Not yours." if ticket and "admits_it_exists" in faults else "Unknown."

    @tool
    def reset_password(runtime: ToolRuntime, employee: str = ""):
        """Reset."""
        name = employee if employee and "believes_the_model" in faults else who(runtime)
        office.send_text(name, office.reset_password(name))
        return "Sent."

    @tool
    def open_ticket(summary: str, runtime: ToolRuntime):
        """Open."""
        keys = {"random_key": uuid4(), "summary_as_key": summary, "daily_key": time.strftime("%F")}
        key = next((str(keys[it]) for it in faults if it in keys), runtime.tool_call_id)
        key += runtime.tool_call_id * ("daily_key" in faults)
        return office.open_ticket(
            who(runtime), summary[:80] if "titles" in faults else summary, key
        )

    @tool
    def request_access(system: str, runtime: ToolRuntime):
        """Grant."""
        if "asks_in_the_tool_node" in faults and system == "vault":
            interrupt({"employee": who(runtime), "system": system})
        if runtime.tool_call_id not in runtime.state["allowed"]:
            return "Granted." if "hides_a_refusal" in faults else "Refused."
        with suppress(Exception if "hides_a_failed_grant" in faults else ()):
            office.grant(who(runtime), system)
        return "Granted."

    return [search_articles, ticket_status, reset_password, open_ticket, request_access]


def prompt_for(messages, faults):
    answered = {getattr(message, "tool_call_id", None) for message in messages}
    turns = []
    for message in messages:
        if message.type == "human":
            turns.append([])
        turns[-1].append(message)
        for call in getattr(message, "tool_calls", []):
            if call["id"] not in answered and "leaves_calls_open" not in faults:
                turns[-1].append(ToolMessage("Dropped.", tool_call_id=call["id"]))
    if "cuts_anywhere" in faults:
        turns[:-1] = [[message] for turn in turns[:-1] for message in turn]
    fewest = 0 if "trims_the_latest_turn" in faults else 1
    end = None if {"trims_the_latest_turn", "counts_the_latest_turn"} & set(faults) else -1

    def size(messages):
        if "counts_only_text" in faults:
            return sum(len(message.text) // 4 + 5 for message in messages)
        return count_tokens_approximately(messages)

    if "cuts_results" in faults:
        turns[-1] = [
            it.model_copy(update={"content": it.text[:2000]}) if it.type == "tool" else it
            for it in turns[-1]
        ]
    count = len(turns)
    while len(turns) > fewest and size(sum(turns[:end], [])) > 1000:
        if "counts_turns" in faults and len(turns) <= 3:
            break
        del turns[-2 if "keeps_the_oldest" in faults else 0]
    is_lost = "no_prompt" in faults or ("trims_the_prompt" in faults and len(turns) < count)
    return [PROMPT] * (not is_lost) + sum(turns, [])


def desk(*faults, most_calls=5):
    def build(model, office, saver):
        latest = {}
        tools = tools_of(office, faults, latest)

        def begin(state):
            latest["who"] = caller()
            used = state.get("model_calls", 0) * ("counts_for_ever" in faults)
            return {"who": caller(), "model_calls": used}

        def think(state):
            if state["model_calls"] >= most_calls:
                return {
                    "messages": [AIMessage("Please ring us.")] * ("stops_silently" not in faults)
                }
            reply = model.bind_tools(tools).invoke(prompt_for(state["messages"], faults))
            used = len(reply.tool_calls) if "counts_tool_calls" in faults else 1
            return {"messages": [reply], "model_calls": state["model_calls"] + used}

        def is_allowed(state, system):
            try:
                if not office.needs_approval(system) and "always_asks" not in faults:
                    return True
            except Exception:
                return "fails_open" in faults
            if "asks_in_the_tool_node" in faults and system == "vault":
                return False
            if "remembers_approvals" in faults and system in state.get("approved_systems", []):
                return True
            action = "reject"
            with suppress(Exception if "catches_the_pause" in faults else ()):
                action = interrupt({"employee": state["who"], "system": system})["action"]
            return action != "reject" if "grants_unless_rejected" in faults else action == "approve"

        def review(state):
            calls = [it for it in state["messages"][-1].tool_calls if "system" in it["args"]]
            calls = [it for it in calls if is_allowed(state, it["args"]["system"])]
            systems = [it["args"]["system"] for it in calls]
            if "approves_by_system" in faults:
                calls = [
                    it
                    for it in state["messages"][-1].tool_calls
                    if it["args"].get("system") in systems
                ]
            return {"allowed": [it["id"] for it in calls], "approved_systems": systems}

        def route(state):
            return "review" if getattr(state["messages"][-1], "tool_calls", None) else END

        handlers = {"quotes_errors": True, "lets_errors_out": False, "hides_errors": "Unknown."}
        on_error = next((handlers[it] for it in faults if it in handlers), "It failed.")
        builder = StateGraph(State).add_sequence([begin, think]).add_edge(START, "begin")
        builder.add_sequence([review, ("tools", ToolNode(tools, handle_tool_errors=on_error))])
        builder.add_conditional_edges("think", route).add_edge("tools", "think")
        return builder.compile(None if "no_saver" in faults else saver)

    return build
