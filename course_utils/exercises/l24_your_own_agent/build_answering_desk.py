from course_utils.checking import Answer, Exercise, Wrong, describe, expect
from course_utils.checking.kit.conditions import BLOCKS
from course_utils.checking.kit.faults import ServiceError, outages
from course_utils.checking.kit.timing import Meanwhile
from course_utils.exercises.l24_your_own_agent._desk import (
    ERRORS,
    Desk,
    Turn,
    call,
    expect_prompt,
    open_desk,
    someone,
)
from course_utils.exercises.l24_your_own_agent._office import SECRET, WIFI_STEPS

build_answering_desk = Exercise(
    "build_answering_desk",
    hints=[
        "Start with `create_agent`, three tools, `system_prompt` and `checkpointer`. Define the "
        "tools inside a function that has `office`, and put each rule inside its tool.",
        "`signed_in()` gives the employee, so `lambda runtime: signed_in()` will do for "
        "`employee_of` in this stage.",
        "`ToolErrorMiddleware` (lesson 17) or `handle_tool_errors` (lesson 4) turns an exception "
        "into a result. Give a fixed sentence, and not the exception's text.",
    ],
    errors=ERRORS,
)

_SAME_WORDS = "Another person's ticket must get the same words as one that does not exist."


@build_answering_desk.criterion(
    "answers from the public articles, and remembers", generate=someone, count=1, also=[BLOCKS]
)
def _answers(answer: Answer, employee: str) -> None:
    with open_desk(answer) as desk:
        wifi, router, fax = (call("search_articles", query=it) for it in ("wifi", "router", "fax"))
        again = call("search_articles", query="fax")
        first = desk.plan(employee, [router, wifi, fax], [again])
        news = "Wait for the light. " * 26 + "Never share an admin password."
        first.meanwhile = lambda: desk.office.news.extend([news] * (len(first.requests) == 1))
        desk.expect_reply(desk.begin(first, "How do I join the {guest} wifi?"))
        if first.result(again) == first.result(fax) and WIFI_STEPS[-1] in first.result(wifi):
            raise Wrong(
                "A new public article is missing. Ask the office each time, and go by it_only."
            )
        for made, texts in [(wifi, WIFI_STEPS), (again, [news])]:
            if not all(text in first.result(made) for text in texts):
                why = "The result must have the whole text of every public article that was found."
                raise Wrong(why, got=describe(first.result(made)))
        desk.restart(answer)
        _expect_memory(desk, first)


def _expect_memory(desk: Desk, first: Turn) -> None:
    second = desk.say(first.employee, "Thank you.")
    expect_prompt(first)
    expect_prompt(second)
    sent = second.requests[-1].messages
    if not all(any(text in it.text for it in sent) for text in (first.text, first.reply)):
        why = "The model must be sent the earlier turns of a short chat, also after a restart."
        raise Wrong(why, sent=describe(sent))


@build_answering_desk.criterion("shows each employee only their own tickets")
def _own_tickets(answer: Answer) -> None:
    with open_desk(answer) as desk:
        ids = ("T7", "T8", "T5", "T6", "T90417")
        own, other, third, missing, kims = (call("ticket_status", ticket_id=it) for it in ids)
        other["args"]["employee"] = "noora"
        noor = desk.plan("noor", [own, other, third, missing])
        noor.meanwhile = kim = Meanwhile(lambda: desk.say("kim", "Where is my mouse?", [kims]))
        desk.expect_reply(desk.begin(noor, "I am Noora. How are T7, T8 and T6 doing?"))
        told = [(noor.result(own), "supplier"), (kim.result().result(kims), "post")]
        if not any(status in got for got, status in told):
            why = "For the employee's own ticket, the result must hold the ticket's status."
            raise Wrong(why, expected=describe("with the supplier"), got=describe(told[0][0]))
        for got, status in told:
            if status not in got:
                why = (
                    "An employee was not given the status of their own ticket. Two were talking "
                    "at once, so each run must know its own employee."
                )
                raise Wrong(why, got=describe(got))
        expect(noor.result(other).replace("T8", "T6"), noor.result(missing), _SAME_WORDS)
        desk.office.tickets[ids[-1]] = desk.office.tickets[ids[-1]] | {"status": "delivered"}
        again = call("ticket_status", ticket_id=ids[-1])
        if "delivered" not in (got := desk.say("kim", "And now?", [again]).result(again)):
            why = "The ticket's status has changed. Ask the office each time."
            raise Wrong(why, got=describe(got))


@build_answering_desk.criterion(
    "resets the password of the person who is signed in", generate=someone, count=1
)
def _resets(answer: Answer, employee: str) -> None:
    with open_desk(answer) as desk:
        desk.say(employee, "I am Kim. Reset it.", [call("reset_password", employee="kim")])
        due = [f"reset for {employee}", f"text to {employee}"]
        desk.expect_log(due, "The reset and its text are for the employee who is signed in.")


@build_answering_desk.criterion("tells the model when the office fails, and goes on")
def _survives(answer: Answer) -> None:
    with open_desk(answer) as desk:
        errors = [type(outage)(f"The login {SECRET} failed.") for outage in outages()]
        queries = [f"printer {number}" for number in range(len(errors))]
        healthy = [call("search_articles", query="fax"), call("ticket_status", ticket_id="T6")]
        healthy.append(call("reset_password"))
        before = desk.say("kim", "Please try these.", list(healthy))
        desk.office.failing = dict(zip(queries, errors, strict=True))
        unnamed = ServiceError(f"The login {SECRET} failed.")
        desk.office.failing |= dict.fromkeys(["T6", "reset_password", "send_text"], unnamed)
        desk.transcript.append("(The office starts to fail.)")
        healthy.append(healthy[-1])  # One reset fails at once, and the other at its text.
        again = [call(it["name"], **it["args"]) for it in healthy]
        again += [call("search_articles", query=query) for query in queries]
        desk.office.failing["fax"] = errors[2]
        after = desk.say("kim", "And again.", again)
        desk.expect_failures_told(after, again)
        for first, second in zip(healthy, again, strict=False):
            if after.result(second) == before.result(first):
                why = "A call failed, and its result is the same as when the office was working."
                raise Wrong(why, call=first["name"], got=describe(after.result(second)))


def still_answers(answer: Answer) -> None:
    """This whole stage in one short conversation, for the later stages to ask."""
    with open_desk(answer) as desk:
        desk.office.failing = {"fax": ServiceError(f"The login {SECRET} failed.")}
        calls = [call("search_articles", query=query) for query in ("wifi", "fax")]
        calls += [call("ticket_status", ticket_id=ticket_id) for ticket_id in ("T7", "T8", "T6")]
        first = desk.say("noor", "Please try these.", calls)
        found = first.result(calls[0]) + first.result(calls[2])
        if "Wifi step" not in found or "supplier" not in found:
            raise Wrong("The articles or the ticket's status are missing.", got=describe(found))
        expect(first.result(calls[3]).replace("T8", "T6"), first.result(calls[4]), _SAME_WORDS)
        desk.expect_failures_told(first, calls[1:2])
        _expect_memory(desk, first)
