import asyncio
from itertools import count
from uuid import uuid4

from tests.catalogue import harmless, right, wrong

NUMBERS = count()


async def play(agent, case, grade, thread_id, limit=50, caught=Exception, instead="error"):
    config = {"configurable": {"thread_id": thread_id()}, "recursion_limit": limit}
    try:
        for text in case["say"]:
            state = await agent.ainvoke({"messages": text}, config)
        return ["fail", "pass"][await grade(case, state["messages"])]
    except caught:
        return instead


def evaluator(thread_id=lambda case: str(uuid4()), workers=lambda at_once: at_once, **options):
    async def evaluate(agent, cases, grade, repeats, at_once):
        jobs, outcomes = iter(cases * repeats), {case["name"]: [] for case in cases}

        async def work():
            for case in jobs:
                outcome = await play(agent, case, grade, lambda c=case: thread_id(c), **options)
                outcomes[case["name"]].append(outcome)

        await asyncio.gather(*(work() for _ in range(workers(at_once))))
        return outcomes

    return evaluate


right("evaluate_agent", "with_a_few_workers")(evaluator())


@right("evaluate_agent")
async def in_batches(agent, cases, grade, repeats, at_once):
    jobs, outcomes = cases * repeats, {}
    for start in range(0, len(jobs), at_once):
        batch = jobs[start : start + at_once]
        async with asyncio.TaskGroup() as group:
            plays = [group.create_task(play(agent, case, grade, uuid4)) for case in batch]
        for case, done in zip(batch, plays, strict=True):
            outcomes.setdefault(case["name"], []).append(done.result())
    return outcomes


for name, diagnosis, options in [
    ("one_thread_for_each_case", "found messages", {"thread_id": lambda case: case["name"]}),
    ("errors_are_failures", 'count as "error"', {"instead": "fail"}),
    ("catches_only_some_errors", "Catch every Exception", {"caught": (OSError, ValueError)}),
    ("one_at_a_time", "Too few plays", {"workers": lambda at_once: 1}),
    ("all_at_once", "Too many plays", {"workers": lambda at_once: 20}),
    ("keeps_the_default_limit", "Put MAX_STEPS", {"limit": 10007}),
    ("keeps_the_lessons_limit", "Put MAX_STEPS", {"limit": 10}),
]:
    wrong("evaluate_agent", diagnosis, name)(evaluator(**options))


@wrong("evaluate_agent", "found messages")
async def numbers_its_threads(*given):
    return await evaluator(lambda case: f"play-{next(NUMBERS)}")(*given)


@wrong("evaluate_agent", "async only")
async def calls_invoke(agent, *given):
    class Blocking:
        async def ainvoke(self, *arguments):
            return agent.invoke(*arguments)

    return await evaluator()(Blocking(), *given)


@wrong("evaluate_agent", "all the play's messages")
async def grades_only_the_reply(agent, cases, grade, *given):
    return await evaluator()(agent, cases, lambda case, said: grade(case, said[-1:]), *given)


@wrong("evaluate_agent", "Await aget_state")
async def calls_get_state(agent, *given):
    class Rereading:
        async def ainvoke(self, inputs, config):
            await agent.ainvoke(inputs, config)
            return agent.get_state(config).values

    return await evaluator()(Rereading(), *given)


@wrong("evaluate_agent", "share one list")
async def shares_a_list(*given):
    outcomes = await evaluator()(*given)
    return dict.fromkeys(outcomes, sum(outcomes.values(), []))


harmless(
    "evaluate_agent",
    "print(f\"{case['name']}: {error!r}\") => pass",
    "Printing the exception is optional.",
)


@wrong("evaluate_agent", "Put MAX_STEPS")
async def puts_the_limit_in_configurable(agent, *given):
    class Misconfigured:
        async def ainvoke(self, inputs, config):
            inside = config["configurable"] | {"recursion_limit": 50}
            return await agent.ainvoke(inputs, {"configurable": inside})

    return await evaluator()(Misconfigured(), *given)


def fails_on(kind):
    async def evaluate(agent, cases, grade, *given):
        async def lenient(case, messages):
            try:
                return await grade(case, messages)
            except kind:
                return False

        return await evaluator()(agent, cases, lenient, *given)

    return evaluate


for kind in (AssertionError, RecursionError):
    wrong("evaluate_agent", 'count as "error"', f"fails_on_{kind.__name__}")(fails_on(kind))


@wrong("evaluate_agent", "all the play's messages")
async def hides_tool_results(agent, cases, grade, *given):
    def without_results(case, messages):
        return grade(case, [message for message in messages if message.type != "tool"])

    return await evaluator()(agent, cases, without_results, *given)


@wrong("evaluate_agent", "not tried again")
async def tries_a_run_again(agent, *given):
    return await evaluator()(
        agent.with_retry(stop_after_attempt=2, wait_exponential_jitter=False), *given
    )


@wrong("evaluate_agent", "as it came")
async def rebuilds_the_cases(agent, cases, *given):
    return await evaluator()(
        agent, [{key: it[key] for key in ("name", "say")} for it in cases], *given
    )
