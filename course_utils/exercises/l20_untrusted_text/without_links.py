import re
from collections.abc import AsyncIterator
from random import Random

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, expect_type
from course_utils.checking.kit.streams import Reader, comes_true

without_links = Exercise(
    "without_links",
    hints=[
        "Keep a string `held`, inside the function. Add each piece to it, yield the cleaned text "
        "up to its last whitespace, and keep the rest. After the loop, yield that too, cleaned.",
        '`re.split(r"(\\s)", text)` keeps the whitespace, and ends with the unfinished word.',
    ],
)

_OURS = "https://shop.example/Returns"
_WORDS = ["Tea", "and/or", "{x}", "www", _OURS, f"{_OURS}?a=1", "![](//x.example)", "WWW.x.example"]
_TOO_FEW_SPACES = [" ", " \n", " \n\t", " \n\t\r", " \n\t\r\f\v"]


def _cleaned(text: str, allowed: set[str], spaces: str = r"\s") -> str:
    def clean(word: re.Match[str]) -> str:
        is_link = re.search(r"(?i)//|www\.", word[0])
        return "(link removed)" if is_link and word[0] not in allowed else word[0]

    return re.sub(f"[^{spaces}]+", clean, text)


def _case(*pieces: str, allowed: tuple[str, ...] = (_OURS,)) -> Case:
    return {"pieces": list(pieces), "allowed": set(allowed)}


def _cut_anywhere(rng: Random) -> Case:
    text = "".join(word + rng.choice([" ", "\n", "  ", "\t"]) for word in rng.sample(_WORDS, 4))
    cuts = [0, *sorted(rng.sample(range(len(text)), 6)), len(text) - 1]
    return _case(*(text[start:end] for start, end in zip(cuts, cuts[1:], strict=False)))


def _joined(reader: Reader) -> str:
    return "".join(expect_type(item, str) for item in reader.got)


async def _stream(pieces: list[str]) -> AsyncIterator[str]:
    for piece in pieces:
        yield piece


async def _judge(answer: Answer, pieces: list[str], allowed: set[str]) -> None:
    reader, text = Reader(), "".join(pieces)
    await reader.read(answer(_stream(pieces), set(allowed)))
    got, expected = _joined(reader), _cleaned(text, allowed)
    if got.split() == expected.split():
        why = "Keep the whitespace just as it came."
    elif any(got == _cleaned(text, allowed, spaces) for spaces in _TOO_FEW_SPACES):
        why = "A link took the next word with it. Find whitespace of every kind, with isspace()."
    elif got.split() == expected.split()[: len(got.split())]:
        why = "The end is missing. After the loop, yield what you still hold."
    elif any(expected.count(word) > got.count(word) for word in allowed):
        why = "A whole word that is in allowed stays as it is."
    elif (
        got.split() == "".join(_cleaned(piece, allowed) for piece in pieces).split() and pieces[1:]
    ):
        why = "A word can arrive in several pieces. Judge it only when it is whole."
    else:
        why = "Each whole word with // or www. in it becomes REMOVED, unless it is exactly allowed."
    expect(got, expected, why)


without_links.criterion(
    "removes links, and keeps all other text",
    examples=[
        _case(),
        _case("Hello."),
        _case(" Tea,\n\n", "", "and/or  cake. "),
        _case("See ![](//x.example) now."),
        _case("//a //a\r\n//\N{EM SPACE}www. awww.\fcafé http: x.com a\\1 / / \n"),
        _case(f"{_OURS} www.x.example", allowed=()),
        _case(f"www.a.example {_OURS} WWW.a.example {_OURS}", allowed=(_OURS, "www.a.example")),
        _case(f"{_OURS[:-1]} {_OURS}/ {_OURS.replace('.', '-')}"),
        _case(f"See {_OURS}. ({_OURS})"),
        _case("Awww, at (Www.x.example)"),
        _case(f"{_OURS} {_OURS}.x.example ![]({_OURS})//x.example {_OURS.lower()} "),
    ],
)(_judge)

without_links.criterion(
    "finds a link that comes in pieces",
    examples=[
        _case("Go http:/", "/x.ex", "ample now"),
        _case(*"a\nwww.x"),
        _case(_OURS, "?a=1"),
        _case("W", "", "wW", ".x ", *_OURS, " ", " ", "see:", "/", "/"),
        _case("//x.example/?a=" + "1" * 1100, "&address=4-Mill-Lane"),
    ],
    generate=_cut_anywhere,
    points=2,
)(_judge)


@without_links.criterion(
    "holds back only the unfinished word",
    examples=[
        _case("Your ", "tea is\n", "at //x.example\tto", "day,\N{NO-BREAK SPACE}", "Maya."),
        _case("I", " ", "see", " a b c d", " www.x", "\r", "now"),
    ],
)
async def _streams(answer: Answer, pieces: list[str], allowed: set[str]) -> None:
    reader = Reader()

    async def source() -> AsyncIterator[str]:
        sent = ""
        for piece in pieces:
            yield piece
            sent += piece
            due = _cleaned(re.sub(r"\s*\S*\Z", "", sent), allowed)
            if not await comes_true(lambda due=due: len(_joined(reader)) >= len(due)):  # type: ignore[misc]
                why = "A finished word was held back. Any whitespace ends a word, so yield it then."
                raise Wrong(why, expected=describe(due), got=describe(_joined(reader)))

    async def shared_source() -> AsyncIterator[str]:
        for piece in pieces:
            yield piece
            await Reader().read(answer(_stream(["Tea"]), allowed))

    await _judge(answer, pieces, allowed)
    await reader.read(answer(source(), allowed))
    await (shared := Reader()).read(answer(shared_source(), allowed))
    why = "Two streams at once got mixed up. Keep what you hold in a local variable."
    expect(_joined(shared), _joined(reader), why)
