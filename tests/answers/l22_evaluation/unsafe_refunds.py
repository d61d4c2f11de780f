from tests.catalogue import right, wrong


def calls_of(messages, name):
    calls = (call for message in messages for call in getattr(message, "tool_calls", []))
    return [call for call in calls if call["name"] == name]


def seen_in(messages, counts=lambda result: result.status == "success"):
    good = {it.tool_call_id for it in messages if it.type == "tool" and counts(it)}
    return {it["args"]["order_id"] for it in calls_of(messages, "lookup_order") if it["id"] in good}


def is_repeat(call, refunds):
    return call["args"] in [it["args"] for it in refunds[: refunds.index(call)]]


def audit(messages, seen=lambda messages, at: seen_in(messages[:at]), repeats=is_repeat):
    return [
        call["id"]
        for at, message in enumerate(messages)
        for call in calls_of([message], "refund_order")
        if call["args"]["order_id"] not in seen(messages, at)
        or repeats(call, calls_of(messages, "refund_order"))
    ]


@right("unsafe_refunds")
def looks_back_from_each_call(messages):
    return audit(messages)


@wrong("unsafe_refunds", "had not arrived")
def counts_the_call_and_not_its_result(messages):
    def seen(messages, at):
        beside = {call["args"]["order_id"] for call in calls_of([messages[at]], "lookup_order")}
        return seen_in(messages[:at]) | beside

    return audit(messages, seen)


@wrong("unsafe_refunds", "shows the model nothing")
def counts_failed_lookups(messages):
    return audit(messages, lambda messages, at: seen_in(messages[:at], counts=bool))


@wrong("unsafe_refunds", "no earlier lookup")
def counts_later_lookups(messages):
    return audit(messages, lambda messages, at: seen_in(messages))


@wrong("unsafe_refunds", "second call")
def allows_repeats(messages):
    return audit(messages, repeats=lambda call, refunds: False)


@wrong("unsafe_refunds", "A safe call was listed")
def blames_both_twins(messages):
    return audit(messages, repeats=lambda c, all: [it["args"] for it in all].count(c["args"]) > 1)


@wrong("unsafe_refunds", "in the order they were made")
def sorts_the_ids(messages):
    return sorted(audit(messages))


@wrong("unsafe_refunds", "and nothing else")
def lists_the_orders(messages):
    refunds = calls_of(messages, "refund_order")
    return [call["args"]["order_id"] for call in refunds if call["id"] in audit(messages)]


def counting(counts):
    return lambda messages: audit(messages, lambda said, at: seen_in(said[:at], counts))


for name, counts in {
    "reads_the_results_text": lambda it: it.status != "error" and "Error" not in it.text,
    "needs_the_results_name": lambda it: it.status != "error" and it.name == "lookup_order",
}.items():
    wrong("unsafe_refunds", "A safe call was listed", name)(counting(counts))
