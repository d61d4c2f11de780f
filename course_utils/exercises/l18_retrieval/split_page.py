from itertools import groupby
from random import Random

from langchain_core.documents import Document

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, expect_type

split_page = Exercise(
    "split_page",
    hints=[
        "Split twice: by headings into sections, and then each section's `page_content` into "
        "pieces. Add the label last.",
        "`RecursiveCharacterTextSplitter(chunk_size=size, chunk_overlap=0).split_text(...)` gives "
        "the pieces. A section before the first heading has no `heading` in its metadata.",
    ],
    errors={
        "KeyError: 'heading'": "Text before the first ## has a title but no heading.",
        "larger chunk overlap": "The overlap is 200 unless you set it. Pass chunk_overlap=0.",
        "'str' object has no attribute 'page_content'": "The recursive splitter's split_text "
        "gives strings. The Markdown splitter's gives Documents.",
    },
)

_WORDS = ["tea", "pot", "lid", "mug", "tin", "leaf", "spout", "{gift}", "water", "handle"]


def _page(size: int, opening: str = "", title: str = "Care", **sections: str) -> Case:
    parts = [f"# {title}", opening, *(f"## {name}\n\n{body}" for name, body in sections.items())]
    bodies = {f"{title}: ": opening} | {f"{title}, {name}: ": it for name, it in sections.items()}
    return {
        "text": "\n\n".join(filter(None, parts)) + "\n",
        "size": size,
        "_bodies": {label: body for label, body in bodies.items() if body},
    }


def _long_page(rng: Random) -> Case:
    def words(count: int) -> str:
        return " ".join(rng.choices(_WORDS, k=count)) + "."

    return _page(rng.randint(30, 60), Pots=f"{words(25)}\n\n{words(4)}", Tins=words(3))


def _chunks(answer: Answer, text: str, size: int, source: str = "page-1.md") -> list[Document]:
    chunks = expect_type(answer(source, text, size), list)
    if not chunks:
        raise Wrong("The list is empty. Every section gives a chunk, however short it is.")
    if not all(isinstance(chunk, Document) for chunk in chunks):
        raise Wrong("Return one flat list of Documents.", got=describe(chunks))
    return chunks


def _judge(answer: Answer, text: str, size: int, _bodies: dict[str, str]) -> None:
    pieces = []
    for chunk in _chunks(answer, text, size):
        label, colon, piece = chunk.page_content.partition(": ")
        if label + colon not in _bodies:
            raise Wrong(
                "Every chunk starts with its section's label, the later pieces too.",
                expected=f"one of {list(_bodies)}",
                got=describe(chunk.page_content),
            )
        if len(piece) > size:
            why = "A piece is longer than size. Only the recursive splitter cuts a paragraph."
            raise Wrong(why, got=describe(piece))
        pieces.append((label + colon, piece))
    got = [(label, [it[1] for it in run]) for label, run in groupby(pieces, lambda it: it[0])]
    expect([label for label, _ in got], list(_bodies), "Give each section once, in order.")
    for label, parts in got:
        why = "Joined up, a section's pieces give its words, with none lost, cut or repeated."
        expect(" ".join(parts).split(), _bodies[label].split(), why, show=" ".join)
        if len(_bodies[label]) <= size and len(parts) > 1:
            why = "This section fits, so it stays whole. The label does not count towards size."
            raise Wrong(why, got=describe(parts))


split_page.criterion(
    "labels each section",
    examples=[
        _page(80, Pots="Rinse by hand."),
        _page(80, Pots="Rinse by hand.\n\nDry well.", Tins="Note: keep them shut."),
        _page(80, "Read this first.", Pots="Rinse by hand."),
        _page(80, "No headings here."),
        _page(
            80,
            "Hi.",
            "FAQ on UK orders",
            **{f"Step {n} of 12": "Ask us." for n in range(12, 0, -1)},
        ),
    ],
)(_judge)

split_page.criterion(
    "cuts a long section, and labels every piece",
    examples=[_page(size, Pots="Rinse the café teapot.") for size in (21, 22)]
    + [
        _page(12, Pots="Use a lint-free cloth."),
        _page(12, "Order #12 is $1,003.50 at tea.shop/go today!"),
        _page(10, Pots="\n".join(["Rinse.", "Dry.", "Polish."] * 8)),
        _page(900, Pots=" ".join(["Keep tea away from light."] * 30)),
    ],
    generate=_long_page,
    count=2,
    points=2,
)(_judge)


@split_page.criterion(
    "records the source", examples=[{"source": "pots.md"}, {"source": "Help/Tea pots.md"}]
)
def _has_source(answer: Answer, source: str) -> None:
    page = _page(15, Pots="Rinse the pot by hand.", Tins="Keep shut.")
    for chunk in _chunks(answer, page["text"], page["size"], source):
        expect(chunk.metadata.get("source"), source, "Each chunk's metadata names its source.")
