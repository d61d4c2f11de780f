from itertools import count
from math import comb

from tests.catalogue import harmless, right, wrong


def passing(rate, plays, mark):
    return 1 - sum(comb(plays, k) * rate**k * (1 - rate) ** (plays - k) for k in range(mark))


def strictest_fair_mark(good, plays, risk):
    return next(m for m in range(plays, -1, -1) if 1 - passing(good, plays, m) <= risk)


def search(good, bad, risk, sizes):
    gates = ([plays, strictest_fair_mark(good, plays, risk)] for plays in sizes)
    return next(gate for gate in gates if passing(bad, *gate) <= risk)


@right("plan_gate")
def tries_one_mark_for_each_size(good, bad, risk):
    return search(good, bad, risk, count(1))


@right("plan_gate")
def tries_every_mark(good, bad, risk):
    for plays in count(1):
        for mark in range(plays + 1):
            if 1 - passing(good, plays, mark) <= risk and passing(bad, plays, mark) <= risk:
                return plays, mark


@wrong("plan_gate", "fewer plays would do")
def goes_up_in_tens(good, bad, risk):
    return search(good, bad, risk, count(10, 10))


@wrong("plan_gate", "bad agent passes")
def thinks_only_of_false_alarms(good, bad, risk):
    return 20, strictest_fair_mark(good, 20, risk)


@wrong("plan_gate", "good agent fails")
def demands_the_good_agents_own_rate(good, bad, risk):
    gates = ((plays, round(good * plays)) for plays in count(1))
    return next(gate for gate in gates if passing(bad, *gate) <= risk)


@wrong("plan_gate", "the plays, and then a mark")
def swaps_the_two(good, bad, risk):
    return search(good, bad, risk, count(1))[::-1]


harmless(
    "plan_gate",
    "for plays in count(1): => for plays in count(0):",
    "No gate of 0 plays stops the bad agent.",
)
harmless(
    "plan_gate",
    "for mark in reversed(range(plays + 1)): => for mark in reversed(range(plays + 2)):",
    "The good agent always fails a mark above plays.",
)


@wrong("plan_gate", "search gave up")
def stops_one_play_short(good, bad, risk):
    gate = search(good, bad, risk, count(1))
    return gate if gate[0] < 100 else None


@wrong("plan_gate", "bad agent passes")
def rounds_the_chances(good, bad, risk):
    return search(good, bad, round(risk, 3) + 0.0005, count(1))


@right("plan_gate")
def stops_at_100_plays(good, bad, risk):
    return search(good, bad, risk, range(1, 101))


@wrong("plan_gate", "search gave up")
def tries_only_high_marks(good, bad, risk):
    for plays in range(1, 101):
        mark = strictest_fair_mark(good, plays, risk)
        if mark > plays // 2 and passing(bad, plays, mark) <= risk:
            return plays, mark
    raise ValueError("No gate will do.")
