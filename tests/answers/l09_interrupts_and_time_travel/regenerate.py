from tests.catalogue import right, wrong


@right("regenerate")
def through_the_history(graph, config):
    wanted = graph.get_state(config).config
    for snapshot in list(graph.get_state_history(config)):
        if snapshot.config == wanted:
            if snapshot.next == ("agent",):
                return graph.invoke(None, config | snapshot.config)
            wanted = snapshot.parent_config


def replay_first(graph, config, fits):
    return graph.invoke(None, next(filter(fits, graph.get_state_history(config))).config)


@wrong("regenerate", "wrong branch")
def newest_in_the_history(graph, config):
    return replay_first(graph, config, lambda snapshot: snapshot.next == ("agent",))


@wrong("regenerate", "A tool ran again")
def back_to_the_question(graph, config):
    return replay_first(graph, config, lambda it: it.values["messages"][-1].type == "human")


@wrong("regenerate", "The model was not called")
def one_step_back(graph, config):
    return graph.invoke(None, graph.get_state(config).parent_config)


@wrong("regenerate", "just what came before")
def asks_again(graph, config):
    return graph.invoke({"messages": [("user", "Try again.")]}, config)


@wrong("regenerate", "A node before agent ran again")
def sends_the_old_state_as_input(graph, config):
    snapshot = graph.get_state(config)
    while "agent" not in snapshot.next:
        snapshot = graph.get_state(snapshot.parent_config)
    return graph.invoke(snapshot.values, snapshot.config)


def walk_back(graph, config, fits):
    snapshot = graph.get_state(config)
    while not fits(snapshot):
        snapshot = graph.get_state(snapshot.parent_config)
    return snapshot


@right("regenerate")
def streams_the_replay(graph, config):
    list(graph.stream(None, walk_back(graph, config, lambda it: "agent" in it.next).config))
    return graph.get_state(config).values


@wrong("regenerate", "has an empty next")
def reads_the_first_of_next(graph, config):
    return graph.invoke(None, walk_back(graph, config, lambda it: it.next[0] == "agent").config)


@wrong("regenerate", "The model was not called")
def any_node_with_agent_in_its_name(graph, config):
    return graph.invoke(None, walk_back(graph, config, lambda it: "agent" in str(it.next)).config)


@wrong("regenerate", "the whole state")
def returns_the_reply(graph, config):
    return streams_the_replay(graph, config)["messages"][-1]


@wrong("regenerate", "gives a generator")
def indexes_the_history(graph, config):
    return graph.invoke(None, graph.get_state_history(config)[1].config)


@wrong("regenerate", "the whole state")
def returns_only_the_messages(graph, config):
    return {"messages": through_the_history(graph, config)["messages"]}
