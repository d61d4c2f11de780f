import asyncio
import re
from itertools import count
from uuid import uuid4

from tests.catalogue import right, wrong

threads = count()


def failures(graph, conversations, thread=lambda saved: next(threads), caught=Exception, **slips):
    """Reads each turn's own messages from the stream of updates."""
    failed = []
    for saved in conversations:
        config, turn = {"configurable": {"thread_id": str(thread(saved))}}, []
        try:
            for text in saved["say"]:
                updates = graph.stream({"messages": text}, config, stream_mode="updates")
                turn = turn if slips.get("all_turns") else []
                turn += [m for u in updates for change in u.values() for m in change["messages"]]
        except caught:
            failed.append(saved["name"])
            continue
        fold, read = slips.get("fold", str.casefold), slips.get("read", lambda m: m.text)
        tools = [message.name for message in turn if message.type == "tool"]
        if slips.get("only_successes"):
            tools = [m.name for m in turn if m.type == "tool" and m.status == "success"]
        if slips.get("first_calls"):
            tools = [m.tool_calls[0]["name"] for m in turn if getattr(m, "tool_calls", None)]
        if slips.get("empty_is_any") and not saved["tools"]:
            tools = []
        find = slips.get("find", lambda part, text: part in text)
        if tools != saved["tools"] or not find(fold(saved["mention"]), fold(read(turn[-1]))):
            failed.append(saved["name"])
    return failed


@right("find_failures")
def from_updates(graph, conversations):
    return failures(graph, conversations)


@wrong("find_failures", "threads must be new too")
def names_the_thread_after_the_conversation(graph, conversations):
    return failures(graph, conversations, thread=lambda saved: saved["name"])


@wrong("find_failures", "earlier turns")
def counts_every_turn(graph, conversations):
    return failures(graph, conversations, all_turns=True)


@wrong("find_failures", "ignoring case")
def minds_the_case(graph, conversations):
    return failures(graph, conversations, fold=str)


@wrong("find_failures", "play the rest")
def lets_it_raise(graph, conversations):
    return failures(graph, conversations, caught=())


@wrong("find_failures", "judged as usual")
def stops_at_the_first_exception(graph, conversations):
    failed = []
    for saved in conversations:
        try:
            failed += failures(graph, [saved], caught=())
        except Exception:
            return [*failed, saved["name"]]
    return failed


@right("find_failures")
async def awaited(graph, conversations):
    return await asyncio.to_thread(failures, graph, conversations)


@wrong("find_failures", "message.text")
def reads_content(graph, conversations):
    return failures(graph, conversations, fold=str.lower, read=lambda message: message.content)


@wrong("find_failures", "play the rest")
def catches_one_kind(graph, conversations):
    return failures(graph, conversations, caught=ConnectionError)


@wrong("find_failures", "hiding an error")
def hides_its_own_slip(graph, conversations):
    def passes(saved):
        try:
            return graph.invoke({"messages": saved["say"]}, {"thread": str(uuid4())})
        except Exception:
            return False

    return [saved["name"] for saved in conversations if not passes(saved)]


@wrong("find_failures", "Every call in a message")
def reads_each_first_call(graph, conversations):
    return failures(graph, conversations, first_calls=True)


@wrong("find_failures", "ignoring case")
def takes_the_mention_for_a_pattern(graph, conversations):
    return failures(graph, conversations, find=re.search)


@wrong("find_failures", "allows no call")
def takes_no_tools_for_any(graph, conversations):
    return failures(graph, conversations, empty_is_any=True)


@wrong("find_failures", "failed ones too")
def leaves_out_failed_calls(graph, conversations):
    return failures(graph, conversations, only_successes=True)


@wrong("find_failures", "one run for each text")
def gives_a_second_chance(graph, conversations):
    return [it["name"] for it in conversations if failures(graph, [it]) and failures(graph, [it])]


@wrong("find_failures", "ignoring case")
def folds_only_the_reply(graph, conversations):
    return failures(graph, conversations, fold=str, read=lambda message: message.text.lower())
