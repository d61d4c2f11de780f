from tests.catalogue import right, wrong

REJECT = {"type": "reject", "message": "The manager declined this."}


def decision(request, answer, merge=lambda old, new: {**old, **new}, otherwise=REJECT):
    match answer:
        case {"action": "approve"}:
            return {"type": "approve"}
        case {"action": "edit", "args": args}:
            action = {"name": request["name"], "args": merge(request["args"], args)}
            return {"type": "edit", "edited_action": action}
        case {"action": "reject"}:
            return REJECT
    return otherwise


def translate(question, answers, strict=True, **options):
    pairs = zip(question["action_requests"], answers, strict=strict)
    return {"decisions": [decision(*pair, **options) for pair in pairs]}


@right("to_decisions")
def by_matching(question, answers):
    return translate(question, answers)


@wrong("to_decisions", 'under "decisions"')
def bare_list(question, answers):
    return translate(question, answers)["decisions"]


@wrong("to_decisions", "Compare the lengths")
def plain_zip(question, answers):
    return translate(question, answers, strict=False)


@wrong("to_decisions", "the unchanged ones too")
def sends_only_the_changes(question, answers):
    return translate(question, answers, merge=lambda old, new: new)


@wrong("to_decisions", "must win")
def merges_backwards(question, answers):
    return translate(question, answers, merge=lambda old, new: new | old)


@wrong("to_decisions", "in place")
def updates_the_request(question, answers):
    return translate(question, answers, merge=lambda old, new: old.update(new) or old)


@wrong("to_decisions", "When in doubt")
def approves_the_unknown(question, answers):
    return translate(question, answers, otherwise={"type": "approve"})


@wrong("to_decisions", "may have no action")
def needs_an_action(question, answers):
    return translate(question, [answer | {"action": answer["action"]} for answer in answers])


@wrong("to_decisions", "even for twin calls")
def keyed_by_name(question, answers):
    pairs = zip(question["action_requests"], answers, strict=True)
    return {"decisions": list({pair[0]["name"]: decision(*pair) for pair in pairs}.values())}


@wrong("to_decisions", "Twin calls are two requests")
def one_request_for_each_tool(question, answers):
    by_name = {request["name"]: request for request in question["action_requests"]}
    return translate({"action_requests": by_name.values()}, answers)


def merging(merge):
    def translate(question, answers):
        decisions = []
        for request, given in zip(question["action_requests"], answers, strict=True):
            if given.get("action") == "edit":
                action = {"name": request["name"], "args": merge(request["args"], given["args"])}
                decisions.append({"type": "edit", "edited_action": action})
            else:
                decisions.append(
                    {"type": "approve"} if given.get("action") == "approve" else REJECT
                )
        return {"decisions": decisions}

    return translate


wrong("to_decisions", "must win", "drops_a_zero")(
    merging(lambda old, new: old | {key: it for key, it in new.items() if it})
)
wrong("to_decisions", "may add an argument", "drops_a_new_argument")(
    merging(lambda old, new: {key: new.get(key, it) for key, it in old.items()})
)


wrong("to_decisions", "must win", "drops_a_none")(
    merging(lambda old, new: old | {key: it for key, it in new.items() if it is not None})
)


@wrong("to_decisions", "Any other action")
def ignores_case(question, answers):
    return translate(question, [it | {"action": str(it.get("action")).lower()} for it in answers])
