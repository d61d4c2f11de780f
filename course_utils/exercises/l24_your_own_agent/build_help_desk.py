from langchain_core.messages.utils import count_tokens_approximately

from course_utils.checking import Answer, Exercise, Wrong, describe
from course_utils.checking.kit.conditions import BLOCKS
from course_utils.checking.trial import current_trial
from course_utils.exercises.l24_your_own_agent._desk import (
    ERRORS,
    Turn,
    call,
    expect_prompt,
    open_desk,
    someone,
)
from course_utils.exercises.l24_your_own_agent._office import MANUAL
from course_utils.exercises.l24_your_own_agent.build_acting_desk import acts_around_a_pause
from course_utils.exercises.l24_your_own_agent.build_answering_desk import still_answers

build_help_desk = Exercise(
    "build_help_desk",
    hints=[
        "Lesson 17 has a middleware for the first rule. In your own graph, count the AI messages "
        "since the latest `HumanMessage`.",
        "The other two rules change only what the model is sent. Do both just before the call, in "
        "your model's node or in an async `wrap_model_call`.",
        "First close open calls, as in lesson 16. Then drop whole turns from the front, as in "
        "lesson 5, but never the last one.",
    ],
    errors=ERRORS
    | {"GraphRecursionError|CallLimitExceeded": "A loop must end on a reply, not on an error."},
)

_MAX_MODEL_CALLS, _MAX_TOKENS = 5, 1000


def _searches(count: int, each: int = 1, about: str = "fax") -> list[list]:
    return [
        [call("search_articles", query=f"{about} {number}.{at}") for at in range(each)]
        for number in range(count)
    ]


@build_help_desk.criterion("stops a model that loops, and carries on")
def _stops_a_loop(answer: Answer) -> None:
    with open_desk(answer) as desk:
        turn = desk.begin(desk.plan("kim", *_searches(_MAX_MODEL_CALLS + 1)), "Find the fax.")
        if len(turn.requests) > _MAX_MODEL_CALLS:
            why = "The model was called more than MAX_MODEL_CALLS times in one run."
            raise Wrong(why, got=f"{len(turn.requests)} calls")
        last = turn.state["messages"][-1]
        if last.type != "ai" or last.tool_calls or not last.text:
            why = "A turn that is stopped must still end on an AI message with text and no calls."
            raise Wrong(why, got=describe(last))
        turn = desk.begin(desk.plan("kim", *_searches(_MAX_MODEL_CALLS - 1, 4)), "Try once more.")
        if len(turn.requests) < _MAX_MODEL_CALLS:
            why = "This turn was stopped too soon. Each run may use all of MAX_MODEL_CALLS."
            raise Wrong(why, got=f"{len(turn.requests)} calls")
        _expect_affordable(desk.expect_reply(turn))


@build_help_desk.criterion(
    "answers an employee who writes while IT is deciding", generate=someone, count=1
)
def _drops_the_request(answer: Answer, employee: str) -> None:
    with open_desk(answer) as desk:
        calls = [call("request_access", system=system) for system in ("vault", "ledger")]
        calls = [*_searches(1)[0], *calls, *_searches(1)[0]]
        desk.begin(desk.plan(employee, calls), "I need the vault and the ledger.")
        desk.say(employee, "approve")
        desk.say(employee, "Is there a fax?")
        desk.expect_log([], "A request that was dropped must not be granted.")


def _expect_affordable(turn: Turn) -> None:
    for position, request in enumerate(turn.requests):
        sent = [message for message in request.messages if message.type != "system"]
        starts = [at for at, message in enumerate(sent) if turn.text in message.text]
        results = {getattr(message, "tool_call_id", None): message.text for message in sent}
        made = [it for calls in turn.rounds[:position] for it in calls]
        is_whole = all(
            it["id"] in results and (it["args"]["query"] != "manual" or MANUAL in results[it["id"]])
            for it in made
        )
        if not starts or not is_whole:
            why = "The latest turn must be sent whole, even when it is over the limit by itself."
            raise Wrong(why, sent=describe(sent))
        # A little is allowed, since blocks and calls do not count the same after their journey.
        if (tokens := count_tokens_approximately(sent[: starts[0]])) > _MAX_TOKENS * 1.05:
            why = "What the model was sent before the latest turn is more than MAX_TOKENS."
            raise Wrong(why, got=f"{tokens} tokens")
    expect_prompt(turn)


@build_help_desk.criterion("keeps a long conversation within MAX_TOKENS", also=[BLOCKS])
def _stays_small(answer: Answer) -> None:
    with open_desk(answer) as desk:
        # Only one of these two results fits, so a cut by size alone falls between them.
        manuals = [call("search_articles", query="manual") for _ in range(2)]
        # The first turn's size is in its call, and the first two are just over the limit.
        long_call = _searches(1, about="The disk is nearly full. " * 80)
        turns = [(2, long_call), (78, []), (1, []), (170, [manuals]), (1, [])]
        if current_trial().conditions:
            turns = [(1, []), (170, []), (1, [])]  # Enough to show how blocks are counted.
        short_turn: list[str] = []
        for number, (lines, rounds) in enumerate(turns):
            text = f"Here is log {number}." + " The disk is {nearly} full." * lines
            turn = desk.begin(desk.plan("kim", *rounds), text)
            _expect_affordable(turn)
            desk.expect_reply(turn)
            sent = turn.requests[-1].messages
            if not all(any(said in message.text for message in sent) for said in short_turn):
                why = (
                    "The short turn before the latest was not sent. Let the oldest turns go first, "
                    "and do not count the latest turn towards MAX_TOKENS."
                )
                raise Wrong(why, sent=describe(sent))
            short_turn = [text, turn.reply] * (lines == 1)


@build_help_desk.criterion(
    "still meets stages 2 and 3", examples=[{"stage": 2}, {"stage": 3}], guard=True
)
def _meets_the_earlier(answer: Answer, stage: int) -> None:
    if stage == 2:
        still_answers(answer)
    else:
        acts_around_a_pause(answer, ("approve", "approve later"))
