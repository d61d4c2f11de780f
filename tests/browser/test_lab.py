"""What a student does, in real JupyterLab."""

import nbformat
import pytest
from playwright.sync_api import expect

from tests.lessons import TASKS

pytestmark = pytest.mark.release

LESSON = "1_state/01_typed_state.ipynb"
CELLS = {
    "graph": """
import asyncio
from pathlib import Path
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt
from course_utils import chat, checkpoint_history, event_timeline, offline_model, step_through

model = offline_model(["Sencha is $12 and oolong is $18."] * 9)

async def reply(state):
    chunks = []
    async for chunk in model.astream(state["messages"]):
        chunks.append(chunk)
        while chunk.text and Path("hold").exists():
            await asyncio.sleep(0.05)
    return {"messages": [AIMessage("".join(chunk.text for chunk in chunks), id=chunks[0].id)]}

def review(state):
    if "refund" in state["messages"][-2].text:
        return {"messages": [AIMessage(f"You chose to {interrupt('Refund?')['action']}.")]}

builder = StateGraph(MessagesState).add_sequence([reply, review]).add_edge(START, "reply")
graph = builder.compile(InMemorySaver())
thread = {"configurable": {"thread_id": "maya"}}
graph""",
    "steps": 'step_through(graph, {"messages": "Prices?"}, thread)',
    "history": "checkpoint_history(graph, thread)",
    "timeline": 'event_timeline(graph, {"messages": "Prices?"})',
    "chat": "chat(graph)",
}


def test_a_lesson_from_a_wrong_answer_to_full_marks(lab):
    tasks = [task for task in TASKS if task.lesson.as_posix().endswith(LESSON)]
    lab.open(LESSON)
    lab.run_all()
    feedback = lab.cell("quote_refund-check")
    expect(feedback).to_contain_text("not attempted")
    expect(lab.notebook.locator('[data-mime-type="application/vnd.jupyter.stderr"]')).to_have_count(
        0
    )

    lab.type_into("quote_refund", "def quote_refund(state):\n    return state['total']")
    lab.run("quote_refund")
    lab.run("quote_refund-check")
    expect(feedback).to_contain_text("A node returns a dict")
    verdict = lab.validate()
    assert "A node returns a dict" in verdict and "route_claim   not attempted" in verdict

    for task in tasks:
        lab.type_into(task.id, task.reference)
        lab.run(task.id)
        lab.run(f"{task.id}-check")
        expect(lab.cell(f"{task.id}-check")).to_contain_text(f"✓ {task.id}")
    assert "Success" in lab.validate()
    lab.close()

    lab.open("index.ipynb")
    lab.run_all()
    progress = lab.notebook.locator(".lg-static")
    expect(progress.get_by_role("row", name="Typed state")).to_contain_text("✓")
    progress.get_by_role("link").first.click()
    lab.wait_until_open("1_state/02_reducers.ipynb")
    lab.close()


@pytest.fixture(scope="module")
def views(lab):
    cells = [nbformat.v4.new_code_cell(source, id=name) for name, source in CELLS.items()]
    kernel = {"name": "python3", "display_name": "Python 3"}
    notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
    nbformat.write(notebook, lab.folder / "views.ipynb")
    lab.open("views.ipynb")
    lab.run_all()
    return lambda name: lab.cell(name).locator(".lg-live")


def test_the_slider_moves_through_the_steps(lab, views):
    steps = views("steps")
    expect(steps).to_contain_text("Step 1 of 2: reply")
    expect(steps).to_contain_text("Sencha is $12 and oolong is $18.")  # and is no formula
    expect(lab.cell("steps").locator(".lg-static")).to_be_hidden()
    first_picture = steps.locator("img").get_attribute("src")
    steps.get_by_role("slider").press("ArrowRight")
    expect(steps).to_contain_text("Step 2 of 2: review")
    assert steps.locator("img").get_attribute("src") != first_picture


def test_a_reply_streams_into_the_chat_and_waits_for_approval(lab, views):
    chat, hold = views("chat"), lab.folder / "hold"
    hold.touch()
    chat.get_by_role("textbox").fill("A refund, please")
    chat.get_by_role("textbox").press("Enter")
    expect(chat.locator(".lg-arriving")).to_contain_text("Sen")
    expect(chat).not_to_contain_text("oolong")
    hold.unlink()
    expect(chat.locator(".lg-ai")).to_contain_text("Sencha is $12 and oolong is $18.")
    expect(chat.locator(".lg-sent")).to_contain_text("A refund, please")
    chat.get_by_role("button", name="Approve").click()
    expect(chat).to_contain_text("You chose to approve.")


def test_a_checkpoint_can_be_picked_and_replayed(views):
    history = views("history")
    history.get_by_role("option").nth(1).click()
    history.get_by_role("button", name="Replay from #2").click()
    expect(history.get_by_role("option", name="fork")).to_contain_text("├─●")


def test_the_timeline_filters_by_kind(views):
    timeline = views("timeline")
    timeline.get_by_label("Kind").select_option(label="chat_model")
    expect(timeline.locator("tbody tr")).to_have_count(1)
    expect(timeline.locator("tbody tr")).to_contain_text("ChatOpenAI")


@pytest.mark.parametrize("trusted", [True, False])
def test_a_saved_notebook_shows_its_views_without_their_kernel(lab, views, trusted):
    expect(views("chat")).to_be_visible()
    lab.command("docmanager:save")
    saved = (lab.folder / "views.ipynb").read_text(encoding="utf-8")
    # Lab trusts a notebook by its contents, so any change makes it a stranger's.
    name = f"copy_{trusted}.ipynb"
    (lab.folder / name).write_text(
        saved if trusted else saved.replace("maya", "omar"), encoding="utf-8"
    )
    lab.open(name)
    try:
        expect(lab.notebook.locator(".lg-static:visible")).to_have_count(4)
        assert (lab.notebook.locator(".jp-OutputArea style").count() > 0) == trusted
        expect(lab.cell("graph").locator("img")).not_to_have_js_property("naturalWidth", 0)
        assert "Sencha is $12 and oolong is $18." in lab.cell("steps").inner_text()
        assert "widget" not in lab.notebook.inner_text()
    finally:
        lab.close()
        lab.open("views.ipynb")
