from langchain_core.messages import RemoveMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Overwrite

from tests.catalogue import right, wrong


@right("wrap_subgraph")
def replaces_everything(subgraph):
    clear = RemoveMessage(id=REMOVE_ALL_MESSAGES)
    return lambda state: {"messages": [clear, *subgraph.invoke(state)["messages"]]}


def wrapper(subgraph, pass_on):
    def node(state):
        before, after = state["messages"], subgraph.invoke(state)["messages"]
        gone = {m.id for m in before} - {m.id for m in after}
        return {"messages": [RemoveMessage(id=it) for it in gone] + pass_on(before, after)}

    return node


@wrong("wrap_subgraph", "deletes nothing")
def returns_the_result(subgraph):
    return lambda state: subgraph.invoke(state)


@wrong("wrap_subgraph", "loses the edit")
def only_new_ids(subgraph):
    return wrapper(subgraph, lambda old, new: [m for m in new if m.id not in {o.id for o in old}])


@wrong("wrap_subgraph", "slice at the old length")
def slices(subgraph):
    return wrapper(subgraph, lambda old, new: new[len(old) :] + new[:-1])


@wrong("wrap_subgraph", "exactly once")
def runs_it_twice(subgraph):
    return wrapper(subgraph, lambda old, new: subgraph.invoke({"messages": old})["messages"])


@right("wrap_subgraph")
def async_with_overwrite(subgraph):
    async def node(state, config):
        return {"messages": Overwrite((await subgraph.ainvoke(state, config))["messages"])}

    return node


@wrong("wrap_subgraph", "loses the edit")
def only_changed_texts(subgraph):
    def changed(old, new):
        return [m for m in new if (m.id, m.text) not in {(o.id, o.text) for o in old}]

    return wrapper(subgraph, changed)


@wrong("wrap_subgraph", "deletes nothing")
def finds_removals_by_text(subgraph):
    def node(state):
        after = subgraph.invoke(state)["messages"]
        gone = [m for m in state["messages"] if m.text not in {it.text for it in after}]
        return {"messages": [*(RemoveMessage(m.id) for m in gone), *after]}

    return node


@wrong("wrap_subgraph", "exactly once")
def hides_system_messages(subgraph):
    def node(state):
        return replaces_everything(subgraph)(
            {"messages": [m for m in state["messages"] if m.type != "system"]}
        )

    return node
