from langchain_core.messages import AIMessage

from course_utils.shop import SYSTEM_PROMPT
from tests.answers.l03_messages._shared import one_node
from tests.catalogue import right, wrong

PROMPT = ("system", SYSTEM_PROMPT)
SIGN_OFF = ("ai", "Is there anything else?")


def assistant(model, send=lambda said: [PROMPT, *said], keep=lambda reply: [reply, SIGN_OFF]):
    return one_node(lambda state: {"messages": keep(model.invoke(send(state["messages"])))})


@right("build_assistant")
def with_shorthand(model):
    return assistant(model, keep=lambda reply: [("ai", reply.text), SIGN_OFF])


@wrong("build_assistant", "send the whole conversation")
def still_sends_the_last(model):
    return assistant(model, send=lambda said: [PROMPT, said[-1]])


@wrong("build_assistant", "must start with a system message")
def drops_the_prompt(model):
    return assistant(model, send=list)


@wrong("build_assistant", "prompt was stored")
def still_stores_the_prompt(model):
    return assistant(model, keep=lambda reply: [PROMPT, reply, SIGN_OFF])


@wrong("build_assistant", "bare string")
def still_returns_text(model):
    return assistant(model, keep=lambda reply: [reply.text, SIGN_OFF])


@wrong("build_assistant", "reused keeps its id")
def still_reuses_the_object(model):
    last_words = AIMessage(SIGN_OFF[1])
    return assistant(model, keep=lambda reply: [reply, last_words])


@wrong("build_assistant", "must be flat")
def forgets_the_star(model):
    return assistant(model, send=lambda said: [PROMPT, said])
