"""The chat page, open in Chromium."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright


@contextmanager
def chromium_page(url):
    chromium = shutil.which("chromium") or pytest.skip("chromium is not installed")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )
        page = browser.new_context().new_page()
        page.goto(url)
        yield page
        browser.close()


def say(page, text):
    page.get_by_label("Message").fill(text)
    page.get_by_role("button", name="Send").click()
