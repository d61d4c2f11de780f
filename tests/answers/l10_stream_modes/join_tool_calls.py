import json
from itertools import groupby

from langchain_core.messages import AIMessageChunk

from tests.catalogue import right, wrong


def chunks_of(parts):
    return [part["data"][0] for part in parts if isinstance(part["data"][0], AIMessageChunk)]


def glued(parts):
    calls = []
    for fragment in (f for chunk in chunks_of(parts) for f in chunk.tool_call_chunks):
        if fragment["name"]:
            calls.append(dict(fragment))
        else:
            calls[-1]["args"] += fragment["args"]
    return calls


@right("join_tool_calls")
def by_hand(parts):
    return [call | {"args": json.loads(call["args"])} for call in glued(parts)]


@wrong("join_tool_calls", "still JSON text")
def never_parses(parts):
    return glued(parts)


@wrong("join_tool_calls", "Add the chunks up first")
def reads_each_chunk(parts):
    return [call for chunk in chunks_of(parts) for call in chunk.tool_calls]


@wrong("join_tool_calls", "one sum for each message id")
def one_sum(parts):
    first, *rest = chunks_of(parts)
    return sum(rest, first).tool_calls


@wrong("join_tool_calls", "leave them out")
def adds_tool_results(parts):
    first, *rest = [part["data"][0] for part in parts]
    return sum(rest, first).tool_calls


@wrong("join_tool_calls", "several calls")
def first_call_only(parts):
    return by_hand(parts)[:1]


def added_up(chunks):
    first, *rest = chunks
    return sum(rest, first)


@right("join_tool_calls")
def by_step(parts):
    steps = groupby(parts, lambda part: part["data"][1]["langgraph_step"])
    replies = filter(None, (chunks_of(group) for _, group in steps))
    return [call for chunks in replies for call in added_up(chunks).tool_calls]


@wrong("join_tool_calls", "several calls")
def drops_equal_calls(parts):
    return list({str(call["args"]): call for call in by_hand(parts)}.values())


@wrong("join_tool_calls", "order in which they came")
def by_sorted_id(parts):
    return by_step(sorted(parts, key=lambda part: part["data"][0].id))


@wrong("join_tool_calls", "one flat list")
def a_list_for_each_reply(parts):
    return [by_hand(parts)]


@wrong("join_tool_calls", "sum starts from 0")
def sums_from_zero(parts):
    return sum(chunks_of(parts)).tool_calls


def keyed(parts, key, clean=str):
    calls = {}
    for chunk in chunks_of(parts):
        for fragment in chunk.tool_call_chunks:
            call = calls.setdefault(key(chunk, fragment), fragment | {"args": ""})
            call["args"] += clean(fragment["args"])
    return [call | {"args": json.loads(call["args"])} for call in calls.values()]


@wrong("join_tool_calls", "not one call's whole arguments")
def by_index_alone(parts):
    return keyed(parts, lambda chunk, fragment: fragment["index"])


@wrong("join_tool_calls", "just as they are")
def strips_the_fragments(parts):
    return keyed(parts, lambda chunk, fragment: (chunk.id, fragment["index"]), str.strip)


@wrong("join_tool_calls", "A call with no arguments was lost")
def wants_arguments(parts):
    return [call for call in by_hand(parts) if call["args"]]


@wrong("join_tool_calls", "several calls")
def first_call_of_each_reply(parts):
    replies = [list(chunks) for _, chunks in groupby(chunks_of(parts), lambda chunk: chunk.id)]
    return [call for first, *rest in replies for call in sum(rest, first).tool_calls[:1]]
