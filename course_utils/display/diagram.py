"""Draws a compiled graph with Graphviz, on this machine."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from langchain_core.runnables.graph import Edge, Graph
from langgraph.pregel import Pregel
from pygraphviz import AGraph

from course_utils.display.markup import FONT, GREY, div, image, svg_text

_ENDS = {"__start__": "START", "__end__": "END"}
_WIDEST_ROW = 720  # points; a wider graph is drawn from top to bottom
_NODE = {"shape": "box", "style": "rounded,filled", "height": 0.38, "margin": "0.14,0.04"}
_NODE |= {"fillcolor": "#e7eef8", "color": "#6f8db8", "fontcolor": "#1b2533", "fontsize": 11}
_END = {"fillcolor": "#eceef1", "color": GREY, "fontsize": 8, "height": 0.26, "width": 0.5}
_END |= {"margin": "0.08,0.02"}
_MARK = "{fill:#ffdf8e;stroke:#b87400;stroke-width:3}"


class Diagram:
    """A graph's picture, laid out once. Nodes of a subgraph are named `parent:child`."""

    def __init__(self, graph: Pregel) -> None:
        try:
            shape = graph.get_graph(xray=True)
        except Exception as error:  # It tries the graph's edges and reducers out on empty values.
            self.text, self._svg = f"LangGraph cannot draw this graph: {error!r}", ""
            return
        self._ids = {name: f"n{number}" for number, name in enumerate(shape.nodes)}
        linked = {end for edge in shape.edges for end in (edge.source, edge.target)}
        lines = sorted(map(_describe, shape.edges), key=lambda line: not line.startswith("START"))
        lines += [f"{name} (no edges)" for name in shape.nodes if name not in linked]
        self.text = "\n".join(lines)
        self._svg = self._lay_out(shape, "LR")
        if _width(self._svg) > _WIDEST_ROW:
            self._svg = min(self._svg, self._lay_out(shape, "TB"), key=_width)

    def html(self, marked: Collection[str] = ()) -> str:
        """The picture, with the named nodes picked out."""
        if not self._svg:
            return div("note", self.text)
        rules = "".join(
            f"#{id_} path{_MARK}" for name, id_ in self._ids.items() if name.split(":")[0] in marked
        )
        return image(self._svg.replace("</svg>", f"<style>{rules}</style></svg>"), self.text)

    def _lay_out(self, shape: Graph, direction: str) -> str:
        dot = AGraph(directed=True, strict=False, rankdir=direction, bgcolor="transparent", dpi=64)
        dot.graph_attr.update(nodesep=0.16, ranksep=0.38, pad=0.06, fontname=FONT, fontsize=10)
        dot.node_attr.update(_NODE, fontname=FONT)
        dot.edge_attr.update(color=GREY, fontcolor=GREY, fontname=FONT, fontsize=10)
        dot.edge_attr.update(arrowsize=0.65)
        boxes: dict[tuple[str, ...], AGraph] = {(): dot}
        for name, id_ in self._ids.items():
            *parents, own_name = name.split(":")
            for depth, parent in enumerate(parents, 1):
                path = tuple(parents[:depth])
                if path not in boxes:
                    boxes[path] = boxes[path[:-1]].add_subgraph(
                        name=f"cluster{len(boxes)}",
                        label=_label(parent),
                        style="rounded",
                        color=GREY,
                        fontcolor=GREY,
                    )
            look = _END if own_name in _ENDS else {}
            label = _label(_ENDS.get(own_name, own_name))
            boxes[tuple(parents)].add_node(id_, id=id_, label=label, **look)
        for edge in shape.edges:
            line: dict[str, Any] = {"style": "dashed"} if edge.conditional else {}
            if edge.data is not None:
                # The table's padding keeps the words off the line.
                cell = f'<td cellpadding="2">{_label(str(edge.data)) or " "}</td>'
                line["label"] = f'<<table border="0" cellspacing="0"><tr>{cell}</tr></table>>'
            dot.add_edge(self._ids[edge.source], self._ids[edge.target], **line)
        with _no_font_warnings():
            svg = dot.draw(format="svg", prog="dot").decode()
        return re.sub(r"<!--.*?-->|<title>.*?</title>|\n", "", svg[svg.index("<svg") :], flags=re.S)


@contextmanager
def _no_font_warnings() -> Iterator[None]:
    """Graphviz's font library grumbles about system settings, straight into the cell's output."""
    stderr = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)


def _label(text: str) -> str:
    """Graphviz reads markup, entities and backslash codes in a label; this one stays text."""
    return svg_text(text).replace("\\", "\\\\")


def _width(svg: str) -> int:
    return int(re.findall(r'width="(\d+)pt"', svg)[0])


def _describe(edge: Edge) -> str:
    source, target = (_ENDS.get(end, end) for end in (edge.source, edge.target))
    label = "" if edge.data is None else f" ({edge.data})"
    return f"{source} {'..>' if edge.conditional else '-->'} {target}{label}"


def bundle(graph: Pregel) -> dict[str, str]:
    """What a notebook shows for a compiled graph."""
    diagram = Diagram(graph)
    return {"text/html": diagram.html(), "text/plain": diagram.text}
