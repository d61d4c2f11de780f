from copy import deepcopy
from random import Random
from typing import Any

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, expect_type
from course_utils.checking.kit.purity import call_purely

Json = dict[str, Any]

to_decisions = Exercise(
    "to_decisions",
    hints=[
        'Pair `question["action_requests"]` with `answers`, and make one decision from each pair. '
        'The list goes under the key `"decisions"`.',
        "`zip(a, b, strict=True)` raises `ValueError` if the lengths differ, and "
        '`request["args"] | answer["args"]` merges without changing either.',
    ],
    errors={
        "KeyError: 'action'": 'An answer may have no action. Read it with answer.get("action").',
        "KeyError: 'args'": "Only an edit brings args with it.",
        "^ValueError(?!.*unpack)": "Each request has its answer here, so do not raise. Twin calls "
        "are two requests, and an unknown action is a rejection.",
    },
)

_APPROVE, _REJECT = {"action": "approve"}, {"action": "reject"}
_DECLINED = {"type": "reject", "message": "The manager declined this."}


def _case(*answers: Json, calls: int | None = None, twins: bool = False) -> Case:
    requests = [
        {
            "name": "send_voucher" if number % 2 else "refund_order",
            "args": {"order_id": f"A{number + 1001}", "amount": 30, "fee": 0},
            "description": "Approve?",
        }
        for number in (0 if twins else n for n in range(len(answers) if calls is None else calls))
    ]
    allowed = ["approve", "edit", "reject", "respond"]
    configs = [{"action_name": it["name"], "allowed_decisions": allowed} for it in requests]
    question = {"action_requests": requests, "review_configs": configs}
    return {"action_requests": requests, "answers": list(answers), "_question": question}


def _edit(**args: Any) -> Json:
    return {"action": "edit", "args": args}


def _mixed(rng: Random) -> Case:
    return _case(*rng.choices([_APPROVE, _REJECT, _edit(amount=rng.randint(0, 29))], k=3))


def _judge(
    answer: Answer, action_requests: list[Json], answers: list[Json], _question: Json
) -> None:
    got = answer(deepcopy(_question), deepcopy(answers))
    if isinstance(got, list) or "decisions" not in expect_type(got, dict):
        raise Wrong('The middleware looks for the list under "decisions".', got=describe(got))
    decisions = expect_type(got["decisions"], list)
    expect(len(decisions), len(answers), "Give one decision per request, even for twin calls.")
    for request, given, decision in zip(action_requests, answers, decisions, strict=True):
        if given.get("action") == "approve":
            expect(decision, {"type": "approve"}, "An approval has the one key type.")
        elif given.get("action") == "edit":
            _judge_edit(decision, request, given["args"])
        else:
            mistakes = {"Nobody approved this. When in doubt, reject.": {"type": "approve"}}
            why = "Any other action is a rejection, and has DECLINED as its message."
            expect(decision, _DECLINED, why, mistakes)


def _judge_edit(decision: Any, request: Json, changes: Json) -> None:
    def edited(args: Json) -> Json:
        return {"type": "edit", "edited_action": {"name": request["name"], "args": args}}

    mistakes = {
        "The middleware replaces all the arguments, so send the unchanged ones too.": edited(
            changes
        ),
        "The manager's values must win over the model's, even 0 or None.": edited(
            changes | request["args"]
        ),
    }
    known = {key: changes.get(key, value) for key, value in request["args"].items()}
    mistakes["An edit may add an argument that the request did not have."] = edited(known)
    why = "An edit holds its own request's name and arguments, under edited_action."
    expect(decision, edited(request["args"] | changes), why, mistakes)


to_decisions.criterion(
    "approves only what the manager approved",
    examples=[_case(it) for it in (_APPROVE, _REJECT, {"type": "approve"}, {})]
    + [_case({"action": action}) for action in ("later", "disapprove", "", "respond", None)]
    + [
        _case({"action": action, "args": {"amount": 1}})
        for action in ("approve", "APPROVE", "approved", "Edit")
    ]
    + [_case({"action": "reject", "args": {"amount": 1}, "message": "No."})]
    + [_case(_REJECT, _APPROVE), _case(_APPROVE, _REJECT, twins=True)],
)(_judge)

to_decisions.criterion(
    "merges an edit into its own call",
    examples=[_case(_edit(amount=0)), _case(_APPROVE, _edit(reason="late")), _case(_edit())]
    + [_case(_edit(amount=5), _edit(amount=9), twins=True), _case(_edit(amount=None, reason=""))]
    + [_case(_edit(amount=45, order_id="A2001") | {"name": "Sam"})]
    + [_case(*[_edit(reason="late"), _APPROVE, _edit(amount=5), _REJECT] * 3)],
    count=4,
    generate=_mixed,
)(_judge)


@to_decisions.criterion(
    "refuses the wrong number of answers",
    examples=[_case(calls=1), _case(_APPROVE, calls=2), _case(_APPROVE, _APPROVE, calls=1)],
)
def _counts(answer: Answer, answers: list[Json], _question: Json, **_: Any) -> None:
    try:
        got = answer(_question, answers)
    except ValueError:
        return
    except IndexError:
        got = "IndexError"
    raise Wrong(
        "Compare the lengths first. A wrong count would stay on file and block the thread.",
        expected="ValueError",
        got=describe(got),
    )


@to_decisions.criterion(
    "leaves its arguments unchanged", examples=[_case(_edit(amount=5), _REJECT, {})], guard=True
)
def _is_pure(answer: Answer, answers: list[Json], _question: Json, **_: Any) -> None:
    call_purely(answer, question=_question, answers=answers)
