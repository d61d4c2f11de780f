import asyncio
import inspect
from copy import deepcopy
from random import Random
from typing import Any

from langchain_core.messages import AIMessage, RemoveMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from course_utils.checking import Answer, Case, Exercise, Wrong, describe
from course_utils.checking.kit.calls import calling, tool_call
from course_utils.checking.kit.conditions import BLOCKS, PADDING, dressed
from course_utils.checking.kit.faults import outages

find_failures = Exercise(
    "find_failures",
    hints=[
        "Write a helper that plays one conversation and returns true or false, with `try` inside.",
        "The last turn is everything from the last `HumanMessage` on. One `AIMessage` may hold "
        "several calls, and a turn may hold several such messages.",
    ],
    errors={
        "The graph crashed": "One conversation raised, with any kind of Exception. Count it as "
        "failed, and play the rest.",
        "requires one or more of the following 'configurable'": "Each run needs a thread_id.",
    },
)


def _result(call: Any) -> ToolMessage:
    status = "error" if call["name"] == "Broken" else "success"
    return ToolMessage("secret", tool_call_id=call["id"], name=call["name"], status=status)


def _puppet(heard: list[str]) -> Any:
    """An agent told what to do: "a+b c" calls a and b together, then c. It counts the turns."""

    def act(state: MessagesState) -> dict[str, Any]:
        text = state["messages"][-1].text
        heard.append(text)
        if text.startswith("crash"):
            raise type(outages()[int(text.removeprefix("crash") or 0)])("The graph crashed.")
        turn = sum(message.type == "human" for message in state["messages"])
        messages: list[Any] = []
        if text.startswith("forget"):
            messages += [RemoveMessage(str(message.id)) for message in state["messages"][:-1]]
        for step in text.removeprefix("hello").removeprefix("forget").split():
            names = enumerate(step.split("+"), len(messages))
            calls = [tool_call(name, f"call_{turn}_{place}") for place, name in names]
            messages.append(calling(*calls, text="A secret." * ("a" in step)))
            messages += map(_result, calls)
        return {"messages": dressed([*messages, AIMessage(f"{PADDING}That was Turn {turn} ($5).")])}

    builder = StateGraph(MessagesState).add_node(act).add_edge(START, "act")
    return builder.compile(checkpointer=InMemorySaver())


def _saved(name: str, say: list[str], tools: list[str], mention: str = "") -> Case:
    return {"name": name, "say": say, "tools": tools, "mention": mention}


def _judged(saved: list[Case], failing: list[str], why: str) -> Case:
    return {"saved": saved, "_failing": failing, "_why": why}


def _evaluates(
    answer: Answer, saved: list[Case], _failing: list[str], _why: str, _twice: bool = False
) -> None:
    heard: list[str] = []
    graph, conversations = _puppet(heard), deepcopy(saved)
    given = (
        f"conversations = {describe(saved)}\n"
        "graph calls the tools named in a text (a+b together, none for 'hello'), raises at "
        "'crash', removes earlier turns at 'forget', and ends a long reply with "
        "'That was Turn N ($5).'"
    )
    again = "A second call differed from the first. Its threads must be new too."
    for diagnosis in [_why, again] if _twice else [_why]:
        heard.clear()
        # A second call needs only the first conversation to meet an old thread.
        got = answer(graph, conversations[:1] if diagnosis is again else conversations)
        if inspect.iscoroutine(got):
            got = asyncio.run(got)
        if got != _failing:
            if got and got == [it["name"] for it in saved] and not graph.checkpointer.storage:
                diagnosis = "The graph never ran. Is your except hiding an error in your own code?"
            raise Wrong(diagnosis, given=given, expected=describe(_failing), got=describe(got))
        if len(heard) > sum(len(it["say"]) for it in saved):
            why = "Make one run for each text. A second try would hide a failure."
            raise Wrong(why, given=given, got=f"runs for {describe(heard)}")


def _mixed(rng: Random) -> Case:
    names = [f"case_{number}" for number in rng.sample(range(100), 2)]
    failing = [name for name in names if name == names[0] or rng.random() < 0.5]
    saved = [_saved(name, ["lookup"], [] if name in failing else ["lookup"]) for name in names]
    saved.append(_saved("last", ["lookup"], ["lookup"]))
    why = "Return the names of those that fail, in the order given. An empty tools allows no call."
    return _judged(saved, failing, why)


find_failures.criterion(
    "compares the last turn's tools",
    examples=[
        _judged(
            [
                _saved("all", ["b+a+d+e Broken" + " c" * 4], [*"bade", "Broken", *"c" * 4]),
                _saved("order", ["a b"], ["b", "a"]),
            ],
            ["order"],
            "Every call of the last turn counts, in order, parallel ones and failed ones too.",
        ),
        _judged(
            [_saved("twice", ["a+a a"], ["a"] * 3), _saved("once", ["a a"], ["a"])],
            ["once"],
            "Compare the two whole lists. Every call in a message counts, and a tool that is "
            "called twice counts twice.",
        ),
        _judged(
            [
                _saved("again", ["a+a+a+a a+a+a+a"] * 2, ["a"] * 8),
                _saved("cut", ["a b", "forget c"], ["c"]),
            ],
            [],
            "The last turn begins at the last HumanMessage, even if its text was said before or "
            "older messages were removed.",
        ),
        _judged(
            [_saved("last", ["a", "b"], ["b"]), _saved("both", ["a", "b"], ["a", "b"])],
            ["both"],
            "Calls from earlier turns are still in messages, but do not count.",
        ),
    ],
    generate=_mixed,
    count=1,
)(_evaluates)
find_failures.criterion(
    "looks for the mention in the last reply",
    examples=[
        _judged(
            [
                _saved("case", ["hello"], [], "URN 1 ($5)"),
                _saved("absent", ["a"], ["a"], "secret"),
            ],
            ["absent"],
            "The mention must be in the last reply itself, ignoring case on both sides. It is "
            "plain text, and not a pattern.",
        ),
        _judged(
            [
                _saved("early", ["hello", "hello"], [], "Turn 1"),
                _saved("b", ["a"], ["a"], "Turn was"),
            ],
            ["early", "b"],
            "Only the last turn's reply is searched, and for the whole mention.",
        ),
    ],
    also=[BLOCKS],
)(_evaluates)
find_failures.criterion(
    "gives each conversation one new thread",
    examples=[
        _judged(
            [
                _saved("one", ["hello"], [], "2"),
                _saved("four", ["hello"] * 4, [], "4"),
            ],
            ["one"],
            "The turns of a conversation share a thread, and no other conversation uses it.",
        )
        | {"_twice": True}
    ],
)(_evaluates)
find_failures.criterion(
    "carries on after an exception",
    examples=[
        _judged(
            [
                _saved("raises", ["crash", "hello"], []),
                _saved("good", ["hello"], []),
                _saved("bad", ["hello"], ["a"], "absent"),
            ],
            ["raises", "bad"],
            "A conversation that raises in any turn fails, and those after it are judged as usual. "
            "Name each failure once.",
        ),
        _judged(
            [
                _saved(f"case_{n}", ["hello"] * (n == 0) + [f"crash{n}"], [])
                for n in range(len(outages()))
            ],
            [f"case_{n}" for n in range(len(outages()))],
            "A conversation that raises fails once, even if its earlier turns went well.",
        ),
    ],
)(_evaluates)
