"""A store whose scores the check chooses, for the two exercises that search."""

import math
import re
from random import Random

from langchain_core.embeddings import Embeddings
from langchain_core.vectorstores import InMemoryVectorStore

from course_utils.checking import Case, Wrong, describe, expect
from course_utils.checking.kit.conditions import PADDING
from course_utils.checking.kit.faults import MORE_THAN_A_PAGE

Row = tuple[str, str, float]  # A chunk's source, its owner, and its score for QUESTION.

QUESTION = "What is the rule on {gifts}?"
NOT_FOUND = "That is not in our documents."
SEARCH_ERRORS = {
    "'dict' object is not callable": "This store's filter is a function of a Document.",
    "'tuple' object has no attribute": "similarity_search_with_score gives (chunk, score) pairs.",
    "'Customer' object is not subscriptable": "The context is an object: context.user_id.",
}


class _Scores(Embeddings):
    """QUESTION gives each chunk its row's score. Any other text matches nothing."""

    def __init__(self, rows: list[Row]) -> None:
        self.scores = {_passage(row): row[2] for row in rows}

    def embed_query(self, text: str) -> list[float]:
        is_the_question = text.strip().removeprefix(PADDING) == QUESTION
        return [1.0, 0.0, 0.0] if is_the_question else [0.0, 0.0, 1.0]

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [[it, math.sqrt(1 - it * it), 0.0] for it in map(self.scores.__getitem__, texts)]


def _passage(row: Row) -> str:
    """It names another page, which does not make that page a retrieved one."""
    source, _, score = row
    return f"The {{rule}} {score} of <{source}>.\nSee [tea.md]. {PADDING * (score == 0.8)}The end."


def quoted(rows: list[Row]) -> str:
    return "\n\n".join(f"[{row[0]}] {_passage(row)}" for row in rows)


def store_of(rows: list[Row]) -> InMemoryVectorStore:
    metadata = [{"source": source, "owner": owner} for source, owner, _ in rows]
    store = InMemoryVectorStore(_Scores(rows))
    store.add_texts([_passage(row) for row in rows], metadata)
    return store


def shelf(*chunks: tuple[str, float], min_score: float = 0.5) -> Case:
    rows = [(f"p{n}.md", owner, score) for n, (owner, score) in enumerate(chunks, 1)]
    return {"source_owner_score": rows, "min_score": min_score}


def random_shelf(rng: Random) -> Case:
    scores = rng.sample(range(5, 100, 10), 6)
    chunks = [(rng.choice(["everyone", "maya", "Omar"]), score / 100) for score in scores]
    return shelf(*chunks, min_score=rng.choice([0.2, 0.4, 0.6]))


BY_SCORE = [
    shelf(("everyone", 0.4), ("everyone", -0.9)),
    shelf(("everyone", 0.9999), ("everyone", 1.0), min_score=1.0),
    {
        "source_owner_score": [
            (f"p{n}.md", "everyone", score)
            for n, score in [(1, 0.03), (2, 0.04), (2, 0.9), (3, 0.02)]
        ],
        "min_score": 0.0,
    },
]
BY_OWNER = [
    shelf(("Omar", 0.9), ("maya", 0.8), ("everyone", 0.7)),
    shelf(
        *[("may", 0.99), ("maya2", 0.98), ("Maya", 0.97), ("staff", 0.96)],
        *[("maya", 0.6), ("everyone", 0.7), ("maya", 0.8), ("everyone", 0.9)],
    ),
    shelf(*[("Omar", (700 + n) / 1000) for n in range(MORE_THAN_A_PAGE)], ("everyone", 0.6)),
]


def askers(rows: list[Row]) -> list[str]:
    """A second customer shows something new only where a chunk is private."""
    return ["maya"] if all(owner == "everyone" for _, owner, _ in rows) else ["maya", "Omar"]


def expect_passages(text: str, rows: list[Row], min_score: float, user_id: str) -> list[Row]:
    """The chunks due to this customer, if `text` quotes just those."""
    ranked = sorted(rows, key=lambda row: -row[2])
    readable = [row for row in ranked if row[1] in ("everyone", user_id)]
    due = [row for row in readable[:3] if row[2] >= min_score]
    got = re.findall(r"<(\S+\.md)>", text)
    shown = [row for row in rows if f"{row[2]} of <{row[0]}>" in text]
    if any(row not in readable for row in shown):
        why = "Another customer's document was found. Filter on the context's user_id."
    elif any(row[2] < min_score for row in shown):
        why = "A chunk below min_score was kept. The store ignores score_threshold."
    elif [row[2] for row in due if row not in shown] == [min_score]:
        why = "A chunk that scores exactly min_score is kept."
    elif len(got) < len(due) and any(row not in readable for row in ranked[:3]):
        why = "A chunk that this customer may read is missing. Filter in the search, not after it."
    else:
        why = "Keep the three best chunks that score min_score or more, best first."
    sources = [row[0] for row in due]
    expect(got, sources, why, show=f"for {user_id}: {{}}".format)
    if quoted(due) not in text:
        raise Wrong("Give the chunks as quoted(chunks) writes them.", got=describe(text))
    return due
