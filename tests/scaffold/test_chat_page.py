"""The page's side of the protocol, against a stand-in server."""

import pytest
from fastapi import FastAPI, Header, HTTPException
from fastapi.responses import HTMLResponse
from fastapi.sse import EventSourceResponse, ServerSentEvent
from playwright.sync_api import expect

from course_utils.scaffold.serving import CHAT_PAGE, MANAGER_TOKEN, serve
from tests.scaffold.browser import chromium_page, say

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=alert(1)>"
REQUEST = {"order_id": MARKUP, "amount": 34}


def stand_in(threads):
    app = FastAPI()
    app.get("/")(lambda: HTMLResponse(CHAT_PAGE))

    @app.post("/threads")
    def create():
        threads.append({"messages": [], "approval": None})
        return {"thread_id": str(len(threads) - 1)}

    @app.get("/threads/{number}")
    def read(number: int):
        if not threads[number]:
            raise HTTPException(404)
        return threads[number]

    @app.post("/threads/{number}/messages", response_class=EventSourceResponse)
    def message(number: int, body: dict):
        threads[number] = {"messages": [{"role": "human", **body}], "approval": REQUEST}
        yield ServerSentEvent(comment="ping")
        yield ServerSentEvent(event="status", data=body)
        yield ServerSentEvent(event="approval", data=REQUEST)
        yield ServerSentEvent(event="done", data={})

    @app.post("/threads/{number}/approval", response_class=EventSourceResponse)
    def decide(body: dict, authorization: str = Header()):
        yield ServerSentEvent(event="token", data={"text": f"{body['action']}, {authorization}"})

    # Below the root, as behind a proxy, only relative URLs work.
    outer = FastAPI()
    outer.mount("/shop", app)
    return outer


@pytest.fixture
def threads():
    return []


@pytest.fixture
def page(threads):
    with serve(stand_in(threads)) as url, chromium_page(f"{url}/shop/") as page:
        yield page


def test_approval_outlives_a_reload_and_each_customer_has_a_thread(page, threads):
    say(page, MARKUP)
    expect(page.locator(".status")).to_have_text(MARKUP)
    expect(page.locator(".approval dd")).to_have_text([MARKUP, "34"])
    assert page.locator("img").count() == 0

    page.get_by_label("Customer").select_option(label="Omar")
    say(page, "Hello")
    expect(page.locator(".status")).to_have_text("Hello")
    page.reload()
    expect(page.locator(".human")).to_have_text("Hello")
    page.get_by_role("button", name="Reject").click()
    expect(page.locator(".ai")).to_have_text(f"reject, Bearer {MANAGER_TOKEN}")

    page.get_by_label("Customer").select_option(label="Maya")
    expect(page.locator(".human")).to_have_text(MARKUP)
    page.get_by_role("button", name="Approve").click()
    expect(page.locator(".ai")).to_have_text(f"approve, Bearer {MANAGER_TOKEN}")
    expect(page.locator(".error")).to_have_text("The reply was cut off.")  # No done was sent.
    expect(page.locator(".approval")).to_have_count(0)

    threads[0] = None
    page.reload()
    say(page, "Again")
    expect(page.locator(".status")).to_have_text("Again")
    assert threads[2]["messages"] == [{"role": "human", "text": "Again"}]
