"""Lesson 14: Send, subgraphs, joins and hand-offs."""

from collections.abc import Callable, Iterator
from random import Random
from typing import Any, NotRequired

from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Send

from course_utils.checking import (
    Case,
    Exercise,
    Wrong,
    describe,
    expect,
    expect_graph,
)

Answer = Callable[..., Any]

send_look_ups = Exercise(
    "send_look_ups",
    hints=[
        '`re.findall(r"A\\d{4}", text)` gives every mention, repeats included.',
        "A `set` drops repeats but loses the order. `dict.fromkeys(numbers)` keeps it.",
        'Build `Send("look_up", {"order_id": ..., "customer": ...})` for each number, after '
        "dealing with the case of none.",
    ],
)


def _mentioning(*numbers: str, customer: str = "maya") -> Case:
    return {"customer": customer, "text": f"Any news of {', '.join(numbers)}?"}


def _numbers(rng: Random) -> list[str]:
    return [f"A{number}" for number in rng.sample(range(1000, 9999), rng.randint(2, 5))]


def _payloads(answer: Answer, customer: str, text: str) -> list[dict[str, Any]]:
    routed = answer({"customer": customer, "text": text})
    if routed == "ask_for_number":
        raise Wrong("The text has order numbers. Any A and four digits is one, in ORDERS or not.")
    sends = [routed] if isinstance(routed, Send) else routed
    if not isinstance(sends, list | tuple) or not all(isinstance(it, Send) for it in sends):
        raise Wrong("To start tasks, a router returns a list of Send.", got=describe(routed))
    for send in sends:
        expect(send.node, "look_up", "The first argument of Send is the name of the node to run.")
        if not isinstance(send.arg, dict) or not {"order_id", "customer"} <= send.arg.keys():
            raise Wrong(
                "A task sees its payload and nothing else of the state, so that must be a dict "
                "with both order_id and customer.",
                got=describe(send.arg),
            )
        expect(send.arg["customer"], customer, "The payload's customer is the state's.")
    return [send.arg for send in sends]


@send_look_ups.criterion(
    "sends each order number with its customer",
    examples=[_mentioning("A1001"), _mentioning("A1002", "A1001")],
    generate=lambda rng: _mentioning(*_numbers(rng), customer=rng.choice(["omar", "lena"])),
)
def _sends_each(answer: Answer, customer: str, text: str) -> None:
    numbers = text.removeprefix("Any news of ").removesuffix("?").split(", ")
    sent = [payload["order_id"] for payload in _payloads(answer, customer, text)]
    if sent != numbers and sorted(sent, key=str) == sorted(numbers):
        expect(sent, numbers, "Results arrive in the order of the list, so keep the text's order.")
    expect(sent, numbers, "Every order number in the text gets a task of its own.")


@send_look_ups.criterion(
    "sends a repeated number once",
    examples=[{"mentions": ["A1001", "A1001"]}, {"mentions": ["A1002", "A1001", "A1002"]}],
    generate=lambda rng: {"mentions": rng.choices(_numbers(rng), k=6)},
)
def _sends_once(answer: Answer, mentions: list[str]) -> None:
    sent = [payload["order_id"] for payload in _payloads(answer, **_mentioning(*mentions))]
    expect(
        sent,
        sorted(set(mentions), key=mentions.index),
        "Each number is sent once, at the place of its first mention.",
        {"A number that is mentioned twice would be looked up twice.": mentions},
    )


@send_look_ups.criterion(
    "asks when there is no number",
    examples=[
        {"text": text} for text in ("", "A 2024 gift, in A4 paper", "Is it a1001, or B1001?")
    ],
    guard=True,
)
def _asks(answer: Answer, text: str) -> None:
    routed = answer({"customer": "maya", "text": text})
    if routed != ["ask_for_number"]:
        silent: Case = {"An empty list starts no task, so the run would end with no reply.": []}
        expect(routed, "ask_for_number", "This text has no order number.", silent)


