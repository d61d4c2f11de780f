import ipywidgets as widgets
import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from pydantic import BaseModel, ValidationError

from course_utils import checkpoint_history
from course_utils.errors import CourseError
from tests.display.graphs import THREAD, Basket, add_tea, chain, find, on_screen, press, talker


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


def test_a_change_at_the_end_of_a_long_value_shows():
    graph = chain(
        Basket,
        InMemorySaver(),
        first=lambda _: {"total": "tea " * 500 + "hot"},
        second=lambda _: {"total": "tea " * 500 + "cold"},
    )
    graph.invoke({}, THREAD)
    assert repr(checkpoint_history(graph, THREAD)).endswith("tea cold'")


def test_a_value_that_the_state_refuses_can_be_found():
    class Checked(BaseModel):
        total: int

    graph = chain(Checked, InMemorySaver(), spoil=lambda _: {"total": "ten"}, pay=lambda _: {})
    with pytest.raises(ValidationError):
        graph.invoke({"total": 0}, THREAD)
    assert repr(checkpoint_history(graph, THREAD)).endswith("total='ten'")


def test_a_long_thread_is_read_a_page_at_a_time():
    class Counting(JsonPlusSerializer):
        lengths = set()

        def loads_typed(self, data):
            value = super().loads_typed(data)
            self.lengths.add(len(value) if isinstance(value, list) else 0)
            return value

    graph = talker(60, InMemorySaver(serde=Counting()))
    graph.invoke({"messages": "Go"}, THREAD)
    view = checkpoint_history(graph, THREAD)
    assert "… 22 earlier checkpoints" in repr(view)
    assert Counting.lengths - {0, 1} == set(range(21, 62))
    press(view, "Show earlier")
    view.working.result(timeout=60)
    assert len(find(view, widgets.Select)[0].options) == 62
