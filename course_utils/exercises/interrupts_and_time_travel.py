"""Lesson 9: decisions at an interrupt, effects that may run twice, and going back."""

from collections.abc import Callable
from contextlib import suppress
from random import Random
from typing import Any, TypedDict

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

from course_utils.checking import Case, Exercise, Wrong, describe, expect, expect_graph, expect_type

Answer = Callable[..., Any]

APPROVE, REJECT = {"action": "approve"}, {"action": "reject"}


def on_thread(thread_id: str = "maya") -> Any:
    return {"configurable": {"thread_id": thread_id}, "recursion_limit": 20}


def expect_question(question: Any, holds: dict[str, Any], diagnosis: str) -> None:
    if not isinstance(question, dict) or {key: question.get(key) for key in holds} != holds:
        raise Wrong(diagnosis, expected=describe(holds), got=describe(question))


review_claim = Exercise(
    "review_claim",
    hints=[
        "Deal with the small claim first, and return. Only then call `interrupt`, and keep what "
        "it returns.",
        'Test `decision["action"]` for the two actions that pay, and let everything else fall '
        "through to 0. `min` caps an edit.",
    ],
    errors={"KeyError: 'amount'": "Only an edit has an amount. Look at the action first."},
)


class _Claim(TypedDict):
    claim_id: str
    amount: int
    granted: int


def _granted(answer: Answer, amount: int, decision: dict[str, Any] | None) -> Any:
    """Runs the node on a claim, which must pause if, and only if, there is a decision for it."""
    builder = StateGraph(_Claim).add_node("review", answer).add_edge(START, "review")
    graph = builder.compile(checkpointer=InMemorySaver())
    claim: Any = {"claim_id": f"C{amount * 7}", "amount": amount}
    result = graph.invoke(claim, on_thread())
    if decision is not None:
        if "__interrupt__" not in result:
            raise Wrong("A claim of more than 20 must pause for the manager.")
        why = "The question must be a dict that tells the manager the claim_id and the amount."
        expect_question(result["__interrupt__"][0].value, claim, why)
        result = graph.invoke(Command(resume=decision), on_thread())
        if "__interrupt__" in result:
            raise Wrong("It asked a second time. Call interrupt once, and keep what it returns.")
    elif "__interrupt__" in result:
        raise Wrong("A claim of 20 or less, 20 included, must not trouble the manager.")
    if "granted" not in result:
        raise Wrong("The node returned no update with granted.", got=describe(result))
    return result["granted"]


@review_claim.criterion(
    "grants a small claim without asking",
    examples=[{"amount": 20}],
    generate=lambda rng: {"amount": rng.randint(1, 19)},
    count=2,
)
def _small(answer: Answer, amount: int) -> None:
    expect(_granted(answer, amount, None), amount, "A small claim is granted in full.")


@review_claim.criterion(
    "asks about a larger one, and grants it on approval",
    examples=[{"amount": 21}],
    generate=lambda rng: {"amount": rng.randint(22, 99)},
    count=2,
)
def _approved(answer: Answer, amount: int) -> None:
    expect(_granted(answer, amount, APPROVE), amount, "An approved claim is granted in full.")


@review_claim.criterion(
    "grants an edited amount, up to the claim",
    examples=[{"amount": 34, "edited_to": edited} for edited in (0, 35)],
    generate=lambda rng: {"amount": rng.randint(50, 99), "edited_to": rng.randint(10, 49)},
    count=2,
)
def _edited(answer: Answer, amount: int, edited_to: int) -> None:
    granted = _granted(answer, amount, {"action": "edit", "amount": edited_to})
    why = "After an edit, the smaller of the manager's amount and the claim is granted."
    uncapped = {"An edit may lower the amount, but never raise it.": edited_to}
    expect(granted, min(amount, edited_to), why, uncapped)


@review_claim.criterion(
    "grants nothing otherwise",
    examples=[{"decision": REJECT}, {"decision": {"action": "later", "amount": 9}}],
)
def _refused(answer: Answer, decision: dict[str, Any]) -> None:
    why = "An unknown action must not pay. Test for the two that do."
    if decision == REJECT:
        why = "A rejected claim gets 0. Any answer is a non-empty dict, so read its action."
    expect(_granted(answer, 34, decision), 0, why)


