import asyncio
from types import SimpleNamespace

from langchain_core.messages import ToolMessage
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import interrupt

from tests.catalogue import harmless, right, wrong

_RESULTS = "return {{'messages': list(map(carry_out, calls, decisions{}))}}"
for _option in ("", ", strict=False"):
    harmless(
        "build_careful_agent",
        _RESULTS.format(", strict=True") + " => " + _RESULTS.format(_option),
        "Each call has one decision.",
    )

DECLINED = "The manager declined this."


def loop(model, saver, *nodes):
    builder = StateGraph(MessagesState).add_sequence(list(nodes))
    builder.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    builder.add_conditional_edges("model", tools_condition, {"tools": nodes[0][0], END: END})
    return builder.add_edge(START, "model").add_edge(nodes[-1][0], "model").compile(saver)


@right("build_careful_agent")
def reviews_then_uses_tool_node(model, tools, guarded, saver):
    def review(state):
        message, calls, refusals = state["messages"][-1], [], []
        for call in message.tool_calls:
            decision = interrupt(call) if call["name"] in guarded else {"action": "approve"}
            calls.append(call | {"args": call["args"] | decision.get("args", {})})
            if decision["action"] not in ("approve", "edit"):
                refusals.append(ToolMessage(DECLINED, tool_call_id=call["id"], status="error"))
        return {"messages": [message.model_copy(update={"tool_calls": calls}), *refusals]}

    def run(state):
        message = next(m for m in reversed(state["messages"]) if m.type == "ai")
        answered = {m.tool_call_id for m in state["messages"] if m.type == "tool"}
        calls = [call for call in message.tool_calls if call["id"] not in answered]
        return ToolNode(tools).invoke(calls) if calls else None

    return loop(model.bind_tools(tools), saver, ("review", review), ("run", run))


def careful(
    model, tools, guarded, saver, gather=list, edit=dict.__or__, refusals=True, ask=interrupt
):
    def decide(call):
        return call, ask(call) if call["name"] in guarded else {"action": "approve"}

    def run(state):
        results = []
        for call, decision in gather(map(decide, state["messages"][-1].tool_calls)):
            if decision["action"] == "edit":
                call = call | {"args": edit(call["args"], decision["args"])}
            if decision["action"] in ("approve", "edit"):
                results.append(next(t for t in tools if t.name == call["name"]).invoke(call))
            elif refusals:
                results.append(ToolMessage(DECLINED, tool_call_id=call["id"]))
        return {"messages": results}

    return loop(model.bind_tools(tools), saver, ("run", run))


@wrong("build_careful_agent", "Ask every question first")
def asks_as_it_goes(model, tools, guarded, saver):
    return careful(model, tools, guarded, saver, gather=iter)


@wrong("build_careful_agent", "needs its ToolMessage too")
def skips_a_declined_call(model, tools, guarded, saver):
    return careful(model, tools, guarded, saver, refusals=False)


@wrong("build_careful_agent", "merge it into the rest")
def replaces_all_arguments(model, tools, guarded, saver):
    return careful(model, tools, guarded, saver, edit=lambda old, new: new)


@wrong("build_careful_agent", "not the manager's")
def ignores_the_edit(model, tools, guarded, saver):
    return careful(model, tools, guarded, saver, edit=lambda old, new: new | old)


@wrong("build_careful_agent", "paused once too often")
def guards_refunds_by_name(model, tools, guarded, saver):
    return careful(model, tools, guarded | {"refund"}, saver)


@right("build_careful_agent")
def with_async_nodes(model, tools, guarded, saver):
    by_name = {each.name: each for each in tools}

    async def carry_out(call, decision):
        if decision["action"] not in ("approve", "edit"):
            return ToolMessage(DECLINED, tool_call_id=call["id"])
        call["args"].update(decision.get("args", {}))
        return await by_name[call["name"]].ainvoke(call)

    async def run(state):
        calls = state["messages"][-1].tool_calls
        decisions = [interrupt(c) if c["name"] in guarded else {"action": "approve"} for c in calls]
        return {"messages": await asyncio.gather(*map(carry_out, calls, decisions, strict=True))}

    return loop(model.bind_tools(tools), saver, ("run", run))


@wrong("build_careful_agent", "follows its own answer")
def files_answers_by_name_and_arguments(model, tools, guarded, saver):
    def gather(decided):
        decided = list(decided)
        filed = {(call["name"], str(call["args"])): decision for call, decision in decided}
        return [(call, filed[call["name"], str(call["args"])]) for call, _ in decided]

    return careful(model, tools, guarded, saver, gather=gather)


@wrong("build_careful_agent", "even 0 or None")
def takes_zero_for_no_edit(model, tools, guarded, saver):
    def edit(old, new):
        return {name: new.get(name) or value for name, value in old.items()}

    return careful(model, tools, guarded, saver, edit=edit)


def remembering(name_of):
    filed = {}

    def ask(call):
        if name_of(call) not in filed:
            filed[name_of(call)] = interrupt(call)
        return filed[name_of(call)]

    return ask


@wrong("build_careful_agent", "no question of its own")
def asks_once_about_equal_calls(*parts):
    return careful(*parts, ask=remembering(lambda call: str(call["args"])))


@wrong("build_careful_agent", "follows its own answer")
def skips_a_question_that_it_remembers(*parts):
    return careful(*parts, ask=remembering(lambda call: call["id"]))


@wrong("build_careful_agent", "Bind them")
def binds_nothing(model, tools, guarded, saver):
    return careful(SimpleNamespace(bind_tools=lambda tools: model), tools, guarded, saver)


@wrong("build_careful_agent", "that the model left out")
def edits_only_what_the_model_gave(*parts):
    return careful(*parts, edit=lambda old, new: {key: new.get(key, old[key]) for key in old})


@wrong("build_careful_agent", "that the model left out")
def drops_an_edit_to_none(model, tools, guarded, saver):
    def edit(args, changes):
        return args | {key: value for key, value in changes.items() if value is not None}

    return careful(model, tools, guarded, saver, edit=edit)


@wrong("build_careful_agent", "the whole conversation")
def sends_only_recent_messages(model, tools, guarded, saver):
    bound = model.bind_tools(tools)
    forgetful = SimpleNamespace(invoke=lambda messages: bound.invoke(messages[-20:]))
    return careful(SimpleNamespace(bind_tools=lambda _: forgetful), tools, guarded, saver)


@wrong("build_careful_agent", "paused once too often")
def guards_by_part_of_a_name(model, tools, guarded, saver):
    names = {each.name for each in tools if any(name in each.name for name in guarded)}
    return careful(model, tools, names, saver)
