from course_utils.checking import Answer, Exercise, Wrong, describe, expect, expect_graph
from course_utils.checking.kit.graphs import on_thread, run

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
    graph = expect_graph(answer())
    parts = run(graph, inputs, on_thread(), stream_mode=["values"], subgraphs=True, version="v2")
    steps = [(part["ns"], part["data"].get("notes", [])) for part in parts]
    outer = [so_far for namespace, so_far in steps if not namespace]
    expect(outer[-1][: len(notes)], notes, "The notes that came with the input stay as they were.")
    first: list[str] = next((so_far[len(notes) :] for so_far in outer if so_far != notes), [])
    if sorted(first) != ["log_case", "triage"]:
        why = "triage and log_case must run first, side by side: from START, and not deferred."
        raise Wrong(why, got=describe(first))
    if "label" in outer[-1][len(notes) :] and len(outer) == len(steps):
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
    generate=lambda rng: {
        "notes": [f"called on day {rng.randint(1, 99)}", "triage", "label", "close", "triage"]
    },
    count=1,
)
def _no_repeats(answer: Answer, notes: list[str]) -> None:
    after = _notes(answer, True, notes)
    added = [note for note in after[len(notes) :] if note not in ("apologise", "close")]
    if "label" not in added and "label" in _notes(answer, True, []):
        raise Wrong("label's note was dropped because an earlier one has the same text.")
    if sorted(added) != ["label", "log_case", "triage"]:
        raise Wrong(
            "Each node adds its name once. A subgraph returns every note that it was given, "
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