build_payout = Exercise(
    "build_payout",
    hints=[
        "`interrupt` pauses by raising, and its node starts again on a resume. `pay` may run "
        "twice too. What does each of those do to this code?",
        "Take away the `try`. Move `notify` into a new node before `review`, and point the edge "
        "from `START` at it.",
        '`uuid4()` is new on each attempt. Make the key from `state["claim_id"]`.',
    ],
)


class _Office:
    """The learner's graph, built anew for each call as if after a restart, and its bank."""

    def __init__(self, answer: Answer) -> None:
        self.answer, self.saver = answer, InMemorySaver()
        self.payments: dict[str, int] = {}
        self.notified: list[str] = []
        self.loses_reply = False

    def pay(self, amount: int, key: str) -> None:
        self.payments.setdefault(key, amount)
        if self.loses_reply:
            self.loses_reply = False
            raise ConnectionError("The bank paid, but its reply was lost.")

    def run(self, inputs: Any, claim_id: str) -> Any:
        graph = expect_graph(self.answer(self.saver, self, self.notified.append))
        return graph.invoke(inputs, on_thread(claim_id))

    def submit(self, claim_id: str, amount: int) -> None:
        paid_before = len(self.payments)
        if "__interrupt__" not in self.run({"claim_id": claim_id, "amount": amount}, claim_id):
            raise Wrong(
                "The run never paused. interrupt works by raising, so nothing may catch it."
            )
        if len(self.payments) > paid_before:
            raise Wrong("Money was paid before the manager had answered.")

    def expect_paid(self, amounts: list[int], diagnosis: str) -> None:
        expect(list(self.payments.values()), amounts, diagnosis, show="payments: {}".format)


def _claim(rng: Random) -> Case:
    return {"claim_id": f"C{rng.randint(100, 999)}", "amount": rng.randint(21, 99)}


@build_payout.criterion("pauses, and pays each approved claim", generate=_claim, count=1)
def _pays(answer: Answer, claim_id: str, amount: int) -> None:
    office = _Office(answer)
    for its_id, decision, amounts, why in [
        ("C1", REJECT, [], "A claim that was not approved reached the bank."),
        ("C3", {"action": "later"}, [], "An unknown action was paid. Only approve may pay."),
        (claim_id, APPROVE, [amount], "An approved claim is paid its amount, once."),
        (
            "C2",
            APPROVE,
            [amount] * 2,
            "Two claims shared one key, so the bank ignored the second.",
        ),
    ]:
        office.submit(its_id, amount)
        office.run(Command(resume=decision), its_id)
        office.expect_paid(amounts, why)


@build_payout.criterion("notifies the manager once, before the pause", generate=_claim, count=1)
def _notifies(answer: Answer, claim_id: str, amount: int) -> None:
    office = _Office(answer)
    office.submit(claim_id, amount)
    expect(
        office.notified, [claim_id], "By the pause, the manager must have been told the id once."
    )
    office.run(Command(resume=APPROVE), claim_id)
    why = "The resume notified again. A node that interrupts runs again from its first line."
    expect(office.notified, [claim_id], why)


@build_payout.criterion("pays once when the payment is retried", generate=_claim, count=1)
def _retries(answer: Answer, claim_id: str, amount: int) -> None:
    office = _Office(answer)
    office.submit(claim_id, amount)
    office.loses_reply = True
    with suppress(ConnectionError):
        office.run(Command(resume=APPROVE), claim_id)
    office.run(None, claim_id)
    office.expect_paid([amount], "A retry must use the same key as the first attempt.")
    if any(str(abs(hash(claim_id))) in str(key) for key in office.payments):
        raise Wrong("hash() differs in each process, so a restart would change this key.")


regenerate = Exercise(
    "regenerate",
    hints=[
        'You want the nearest checkpoint whose `next` holds `"agent"`. Replay from it.',
        "The first such checkpoint in the history may be on an abandoned branch. Walk back with "
        "`snapshot = graph.get_state(snapshot.parent_config)` instead.",
        "End with `graph.invoke(None, snapshot.config)`. Any other input would start a new turn.",
    ],
)