wrap_subgraph = Exercise(
    "wrap_subgraph",
    hints=[
        "Define the node inside `wrap_subgraph` and return it. In the node, invoke the subgraph "
        "and compare the ids before and after.",
        "Returning the subgraph's messages takes care of additions and edits. Add a "
        "`RemoveMessage` for each id that it no longer has.",
    ],
    errors={"ID that doesn't exist": "The parent can only remove a message that it has."},
)


def _changes(*kinds: str) -> Callable[[Random], Case]:
    def generate(rng: Random) -> Case:
        ids = [f"m{number}" for number in rng.sample(range(100), 4)]
        chosen = rng.sample(ids, len(ids))
        picks = {"removes": chosen[: rng.randint(1, 2)], "edits": chosen[2:3], "adds": ["new"]}
        return {"ids": ids} | {kind: picks[kind] for kind in kinds}

    return generate


def _run_wrapped(answer: Answer, ids: list[str], **changes: list[str]) -> None:
    removes, edits, adds = (changes.get(kind, []) for kind in ("removes", "edits", "adds"))
    runs = []

    def change(state: MessagesState) -> dict[str, Any]:
        runs.append([message.id for message in state["messages"]])
        written = [HumanMessage(f"{it} edited", id=it) for it in edits]
        written += [HumanMessage(it, id=it) for it in adds]
        return {"messages": [*(RemoveMessage(id=it) for it in removes), *written]}

    node = answer(StateGraph(MessagesState).add_node(change).add_edge(START, "change").compile())
    if not (callable(node) or hasattr(node, "invoke")):
        raise Wrong("wrap_subgraph must return the node, a function.", got=describe(node))
    parent: Any = StateGraph(MessagesState).add_node("node", node).add_edge(START, "node").compile()
    result = parent.invoke({"messages": [HumanMessage(it, id=it) for it in ids]})
    expect(runs, [ids], "The subgraph must run exactly once, on all of the parent's messages.")
    got = [message.text for message in result["messages"]]
    expected = [f"{it} edited" if it in edits else it for it in ids + adds if it not in removes]
    if set(removes) & set(got):
        why = "A shorter list deletes nothing. The parent needs a RemoveMessage of its own."
    elif set(edits) & set(got):
        why = "An edited message keeps its id, so passing on only new ids loses the edit."
    elif set(adds) - set(got):
        why = "What the subgraph added is missing. A slice at the old length can miss it."
    else:
        why = "The parent's messages must end up the same as the subgraph's."
    expect(got, expected, why)


wrap_subgraph.criterion(
    "passes on removals",
    examples=[{"ids": ["m1", "m2"], "removes": it} for it in (["m1"], ["m2"], ["m1", "m2"])],
    generate=_changes("removes"),
    count=2,
)(_run_wrapped)
wrap_subgraph.criterion(
    "passes on additions and edits",
    examples=[{"ids": ["m1"]}, {"ids": ["m1"], "adds": ["m2"]}, {"ids": ["m1"], "edits": ["m1"]}],
    guard=True,
)(_run_wrapped)
wrap_subgraph.criterion(
    "passes on all three at once", generate=_changes("removes", "edits", "adds"), count=3
)(_run_wrapped)


build_complaints = Exercise(
    "build_complaints",
    hints=[
        "Each fault is a row of the table in the recap below.",
        "`triage` routes with a `Command`. What else leaves it? And what does `returns` give back?",
        "`close` has branches of different lengths, and one of them is always skipped, so an edge "
        "from a list of all three would never be followed.",
    ],
)


def _notes(answer: Answer, damaged: bool, notes: list[str]) -> list[str]:
    inputs = {"damaged": damaged, "notes": list(notes)}
    parts = expect_graph(answer()).stream(
        inputs, {"recursion_limit": 20}, stream_mode="values", subgraphs=True, version="v2"
    )
    steps = [(part["ns"], part["data"].get("notes", [])) for part in parts]
    outer = [so_far for namespace, so_far in steps if not namespace]
    first: list[str] = next((so_far[len(notes) :] for so_far in outer if so_far != notes), [])
    if sorted(first) != ["log_case", "triage"]:
        raise Wrong("triage and log_case must both run first, side by side.", got=describe(first))
    if "label" in outer[-1] and len(outer) == len(steps):
        raise Wrong("returns must stay a subgraph. Change what goes into it.")
    return outer[-1]


