from collections import defaultdict
from uuid import NAMESPACE_OID, uuid4, uuid5

from langchain_core.messages import SystemMessage
from langchain_core.prompts import ChatPromptTemplate
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import get_runtime
from pydantic import BaseModel

from tests.catalogue import harmless, right, wrong


class Notes(BaseModel):
    facts: list[str]


class Recalling(MessagesState):
    notes: list[str]
    question: str


def agent(
    model,
    store,
    saver,
    depth=3,
    least=0.1,
    key=lambda fact: uuid5(NAMESPACE_OID, fact),
    source=lambda state: f"List the facts in: {state['question']}",
    keeps_prompt=False,
    order=("recall", "reply", "remember"),
    join=lambda prompt, talk: prompt + talk,
    read=lambda message: message.text,
):
    def recall(state, runtime):
        question = read(state["messages"][-1])
        namespace = ("customers", runtime.context.user_id, "notes")[:depth]
        hits = store.search(namespace, query=question)[:3]
        return {"question": question, "notes": [h.value["text"] for h in hits if h.score > least]}

    async def reply(state):
        prompt = [SystemMessage(f"Known: {state['notes']}")] if state["notes"] else []
        return {
            "messages": [
                *prompt * keeps_prompt,
                await model.ainvoke(join(prompt, state["messages"])),
            ]
        }

    def remember(state, runtime):
        taker = model.with_structured_output(Notes)
        for fact in taker.invoke(source(state)).facts:
            store.put(
                ("customers", runtime.context.user_id, "notes"), str(key(fact)), {"text": fact}
            )

    nodes = sorted([recall, reply, remember], key=lambda node: order.index(node.__name__))
    builder = StateGraph(Recalling).add_sequence(nodes)
    return builder.add_edge(START, nodes[0].__name__).compile(checkpointer=saver, store=store)


harmless(
    "build_remembering_agent",
    "builder = StateGraph(MessagesState, context_schema=Customer).add_sequence([respond, remember])"
    " => builder = StateGraph(MessagesState).add_sequence([respond, remember])",
    "A context that is already a Customer reaches the nodes without a schema.",
)
harmless(
    "build_remembering_agent",
    "extractor = model.with_structured_output(Notes, method='function_calling')"
    " => extractor = model.with_structured_output(Notes)",
    "Either way of sending the schema gives the same notes.",
)


@right("build_remembering_agent")
def in_three_nodes(model, store, saver):
    return agent(model, store, saver)


@wrong("build_remembering_agent", "nobody else's")
def searches_every_customer(model, store, saver):
    return agent(model, store, saver, depth=1)


@wrong("build_remembering_agent", "A poor match")
def ignores_the_score(model, store, saver):
    return agent(model, store, saver, least=-1)


@wrong("build_remembering_agent", "made a second note")
def random_keys(model, store, saver):
    return agent(model, store, saver, key=lambda fact: uuid4())


@wrong("build_remembering_agent", "not from a part")
def one_key_for_all(model, store, saver):
    return agent(model, store, saver, key=lambda fact: "note")


@wrong("build_remembering_agent", "new message alone")
def takes_notes_from_its_reply(model, store, saver):
    return agent(model, store, saver, source=lambda state: state["messages"][-1:])


@wrong("build_remembering_agent", "will go stale")
def saves_the_prompt(model, store, saver):
    return agent(model, store, saver, keeps_prompt=True)


@wrong("build_remembering_agent", "not a note")
def searches_the_whole_file(model, store, saver):
    return agent(model, store, saver, depth=2)


@wrong("build_remembering_agent", "after a restart")
def keys_by_hash(model, store, saver):
    return agent(model, store, saver, key=hash)


@wrong("build_remembering_agent", "not from a part")
def keys_by_the_first_words(model, store, saver):
    return agent(model, store, saver, key=lambda fact: fact[:20])


@wrong("build_remembering_agent", "Recall first")
def remembers_before_it_recalls(model, store, saver):
    order = ("remember", "recall", "reply")
    return agent(model, store, saver, source=lambda it: it["messages"][-1:], order=order)


def unless_known(store, find):
    """A key for each fact: that of the note which `find` shows to hold it, or a new one."""

    def key(fact):
        namespace = ("customers", get_runtime().context.user_id, "notes")
        known = [item.key for item in find(store, namespace, fact) if item.value["text"] == fact]
        return known[0] if known else uuid4()

    return key


@right("build_remembering_agent")
def finds_a_repeat_by_meaning(model, store, saver):
    key = unless_known(store, lambda store, where, fact: store.search(where, query=fact, limit=1))
    return agent(model, store, saver, key=key)


@wrong("build_remembering_agent", "made a second note")
def looks_for_a_repeat_among_ten(model, store, saver):
    return agent(model, store, saver, key=unless_known(store, lambda s, where, _: s.search(where)))


@wrong("build_remembering_agent", "after a restart")
def keeps_its_keys_in_memory(model, store, saver):
    keys = defaultdict(uuid4)
    return agent(model, store, saver, key=lambda fact: keys[fact])


@wrong("build_remembering_agent", "after a restart")
def keys_by_a_shortened_hash(model, store, saver):
    return agent(model, store, saver, key=lambda fact: hex(hash(fact) % 2**32))


@wrong("build_remembering_agent", "newer models")
def searches_with_the_content(model, store, saver):
    return agent(model, store, saver, read=lambda message: message.content)


@wrong("build_remembering_agent", "has a brace")
def pastes_the_message_into_a_template(model, store, saver):
    def source(state):
        return ChatPromptTemplate([f"List the facts in: {state['question']}"]).invoke({})

    return agent(model, store, saver, source=source)


@wrong("build_remembering_agent", "notes come first")
def notes_after_the_conversation(*parts):
    return agent(*parts, join=lambda prompt, talk: talk + prompt)


@wrong("build_remembering_agent", "whole conversation")
def sends_the_last_twenty(*parts):
    return agent(*parts, join=lambda prompt, talk: prompt + talk[-20:])


@wrong("build_remembering_agent", "had to wait")
def remembers_before_it_replies(*parts):
    return agent(*parts, order=("recall", "remember", "reply"))


@wrong("build_remembering_agent", "not from a part")
def takes_a_near_fact_for_the_same(model, store, saver):
    def key(fact):
        hits = store.search(("customers", get_runtime().context.user_id, "notes"), query=fact)
        return hits[0].key if hits and hits[0].score > 0.9 else fact

    return agent(model, store, saver, key=key)


@wrong("build_remembering_agent", "after a restart")
def looks_for_a_repeat_among_a_hundred(model, store, saver):
    key = unless_known(store, lambda store, where, _: store.search(where, limit=100))
    return agent(model, store, saver, key=key)
