"""The views, in real JupyterLab."""

from contextlib import contextmanager

import nbformat
import psutil
import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.release

REPLY = "Sencha is $12 and oolong is $18."
CELLS = {
    "graph": f"""
import asyncio, os
from pathlib import Path
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt
from course_utils import chat, checkpoint_history, event_timeline, offline_model, step_through

Path("pid").write_text(str(os.getpid()))
model = offline_model([{REPLY!r}] * 30)

async def reply(state):
    with open("runs", "a") as runs:
        runs.write("x")
    chunks = []
    async for chunk in model.astream(state["messages"]):
        chunks.append(chunk)
        while chunk.text and Path("hold").exists():
            await asyncio.sleep(0.05)
    return {{"messages": [AIMessage("".join(chunk.text for chunk in chunks), id=chunks[0].id)]}}

def review(state):
    if "refund" in state["messages"][-2].text:
        return {{"messages": [AIMessage("You chose to " + interrupt("Refund?")["action"])]}}

builder = StateGraph(MessagesState).add_sequence([reply, review]).add_edge(START, "reply")
graph = builder.compile(InMemorySaver())
thread = {{"configurable": {{"thread_id": "maya"}}}}
graph""",
    "steps": 'step_through(graph, {"messages": "Prices?"}, thread)',
    "history": "checkpoint_history(graph, thread)",
    "timeline": 'event_timeline(graph, {"messages": "Prices?"})',
    "chat": "chat(graph)",
}
SHORTCUTS = "add a box"  # outside a text box, these keys add and cut cells


@pytest.fixture(scope="module")
def notebook(lab):
    cells = [nbformat.v4.new_code_cell(source, id=name) for name, source in CELLS.items()]
    kernel = {"name": "python3", "display_name": "Python 3"}
    written = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
    nbformat.write(written, lab.folder / "views.ipynb")
    lab.open("views.ipynb")
    lab.run_all()
    return lab.folder / "views.ipynb"


@pytest.fixture
def fresh(lab, notebook):
    """Runs a cell again, and returns its new view."""

    def run(name):
        view = lab.cell(name).locator(".lg-live")
        expect(view).to_be_visible()
        view.evaluate("it => it.remove()")
        lab.run(name)
        expect(view).to_be_visible()
        return view

    return run


def say(chat, text):
    chat.get_by_role("textbox").press_sequentially(text)
    chat.get_by_role("textbox").press("Enter")


def wait_for_replies(chat, number):
    expect(chat.locator(".lg-ai")).to_have_count(number)
    expect(chat.get_by_role("button", name="Stop")).to_be_disabled()


@contextmanager
def kernel_suspended(lab):
    kernel = psutil.Process(int((lab.folder / "pid").read_text()))
    kernel.suspend()
    try:
        yield
    finally:
        kernel.resume()


def cell_sources(lab):
    script = "jupyterapp.shell.currentWidget.model.sharedModel.cells.map(it => it.getSource())"
    return lab.page.evaluate(script)


def assert_only_static_forms(lab):
    expect(lab.notebook.locator(".lg-static:visible")).to_have_count(4)
    expect(lab.notebook.locator(".jupyter-widgets:visible")).to_have_count(0)
    expect(lab.cell("graph").locator("img")).not_to_have_js_property("naturalWidth", 0)
    assert REPLY in lab.cell("steps").inner_text()
    assert "widget" not in lab.notebook.inner_text()


def test_the_slider_moves_through_the_steps(lab, fresh):
    steps = fresh("steps")
    expect(steps).to_contain_text("Step 1 of 2: reply")
    expect(steps).to_contain_text(REPLY)  # and is no formula
    expect(lab.cell("steps").locator(".lg-static")).to_be_hidden()
    first_picture = steps.locator("img").get_attribute("src")
    steps.get_by_role("slider").press("ArrowRight")
    expect(steps).to_contain_text("Step 2 of 2: review")
    assert steps.locator("img").get_attribute("src") != first_picture


def test_the_timeline_filters_by_kind(fresh):
    timeline = fresh("timeline")
    timeline.get_by_label("Kind").select_option(label="chat_model")
    expect(timeline.locator("tbody tr")).to_have_count(1)
    expect(timeline.locator("tbody tr")).to_contain_text("ChatOpenAI")


def test_a_double_click_on_replay_runs_the_graph_once(lab, fresh):
    history, runs = fresh("history"), lab.folder / "runs"
    history.get_by_role("option").nth(1).click()
    before = len(runs.read_text())
    history.get_by_role("button", name="Replay from #2").dblclick()
    expect(history.get_by_role("option", name="fork")).to_contain_text("├─●")
    history.get_by_role("option").first.click()  # The kernel answers this after both clicks.
    expect(history).to_contain_text("Value at #1 ", use_inner_text=True)
    assert len(runs.read_text()) == before + 1


