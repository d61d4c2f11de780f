import inspect
import math
import re
import string
from collections.abc import Iterable
from itertools import product, takewhile
from random import Random
from types import CodeType
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, expect_type
from course_utils.checking.kit.restarts import earlier_process
from course_utils.checking.reach import is_learners

Pair = tuple[str, str]

thread_config = Exercise(
    "thread_config",
    hints=[
        "No separator is safe, since an id may contain it. Ask yourself whether the two ids could "
        "be read back out of your `thread_id`, with no doubt about where the first ends.",
        "Either say how long the first id is, or use a format that quotes its strings.",
        "`json.dumps` of a list of the two ids is one string that only that list can give.",
    ],
    errors={
        "^Subgraph|Subgraph .* not found": "checkpoint_ns belongs to LangGraph. Put both ids into "
        "thread_id.",
        "^(ValueError|AssertionError|Unicode)": "Every pair of strings must get a thread, whatever "
        "characters they hold. None may be refused.",
    },
)

_FEWEST_BITS = 56  # Fourteen hexadecimal digits.
_USUAL_SEPARATORS = [":", "-", "_", "/", "|", "::", ".", ",", " ", "\0", "', '", '", "', '","']


def _thread_in(config: Any) -> str:
    settings = expect_type(config, dict).get("configurable")
    if not isinstance(settings, dict) or settings.get("thread_id") in (None, ""):
        raise Wrong(
            'A run config holds its thread_id inside "configurable".',
            expected='{"configurable": {"thread_id": ...}}',
            got=describe(config),
        )
    return str(settings["thread_id"])  # As LangGraph does.


def _thread(answer: Answer, pair: Pair) -> str:
    return _thread_in(answer(*pair))


def _expect_apart(answer: Answer, pairs: Iterable[Pair], why: str) -> None:
    owners: dict[str, Pair] = {}
    for pair in pairs:
        thread = _thread(answer, pair)
        if owners.setdefault(thread, pair) != pair:
            given = f"{describe(owners[thread])}\n{describe(pair)}"
            raise Wrong(why, given=given, got=f"the thread {describe(thread)} for both")


def _plain_pair(rng: Random) -> Case:
    user_id = "".join(rng.choices(string.ascii_lowercase, k=5))
    return {"user_id": user_id, "conversation_id": str(rng.randint(100, 999))}


@thread_config.criterion("gives each user and conversation a thread", generate=_plain_pair, count=2)
def _works_in_a_graph(answer: Answer, user_id: str, conversation_id: str) -> None:
    pair = (user_id, conversation_id)
    config = answer(*pair)
    thread = _thread_in(config)
    _thread(answer, ("omar", "1"))
    if _thread_in(config) != thread:
        raise Wrong("A later call changed a config that had been returned. Build a new dict.")
    _expect_apart(answer, [pair, (user_id, "1")], "One user's conversations share a thread.")
    _expect_apart(answer, [pair, ("omar", conversation_id)], "Two users share a thread.")
    builder = StateGraph(MessagesState).add_node("listen", lambda state: {})
    graph: Any = builder.add_edge(START, "listen").compile(InMemorySaver())
    for text in ("One.", "Two."):
        graph.invoke({"messages": [("user", text)]}, answer(*pair))
    saved = [message.text for message in graph.get_state(config).values.get("messages", [])]
    expect(saved, ["One.", "Two."], "A second run with this pair did not carry the first one on.")


def _values_in_reach(answer: Answer) -> list[Any]:
    """The literals and values that the answer uses, and that the learner's functions in it use."""
    functions: list[Any] = []
    values: list[Any] = [answer]
    for value in values:  # It grows as it is read.
        if isinstance(value, CodeType):
            values += value.co_consts
        elif callable(value) and inspect.isfunction(function := inspect.unwrap(value)):
            if function in functions or not is_learners(function.__code__.co_filename):
                continue
            functions.append(function)
            used = inspect.getclosurevars(function)
            values += [function.__code__, *used.globals.values(), *used.nonlocals.values()]
            values += function.__defaults__ or ()
    return values


@thread_config.criterion(
    "always gives the same pair the same thread",
    examples=[{"user_id": "Zoë: 茶", "conversation_id": ""}],
    generate=_plain_pair,
    count=2,
    guard=True,
)
def _is_stable(answer: Answer, user_id: str, conversation_id: str) -> None:
    pair = (user_id, conversation_id)
    equal_pair = ("".join(list(user_id)), "".join(list(conversation_id)))
    with earlier_process(answer) as as_it_was:
        first, again = _thread(as_it_was, pair), _thread(as_it_was, equal_pair)
    expect(again, first, "The same pair got two threads. Use nothing but the text of the two ids.")
    _thread(answer, (user_id + " came first", "1"))
    expect(
        _thread(answer, pair),
        first,
        "After a restart this pair would get another thread. hash(), the clock and random values "
        "differ in each process, and a table in memory is lost.",
    )


