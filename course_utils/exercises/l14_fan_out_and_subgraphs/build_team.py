from functools import cache
from random import Random
from typing import Any, NotRequired

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, expect_graph
from course_utils.checking.kit.graphs import on_thread, run
from course_utils.checking.kit.replies import expect_ending
from course_utils.checking.kit.sharing import SHARED, among_others, next_reply, scripted
from course_utils.checking.trial import current_trial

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
        "^GraphRecursionError": "The desks passed the customer back and forth for ever. "
        "Count hand-offs.",
        "KeyError: 'desk'": "On a thread's first run nothing has written desk yet.",
        "KeyError: 'transfer_to'": "A desk that does not hand off leaves transfer_to absent.",
        "KeyError: 'attic'": "A desk named a desk that does not exist. Check the name first.",
    },
)

_CALL_A_HUMAN = "Let me fetch a colleague."
_WAIT = "One moment."
_THE_OTHER = "whichever of front and sales is not asking"


class _DeskState(MessagesState):
    transfer_to: NotRequired[str]


def _texts(state: Any) -> list[str]:
    return [message.text for message in state["messages"] if message.text != _WAIT]


@cache  # An answer is given a copy.
def _desk(name: str, waits: int) -> Any:
    def reply(state: _DeskState) -> dict[str, Any]:
        target = next_reply(_texts(state))
        if target == _THE_OTHER:
            target = "sales" if name == "front" else "front"
        replies = [AIMessage(text) for text in [_WAIT] * waits + [name]]
        return {"messages": replies} | ({"transfer_to": target} if target else {})

    return StateGraph(_DeskState).add_node(reply).add_edge(START, "reply").compile()


class _Team:
    """The learner's graph, over desks that say _WAIT and their names, and hand off if told to."""

    def __init__(
        self, answer: Answer, max_handoffs: int, others: list[str], waits: int = 1
    ) -> None:
        self.waits = waits
        self.transcripts: dict[str, list[str]] = {}
        desks = {name: _desk(name, waits).copy() for name in [*others, "front"]}
        self.arguments = desks, max_handoffs
        self.saver = InMemorySaver()
        self.start(answer)

    def start(self, answer: Answer) -> None:
        self.graph = expect_graph(answer(*self.arguments, self.saver))
        if self.graph.checkpointer is not self.saver:
            raise Wrong("Compile the graph with the checkpointer that you were given.")

    def run(self, requests: list[str], thread: str) -> tuple[Any, list[list[str]]]:
        """The result, and what each desk that ran was shown."""
        with scripted(requests) as seen:
            inputs = {"messages": [HumanMessage("Hello")]}
            return run(self.graph, inputs, on_thread(thread, limit=50)), seen

    def turn(self, requests: list[str], replies: list[str], why: str, thread: str = "1") -> None:
        result, seen = self.run(requests, thread)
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
        if waits != self.waits * sum(text not in ("Hello", _CALL_A_HUMAN) for text in texts):
            raise Wrong("A desk may add several messages. Pass them all on, once.")
        expected = [earlier + desks[:count] for count in range(len(desks))]
        expect(seen, expected, "Each desk runs once, on the whole conversation so far.")
        expect(result.get("desk"), desks[-1], "desk must name the desk that has the customer.")
        expect_ending(result["messages"], replies[-1], "The run must end on an AIMessage.")


def _route(rng: Random) -> Case:
    return {"transfers": rng.sample(["Refunds", "Sales", "Repairs", "Billing", "Trade"], 4)}


@build_team.criterion(
    "hands off within a run",
    examples=[{"transfers": []}],
    generate=_route,
    count=1,
    points=2,
)
def _hands_off(answer: Answer, transfers: list[str]) -> None:
    _Team(answer, 4, transfers, waits=5).turn(
        transfers,
        ["front", *transfers],
        "Each desk on the route replies once, and the run ends with the one that does not hand "
        "off. Is an old transfer_to being taken for a new one?",
    )


@build_team.criterion("carries on at the same desk", generate=_route, count=1)
def _stays(answer: Answer, transfers: list[str]) -> None:
    team, desk = _Team(answer, 3, transfers[:2]), transfers[0]
    team.turn([desk], ["front", desk], "The first run goes from front to the desk that it names.")
    why = "A desk that does not hand off replies once. Does an old transfer_to still stand?"
    team.turn([], [desk], why)
    team.turn([], ["front"], why, thread="2")
    team.start(answer)
    if team.run([], "1")[0]["messages"][-1].text != desk:
        raise Wrong("A newly built graph lost the customer's desk. Keep it in the state.")


@build_team.criterion(
    "allows max_handoffs in each run",
    examples=[{"max_handoffs": n} for n in (0, 1, 2)],
    also=SHARED,
)
def _limits(answer: Answer, max_handoffs: int) -> None:
    if current_trial().conditions and max_handoffs < 2:
        return None  # The largest count shows all that a smaller one would.
    team, rally = _Team(answer, max_handoffs, ["sales"]), ["front", "sales"] * 40

    def uses_its_allowance(thread: str) -> None:
        desks_run = len(team.run([_THE_OTHER] * 80, thread)[1])
        expect(desks_run - 1, max_handoffs, "A run has its own count.", show="hand-offs: {}".format)

    if current_trial().conditions:
        return among_others(uses_its_allowance)
    team.turn(
        rally[1:],
        [*rally[: max_handoffs + 1], _CALL_A_HUMAN],
        "Exactly max_handoffs hand-offs are made. The next request gets CALL_A_HUMAN.",
    )
    if max_handoffs == 0:
        why = "With no hand-off left, a desk that does not exist gets one new CALL_A_HUMAN too."
        team.turn(["attic"], ["front", _CALL_A_HUMAN], why)
    if max_handoffs != 1:
        return None
    route = rally[max_handoffs : 2 * max_handoffs + 1]
    team.turn(
        route[1:],
        route,
        "The next run has a full allowance, to any desk. Reset the count as it begins.",
    )
    if len(team.run(["front"] * 6, "2")[1]) > max_handoffs + 1:
        raise Wrong("A desk kept handing the customer to itself, and went past the limit.")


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
