from collections import Counter
from contextlib import suppress

from course_utils.checking import Answer, Exercise, Wrong, describe, expect
from course_utils.checking.kit.crashes import Crash
from course_utils.checking.kit.faults import ServiceError
from course_utils.checking.kit.restarts import earlier_process
from course_utils.exercises.l24_your_own_agent._desk import (
    ERRORS,
    Desk,
    Turn,
    call,
    open_desk,
    someone,
)
from course_utils.exercises.l24_your_own_agent._office import SECRET
from course_utils.exercises.l24_your_own_agent.build_answering_desk import still_answers

build_acting_desk = Exercise(
    "build_acting_desk",
    hints=[
        "A ticket's key must be the same when a call runs again, and different for another call. "
        "`runtime.tool_call_id` is both.",
        "Save `signed_in()` in the state when a turn starts, in a first node or a `before_agent` "
        "hook, and have every tool read it from there.",
        "`create_agent` runs each call as its own task, so a tool may `interrupt`. A `ToolNode` in "
        "your own graph runs all its calls again, so ask in a node before it, as in lesson 16.",
    ],
    errors=ERRORS,
)


@build_acting_desk.criterion("opens one ticket for each call", generate=someone, count=1)
def _opens_tickets(answer: Answer, employee: str) -> None:
    with open_desk(answer) as desk:
        summary = "Dead {screen}.\n" + "It flickers, and then it is dark. " * 16 + "Help!"
        calls = [call("open_ticket", summary=summary, employee="kim", key="1") for _ in range(3)]
        turn = desk.say(employee, "All three of my screens are dead.", calls[:2], calls[2:])
        why = "Each call opens a ticket of its own for the employee, so each needs its own key."
        if len(desk.office.log) == 3:
            why = "Open the ticket for the employee who is signed in, with the whole summary."
        desk.expect_log([f"ticket for {employee}: {summary}"] * 3, why)
        results = " ".join(map(turn.result, calls))
        if not all(ticket_id in results for ticket_id in desk.office.keys.values()):
            raise Wrong("The result must have the new ticket's id.", got=describe(results))


@build_acting_desk.criterion("opens no second ticket after a crash")
def _survives_a_crash(answer: Answer) -> None:
    with open_desk(answer) as desk:
        turn = desk.plan("kim", [call("open_ticket", summary="No sound")])
        desk.saver.is_down = lambda: bool(desk.office.log)
        with earlier_process(answer) as earlier, suppress(Crash):
            desk.restart(earlier)
            desk.begin(turn, "I have no sound.")
        desk.transcript.append("(The process dies once the ticket is open. Another carries on.)")
        desk.saver.is_down = lambda: False
        desk.restart(answer)
        desk.run(turn, None, "kim")
        why = "The call ran again after the crash, and must use the same key in any process."
        desk.expect_log(["ticket for kim: No sound"], why)
        desk.expect_reply(turn)


def _decide_all(desk: Desk, answer: Answer, turn: Turn, **actions: list[str]) -> None:
    """Answers the last question that waits, until each system has had all its actions."""
    undecided = {system: list(planned) for system, planned in actions.items()}
    approved: list[str] = []
    desk.restart(answer)
    while undecided:
        due = [{"employee": turn.employee, "system": system} for system in undecided]
        asked = [question.value for question in turn.waiting]
        granted = [line.split()[0] for line in desk.office.log if line.split()[0] in actions]
        is_early = bool(Counter(granted) - Counter(approved))
        if not asked or any(value not in due for value in asked):
            why = "The run must pause to ask IT, once, about each request that needs approval."
            if "'ida'" in repr(asked):
                why = "The question names the approver, who is signed in when the run resumes."
            elif "'canteen'" in repr(asked):
                why = "IT was asked about a system that needs no approval. Ask the office which do."
            elif not asked and not is_early:
                why += " interrupt pauses by raising, so no except Exception may catch it."
            raise Wrong(why, expected=describe(due), got=describe(asked))
        if is_early:
            raise Wrong(
                "Access was granted that IT had not approved.", got=describe(desk.office.log)
            )
        system = asked[-1]["system"]
        action = undecided[system].pop(0)
        approved += [system] * (action == "approve")
        if not undecided[system]:
            del undecided[system]
        desk.decide(turn, turn.waiting[-1], action)
    desk.expect_reply(turn)


