import textwrap

from langchain_core.documents import Document
from langchain_text_splitters import (
    CharacterTextSplitter,
    MarkdownHeaderTextSplitter,
    RecursiveCharacterTextSplitter,
)

from tests.catalogue import harmless, right, wrong


def recursive(body, size, overlap=0):
    return RecursiveCharacterTextSplitter(chunk_size=size, chunk_overlap=overlap).split_text(body)


def splitting(cut, label=lambda about: ", ".join(about.values()) + ": ", key="source"):
    def split(source, text, size):
        splitter = MarkdownHeaderTextSplitter([("#", "title"), ("##", "heading")])
        return [
            Document(piece, metadata=section.metadata | {key: source})
            for section in splitter.split_text(text)
            for piece in cut(label(section.metadata), section.page_content, size)
        ]

    return split


def labelled(cut):
    return lambda label, body, size: [label + piece for piece in cut(body, size)]


@right("split_page")
def without_a_library(source, text, size):
    opening, *sections = text.split("\n## ")
    title, _, body = opening.removeprefix("# ").partition("\n")
    parts = [(title, body), *(f"{title}, {it}".split("\n", 1) for it in sections)]
    return [
        Document(f"{label}: {piece}", metadata={"source": source})
        for label, body in parts
        for piece in textwrap.wrap(" ".join(body.split()), size, break_on_hyphens=False)
    ]


def by_paragraph(body, size):
    return CharacterTextSplitter(chunk_size=size, chunk_overlap=0).split_text(body)


def by_slices(body, size):
    return [body[at : at + size] for at in range(0, len(body), size)]


for name, diagnosis, answer in [
    ("labels_first", "later pieces too", splitting(lambda a, b, size: recursive(a + b, size))),
    ("plain_splitter", "longer than size", splitting(labelled(by_paragraph))),
    ("slices", "none lost", splitting(labelled(by_slices))),
    ("overlaps", "none lost", splitting(labelled(lambda body, size: recursive(body, size, 10)))),
    ("too_small", "stays whole", splitting(labelled(lambda body, size: recursive(body, size - 5)))),
    ("no_source", "names its source", splitting(labelled(recursive), key="file")),
    (
        "needs_a_heading",
        "no heading",
        splitting(labelled(recursive), lambda about: f"{about['title']}, {about['heading']}: "),
    ),
]:
    wrong("split_page", diagnosis, name)(answer)

harmless(
    "split_page",
    "cutter = RecursiveCharacterTextSplitter(chunk_size=size, chunk_overlap=0) => "
    "cutter = RecursiveCharacterTextSplitter(chunk_size=size, chunk_overlap=1)",
    "Only whole words overlap, and a word with its space is longer than one character.",
)


wrong("split_page", "none lost", "cuts_at_hyphens")(splitting(labelled(textwrap.wrap)))


def by_sentence(body, size):
    splitter = RecursiveCharacterTextSplitter(
        ["\n", ".", " "], "end", chunk_size=size, chunk_overlap=0
    )
    return splitter.split_text(body)


wrong("split_page", "none lost", "cuts_at_any_full_stop")(splitting(labelled(by_sentence)))
wrong("split_page", "none lost", "drops_equal_pieces")(
    splitting(labelled(lambda body, size: dict.fromkeys(recursive(body, size))))
)
wrong("split_page", "however short", "drops_short_sections")(
    splitting(labelled(lambda body, size: recursive(body, size) if len(body) > 20 else []))
)
