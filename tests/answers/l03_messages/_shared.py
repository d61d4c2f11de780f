from langgraph.graph import START, MessagesState, StateGraph


def one_node(node, schema=MessagesState):
    return StateGraph(schema).add_node("answer", node).add_edge(START, "answer").compile()
