"""`chat`: talk to a graph, and see beside the talk what its model was sent."""

from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial
from html import escape
from pathlib import Path
from typing import Any
from uuid import uuid4

import ipywidgets as widgets
from langchain_core.messages import HumanMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.pregel import Pregel
from langgraph.types import Command, Interrupt

from course_utils.display import chat_panels as panels
from course_utils.display.chat_thread import ChatThread
from course_utils.display.markup import div
from course_utils.display.pauses import agent_answers
from course_utils.display.running import adopt, at_newest, finish, has_saver, on_a_thread, start
from course_utils.display.view import View, button, one_of, row
from course_utils.errors import CourseError

_APPROVE, _REJECT = {"action": "approve"}, {"action": "reject"}
_ANSWER_KEPT = (
    "LangGraph keeps an answer once it is given. Try again goes on with that answer. "
    "Ask again runs the whole step from its start."
)
_NO_ANSWER = "This request allows neither approve nor reject. Give chat() an answer as approve=."
_JAVASCRIPT = Path(__file__).with_name("chat.js").read_text(encoding="utf-8")
# A widget's HTML runs no <script>, but it does run the handler of an image that fails to load.
_SCRIPT = f'<img src="data:," onerror="{escape(_JAVASCRIPT)}">'


def chat(
    graph: Pregel,
    config: RunnableConfig | None = None,
    *,
    say: str | Sequence[str] = (),
    context: Any = None,
    approve: Any = _APPROVE,
    reject: Any = _REJECT,
) -> Chat:
    """Chat with a graph whose state has `messages`, after sending it the lines of `say`.

    The chat opens on the thread that `config` names, or else on a new one. A graph without a
    checkpointer is lent one, so that its state lasts from turn to turn. At an interrupt, the two
    buttons resume the run with `approve` or `reject`: by default `{"action": "approve"}` and
    `{"action": "reject"}`, or the decisions that `HumanInTheLoopMiddleware` asks for.
    """
    graph = adopt(graph)
    if "messages" not in graph.channels:
        raise CourseError("chat() needs a graph whose state has a `messages` key.")
    if not has_saver(graph):
        graph = graph.copy({"checkpointer": InMemorySaver()})
    thread = ChatThread(graph, on_a_thread(graph, config), context)
    finish(thread.load())
    for text in [say] if isinstance(say, str) else say:
        finish(thread.run(_saying(text), lambda _: None))
    return Chat(thread, {"Approve": approve, "Reject": reject})


def _saying(text: str) -> dict[str, Any]:
    return {"messages": [HumanMessage(text, id=str(uuid4()))]}


