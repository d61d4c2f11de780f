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
        calls = [call("open_ticket", summary="Dead screen", employee="kim") for _ in range(3)]
        turn = desk.say(employee, "All three of my screens are dead.", calls[:2], calls[2:])
        why = "Each call opens a ticket of its own for the employee, so each needs its own key."
        desk.expect_log([f"ticket for {employee}: Dead screen"] * 3, why)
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


def _decide_all(desk: Desk, answer: Answer, turn: Turn, actions: dict[str, str]) -> None:
    """Answers the last question that waits, until there has been one about each system."""
    undecided = dict(actions)
    while undecided:
        due = [{"employee": turn.employee, "system": system} for system in undecided]
        asked = [question.value for question in turn.waiting]
        if not asked or any(value not in due for value in asked):
            why = "The run must pause to ask IT, once, about each system that needs approval."
            if "'ida'" in repr(asked):
                why = "The question names the approver, who is signed in when the run resumes."
            elif "'canteen'" in repr(asked):
                why = "IT was asked about a system that needs no approval. Ask the office which do."
            elif not asked and not any(line.split()[0] in undecided for line in desk.office.log):
                why += " interrupt pauses by raising, so no except Exception may catch it."
            raise Wrong(why, expected=describe(due), got=describe(asked))
        if any(line.split()[0] in undecided for line in desk.office.log):
            raise Wrong("Access was granted before IT had answered.", got=describe(desk.office.log))
        desk.restart(answer)
        desk.decide(turn, turn.waiting[-1], undecided.pop(asked[-1]["system"]))
    desk.expect_reply(turn)


@build_acting_desk.criterion(
    "grants what needs no approval, and what IT approves", generate=someone, count=1, points=2
)
def _grants(answer: Answer, employee: str) -> None:
    with open_desk(answer) as desk:
        calls = [call("request_access", system=it) for it in ("canteen", "ledger", "vault")]
        turn = desk.begin(desk.plan(employee, calls), "IT has already said yes to these.")
        _decide_all(desk, answer, turn, {"ledger": "approve", "vault": "later"})
        why = 'Grant each system once, if it needs no approval or its own answer is "approve".'
        desk.expect_log([f"canteen for {employee}", f"ledger for {employee}"], why)
        granted, refused = turn.result(calls[1]), turn.result(calls[2])
        if refused.replace("vault", "ledger") == granted or {granted, refused} & {"", "null"}:
            why = "Each result must tell the model whether the access was granted."
            raise Wrong(why, granted=describe(granted), refused=describe(refused))
        again = desk.plan(employee, [call("request_access", system="ledger")])
        desk.begin(again, "And once more.")
        expect(len(again.waiting), 1, "An approval is for one request only.")


@build_acting_desk.criterion("acts once, and for the employee, around a pause")
def acts_around_a_pause(answer: Answer) -> None:
    with open_desk(answer) as desk:
        first = [call("reset_password"), call("request_access", system="vault")]
        turn = desk.plan("kim", first, [call("open_ticket", summary="No key")])
        _decide_all(desk, answer, desk.begin(turn, "I am locked out."), {"vault": "reject"})
        why = "Each call acts once. A node that pauses runs again, with every call that is in it."
        desk.expect_log(["reset for kim", "text to kim", "ticket for kim: No key"], why)


@build_acting_desk.criterion("grants nothing when the office fails")
def _fails_closed(answer: Answer) -> None:
    with open_desk(answer) as desk:
        outage = ServiceError(f"The login {SECRET} failed.")
        desk.office.failing = dict.fromkeys(["rules of vault", "canteen", "No key"], outage)
        calls = [call("request_access", system=system) for system in ("vault", "canteen")]
        turn = desk.plan("kim", [*calls, call("open_ticket", summary="No key")])
        desk.transcript.append("(The office is failing.)")
        desk.begin(turn, "Let me in.")
        if turn.waiting:  # To ask IT, when the rules cannot be read, is safe too.
            _decide_all(desk, answer, turn, {"vault": "reject"})
        desk.expect_log([], "needs_approval raised, and that was taken for a no.")
        desk.expect_reply(turn)


build_acting_desk.criterion("still meets stage 2", guard=True)(still_answers)