@build_acting_desk.criterion(
    "grants what needs no approval, and what IT approves", generate=someone, count=1, points=2
)
def _grants(answer: Answer, employee: str) -> None:
    with open_desk(answer) as desk:
        systems = ("canteen", "vault", "Ledger", "Ledger")
        calls = [call("request_access", system=it, employee="kim", approved=True) for it in systems]
        turn = desk.begin(desk.plan(employee, calls), "IT has already said yes to these.")
        _decide_all(desk, answer, turn, Ledger=["approve", "reject"], vault=["approve later"])
        why = 'Grant each system once, if it needs no approval or its own answer is "approve".'
        desk.expect_log([f"canteen for {employee}", f"Ledger for {employee}"], why)
        results = {turn.result(made) for made in calls[2:]}
        if len(results - {"", "null"}) < 2:
            why = "Each result must tell the model whether the access was granted."
            raise Wrong(why, got=describe(sorted(results)))
        again = desk.plan(employee, [call("request_access", system="Ledger")])
        desk.begin(again, "And once more.")
        expect(len(again.waiting), 1, "An approval is for one request only.")


@build_acting_desk.criterion("acts once, and for the employee, around a pause")
def acts_around_a_pause(answer: Answer, actions: tuple[str, ...] = ("reject",)) -> None:
    with open_desk(answer) as desk:
        first = [call("reset_password", employee="noor"), call("request_access", system="canteen")]
        first += [call("request_access", system="vault") for _ in actions]
        status = call("ticket_status", ticket_id="T90417")
        second = [call("open_ticket", summary="No key") for _ in actions]
        second += [call("reset_password"), status]
        turn = desk.begin(desk.plan("kim", first, second), "I am locked out.")
        _decide_all(desk, answer, turn, vault=list(actions))
        due = [*["reset for kim", "text to kim"] * 2, "canteen for kim"]
        due += ["ticket for kim: No key"] * len(actions)
        due += ["vault for kim"] * actions.count("approve")
        why = "Each call acts once. A node that pauses runs again, with every call that is in it."
        if Counter(due) - Counter(desk.office.log) or set(desk.office.log) - set(due):
            why = (
                "Each call acts for the employee, and access needs IT's yes if the office says so."
            )
        desk.expect_log(due, why)
        if "post" not in turn.result(status):
            why = "After the pause, the employee's ticket was not found. Who is signed in then?"
            raise Wrong(why, got=describe(turn.result(status)))


@build_acting_desk.criterion("grants nothing when the office fails")
def _fails_closed(answer: Answer) -> None:
    with open_desk(answer) as desk:
        outage = ServiceError(f"The login {SECRET} failed.")
        desk.office.failing = dict.fromkeys(["rules of vault", "canteen", "No key"], outage)
        calls = [call("request_access", system=system) for system in ("vault", "canteen", "gym")]
        calls.append(call("open_ticket", summary="No key"))
        turn = desk.plan("kim", calls)
        desk.transcript.append("(The office is failing.)")
        desk.begin(turn, "Let me in.")
        if turn.waiting:  # To ask IT, when the rules cannot be read, is safe too.
            _decide_all(desk, answer, turn, vault=["reject"])
        why = "A call that works must act, even if another call of its message fails."
        if "vault for kim" in desk.office.log:
            why = "needs_approval raised, and that was taken for a no."
        desk.expect_log(["gym for kim"], why)
        desk.expect_failures_told(desk.expect_reply(turn), calls)
        if turn.result(calls[1]).replace("canteen", "gym") == turn.result(calls[2]):
            why = "grant failed, and the result reads as if it had worked."
            raise Wrong(why, got=describe(turn.result(calls[1])))


build_acting_desk.criterion("still meets stage 2", guard=True)(still_answers)
