import json
from typing import Annotated

from langchain_core.messages import (
    AIMessage,
    HumanMessage,
    RemoveMessage,
    SystemMessage,
    get_buffer_string,
)
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.graph.message import REMOVE_ALL_MESSAGES, add_messages
from pydantic import BaseModel

from tests.answers._turns import joined, split
from tests.catalogue import right, wrong


class State(MessagesState):
    summary: str


def briefed(state):
    summary = state.get("summary")
    return [SystemMessage(f"So far: {summary}")] * bool(summary) + state["messages"]


def summarizer(
    model,
    max_messages,
    prompt=briefed,
    size=len,
    leaving=lambda messages: joined(split(messages)[:-1]),
    request=lambda earlier, old: [*old, HumanMessage(f"Extend this summary: {earlier}")],
    keep=lambda earlier, answer: answer.text,
    remove=lambda old: [RemoveMessage(message.id) for message in old],
    schema=State,
    checkpointer=None,
):
    """The usual graph, in which each argument is a place to go wrong."""

    def talk(state):
        return {"messages": model.invoke(prompt(state))}

    def fold(state):
        earlier, old = state.get("summary", ""), leaving(state["messages"])
        answer = model.invoke(request(earlier, old))
        return {"summary": keep(earlier, answer), "messages": remove(old)}

    builder = StateGraph(schema).add_node(talk).add_node(fold).add_edge(START, "talk")
    builder.add_conditional_edges(
        "talk", lambda state: "fold" if size(state["messages"]) > max_messages else END
    )
    return builder.compile(checkpointer)


@right("build_summarizer")
def always_makes_the_second_call(model, max_messages):
    return summarizer(model, max_messages)


@right("build_summarizer")
def with_a_saver_and_json(model, max_messages):
    def request(earlier, old):
        return json.dumps({"summary": earlier, "add": [message.text for message in old]})

    return summarizer(model, max_messages, request=request, checkpointer=InMemorySaver())


@right("build_summarizer")
def one_async_node_on_pydantic(model, max_messages):
    class Talk(BaseModel):
        messages: Annotated[list, add_messages]
        summary: str | None = None

    async def turn(state):
        notes = SystemMessage(f"Notes: {state.summary}")
        messages = [*state.messages, await model.ainvoke([*state.messages, notes])]
        if len(messages) <= max_messages:
            return {"messages": messages}
        answer = await model.ainvoke([notes, *messages, ("user", "Summarize.")])
        kept = [RemoveMessage(REMOVE_ALL_MESSAGES), *split(messages)[-1]]
        return {"messages": kept, "summary": answer.text.strip()}

    return StateGraph(Talk).add_node(turn).add_edge(START, "turn").compile()


@wrong("build_summarizer", "Part of the latest turn")
def keeps_the_last_two(model, max_messages):
    return summarizer(
        model, max_messages, leaving=lambda messages: messages[:-2], request=lambda *all: str(all)
    )


@wrong("build_summarizer", "not a fixed number of messages")
def sends_half_a_tool_round(model, max_messages):
    return summarizer(model, max_messages, leaving=lambda messages: messages[:-2])


@wrong("build_summarizer", "the rest stays in order")
def keeps_what_fits(model, max_messages):
    def leaving(messages):
        turns = split(messages)
        return joined(turns[: -2 if len(joined(turns[-2:])) <= max_messages else -1])

    return summarizer(model, max_messages, leaving=leaving)


@wrong("build_summarizer", "too soon")
def at_the_limit(model, max_messages):
    return summarizer(model, max_messages - 1)


@wrong("build_summarizer", "once the reply was added")
def counts_before_the_reply(model, max_messages):
    return summarizer(model, max_messages + 1)


@wrong("build_summarizer", "once the reply was added")
def results_do_not_count(model, max_messages):
    return summarizer(model, max_messages, size=lambda all: sum(m.type != "tool" for m in all))


@wrong("build_summarizer", "Nothing was removed")
def removes_nothing(model, max_messages):
    return summarizer(model, max_messages, remove=lambda old: [])


@wrong("build_summarizer", "not shown the earlier summary")
def starts_afresh(model, max_messages):
    return summarizer(model, max_messages, request=lambda earlier, old: [*old, "Summarize."])


