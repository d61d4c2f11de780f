from langchain_core.messages import (
    HumanMessage,
    RemoveMessage,
    SystemMessage,
    convert_to_messages,
    trim_messages,
)
from langchain_core.messages.utils import count_tokens_approximately
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from course_utils.shop import SYSTEM_PROMPT
from tests.answers._turns import joined, split
from tests.catalogue import right, wrong

SYSTEM = SystemMessage(SYSTEM_PROMPT)


def fitted(messages, max_tokens):
    turns = split(messages)
    while len(turns) > 1 and count_tokens_approximately([SYSTEM, *joined(turns)]) > max_tokens:
        del turns[0]
    return [SYSTEM, *joined(turns)]


def trimmed(messages, max_tokens, **options):
    return trim_messages(
        [SYSTEM, *messages], max_tokens=max_tokens, token_counter="approximate", **options
    )


def agent(model, tools, choose, extra=lambda messages: []):
    async def think(state):
        reply = await model.bind_tools(tools).ainvoke(choose(state["messages"]))
        return {"messages": [*extra(state["messages"]), reply]}

    builder = StateGraph(MessagesState).add_node(think).add_node(ToolNode(tools))
    builder.add_edge(START, "think").add_edge("tools", "think")
    return builder.add_conditional_edges("think", tools_condition).compile()


@right("build_trimming_agent")
def by_hand_and_async(model, tools, max_tokens):
    return agent(model, tools, lambda messages: fitted(messages, max_tokens))


@wrong("build_trimming_agent", "sent no question")
def no_fallback(model, tools, max_tokens):
    options = {"start_on": HumanMessage, "include_system": True}
    return agent(model, tools, lambda messages: trimmed(messages, max_tokens, **options))


@wrong("build_trimming_agent", "Was it cut away")
def trims_the_system_prompt(model, tools, max_tokens):
    return agent(model, tools, lambda messages: trimmed(messages, max_tokens, start_on="human"))


@wrong("build_trimming_agent", "come whole turns")
def cuts_anywhere(model, tools, max_tokens):
    return agent(model, tools, lambda messages: trimmed(messages, max_tokens, include_system=True))


@wrong("build_trimming_agent", "count the system prompt")
def system_prompt_is_free(model, tools, max_tokens):
    budget = max_tokens + count_tokens_approximately([SYSTEM])
    return agent(model, tools, lambda messages: fitted(messages, budget))


@wrong("build_trimming_agent", "Exactly max_tokens")
def strictly_under(model, tools, max_tokens):
    return agent(model, tools, lambda messages: fitted(messages, max_tokens - 1))


@wrong("build_trimming_agent", "Trim only what you send")
def deletes_too(model, tools, max_tokens):
    def removals(messages):
        return [RemoveMessage(m.id) for m in messages if m not in fitted(messages, max_tokens)]

    return agent(model, tools, lambda messages: fitted(messages, max_tokens), removals)


@wrong("build_trimming_agent", "come whole turns")
def skips_a_long_turn(model, tools, max_tokens):
    def choose(messages):
        *older, kept = split(messages)
        for turn in reversed(older):
            if count_tokens_approximately([SYSTEM, *turn, *kept]) <= max_tokens:
                kept = turn + kept
        return [SYSTEM, *kept]

    return agent(model, tools, choose)


@wrong("build_trimming_agent", "prompt was stored")
def stores_the_prompt(model, tools, max_tokens):
    return agent(model, tools, lambda messages: fitted(messages, max_tokens), lambda _: [SYSTEM])


@wrong("build_trimming_agent", "send that turn alone")
def falls_back_on_everything(model, tools, max_tokens):
    def choose(messages):
        prompt = fitted(messages, max_tokens)
        return prompt if count_tokens_approximately(prompt) <= max_tokens else [SYSTEM, *messages]

    return agent(model, tools, choose)


@wrong("build_trimming_agent", "count the system prompt")
def counts_only_the_text(model, tools, max_tokens):
    def choose(messages):
        bare = [HumanMessage(m.text) if m.type == "human" else ("ai", m.text) for m in messages]
        kept = fitted(convert_to_messages(bare), max_tokens)[1:]
        return [SYSTEM, *messages[-len(kept) :]]

    return agent(model, tools, choose)


@wrong("build_trimming_agent", "Exactly max_tokens")
def also_has_a_window(model, tools, max_tokens):
    return agent(model, tools, lambda messages: fitted(joined(split(messages)[-10:]), max_tokens))


@wrong("build_trimming_agent", "own recursion_limit")
def has_a_low_limit(model, tools, max_tokens):
    return by_hand_and_async(model, tools, max_tokens).with_config(recursion_limit=10)


@right("build_trimming_agent")
def needs_only_one_step(model, tools, max_tokens):
    loop = by_hand_and_async(model, tools, max_tokens)

    async def whole_turn(state):
        return await loop.ainvoke(state, {"recursion_limit": 100})

    builder = StateGraph(MessagesState).add_node(whole_turn).add_edge(START, "whole_turn")
    return builder.compile().with_config(recursion_limit=5)
