"""`event_timeline`: a run's `astream_events` as nested spans over time."""

from asyncio import CancelledError
from collections import Counter
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

import ipywidgets as widgets
from langchain_core.runnables import RunnableConfig
from langgraph.errors import GraphInterrupt, ParentCommand
from langgraph.pregel import Pregel

from course_utils.display.markup import count, div, span, table
from course_utils.display.pauses import PauseWatcher
from course_utils.display.running import adopt, finish, on_a_thread
from course_utils.display.values import describe, describe_error, one_line, reused_result
from course_utils.display.view import View, row

_STATIC_ROWS, _LIVE_ROWS, _TICKS = 40, 1500, 60
_LANGGRAPHS_LIMIT = 10_007
# These come as error events, but nothing failed in the runnable that raised them.
_NO_FAILURE = {GraphInterrupt: "paused", ParentCommand: "handed off", CancelledError: "cancelled"}


@dataclass
class Span:
    """One runnable's events, from its `_start` to its `_end`, or one custom event."""

    kind: str
    name: str
    node: str
    tags: list[str]
    depth: int
    start: float
    order: tuple[Any, ...]  # among its siblings; the same in every run, unlike `start`
    end: float | None = None
    outcome: str = "did not end"  # empty once it has ended as usual
    chunks: list[float] = field(default_factory=list)
    events: Counter[str] = field(default_factory=Counter)
    children: list[Span] = field(default_factory=list)

    def walk(self) -> list[Span]:
        inside = sorted(self.children, key=lambda child: child.order)
        return [self, *(span for child in inside for span in child.walk())]

    def remarks(self) -> str:
        parts = [f"#{tag}" for tag in self.tags]
        if self.kind == "chat_model" and self.chunks:
            parts.append(count(len(self.chunks), "chunk"))
        return " ".join([*parts, f"({self.outcome})"] if self.outcome else parts)


def event_timeline(
    graph: Pregel, inputs: Any, config: RunnableConfig | None = None, *, context: Any = None
) -> Timeline:
    """Run `graph` once, and show when each of its events came."""
    timeline = Timeline()
    graph = adopt(graph)
    # Unless the call names a limit, astream_events puts its own 25 in place of the graph's.
    limit = (graph.config or {}).get("recursion_limit", _LANGGRAPHS_LIMIT)
    config = {"recursion_limit": limit, **on_a_thread(graph, config)}
    finish(timeline.record(graph, inputs, config, context))
    return timeline


def _new_span(event: Any, kind: str, now: float, parent: Span) -> Span:
    metadata = event["metadata"]
    node = metadata.get("langgraph_node", "")
    order: tuple[Any, ...] = ()
    if any(tag.startswith("graph:step:") for tag in event["tags"]):
        order = (metadata["langgraph_step"], str(metadata["langgraph_path"]))
    elif kind == "tool" and parent.children and parent.children[-1].kind == "tool":
        order = parent.children[-1].order[:1]
    order = order or (len(parent.children),)
    if kind == "tool":
        order += (f"{event['name']} {describe(event['data'].get('input'))}",)
    tags = sorted(tag for tag in event["tags"] if not tag.startswith(("seq:", "graph:", "map:")))
    parent.children.append(Span(kind, event["name"], node, tags, parent.depth + 1, now, order))
    return parent.children[-1]


def _outcome(error: BaseException | None) -> str:
    known = (words for kind, words in _NO_FAILURE.items() if isinstance(error, kind))
    return "" if error is None else next(known, "failed")


def _unlike_invoke(graph: Pregel) -> list[str]:
    """Where streaming events changes what the graph does."""
    found = []
    for name, node in graph.nodes.items():
        if isinstance(inner := node.bound, Pregel) and not isinstance(inner.output_channels, str):
            extra = set(inner.stream_channels_list) - set(inner.output_channels)
            if keys := ", ".join(sorted(extra & set(graph.stream_channels_list))):
                found.append(
                    f"Unlike invoke, astream_events ignores the output_schema of {name}, "
                    f"which may also write {keys}."
                )
            found += _unlike_invoke(inner)
    return found


