from itertools import groupby

from langchain_core.messages import ToolMessage

from tests.catalogue import right, wrong


def cut_short(call_id, status="error"):
    text = "This call was cut short, and may not have run."
    return ToolMessage(text, tool_call_id=call_id, status=status)


def call_ids(message):
    return [call["id"] for call in getattr(message, "tool_calls", [])]


@right("close_open_calls")
def after_the_real_results(messages, status="error"):
    closed, waiting = [], []
    for are_results, group in groupby([*messages, None], lambda m: isinstance(m, ToolMessage)):
        for message in group:
            if are_results:
                waiting.remove(message.tool_call_id)
            else:
                closed += [cut_short(call_id, status) for call_id in waiting]
                waiting = call_ids(message)
            closed.append(message)
    return closed[:-1]


@wrong("close_open_calls", "no result directly after")
def only_the_last_message(messages):
    return messages + [cut_short(id_) for m in messages[-1:] for id_ in call_ids(m)]


@wrong("close_open_calls", "given a second")
def closes_every_call(messages):
    return [it for m in messages for it in [m, *map(cut_short, call_ids(m))]]


@wrong("close_open_calls", "must stay")
def drops_the_calls(messages):
    return [m for m in messages if m.type == "human"]


@wrong("close_open_calls", "error status")
def calls_it_a_success(messages):
    return after_the_real_results(messages, "success")


@wrong("close_open_calls", "given a second")
def takes_an_error_for_no_result(messages):
    done = {m.tool_call_id for m in messages if m.type == "tool" and m.status == "success"}
    return [it for m in messages for it in [m, *map(cut_short, set(call_ids(m)) - done)]]


@wrong("close_open_calls", "no result directly after")
def passes_over_a_message_with_text(messages):
    done = {m.tool_call_id for m in messages if m.type == "tool"}
    closed = []
    for message in messages:
        closed += [message, *map(cut_short, [] if message.text else set(call_ids(message)) - done)]
    return closed


@wrong("close_open_calls", "given a second")
def takes_an_empty_result_for_none(messages):
    answered = {m.tool_call_id for m in messages if m.type == "tool" and m.content}
    closed = []
    for message in messages:
        closed += [message, *(cut_short(it) for it in call_ids(message) if it not in answered)]
    return closed
