"""Seeded random graphs: branches, loops, Sends, subgraphs, caches, pauses and errors."""

import operator
from random import Random
from typing import Annotated

from langchain_core.messages import AIMessage
from langgraph.cache.memory import InMemoryCache
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import CachePolicy, Command, Send, interrupt

KINDS = {
    "plain": 6,
    "silent": 1,
    "totals": 2,  # two of these in one step clash
    "asks": 4,
    "cached": 2,
    "fails": 1,
    "recovers": 1,
    "subgraph": 3,
    "subgraph_that_hands_off": 1,
}


class Shop(MessagesState):
    log: Annotated[list, operator.add]
    total: int


class NextRunCache(InMemoryCache):
    """LangGraph fills a cache in the background, so a hit in the same run would be a race."""

    def __init__(self):
        super().__init__()
        self.pending = []

    def set(self, pairs):
        self.pending.append(pairs)

    def publish(self):
        for pairs in sorted(self.pending, key=repr):
            super().set(pairs)
        self.pending.clear()


def random_graph(seed):
    """The graph, and a list to which each node adds its name when its code runs."""
    ran = []
    builder, breakpoints = _builder(Random(seed), Shop, "", ran)
    graph = builder.compile(InMemorySaver(), cache=NextRunCache(), **breakpoints)
    return graph.with_config(recursion_limit=9), ran


def _builder(random, schema, prefix, ran):
    builder = StateGraph(schema)
    kinds = random.choices(
        list(KINDS), list(KINDS.values()), k=random.randint(2, 3 if prefix else 6)
    )
    names = [f"{prefix}{kind}{at}" for at, kind in enumerate(kinds)]
    for at, (name, kind) in enumerate(zip(names, kinds, strict=True)):
        later = names[at + 1 :]
        if kind == "subgraph" and prefix.count(".") < 2:
            inner, breakpoints = _builder(random, MessagesState, f"{name}.", ran)
            builder.add_node(name, inner.compile(**breakpoints))
        elif kind == "subgraph_that_hands_off" and later:
            # Alone in its graph, because a hand-off races with the nodes that run beside it.
            hand = _node(f"{name}.hand", "plain", random.choice(later), ran)
            inner = StateGraph(MessagesState).add_node(f"{name}.hand", hand)
            builder.add_node(name, inner.add_edge(START, f"{name}.hand").compile())
        else:
            options = {
                "cached": {
                    "cache_policy": CachePolicy(
                        key_func=lambda state: str(len(state["messages"]) % 2)
                    )
                },
                "recovers": {"error_handler": _node(f"{name}_handler", "plain", None, [])},
            }
            builder.add_node(name, _node(name, kind, None, ran), **options.get(kind, {}))
        _add_edges(random, builder, name, names[: at + 1], later)
    for name in names[: random.randint(1, 2)]:
        builder.add_edge(START, name)
    sides = ("interrupt_before", "interrupt_after")
    return builder, {side: [random.choice(names)] for side in sides if random.random() < 0.25}


def _node(name, kind, hand_off, ran):
    def node(state):
        ran.append(name)
        visit = f"{name} at {len(state['messages'])}{state.get('copy', '')}"
        if kind in ("fails", "recovers"):
            raise ValueError("out of stock")
        said = f"{visit}: {interrupt(f'{visit}?')}" if kind == "asks" else visit
        update = {"messages": [AIMessage(said, id=visit)], "log": [visit]}
        if kind == "totals":
            update["total"] = len(state["messages"])
        if hand_off:
            return Command(graph=Command.PARENT, goto=hand_off, update=update)
        return None if kind == "silent" else update

    return node


def _add_edges(random, builder, name, so_far, later):
    targets = random.sample(later, min(len(later), random.randint(1, 2))) or [END]
    back = random.choice(so_far)

    def branch(state):
        return targets[len(state["messages"]) % len(targets)]

    def loop(state):
        return back if len(state["messages"]) < 4 else targets

    def fan_out(state):
        sent = {"messages": state["messages"], "log": []}
        return [Send(it, sent | {"copy": f" {name}#{n}"}) for n, it in enumerate(targets * 2)]

    if route := random.choice([None, None, branch, loop, fan_out if later else None]):
        builder.add_conditional_edges(name, route, [*targets, back])
    else:
        for target in targets:
            builder.add_edge(name, target)
