"""The reference apps of lessons 12 and 16, for a real server."""

import asyncio
import threading
from contextlib import asynccontextmanager

from fastapi import FastAPI

from course_utils import offline_model
from course_utils.checking.kit.streams import PiecesModel
from tests.lessons import Task, lesson_path

PIECES = ["Steep", "\n\n", "煎茶 🍵", "<b>gently</b>"]
CHAT_APP, CAPSTONE = Task(lesson_path("12"), "build_chat_app"), Task(lesson_path("16"), "open_app")
build_chat_app = CHAT_APP.load(CHAT_APP.reference)
build_agent = CHAT_APP.load("build_chat_app = build_agent")


class ToollessModel(PiecesModel):
    def bind_tools(self, tools, **kwargs):
        return self


class Shop:
    """Lesson 12's app, with a model that waits for the test's leave after each piece."""

    def __init__(self):
        self.leave = threading.Semaphore(0)
        self.waiting, self.stopped = threading.Event(), threading.Event()
        self.app = build_chat_app(build_agent(ToollessModel(pieces=PIECES, after_piece=self.wait)))

    async def wait(self):
        self.waiting.set()
        try:
            while not self.leave.acquire(blocking=False):
                await asyncio.sleep(0.005)
        except asyncio.CancelledError:
            self.stopped.set()
            raise

    def expect_each_piece_in_turn(self, page):
        for shown in range(1, len(PIECES) + 1):
            page.wait_for_function(
                "text => document.querySelector('.ai')?.textContent === text",
                arg="".join(PIECES[:shown]),
            )
            self.leave.release()


def capstone(folder):
    """The app, and the payments that it makes."""
    open_app, shop = CAPSTONE.load(CAPSTONE.reference), CAPSTONE.load("open_app = Shop")()

    @asynccontextmanager
    async def lifespan(outer):
        async with open_app(offline_model(), shop, str(folder / "support.db")) as app:
            outer.mount("/", app)
            yield

    return FastAPI(lifespan=lifespan), shop.payments
