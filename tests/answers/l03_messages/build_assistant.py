from langchain_core.messages import AIMessage
from langchain_core.prompts import ChatPromptTemplate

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


@wrong("build_assistant", "the whole conversation")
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


@right("build_assistant")
def async_with_a_placeholder(model):
    chain = ChatPromptTemplate([PROMPT, ("placeholder", "{messages}")]) | model

    async def answer(state):
        return {"messages": [await chain.ainvoke(state), SIGN_OFF]}

    return one_node(answer)


@wrong("build_assistant", "has a brace")
def makes_a_template_of_the_talk(model):
    def send(said):
        lines = [("human", str(m.text)) if m.type == "human" else m for m in said]
        return ChatPromptTemplate([PROMPT, *lines]).invoke({})

    return assistant(model, send=send)


@wrong("build_assistant", "newer models")
def stores_the_content_as_text(model):
    return assistant(model, keep=lambda reply: [AIMessage(str(reply.content)), SIGN_OFF])


@wrong("build_assistant", "the whole conversation")
def sends_the_last_ten(model):
    return assistant(model, send=lambda said: [PROMPT, *said[-10:]])


@wrong("build_assistant", "The next customer")
def extends_one_prompt(model):
    prompt = [PROMPT]
    return assistant(model, send=lambda said: prompt.extend(said) or prompt)


@wrong("build_assistant", "reused keeps its id")
def gives_the_sign_off_a_fixed_id(model):
    return assistant(model, keep=lambda reply: [reply, AIMessage(SIGN_OFF[1], id="bye")])


@wrong("build_assistant", "the whole conversation")
def hides_the_sign_offs(model):
    return assistant(model, send=lambda said: [PROMPT, *(m for m in said if m.text != SIGN_OFF[1])])


@wrong("build_assistant", "more than a role and a text")
def sends_pairs(model):
    return assistant(model, send=lambda said: [PROMPT, *((m.type, m.text) for m in said)])


@wrong("build_assistant", "message is long")
def shortens_the_reply(model):
    return assistant(model, keep=lambda reply: [AIMessage(reply.text[:200]), SIGN_OFF])
