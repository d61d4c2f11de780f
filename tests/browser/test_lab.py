"""What a student does, in real JupyterLab."""

import pytest
from playwright.sync_api import expect

from tests.lessons import TASKS

pytestmark = pytest.mark.release

LESSON = "1_state/01_typed_state.ipynb"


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