def test_a_reply_streams_into_the_chat_and_waits_for_approval(lab, fresh):
    chat, hold = fresh("chat"), lab.folder / "hold"
    hold.touch()
    say(chat, "A refund, please")
    expect(chat.locator(".lg-arriving")).to_contain_text("Sen")
    expect(chat).not_to_contain_text("oolong")
    hold.unlink()
    expect(chat.locator(".lg-ai")).to_contain_text(REPLY)
    expect(chat.locator(".lg-sent")).to_contain_text("A refund, please")
    chat.get_by_role("button", name="Approve").click()
    expect(chat).to_contain_text("You chose to approve")


@pytest.mark.parametrize("control", ["Enter", "Send", "New thread", "Approve"])
def test_typing_goes_on_in_the_box_however_slow_the_kernel(lab, fresh, control):
    chat, keyboard = fresh("chat"), lab.page.keyboard
    box = chat.get_by_role("textbox")
    say(chat, "A refund, please")
    wait_for_replies(chat, 1)
    with kernel_suspended(lab):
        keyboard.type("Prices?")
        if control == "Enter":
            keyboard.press("Enter")
        else:
            chat.get_by_role("button", name=control).click()
        keyboard.type(SHORTCUTS)
        expect(box).to_have_value(f"Prices?{SHORTCUTS}")
    wait_for_replies(chat, 0 if control == "New thread" else 2)
    if control in ("Enter", "Send"):
        expect(chat.locator(".lg-human > span").last).to_have_text("Prices?")
    keyboard.type("more")
    assert box.input_value().endswith("more")
    assert cell_sources(lab) == list(CELLS.values())


def test_typing_after_a_double_click_goes_to_the_box_until_escape(lab, fresh):
    chat, keyboard = fresh("chat"), lab.page.keyboard
    say(chat, "A refund, please")
    chat.get_by_role("button", name="Approve").dblclick(delay=60)
    wait_for_replies(chat, 2)
    chat.get_by_text("You chose").dblclick()
    keyboard.type(SHORTCUTS)
    expect(chat.get_by_role("textbox")).to_have_value(SHORTCUTS)
    assert cell_sources(lab) == list(CELLS.values())
    chat.get_by_text("You chose").click()
    keyboard.press("Escape")
    keyboard.press("b")
    assert cell_sources(lab) == [*CELLS.values(), ""]
    lab.command("notebook:delete-cell")


def test_the_columns_stack_in_a_narrow_window(lab, fresh):
    chat, wide = fresh("chat"), lab.page.viewport_size

    def left_edges():
        return {chat.locator(part).bounding_box()["x"] for part in (".lg-talk", ".lg-beside")}

    assert len(left_edges()) == 2
    lab.page.set_viewport_size(wide | {"width": 700})
    try:
        expect(chat.locator(".lg-beside")).to_have_css("border-left-width", "0px")
        assert len(left_edges()) == 1
        assert chat.evaluate("it => it.scrollWidth <= it.clientWidth")
    finally:
        lab.page.set_viewport_size(wide)


@pytest.mark.parametrize("trusted", [True, False])
def test_a_saved_notebook_shows_its_views_and_the_typed_turns(lab, notebook, fresh, trusted):
    chat = fresh("chat")
    say(chat, "Any rooibos?")
    expect(lab.cell("chat").locator(".lg-static")).to_contain_text(REPLY)
    lab.command("docmanager:save")
    saved = notebook.read_text(encoding="utf-8")
    # Lab trusts a notebook by its contents, so any change makes it a stranger's.
    copy = notebook.with_stem(f"copy_{trusted}")
    copy.write_text(saved if trusted else saved.replace("maya", "omar"), encoding="utf-8")
    lab.open(copy.name)
    try:
        assert_only_static_forms(lab)
        assert (lab.notebook.locator(".jp-OutputArea style").count() > 0) == trusted
        assert "Any rooibos?" in lab.cell("chat").inner_text()
    finally:
        lab.close()
        lab.open(notebook.name)


def test_after_a_restart_the_views_show_their_static_forms(lab, fresh):
    chat = fresh("chat")
    say(chat, "Any rooibos?")
    expect(lab.cell("chat").locator(".lg-static")).to_contain_text(REPLY)
    lab.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    assert_only_static_forms(lab)
    assert "Any rooibos?" in lab.cell("chat").inner_text()
    lab.run_all()
    expect(lab.notebook.locator(".lg-live:visible")).to_have_count(4)
    expect(lab.notebook.locator(".lg-static:visible")).to_have_count(0)