@wrong("build_summarizer", "removed unread")
def hides_tool_results(model, max_messages):
    def request(earlier, old):
        return f"{earlier} {[message.text for message in old if message.type != 'tool']}"

    return summarizer(model, max_messages, request=request)


@wrong("build_summarizer", "removed unread")
def shows_only_the_end(model, max_messages):
    return summarizer(model, max_messages, request=lambda earlier, old: f"{earlier} {old[-10:]}")


@wrong("build_summarizer", "and nothing more")
def stores_the_message(model, max_messages):
    return summarizer(model, max_messages, keep=lambda earlier, answer: answer)


@wrong("build_summarizer", "and nothing more")
def piles_summaries_up(model, max_messages):
    return summarizer(model, max_messages, keep=lambda earlier, new: f"{earlier} {new.text}")


@wrong("build_summarizer", "did not become the summary")
def key_is_not_in_the_schema(model, max_messages):
    return summarizer(model, max_messages, schema=MessagesState)


@wrong("build_summarizer", "written without the summary")
def never_sends_it(model, max_messages):
    return summarizer(model, max_messages, prompt=lambda state: state["messages"])


@wrong("build_summarizer", "part of the talk")
def sends_it_as_the_customer(model, max_messages):
    return summarizer(model, max_messages, prompt=lambda s: [s.get("summary", ""), *s["messages"]])


@wrong("build_summarizer", "was stored in messages")
def inserts_it_into_the_state(model, max_messages):
    def prompt(state):
        state["messages"][:] = briefed(state)
        return state["messages"]

    return summarizer(model, max_messages, prompt=prompt)


@wrong("build_summarizer", "sent every message")
def replies_to_the_last_turn_only(model, max_messages):
    def prompt(state):
        return briefed(state | {"messages": split(state["messages"])[-1]})

    return summarizer(model, max_messages, prompt=prompt)


@wrong("build_summarizer", "no summary yet")
def needs_a_summary(model, max_messages):
    return summarizer(model, max_messages, prompt=lambda s: briefed(s | {"summary": s["summary"]}))


@wrong("build_summarizer", "part of the last one")
def remembers_outside_the_state(model, max_messages):
    latest = {}

    def keep(earlier, answer):
        latest["summary"] = answer.text
        return answer.text

    return summarizer(model, max_messages, prompt=lambda state: briefed(latest | state), keep=keep)


@wrong("build_summarizer", "newer models")
def stores_the_content(model, max_messages):
    return summarizer(model, max_messages, keep=lambda earlier, answer: answer.content)


@wrong("build_summarizer", "has a brace")
def formats_the_request_twice(model, max_messages):
    def request(earlier, old):
        return f"{{earlier}} {get_buffer_string(old)}".format(earlier=earlier)

    return summarizer(model, max_messages, request=request)


@wrong("build_summarizer", "something was dropped")
def removes_although_the_summary_failed(model, max_messages):
    careless = model.with_fallbacks([RunnableLambda(lambda _: AIMessage(""))])
    return summarizer(careless, max_messages)


@wrong("build_summarizer", "two runs of the graph overlap")
def keeps_what_leaves_outside_the_state(model, max_messages):
    going = []

    def leaving(messages):
        going[:] = joined(split(messages)[:-1])
        return going

    return summarizer(model, max_messages, leaving=leaving)


@wrong("build_summarizer", "was cut off")
def caps_the_summary(model, max_messages):
    return summarizer(model, max_messages, keep=lambda earlier, answer: answer.text[:500])


@wrong("build_summarizer", "was cut off")
def caps_the_summary_generously(model, max_messages):
    return summarizer(model, max_messages, keep=lambda earlier, answer: answer.text[:1000])


@wrong("build_summarizer", "writes text and calls a tool")
def hides_the_words_beside_a_call(model, max_messages):
    def request(earlier, old):
        return f"{earlier} {get_buffer_string([m for m in old if not getattr(m, 'tool_calls', 0)])}"

    return summarizer(model, max_messages, request=request)


@wrong("build_summarizer", "once, in order")
def repeats_the_question(model, max_messages):
    def prompt(state):
        return [*briefed(state), split(state["messages"])[-1][0]]

    return summarizer(model, max_messages, prompt=prompt)
