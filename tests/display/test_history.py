import ipywidgets as widgets
import pytest
from langgraph.checkpoint.memory import InMemorySaver

from course_utils import checkpoint_history
from course_utils.errors import CourseError
from tests.display.graphs import THREAD, Basket, add_tea, chain, find, on_screen, press


@pytest.fixture
def graph():
    graph = chain(Basket, InMemorySaver(), tea=add_tea, tip=lambda s: {"total": s["total"] + 1})
    graph.invoke({"total": 0}, THREAD)
    return graph


def test_a_fork_branches_from_its_parent(graph):
    before_tip = list(graph.get_state_history(THREAD))[1].config
    graph.invoke(None, graph.update_state(before_tip, {"total": 50}))
    assert repr(checkpoint_history(graph, before_tip)).splitlines() == [
        "Checkpoint  Step  Saved after   Next   What changed",
        "● #1        -1    input         START",
        "● #2        0     START         tea    total=0",
        "● #3        1     tea           tip    total=12; items=['sencha']",
        "├─● #5      2     update_state  tip    total=50",
        "│ ● #6      3     tip           END    total=51",
        "● #4        2     tip           END    total=13",
    ]


def test_pick_a_checkpoint_and_replay_from_it(graph):
    view = checkpoint_history(graph, THREAD)
    assert "Value at #4 total 13" in on_screen(view)
    (tree,) = find(view, widgets.Select)
    tree.index = 2
    assert "Value at #3 total 12" in on_screen(view)
    press(view, "Replay from #3")
    view.working.result(timeout=60)
    assert "Replaying #3 saved 2 new checkpoints. Key Value at #6 total 13" in on_screen(view)
    assert len(tree.options) == len(list(graph.get_state_history(THREAD))) == 6


def test_a_replay_that_raises_says_so():
    graph = chain(Basket, InMemorySaver(), tea=add_tea)
    with pytest.raises(KeyError):
        graph.invoke({}, THREAD)
    view = checkpoint_history(graph, THREAD)
    press(view, "Replay from #2")
    view.working.result(timeout=60)
    assert "KeyError: 'total'" in on_screen(view)


def test_nothing_to_show(graph):
    unused = checkpoint_history(graph, {"configurable": {"thread_id": "omar"}})
    assert on_screen(unused) == repr(unused) == "This thread has no checkpoints."
    with pytest.raises(CourseError, match="names no thread"):
        checkpoint_history(graph, {"thread": "maya"})
    with pytest.raises(CourseError, match="keeps no checkpoints"):
        checkpoint_history(chain(Basket, tea=add_tea), THREAD)
