from contextlib import suppress

from langchain_core.messages import HumanMessage

from tests.catalogue import right, wrong

DONE = {}


def on(job):
    return {"configurable": {"thread_id": job["thread_id"]}}


def thread(graph, job):
    return graph.get_state(on(job)).values.get("messages", [])


def finish(graph, job, unfinished=lambda snapshot: snapshot.created_at, durability="sync"):
    if unfinished(graph.get_state(on(job))):
        list(graph.stream(None, on(job), durability=durability))


def send(graph, job):
    message = {"role": "user", "content": job["text"], "id": job["id"]}
    graph.invoke({"messages": [message]}, on(job), durability="sync")


def has_id(messages, job):
    return any(message.id == job["id"] for message in messages)


def own_reply(messages, job):
    return next(b.text for a, b in zip(messages, messages[1:], strict=False) if a.id == job["id"])


def worker(finish=finish, is_known=has_id, send=send, reply=own_reply):
    def deliver(hold, job):
        with hold(job["thread_id"]) as graph:
            finish(graph, job)
            if not is_known(thread(graph, job), job):
                send(graph, job)
            return reply(thread(graph, job), job)

    return deliver


def has_text(messages, job):
    return any(message.text == job["text"] for message in messages)


def send_without_id(graph, job):
    graph.invoke({"messages": [HumanMessage(job["text"])]}, on(job), durability="sync")


def finish_own(graph, job):
    if has_id(thread(graph, job), job):
        finish(graph, job)


def finish_quietly(graph, job):
    with suppress(RuntimeError):
        finish(graph, job)


def finish_unless_answered(graph, job):
    if not has_id(thread(graph, job)[:-1], job):
        finish(graph, job)


right("deliver_job", "always_resumes_a_used_thread")(worker())

for name, diagnosis, options in [
    ("trusts_add_messages", "run again", {"is_known": lambda messages, job: False}),
    ("looks_at_recent_messages", "run again", {"is_known": lambda m, j: has_id(m[-20:], j)}),
    (
        "finds_part_of_an_id",
        "no HumanMessage",
        {"is_known": lambda m, j: j["id"] in str(m), "reply": lambda m, j: m[-1].text},
    ),
    ("hides_a_failed_resume", "no error reached", {"finish": finish_quietly}),
    ("skips_ahead_for_an_old_job", "has no reply", {"finish": finish_unless_answered}),
    ("compares_texts", "no HumanMessage", {"is_known": has_text, "reply": lambda m, j: m[-1].text}),
    ("forgets_the_id", "no HumanMessage", {"send": send_without_id, "reply": lambda m, j: ""}),
    ("returns_the_last_reply", "own message", {"reply": lambda messages, job: messages[-1].text}),
    (
        "finishes_only_its_own",
        "has no reply",
        {"finish": finish_own, "reply": lambda m, j: f"Done: {j['id']}\n"},
    ),
    (
        "trusts_next",
        "has no reply",
        {
            "finish": lambda g, j: finish(g, j, lambda it: it.next),
            "reply": lambda m, j: f"Done: {j['id']}\n",
        },
    ),
    ("finds_no_reply", "has no reply", {"finish": lambda g, j: finish(g, j, lambda it: it.next)}),
    ("resumes_loosely", "Every run needs", {"finish": lambda g, j: finish(g, j, durability=None)}),
]:
    wrong("deliver_job", diagnosis, name)(worker(**options))


@wrong("deliver_job", "run again")
def looks_and_runs_in_two_blocks(hold, job):
    with hold(job["thread_id"]) as graph:
        finish(graph, job)
        is_known = has_id(thread(graph, job), job)
    return worker(is_known=lambda *_: is_known)(hold, job)


@wrong("deliver_job", "run again")
def remembers_jobs_in_this_process(hold, job):
    is_known = job["id"] in DONE.setdefault(hold, [])
    DONE[hold].append(job["id"])
    return worker(is_known=lambda *_: is_known)(hold, job)


@wrong("deliver_job", "Stay inside the block")
def reads_the_reply_after_the_block(hold, job):
    worker()(hold, job)
    with hold(job["thread_id"]) as graph:
        pass
    return own_reply(thread(graph, job), job)


@wrong("deliver_job", "no error reached")
def apologises(hold, job):
    try:
        return worker()(hold, job)
    except ConnectionError:
        return "Sorry."
