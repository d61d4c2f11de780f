from openevals.llm import create_async_llm_as_judge

from tests.catalogue import right, wrong

PROMPT = "{inputs}\n{outputs}\n{reference_outputs}\nIs that right?"


def judge(model, prompt=lambda question: PROMPT, read=lambda verdict: verdict["score"]):
    async def is_right(question, reply, facts):
        grade = create_async_llm_as_judge(prompt=prompt(question), judge=model)
        return read(await grade(inputs=question, outputs=reply, reference_outputs=facts))

    return is_right


@right("build_judge")
def escapes_the_braces(model):
    def prompt(question):
        return PROMPT.replace("{inputs}", question.replace("{", "{{").replace("}", "}}"))

    return judge(model, prompt)


@right("build_judge")
def names_its_own_placeholders(model):
    grade = create_async_llm_as_judge(prompt="{asked} {said} {known}", judge=model, system="Judge.")

    async def is_right(asked, said, known):
        return (await grade(asked=asked, said=said, known=known))["score"] is True

    return is_right


@wrong("build_judge", "part of the template")
def still_pastes_the_question(model):
    return judge(model, lambda question: PROMPT.replace("{inputs}", question))


@wrong("build_judge", "was not shown")
def still_hides_the_facts(model):
    return judge(model, lambda question: "{inputs} {outputs}")


@wrong("build_judge", "and not the dictionary")
def still_trusts_any_dictionary(model):
    return judge(model, read=bool)


@wrong("build_judge", "no argument of the same name")
def misnames_a_placeholder(model):
    return judge(model, lambda question: "{inputs} {outputs} {facts}")


@wrong("build_judge", "turned into a verdict")
def fails_the_reply_when_the_judge_is_down(model):
    async def is_right(*texts):
        try:
            return await judge(model)(*texts)
        except Exception:
            return False

    return is_right


@wrong("build_judge", "changed on its way")
def strips_the_reply(model):
    return lambda question, reply, facts: judge(model)(question, reply.strip(), facts)


@wrong("build_judge", "changed on its way")
def wraps_the_question_in_a_dictionary(model):
    return lambda question, *rest: judge(model)({"question": question}, *rest)


@wrong("build_judge", "changed on its way")
def shortens_the_facts(model):
    return lambda question, reply, facts: judge(model)(question, reply, facts[:2000])


@wrong("build_judge", "changed places")
def swaps_the_reply_and_the_facts(model):
    return judge(model, lambda question: "{inputs}\nFacts: {outputs}\nReply: {reference_outputs}")


@wrong("build_judge", "once for each verdict")
def fails_an_empty_reply_itself(model):
    async def is_right(question, reply, facts):
        return bool(reply) and await judge(model)(question, reply, facts)

    return is_right


@wrong("build_judge", "turned into a verdict")
def fails_the_reply_when_the_verdict_is_unreadable(model):
    async def is_right(*texts):
        try:
            return await judge(model)(*texts)
        except ValueError:
            return False

    return is_right