class Chat(View):
    def __init__(self, thread: ChatThread, answers: dict[str, Any]) -> None:
        self.thread, self._answers = thread, answers
        self.turn: Future[None] | None = None
        self._busy = False

    def text(self) -> str:
        return panels.text(self.thread)

    def html(self) -> str:
        waiting = "".join(map(panels.question, self.thread.interrupts))
        talk = panels.transcript(self.thread) + waiting + panels.unfinished(self.thread)
        return (
            f'<div class="lg-chat"><div class="lg-talk"><div>{talk}</div></div>'
            f'<div class="lg-beside">{panels.beside(self.thread)}</div></div>'
        )

    def controls(self) -> list[widgets.Widget]:
        self._said, self._arriving, self._beside = widgets.HTML(), widgets.HTML(), widgets.HTML()
        self._beside.add_class("lg-beside")
        # Sent key by key, the end of a message could reach the kernel after Send.
        self._box = widgets.Text(placeholder="Type a message", continuous_update=False)
        self._box.add_class("lg-box")
        self._box.on_msg(lambda *_: self._send())  # its only message says that Enter was pressed
        self._threads = widgets.Dropdown(
            options=[("Thread 1", self.thread)], tooltip="Thread", layout={"width": "auto"}
        )
        self._threads.observe(self._switch, "value")
        self._waiting = widgets.VBox()
        self._send_button = button("Send", self._send)
        self._stop_button = button("Stop", self._stop)
        self._new_button = button("New thread", self._new_thread)
        self._show()
        lines = widgets.VBox([self._said, self._arriving, self._waiting])
        talk = widgets.Box([lines], _dom_classes=["lg-talk"])
        return [
            widgets.HTML(_SCRIPT, layout={"display": "none"}),
            widgets.Box([talk, self._beside], _dom_classes=["lg-chat"]),
            row(self._box, self._send_button, self._stop_button, self._threads, self._new_button),
        ]

    def _show(self, everything: bool = True) -> None:
        self._arriving.value = panels.arriving(self.thread)
        if everything:
            self._said.value = panels.transcript(self.thread)
            self._beside.value = panels.beside(self.thread)
            self._waiting.children = [] if self._busy else self._ways_to_go_on()
            self._send_button.disabled, self._stop_button.disabled = self._busy, not self._busy
            self._threads.disabled = self._new_button.disabled = self._busy

    def _ways_to_go_on(self) -> list[widgets.Widget]:
        if unfinished := panels.unfinished(self.thread):
            label = "Try again" if self.thread.failed else "Continue"
            return [widgets.HTML(unfinished), row(*one_of({label: partial(self._start, None)}))]
        parts = []
        for asked in self.thread.interrupts:
            parts += [widgets.HTML(panels.question(asked)), row(*self._ways_to_answer(asked))]
        return parts

    def _ways_to_answer(self, asked: Interrupt) -> list[widgets.Widget]:
        if asked.id in self.thread.answered:  # LangGraph would ignore a second answer.
            buttons = one_of(
                {"Try again": partial(self._start, None), "Ask again": self._ask_again}
            )
            return [widgets.HTML(div("note", _ANSWER_KEPT)), *buttons]
        answers = self._answers_to(asked).items()
        buttons = one_of({label: partial(self._resume, asked, it) for label, it in answers})
        if isinstance(asked.value, str):
            buttons.append(button("Answer with the typed text", partial(self._reply, asked)))
        return buttons or [widgets.HTML(div("note", _NO_ANSWER))]

    def _ask_again(self) -> None:
        if not self._busy:
            self.thread.rewind()
            self._start(None)

    def _answers_to(self, asked: Interrupt) -> dict[str, Any]:
        decisions = agent_answers(asked)
        chosen = {
            label: answer
            for label, answer in self._answers.items()
            if decisions is None or not (answer is _APPROVE or answer is _REJECT)
        }
        return (decisions or {}) | chosen

    def _take_text(self) -> str:
        if self._busy or not self._box.value.strip():
            return ""
        text, self._box.value = self._box.value, ""
        return text

    def _send(self) -> None:
        if text := self._take_text():
            self._start(_saying(text))

    def _reply(self, asked: Interrupt) -> None:
        if text := self._take_text():
            self._resume(asked, text)

    def _resume(self, asked: Interrupt, answer: Any) -> None:
        if not self._busy:
            self.thread.aside("note", f"Resumed with {answer!r}")
            self._start(Command(resume={asked.id: answer}))

    def _stop(self) -> None:
        if self.turn:
            self.turn.cancel()

    def _start(self, inputs: Any) -> None:
        async def turn() -> None:
            try:
                await self.thread.run(inputs, self._show)
            finally:
                self._busy = False
                self._show()
                self.update_static_form()

        if not self._busy:
            self._busy = True
            self._show()
            self.turn = start(turn())

    def _switch(self, change: dict[str, Any]) -> None:
        self.thread = change["new"]
        self._show()

    def _new_thread(self) -> None:
        old, threads = self.thread, self._threads.options
        new = ChatThread(old.graph, at_newest(old.config, thread_id=str(uuid4())), old.context)
        self._threads.options = [*threads, (f"Thread {len(threads) + 1}", new)]
        self._threads.value = new
