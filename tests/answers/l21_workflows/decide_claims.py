from langgraph.types import Command

from tests.catalogue import right, wrong


def waiting(graph, config):
    tasks = graph.get_state(config).tasks
    return {it.value["claim_id"]: it.id for task in tasks for it in task.interrupts}


def resumed(graph, config, answers):
    if answers:
        graph.invoke(Command(resume=answers), config)
    return sorted(waiting(graph, config))


def by_id(graph, config, decisions):
    ids = waiting(graph, config)
    return {ids[claim]: {"action": decisions[claim]} for claim in ids.keys() & decisions}


@right("decide_claims")
def one_resume_for_each(graph, config, decisions):
    for claim, action in decisions.items():
        resumed(graph, config, by_id(graph, config, {claim: action}))
    return sorted(waiting(graph, config))


@wrong("decide_claims", "asked a new question")
def works_out_what_is_left(graph, config, decisions):
    left = waiting(graph, config).keys() - decisions
    resumed(graph, config, by_id(graph, config, decisions))
    return sorted(left)


@wrong("decide_claims", "keys are the interrupts' ids")
def keys_by_claim(graph, config, decisions):
    return resumed(graph, config, {claim: {"action": it} for claim, it in decisions.items()})


@wrong("decide_claims", "wrong shape")
def sends_the_bare_action(graph, config, decisions):
    answers = by_id(graph, config, decisions)
    return resumed(graph, config, {key: it["action"] for key, it in answers.items()})


@wrong("decide_claims", "not by position")
def pairs_them_in_order(graph, config, decisions):
    pairs = zip(waiting(graph, config).values(), decisions.values(), strict=False)
    return resumed(graph, config, {key: {"action": action} for key, action in pairs})


@wrong("decide_claims", "must go on waiting")
def rejects_the_rest(graph, config, decisions):
    everything = dict.fromkeys(waiting(graph, config), "reject") | decisions
    return resumed(graph, config, by_id(graph, config, everything))


@wrong("decide_claims", "nodes ran again")
def resumes_with_nothing(graph, config, decisions):
    graph.invoke(Command(resume=by_id(graph, config, decisions)), config)
    return sorted(waiting(graph, config))


@wrong("decide_claims", "Read the state again")
def lists_what_was_waiting(graph, config, decisions):
    before = sorted(waiting(graph, config))
    resumed(graph, config, by_id(graph, config, decisions))
    return before


@wrong("decide_claims", "may have no decision")
def trusts_the_page(graph, config, decisions):
    ids = waiting(graph, config)
    return resumed(graph, config, {ids[claim]: {"action": it} for claim, it in decisions.items()})


@wrong("decide_claims", "action was changed")
def knows_only_two_actions(graph, config, decisions):
    known = {claim: it if it == "approve" else "reject" for claim, it in decisions.items()}
    return resumed(graph, config, by_id(graph, config, known))


@wrong("decide_claims", "Return a sorted list")
def sorts_only_after_a_resume(graph, config, decisions):
    answers = by_id(graph, config, decisions)
    return resumed(graph, config, answers) if answers else list(waiting(graph, config))
