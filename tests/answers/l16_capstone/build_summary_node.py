import openai
from langchain_core.messages import RemoveMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableLambda

from tests.answers.l16_capstone._shared import summary_node
from tests.catalogue import harmless, right, wrong


@right("build_summary_node")
def rewrites_the_list(model):
    return summary_node(model)


@wrong("build_summary_node", "earlier summary")
def starts_afresh(model):
    return summary_node(model, earlier=False)


@wrong("build_summary_node", "whose call is gone")
def keeps_two(model):
    return summary_node(model, keep=2)


@wrong("build_summary_node", "had gone well")
def lets_it_raise(model):
    return summary_node(model, caught=())


@wrong("build_summary_node", "the only record")
def removes_without_a_summary(model):
    return summary_node(model, forget_anyway=True)


@wrong("build_summary_node", "cannot stop invoke")
def blocks(model):
    return summary_node(RunnableLambda(model.invoke))


@wrong("build_summary_node", "had gone well")
def catches_only_the_clients_errors(model):
    return summary_node(model, caught=openai.APIError)


@wrong("build_summary_node", "has a brace in it")
def f_string_in_a_template(model):
    def fill(said):
        return ChatPromptTemplate([said[0], ("human", f"Messages: {said[1:]}")]).invoke({})

    return summary_node(RunnableLambda(fill) | model)


harmless(
    "build_summary_node",
    "log.warning('No summary this turn: %r', error) => pass",
    "The statement does not ask for a log line.",
)


def cutting(model, find_cut, as_prompt):
    async def node(state):
        leaving = state["messages"][: find_cut(state["messages"])]
        try:
            summary = await model.ainvoke([*as_prompt(leaving), f"Extend: {state.get('summary')}"])
        except Exception:
            return {}
        return {"summary": summary.text, "messages": [RemoveMessage(m.id) for m in leaving]}

    return node


@wrong("build_summary_node", "Send their text")
def sends_the_messages_themselves(model):
    def find_cut(messages):
        return max(at for at, message in enumerate(messages) if message.type == "human")

    return cutting(model, find_cut, list)


@wrong("build_summary_node", "the same thing twice")
def finds_the_question_by_its_text(model):
    def find_cut(messages):
        question = [message.text for message in messages if message.type == "human"][-1]
        return [message.text for message in messages].index(question)

    return cutting(model, find_cut, lambda leaving: [message.text for message in leaving])


@wrong("build_summary_node", "the model never saw it")
def leaves_out_the_results(model):
    def without_results(state):
        spoken = [message for message in state["messages"] if message.type != "tool"]
        return state | {"messages": spoken}

    return RunnableLambda(without_results) | summary_node(model)


@wrong("build_summary_node", "The last turn may be long")
def keeps_four_messages(model):
    return summary_node(model, keep=4)


@wrong("build_summary_node", "not shown the messages that go")
def shows_only_recent_messages(model):
    return summary_node(RunnableLambda(lambda prompt: [prompt[0], *prompt[1:][-20:]]) | model)


@wrong("build_summary_node", "nothing wider")
def catches_a_cancellation(model):
    return summary_node(model, caught=BaseException)


@wrong("build_summary_node", "Even one old turn")
def waits_for_two_old_turns(model):
    async def node(state):
        is_due = sum(message.type == "human" for message in state["messages"]) > 2
        return await summary_node(model)(state) if is_due else {}

    return node
