from langchain_core.messages import AIMessage
from langchain_core.messages.utils import count_tokens_approximately
from langgraph.graph import END

from tests.answers._turns import joined, split
from tests.catalogue import right, wrong


@right("route_by_tokens")
def adds_up_each_message(state, max_tokens):
    *old, latest = split(state["messages"])
    tokens = sum(count_tokens_approximately([message]) for message in joined(old))
    return "tools" if latest[-1].tool_calls else [END, "summarize"][tokens > max_tokens]


@wrong("route_by_tokens", "only what would go")
def counts_everything(state, max_tokens):
    latest = count_tokens_approximately(split(state["messages"])[-1])
    return adds_up_each_message(state, max_tokens - latest)


@wrong("route_by_tokens", "Exactly max_tokens")
def at_the_limit(state, max_tokens):
    return adds_up_each_message(state, max_tokens - 1)


@wrong("route_by_tokens", "old turns are over the limit")
def counts_messages(state, max_tokens):
    if state["messages"][-1].tool_calls:
        return "tools"
    return "summarize" if len(joined(split(state["messages"])[:-1])) > max_tokens else END


@wrong("route_by_tokens", "waiting for its result")
def size_first(state, max_tokens):
    if count_tokens_approximately(joined(split(state["messages"])[:-1])) > max_tokens:
        return "summarize"
    return adds_up_each_message(state, max_tokens)


@wrong("route_by_tokens", "Earlier calls have been answered")
def any_call(state, max_tokens):
    if any(getattr(message, "tool_calls", None) for message in state["messages"]):
        return "tools"
    return adds_up_each_message(state, max_tokens)


@wrong("route_by_tokens", "the constant END")
def end_as_a_word(state, max_tokens):
    return adds_up_each_message(state, max_tokens).replace(END, "END")


@wrong("route_by_tokens", "whether that list is empty")
def asks_whether_it_has_the_attribute(state, max_tokens):
    has_calls = hasattr(state["messages"][-1], "tool_calls")
    return "tools" if has_calls else adds_up_each_message(state, max_tokens)


@wrong("route_by_tokens", "writes text and calls a tool")
def takes_text_for_an_answer(state, max_tokens):
    *earlier, last = state["messages"]
    last = AIMessage(last.text) if last.text else last
    return adds_up_each_message({"messages": [*earlier, last]}, max_tokens)


@wrong("route_by_tokens", "only reads the state")
def pops_the_latest_turn(state, max_tokens):
    label = adds_up_each_message(state, max_tokens)
    while state["messages"].pop().type != "human":
        pass
    return label


@wrong("route_by_tokens", "old turns are over the limit")
def takes_zero_for_no_limit(state, max_tokens):
    if state["messages"][-1].tool_calls:
        return "tools"
    tokens = count_tokens_approximately(joined(split(state["messages"])[:-1]))
    return "summarize" if max_tokens and tokens > max_tokens else END


@wrong("route_by_tokens", "Go by position")
def finds_the_question_by_its_words(state, max_tokens):
    messages = state["messages"]
    if messages[-1].tool_calls:
        return "tools"
    at = [message.text for message in messages].index(split(messages)[-1][0].text)
    return "summarize" if count_tokens_approximately(messages[:at]) > max_tokens else END