_BOTH_ROUTES = [{"damaged": False}, {"damaged": True}]


@build_complaints.criterion("takes one route out of triage", examples=_BOTH_ROUTES)
def _one_route(answer: Answer, damaged: bool) -> None:
    notes = _notes(answer, damaged, [])
    if {"label", "apologise"} <= set(notes):
        raise Wrong("Both routes ran. An edge applies as well as a goto.", got=describe(notes))
    if not {"triage", "log_case", "label" if damaged else "apologise"} <= set(notes):
        raise Wrong("A node that should have run left no note.", got=describe(notes))


@build_complaints.criterion(
    "repeats no earlier note",
    examples=[{"notes": []}],
    generate=lambda rng: {"notes": [f"called on day {rng.randint(1, 99)}"]},
    count=1,
)
def _no_repeats(answer: Answer, notes: list[str]) -> None:
    after = _notes(answer, True, notes)
    expect(after[: len(notes)], notes, "The notes that came with the input must stay.")
    if any(after.count(note) != 1 for note in [*notes, "triage", "log_case", "label"]):
        raise Wrong(
            "Each note must stand once. A subgraph returns every note that it was given, "
            "and the parent appends them.",
            got=describe(after),
        )


@build_complaints.criterion("closes once, at the end", examples=_BOTH_ROUTES)
def _closes_once(answer: Answer, damaged: bool) -> None:
    notes = _notes(answer, damaged, [])
    if "close" not in notes:
        raise Wrong(
            "close never ran. An edge from a list waits even for a node that was skipped.",
            got=describe(notes),
        )
    if notes.index("close") != len(notes) - 1:
        raise Wrong("close ran as soon as its shortest branch had ended.", got=describe(notes))


build_team = Exercise(
    "build_team",
    hints=[
        "Call the desks from a node, as in exercise 2, so that you choose what goes in. "
        "A `transfer_to` that goes in comes out again, and looks like a new request.",
        "The checkpointer keeps every key between runs. That is what you want for `desk`, and not "
        "for the count of hand-offs, so reset that in a node that runs first.",
        'One node can serve every desk: invoke `desks[state["desk"]]`, then return a `Command` '
        "that goes to `END`, or back to the same node with a new `desk` and count.",
    ],
    errors={
        "^GraphRecursionError": "The desks passed the customer round for ever. Count hand-offs.",
        "KeyError: 'desk'": "On a thread's first run nothing has written desk yet.",
        "KeyError: 'transfer_to'": "A desk that does not hand off leaves transfer_to absent.",
        "KeyError: 'attic'": "A desk named a desk that does not exist. Check the name first.",
    },
)

_CALL_A_HUMAN = "Let me fetch a colleague."
_WAIT = "One moment."


class _DeskState(MessagesState):
    transfer_to: NotRequired[str]


def _texts(state: Any) -> list[str]:
    return [message.text for message in state["messages"] if message.text != _WAIT]


