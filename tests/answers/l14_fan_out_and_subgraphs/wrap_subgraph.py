from langchain_core.messages import RemoveMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES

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