class Timeline(View):
    def __init__(self) -> None:
        self.spans: list[Span] = []
        self.seconds, self.error = 0.0, ""
        self.pauses: list[str] = []
        self.notes: list[str] = []

    async def record(
        self, graph: Pregel, inputs: Any, config: RunnableConfig, context: Any
    ) -> None:
        top = Span("", "", "", [], -1, 0, ())
        by_run: dict[str, Span] = {}
        watcher = PauseWatcher()
        reused: set[str] = set()
        began = perf_counter()
        try:
            async for event in graph.astream_events(
                inputs, config, version="v2", context=context, stream_mode="updates"
            ):
                now = perf_counter() - began
                kind, _, phase = event["event"].removeprefix("on_").rpartition("_")
                lineage = [*event["parent_ids"], event["run_id"]]
                # The nearest run already seen: the event's own, or for a new run its parent.
                current = next((by_run[run] for run in reversed(lineage) if run in by_run), top)
                if phase == "start":
                    current = by_run[event["run_id"]] = _new_span(event, kind, now, current)
                elif kind == "custom":
                    current = _new_span(event | {"tags": []}, kind, now, current)
                    current.end, current.outcome = now, ""
                elif phase == "stream":
                    current.chunks.append(now)
                    if not event["parent_ids"]:
                        watcher.take(event["data"]["chunk"])
                        reused |= set(reused_result(event["data"]["chunk"]))
                elif phase in ("end", "error"):
                    current.end, current.outcome = now, _outcome(event["data"].get("error"))
                current.events[event["event"]] += 1
        except Exception as error:
            self.error = describe_error(error)
        self.seconds, self.spans = perf_counter() - began, top.walk()[1:]
        self.pauses = await watcher.describe(graph, config)
        if self.pauses:
            self.spans[0].outcome = "paused"
        self.notes = _unlike_invoke(graph)
        if reused:
            self.notes.append(
                f"An earlier result stood in for a run of {', '.join(sorted(reused))}."
            )

    def text(self) -> str:
        lines = [
            f"{'  ' * s.depth}{s.name} [{s.kind}] {s.remarks()}".rstrip()
            for s in self.spans[:_STATIC_ROWS]
        ]
        if len(self.spans) > _STATIC_ROWS:
            lines.append(f"… {len(self.spans) - _STATIC_ROWS} more")
        lines += [one_line(pause, 160) for pause in self.pauses]
        lines += [f"raised {one_line(self.error, 160)}"] if self.error else []
        return "\n".join(lines + self.notes)

    def html(self) -> str:
        return self._chart(self.spans, _STATIC_ROWS)

    def controls(self) -> list[widgets.Widget]:
        def choice(label: str, values: list[str]) -> widgets.Dropdown:
            options = [("all", ""), *((value, value) for value in dict.fromkeys(values) if value)]
            made = widgets.Dropdown(options=options, description=label, layout={"width": "auto"})
            made.style.description_width = "auto"
            made.observe(show, "value")
            return made

        def show(_: Any = None) -> None:
            chosen = [
                s for s in self.spans if kind.value in ("", s.kind) and node.value in ("", s.node)
            ]
            chart.value = self._chart(chosen, _LIVE_ROWS)

        kind = choice("Kind", [s.kind for s in self.spans])
        node = choice("Node", [s.node for s in self.spans])
        chart = widgets.HTML()
        show()
        return [row(kind, node), chart]

    def _chart(self, spans: list[Span], limit: int) -> str:
        rows = [
            [
                "\N{EM SPACE}" * s.depth + f"{span('name', s.name)} {span('note', s.remarks())}",
                span("note", s.kind),
                self._bar(s),
                span(
                    "note",
                    f"{(s.end - s.start) * 1000:,.0f}" if s.end and s.kind != "custom" else "",
                ),
            ]
            for s in spans[:limit]
        ]
        headings = ["Name", "Kind", f"0 to {self.seconds * 1000:,.0f} ms", "ms"]
        more = div("note", f"… {len(spans) - limit} more") if len(spans) > limit else ""
        events: Counter[str] = Counter()
        for s in spans:
            events.update(s.events)
        tally = " · ".join(f"{name}\N{NO-BREAK SPACE}×{n}" for name, n in sorted(events.items()))
        return (
            f'<div class="lg-scroll">{table("timeline", headings, rows)}{more}</div>'
            + div("note", tally or "No event matches both filters.")
            + "".join(div("pause", pause) for pause in self.pauses)
            + (div("error", f"raised {self.error}") if self.error else "")
            + "".join(div("prose", note) for note in self.notes)
        )

    def _bar(self, s: Span) -> str:
        def percent(seconds: float) -> str:
            return f"{100 * seconds / self.seconds:.1f}%"

        length = (s.end or self.seconds) - s.start
        place = f"margin-left:{percent(s.start)};width:{percent(length)}"
        chunks = s.chunks[:: len(s.chunks) // _TICKS + 1] if s.kind == "chat_model" else []
        ticks = "".join(f'<i style="left:{percent(at)}"></i>' for at in chunks)
        # The border is inline because an untrusted notebook drops the stylesheet.
        bar = f'<div class="lg-bar lg-{s.kind}" style="{place};border-top:10px solid"></div>'
        return f'<div class="lg-track">{bar}{ticks}</div>'