class _Team:
    """The learner's graph, over desks that say _WAIT and their names, and hand off if told to."""

    def __init__(self, answer: Answer, max_handoffs: int, others: list[str]) -> None:
        self.requests: Iterator[str] = iter([])
        self.seen: list[list[str]] = []
        self.transcripts: dict[str, list[str]] = {}
        desks = {name: self._desk(name) for name in [*others, "front"]}
        saver = InMemorySaver()
        self.graph = expect_graph(answer(desks, max_handoffs, saver))
        if self.graph.checkpointer is not saver:
            raise Wrong("Compile the graph with the checkpointer that you were given.")

    def _desk(self, name: str) -> Any:
        def reply(state: _DeskState) -> dict[str, Any]:
            self.seen.append(_texts(state))
            target = next(self.requests, None)
            replies = [AIMessage(_WAIT), AIMessage(name)]
            return {"messages": replies} | ({"transfer_to": target} if target else {})

        return StateGraph(_DeskState).add_node(reply).add_edge(START, "reply").compile()

    def turn(self, requests: list[str], replies: list[str], why: str, thread: str = "1") -> None:
        self.requests, self.seen = iter(requests), []
        config = {"configurable": {"thread_id": thread}, "recursion_limit": 50}
        result = self.graph.invoke({"messages": [HumanMessage("Hello")]}, config)
        earlier = [*self.transcripts.get(thread, []), "Hello"]
        texts = self.transcripts[thread] = _texts(result)
        expect(texts[: len(earlier)], earlier, "The earlier conversation must stay as it was.")
        said, desks = texts[len(earlier) :], [name for name in replies if name != _CALL_A_HUMAN]
        if said and said[0] not in (replies[0], _CALL_A_HUMAN):
            why = "A thread starts at front, and each later run where its own last run ended."
        elif said == [*desks[:-1], _CALL_A_HUMAN] and _CALL_A_HUMAN in replies:
            why = "The last desk's replies must stay, though its hand-off is refused."
        expect(said, replies, why, show=lambda it: f"replies {describe(it)}")
        waits = [message.text for message in result["messages"]].count(_WAIT)
        if waits != sum(text not in ("Hello", _CALL_A_HUMAN) for text in texts):
            raise Wrong("A desk may add several messages. Pass them all on, once.")
        expected = [earlier + desks[:count] for count in range(len(desks))]
        expect(self.seen, expected, "Each desk runs once, on the whole conversation so far.")
        expect(result.get("desk"), desks[-1], "desk must name the desk that has the customer.")
        expect(result["messages"][-1].type, "ai", "The run must end on an AIMessage.")


def _route(rng: Random) -> Case:
    return {"transfers": rng.sample(["refunds", "sales", "repairs", "billing", "trade"], 2)}


@build_team.criterion(
    "hands off within a run",
    examples=[{"transfers": []}, {"transfers": ["sales"]}],
    generate=_route,
    count=1,
    points=2,
)
def _hands_off(answer: Answer, transfers: list[str]) -> None:
    _Team(answer, 3, transfers).turn(
        transfers,
        ["front", *transfers],
        "Each desk on the route replies once, and the run ends with the one that does not hand "
        "off. Is an old transfer_to being taken for a new one?",
    )


@build_team.criterion("carries on at the same desk", generate=_route, count=1)
def _stays(answer: Answer, transfers: list[str]) -> None:
    team, desk = _Team(answer, 3, transfers), transfers[0]
    team.turn([desk], ["front", desk], "The first run goes from front to the desk that it names.")
    why = "A desk that does not hand off replies once. Does an old transfer_to still stand?"
    team.turn([], [desk], why)
    team.turn([], ["front"], why, thread="2")


@build_team.criterion(
    "allows max_handoffs in each run", examples=[{"max_handoffs": n} for n in (0, 1, 2)]
)
def _limits(answer: Answer, max_handoffs: int) -> None:
    team, rally = _Team(answer, max_handoffs, ["sales"]), ["front", "sales"] * 40
    team.turn(
        rally[1:],
        [*rally[: max_handoffs + 1], _CALL_A_HUMAN],
        "Exactly max_handoffs hand-offs are made. The next request gets CALL_A_HUMAN.",
    )
    route = rally[max_handoffs : 2 * max_handoffs + 1]
    team.turn(route[1:], route, "The next run has a full allowance. Reset the count as it begins.")


@build_team.criterion("calls a human for a desk that does not exist")
def _unknown(answer: Answer) -> None:
    team = _Team(answer, 3, ["sales"])
    team.turn(
        ["sales", "attic"],
        ["front", "sales", _CALL_A_HUMAN],
        "sales named a desk that does not exist, so its reply is followed by CALL_A_HUMAN.",
    )
    why = "Make a new AIMessage each time. One that is used again has an id, and replaces itself."
    team.turn(["attic"], ["sales", _CALL_A_HUMAN], why)
    team.turn([], ["sales"], "A refused transfer_to must not outlast its run.")
