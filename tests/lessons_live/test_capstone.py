"""The capstone, exported and run from a terminal as its last section says."""

import sys

import psutil
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from course_utils.authoring.execute import strict_environment
from course_utils.cli import main
from course_utils.scaffold.serving import serve
from tests.lessons import lesson_path
from tests.lessons_live.apps import capstone
from tests.lessons_live.backends import free_port, running
from tests.scaffold.browser import chromium_page, say


def export(notebook, program):
    return CliRunner().invoke(main, ["export", str(notebook), str(program)])


@pytest.mark.slow
def test_a_waiting_refund_survives_a_killed_server(tmp_path):
    program, port = tmp_path / "support_app.py", free_port()
    assert export(lesson_path("16"), program).exit_code == 0

    def server():
        command = [sys.executable, program, str(port)]
        return running(
            command, tmp_path / "log", "Uvicorn running", cwd=tmp_path, env=strict_environment()
        )

    with server(), chromium_page(f"http://127.0.0.1:{port}") as page:
        say(page, "Please refund order A1001.")
        expect(page.get_by_role("button", name="Approve")).to_be_visible()
        [first] = [it for it in psutil.Process().children() if str(program) in it.cmdline()]
        first.kill()
        first.wait()
        with server():
            page.reload()
            expect(page.get_by_text("Please refund order A1001.")).to_be_visible()
            page.get_by_role("button", name="Approve").click()
            expect(page.get_by_text("Order A1001 is refunded: $34.")).to_be_visible()
            say(page, "Where is order A1003?")
            expect(page.get_by_text("no order A1003 on your account")).to_be_visible()


@pytest.mark.release
def test_page_pays_what_was_approved_and_forgets_nothing(tmp_path):
    app, payments = capstone(tmp_path)
    with serve(app) as url, chromium_page(url) as page:
        page.get_by_label("Customer").select_option(label="Omar")
        page.get_by_label("Message").fill("Please refund orders A1003 and A1004.")
        page.get_by_role("button", name="Send").dblclick()
        approve, waiting = page.get_by_role("button", name="Approve"), page.locator(".approval dd")
        expect(waiting).to_have_text("A1003")
        other_tab = page.context.new_page()
        other_tab.goto(url)
        expect(other_tab.locator(".approval dd")).to_have_text("A1003")

        # A double click, with the next refund's button under the pointer by its second half.
        approve.click()
        expect(waiting).to_have_text("A1004")
        expect(approve).to_be_enabled()
        approve.dispatch_event("click", {"detail": 2})
        other_tab.get_by_role("button", name="Approve").click()
        expect(other_tab.locator(".error")).to_contain_text("not waiting")
        expect(other_tab.locator(".approval dd")).to_have_text("A1004")
        assert payments == {}

        questions = ["Where is order A1004?", "Thanks.", "Where is order A1003?", "Goodbye."]
        for question in questions:
            say(page, question)
        expect(page.get_by_role("button", name="Send")).to_be_enabled()
        assert payments == {"refund-A1003": 79}
        expect(page.locator(".outcome")).to_contain_text(["A1003: The manager chose", "A1004: Not"])
        expect(page.locator(".error, .approval")).to_have_count(0)
        replies = page.locator(".ai").all_text_contents()
        assert "A1003 is refunded: $79" in replies[0] and len(replies) == 5

        page.reload()
        expect(page.locator(".ai")).to_have_text(replies)


def test_export_never_overwrites_a_program(tmp_path):
    (tmp_path / "app.py").write_text("mine")
    assert "exists" in export(lesson_path("16"), tmp_path / "app.py").output
    assert (tmp_path / "app.py").read_text() == "mine"


def test_export_names_a_notebook_with_no_app_in_it(tmp_path):
    assert "No cell" in export(lesson_path("01"), tmp_path / "app.py").output
    assert not (tmp_path / "app.py").exists()