class _Chat:
    """A thread whose replies all differ. A question with "order" in it takes a tool round."""

    def __init__(self, questions: list[str], nodes_after: int) -> None:
        self.prompts: list[list[str]] = []
        self.tool_runs = self.starts = 0
        after = [(f"log_{n}", lambda state: None) for n in range(nodes_after)]
        builder = StateGraph(MessagesState).add_node("agent", self._agent)
        builder.add_node("tools", self._tools).add_edge("tools", "agent")
        builder.add_node("new_turn", self._start).add_edge(START, "new_turn")
        builder.add_edge("new_turn", "agent")
        if after:
            builder.add_sequence(after)
        done = "log_0" if after else "__end__"
        builder.add_conditional_edges(
            "agent", lambda state: "tools" if state["messages"][-1].tool_calls else done
        )
        self.graph: Any = builder.compile(checkpointer=InMemorySaver())
        self.turn_ends = []
        for question in questions:
            self.graph.invoke({"messages": [HumanMessage(question)]}, on_thread())
            self.turn_ends.append(self.graph.get_state(on_thread()).config)

    def _start(self, state: MessagesState) -> None:
        self.starts += 1

    def _agent(self, state: MessagesState) -> dict[str, Any]:
        last = state["messages"][-1]
        self.prompts.append([message.text for message in state["messages"]])
        if last.type == "human" and "order" in last.text:
            call = {"name": "lookup_order", "args": {}, "id": f"call_{len(self.prompts)}"}
            return {"messages": [AIMessage("Looking.", tool_calls=[call])]}
        return {"messages": [AIMessage(f"Reply {len(self.prompts)}")]}

    def _tools(self, state: Any) -> dict[str, Any]:
        self.tool_runs += 1
        call_id = state["messages"][-1].tool_calls[0]["id"]
        return {"messages": [ToolMessage("Shipped.", tool_call_id=call_id)]}

    def texts(self) -> list[str]:
        return [message.text for message in self.graph.get_state(on_thread()).values["messages"]]

    def expect_regenerated(self, answer: Answer, if_misplaced: str) -> None:
        prompt, calls, tool_runs = self.texts()[:-1], len(self.prompts), self.tool_runs
        starts = self.starts
        result = answer(self.graph, on_thread())
        if self.tool_runs > tool_runs:
            raise Wrong("A tool ran again. Go back to the last agent step, not to the question.")
        if len(self.prompts) == calls:
            raise Wrong("The model was not called. Replay from a checkpoint whose next is agent.")
        expect(self.prompts[calls:], [prompt], if_misplaced)
        if self.starts > starts:
            raise Wrong("A node before agent ran again. Replay from just before agent, with None.")
        wanted = [*prompt, f"Reply {calls + 1}"]
        expect(self.texts(), wanted, "The new reply must take the old one's place on the thread.")
        returned = [message.text for message in expect_type(result, dict).get("messages", [])]
        expect(returned, wanted, "Return the state that the replay ends with.")


_NOT_AS_BEFORE = "The model must be called once, with just what came before the last reply."


def _questions(rng: Random) -> Case:
    return {"questions": [f"Question {rng.randint(10, 99)}" for _ in range(rng.randint(2, 3))]}


@regenerate.criterion(
    "replaces the last reply, as often as asked",
    examples=[{"questions": ["Hello"]}],
    generate=_questions,
    count=1,
)
def _replaces(answer: Answer, questions: list[str]) -> None:
    conversation = _Chat(questions, nodes_after=0)
    for _ in range(2):
        conversation.expect_regenerated(answer, _NOT_AS_BEFORE)


@regenerate.criterion(
    "repeats no tool, whatever nodes follow the agent",
    examples=[{"questions": ["Hi", "Where is my order?"], "nodes_after": n} for n in (0, 2)],
)
def _after_tools(answer: Answer, questions: list[str], nodes_after: int) -> None:
    _Chat(questions, nodes_after).expect_regenerated(answer, _NOT_AS_BEFORE)


@regenerate.criterion(
    "stays on the current branch",
    examples=[{"questions": ["Hi", "Any mugs?", "Any pots?"], "forked_after_turn": 2}],
)
def _on_its_branch(answer: Answer, questions: list[str], forked_after_turn: int) -> None:
    conversation = _Chat(questions, nodes_after=0)
    conversation.graph.update_state(conversation.turn_ends[forked_after_turn - 1], {"messages": []})
    why = "It replayed from the wrong branch or turn. Follow parent_config from the latest state."
    conversation.expect_regenerated(answer, why)
