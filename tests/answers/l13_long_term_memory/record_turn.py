import json
from contextlib import suppress

from langchain_core.messages import AIMessage, messages_to_dict

from tests.catalogue import right, wrong


def lines(messages):
    return [json.dumps(message) for message in messages_to_dict(messages)]


def unseen(before, after):
    return [message for message in after if all(message.id != old.id for old in before)]


def write(pipeline, key, new, start, end, seconds):
    if new:
        for line in lines(new):
            pipeline.rpush(key, line)
        pipeline.pexpire(key, seconds * 1000).ltrim(key, start, end).execute()


@right("record_turn")
def one_push_a_message(client, key, before, after, cap, seconds):
    write(client.pipeline(), key, unseen(before, after), -cap, -1, seconds)


@wrong("record_turn", "Compare ids")
def still_slices(client, key, before, after, cap, seconds):
    write(client.pipeline(), key, after[len(before) :], -cap, -1, seconds)


@wrong("record_turn", "keeps the oldest")
def still_trims_the_wrong_end(client, key, before, after, cap, seconds):
    write(client.pipeline(), key, unseen(before, after), 0, cap - 1, seconds)


@wrong("record_turn", "live for ever")
def still_expires_first(client, key, before, after, cap, seconds):
    if new := unseen(before, after):
        client.pipeline().expire(key, seconds).rpush(key, *lines(new)).ltrim(
            key, -cap, -1
        ).execute()


@wrong("record_turn", "go through one pipeline")
def batches_without_a_transaction(client, key, before, after, cap, seconds):
    write(client.pipeline(transaction=False), key, unseen(before, after), -cap, -1, seconds)


@wrong("record_turn", "never rewrite")
def clears_and_rewrites(client, key, before, after, cap, seconds):
    write(client.pipeline().delete(key), key, before + unseen(before, after), -cap, -1, seconds)


@wrong("record_turn", "at least one value")
def pushes_nothing(client, key, before, after, cap, seconds):
    pipeline = client.pipeline().rpush(key, *lines(unseen(before, after)))
    pipeline.ltrim(key, -cap, -1).expire(key, seconds).execute()


@wrong("record_turn", "keeps its id")
def compares_whole_messages(client, key, before, after, cap, seconds):
    write(client.pipeline(), key, [it for it in after if it not in before], -cap, -1, seconds)


@right("record_turn")
def with_an_explicit_multi(client, key, before, after, cap, seconds):
    pipeline = client.pipeline(transaction=False)
    pipeline.multi()
    write(pipeline, key, unseen(before, after), -cap, -1, seconds)


@wrong("record_turn", "only at execute")
def never_executes(client, key, before, after, cap, seconds):
    if new := unseen(before, after):
        client.pipeline().rpush(key, *lines(new)).ltrim(key, -cap, -1).expire(key, seconds)


@wrong("record_turn", "after you had read the length")
def trims_by_the_length(client, key, before, after, cap, seconds):
    new = unseen(before, after)
    write(client.pipeline(), key, new, max(client.llen(key) + len(new) - cap, 0), -1, seconds)


@wrong("record_turn", "lost in silence")
def hides_an_outage(client, key, before, after, cap, seconds):
    with suppress(Exception):
        one_push_a_message(client, key, before, after, cap, seconds)


@wrong("record_turn", "whose ids are not in before")
def sorts_by_id(client, key, before, after, cap, seconds):
    new = sorted(unseen(before, after), key=lambda message: message.id)
    write(client.pipeline(), key, new, -cap, -1, seconds)


@wrong("record_turn", "belong in the record too")
def skips_tool_results(client, key, before, after, cap, seconds):
    said = [message for message in after if message.type != "tool"]
    one_push_a_message(client, key, before, said, cap, seconds)


@wrong("record_turn", "each message whole")
def drops_the_tool_calls(client, key, before, after, cap, seconds):
    plain = [AIMessage(it.text, id=it.id) if it.type == "ai" else it for it in after]
    one_push_a_message(client, key, before, plain, cap, seconds)


@wrong("record_turn", "lost in silence")
def takes_errors_as_results(client, key, before, after, cap, seconds):
    if new := unseen(before, after):
        pipeline = client.pipeline().rpush(key, *lines(new)).ltrim(key, -cap, -1)
        pipeline.expire(key, seconds).execute(raise_on_error=False)


@wrong("record_turn", "whose ids are not in before")
def skips_system_messages(client, key, before, after, cap, seconds):
    said = [message for message in after if message.type != "system"]
    one_push_a_message(client, key, before, said, cap, seconds)


@wrong("record_turn", "lost in silence")
def retries_and_then_gives_up(*arguments):
    for _ in range(3):
        with suppress(Exception):
            return one_push_a_message(*arguments)


@right("record_turn")
def raises_its_own_error(*arguments):
    try:
        return one_push_a_message(*arguments)
    except Exception as error:
        raise LookupError("The storage failed.") from error
