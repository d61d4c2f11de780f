import re
import subprocess
import sys
from typing import Literal

import pytest
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, Send

from course_utils import offline
from course_utils.display.diagram import Diagram, bundle
from tests.display.graphs import MARKUP, Basket, add_tea, chain, labels, picture


def branching(route="cheap"):
    builder = StateGraph(Basket).add_node("price", add_tea).add_node("wrap", add_tea)
    builder.add_conditional_edges("price", lambda _: route, {route: END, "gift": "wrap"})
    return builder.add_edge(START, "price").add_edge("wrap", END).compile()


def test_conditional_edges_are_dashed_and_labelled_without_a_network():
    with offline.forced():
        shown = bundle(branching())
    assert shown["text/plain"].splitlines() == [
        "START --> price",
        "price ..> END (cheap)",
        "price ..> wrap (gift)",
        "wrap --> END",
    ]
    edges = picture(shown["text/html"]).findall(".//{*}g[@class='edge']")
    drawn = [(labels(edge), "stroke-dasharray" in edge.find("{*}path").attrib) for edge in edges]
    assert sorted(drawn) == [([], False), ([], False), (["cheap"], True), (["gift"], True)]


@pytest.mark.parametrize("name", [MARKUP, '"a" -> b;', "\\N\\", "&amp; 茶", "node", "--> x"])
def test_any_name_is_drawn_as_it_is_written(name):
    for graph in (chain(Basket, **{name: add_tea}), branching(name)):
        html = bundle(graph)["text/html"]
        assert name in labels(picture(html))
        assert "<script" not in html


def test_a_subgraph_is_a_box_and_is_marked_as_a_whole():
    diagram = Diagram(chain(Basket, pack=chain(Basket, fold=add_tea, tape=add_tea), post=add_tea))
    assert "pack:fold --> pack:tape" in diagram.text
    svg = picture(diagram.html(["pack"]))
    assert labels(svg.find(".//{*}g[@class='cluster']")) == ["pack"]
    marked = re.findall(r"#(n\d+) ", svg.find("{*}style").text)
    assert [labels(svg.find(f".//*[@id='{id_}']")) for id_ in marked] == [["fold"], ["tape"]]


def test_send_and_command_routes_are_conditional():
    def triage(state) -> Command[Literal["pay"]]:
        return Command(goto="pay")

    builder = StateGraph(Basket).add_node(triage).add_node("pay", add_tea)
    builder.add_conditional_edges(START, lambda state: [Send("triage", state)], ["triage"])
    lines = Diagram(builder.compile()).text.splitlines()
    assert lines == ["START ..> triage", "triage ..> pay", "pay --> END"]


def test_a_graph_too_wide_for_the_page_runs_downwards():
    def shape(nodes):
        svg = picture(
            Diagram(chain(Basket, **{f"stage_{n}": add_tea for n in range(nodes)})).html()
        )
        return [int(svg.get(side).removesuffix("pt")) for side in ("width", "height")]

    assert shape(3)[1] < 50
    assert shape(14)[0] < 200


def test_the_first_drawing_of_a_process_prints_nothing():
    code = "from tests.display.test_diagram import *; bundle(branching()); sys.exit('done')"
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (ran.stdout, ran.stderr) == ("", "done\n")
