import re

from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import Runtime

from tests.answers.l18_retrieval.build_policy_search import NOT_FOUND, Customer, quoted, scored
from tests.catalogue import right, wrong


class State(MessagesState):
    sources: list[str]
    passages: str
    retrieved: list[str]


def desk(
    read=lambda message: message.text,
    passes=lambda cited, retrieved: cited and set(cited) <= set(retrieved),
    refusal=lambda reply: {"messages": [AIMessage(NOT_FOUND)], "sources": []},
    remembers=False,
    always_calls=False,
    shown=slice(None),
    citable_from=None,
    pattern=r"\[(.*?)\]",
):
    def build(model, store, min_score, saver):
        def retrieve(state, runtime: Runtime[Customer]):
            owners = ["everyone", runtime.context.user_id]
            question = read(state["messages"][-1])
            chunks = scored(store, question, lambda it: it.metadata["owner"] in owners, min_score)
            earlier = state.get("retrieved", []) if remembers else []
            floor = min_score if citable_from is None else citable_from
            citable = scored(store, question, lambda it: it.metadata["owner"] in owners, floor)
            sources = [chunk.metadata["source"] for chunk in citable]
            return {"passages": quoted(chunks), "retrieved": earlier + sources}

        async def respond(state):
            if not state["passages"] and not always_calls:
                return refusal([])
            system = ("system", f"Use these: {state['passages']}")
            reply = await model.ainvoke([system, *state["messages"][shown]])
            cited = [it for it in re.findall(pattern, reply.text) if it.endswith(".md")]
            if passes(cited, state["retrieved"]):
                return {"messages": [("ai", reply.text)], "sources": sorted(set(cited))}
            return refusal([reply])

        builder = StateGraph(State, context_schema=Customer).add_sequence([retrieve, respond])
        return builder.add_edge(START, "retrieve").compile(checkpointer=saver)

    return build


def keeps_the_reply(reply):
    return {"messages": [*reply, AIMessage(NOT_FOUND)], "sources": []}


right("build_policy_desk", "two_nodes")(desk())

for name, diagnosis, answer in [
    ("reads_content", "list of blocks", desk(read=lambda message: str(message.content))),
    ("no_citation", "with no citation", desk(passes=lambda a, b: set(a) <= set(b))),
    ("one_is_enough", "did not retrieve", desk(passes=lambda a, b: set(a) & set(b))),
    ("old_sources", "[] for none", desk(refusal=lambda _: {"messages": [AIMessage(NOT_FOUND)]})),
    ("no_slashes", "any character", desk(pattern=r"\[([\w .-]+)\]")),
    ("no_spaces", "did not retrieve", desk(pattern=r"\[(\S+?)\]")),
    ("keeps_the_reply", "no refused reply", desk(refusal=keeps_the_reply)),
    ("remembers", "an earlier turn", desk(remembers=True)),
    ("always_calls", "not at all", desk(always_calls=True)),
    ("only_the_question", "whole conversation", desk(shown=slice(-1, None))),
]:
    wrong("build_policy_desk", diagnosis, name)(answer)


wrong("build_policy_desk", "never saw it", "cites_a_poor_match")(desk(citable_from=0))


wrong("build_policy_desk", "whole conversation", "last_twenty")(desk(shown=slice(-20, None)))
wrong("build_policy_desk", "Case counts", "ignores_case")(
    desk(passes=lambda a, b: a and {it.lower() for it in a} <= {it.lower() for it in b})
)