def _separators(answer: Answer) -> list[str]:
    """What the answer may put between the ids. Its literals show one even through a digest."""
    found = re.findall("(?s)(?<=0)(.+)(?=9)", _thread(answer, ("0", "9")))
    found += re.findall("(?s)(?<=qqq)(.+)(?=zzz)", _thread(answer, ("qqq", "zzz")))
    for value in _values_in_reach(answer):
        text = value.decode("latin-1") if isinstance(value, bytes) else value
        if isinstance(text, str) and len(text) < 80:
            found += [text, *re.split(r"\{\w*\}|%s", text)]
    return list(dict.fromkeys([*_USUAL_SEPARATORS, *found]))


@thread_config.criterion("keeps pairs apart when an id holds the separator", points=2)
def _no_moving_border(answer: Answer) -> None:
    _expect_apart(
        answer,
        [("abcdefghi"[:at], "abcdefghi"[at:]) for at in range(1, 9)],
        "Nothing marks where the first id ends and the second begins.",
    )
    _expect_apart(
        answer,
        [("maya", "omar"), ("omar", "maya"), ("maya", "maya"), ("omar", "omar")],
        "The order of the two ids matters, and so does each of them.",
    )
    likely = _separators(answer)
    why = "An id may contain your separator, and then one customer can reach another's thread."
    for s in likely:
        _expect_apart(answer, [(f"a{s}b", "c"), ("a", f"b{s}c")], why)
    escapes = dict.fromkeys(["\\", *(text for text in likely if len(text) == 1)])
    pairs = [pair for s in likely for pair in [(f"a{s}", "b"), ("a", f"{s}b"), (s, "b"), ("a", s)]]
    for s, escape in product(likely, escapes):
        pairs += [(f"a{escape}", f"b{s}c"), (f"a{s}b{escape}", "c"), (f"a{escape}{s}b", "c")]
    _expect_apart(answer, pairs, "The escaping is ambiguous: an id may hold the escape as well.")
    for s in map(chr, range(256)):
        edges = [(f"a{s}", "b"), ("a", f"{s}b")]  # They collide however often s is repeated.
        inner = [pair for it in (s, s * 2, s * 3) for pair in [(f"a{it}b", "c"), ("a", f"b{it}c")]]
        _expect_apart(answer, edges + inner, why)
    pairs = [("a", "a" * 11), ("a" * 11, "a"), ("a", "a" * 10 + "b1"), ("a" * 11, "b")]
    for size in (10, 100):  # A length that outgrows the width that it is padded to.
        pairs += [("0" + "a" * (size - 1), "a" * (9 * size + 1) + "b"), ("a" * 10 * size, "b")]
    for s in ["", *likely]:
        filler = "a" * (10 - len(s))
        pairs += [("0", f"{filler}{s}b"), (s + filler, "b"), (f"a{s}b", "0"), ("a", f"b{s}0")]
        pairs += [(b, a) for a, b in pairs[-4:]]
    _expect_apart(answer, pairs, "The length runs into an id that has digits. Mark where it ends.")


_LOOKALIKES = [
    *("maya", "Maya", " maya", "maya ", "maya\n", "ma ya", "ma  ya", "ma+ya", "ma%20ya", "ma_ya"),
    *("", "None", "default", "0", "1", "01", "1.0", "١", "\\n", "\\u00e9", "\\xe9", "&#233;"),
    *("\u00e9", "e\u0301", "e", "ß", "ss", "ﬁ", "fi", "茶", "水", "🍵", "🫖", "ab", "ba"),
    *(form.format(chr(code)) for form in ("a{}b", "maya{}", "{}maya") for code in range(128)),
    *(f"a%{code:02X}b" for code in range(32, 128)),
]


@thread_config.criterion("keeps pairs apart when their ids are nearly alike")
def _loses_nothing(answer: Answer) -> None:
    empties = [("maya", ""), ("", "maya"), ("", "")]
    _expect_apart(answer, empties, "An empty id still has to hold its place.")
    for place in (lambda text: (text, "x"), lambda text: ("x", text)):
        _expect_apart(
            answer,
            map(place, _LOOKALIKES + _separators(answer)),
            "Tidying an id makes different ids equal. Keep every character as it came.",
        )
        long_ids = [
            f"{'a' * before}{n}{'a' * (2000 - before)}" for before in (2000, 999, 0) for n in "12"
        ]
        _expect_apart(answer, map(place, long_ids), "Long ids were cut short, and became equal.")
        rng = Random(0)
        threads = [_thread(answer, place(rng.randbytes(40).hex())) for _ in range(40)]
        if _bits(threads) < _FEWEST_BITS:
            raise Wrong(
                "There are too few possible threads, so some pairs must share one. Do not shorten "
                "a digest.",
                got=f"threads such as {describe(threads[0])}",
            )


def _shared_start(texts: list[str]) -> int:
    columns = zip(*texts, strict=False)
    return len(list(takewhile(lambda column: len(set(column)) == 1, columns)))


def _bits(threads: list[str]) -> float:
    """At most how much the part that varies among these threads can tell apart."""
    start, end = _shared_start(threads), _shared_start([thread[::-1] for thread in threads])
    varying = [thread[start : len(thread) - end] for thread in threads]
    return max(map(len, varying)) * math.log2(len(set("".join(varying))) or 1)
