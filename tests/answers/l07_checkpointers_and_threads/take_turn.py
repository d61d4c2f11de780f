from langchain_core.messages import HumanMessage

from tests.catalogue import right, wrong


def turn(graph, thread_id, text, history=lambda saved: [], language=None):
    config = {"configurable": {"thread_id": thread_id}}
    saved = graph.get_state(config).values
    inputs = {"messages": [*history(saved.get("messages", [])), HumanMessage(text)]}
    inputs |= {"language": saved.get("language", "English")} if language is None else language
    return graph.invoke(inputs, config)["messages"][-1].text


@right("take_turn")
def resends_with_ids(graph, thread_id, text):
    return turn(graph, thread_id, text, history=list)


@wrong("take_turn", "not saved under")
def one_thread_for_all(graph, thread_id, text):
    return turn(graph, "thread_id", text)


@wrong("take_turn", "added again")
def resends_without_ids(graph, thread_id, text):
    return turn(graph, thread_id, text, history=lambda saved: [(m.type, m.text) for m in saved])


@wrong("take_turn", "overwrote the saved one")
def always_english(graph, thread_id, text):
    return turn(graph, thread_id, text, language={"language": "English"})


@wrong("take_turn", "has no language until")
def never_a_language(graph, thread_id, text):
    return turn(graph, thread_id, text, language={})


@wrong("take_turn", "Look in its saved values")
def new_if_no_messages(graph, thread_id, text):
    said = graph.get_state({"configurable": {"thread_id": thread_id}}).values.get("messages")
    return turn(graph, thread_id, text, language={} if said else {"language": "English"})


@right("take_turn")
def sets_the_language_first(graph, thread_id, text):
    config = {"configurable": {"thread_id": thread_id}}
    if "language" not in graph.get_state(config).values:
        graph.update_state(config, {"language": "English"})
    return turn(graph, thread_id, text, language={})


@wrong("take_turn", "newer models")
def returns_the_content(graph, thread_id, text):
    turn(graph, thread_id, text)
    return (
        graph.get_state({"configurable": {"thread_id": thread_id}}).values["messages"][-1].content
    )


@wrong("take_turn", "not saved under")
def tidies_the_id(graph, thread_id, text):
    return turn(graph, thread_id.lower(), text)


_seen = set()


@wrong("take_turn", "Look in its saved values")
def remembers_the_threads_itself(graph, thread_id, text):
    language = {} if (graph, thread_id) in _seen else {"language": "English"}
    _seen.add((graph, thread_id))
    return turn(graph, thread_id, text, language=language)


@right("take_turn")
def strips_the_text(graph, thread_id, text):
    return turn(graph, thread_id, text.strip())


@wrong("take_turn", "just as it came")
def cuts_the_text(graph, thread_id, text):
    return turn(graph, thread_id, text[:200])
