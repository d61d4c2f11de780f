"""`chat`: talk to a graph, and see beside the talk what its model was sent."""

from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any
from uuid import uuid4

import ipywidgets as widgets
from langchain_core.messages import HumanMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.pregel import Pregel
from langgraph.types import Command

from course_utils.display import chat_panels as panels
from course_utils.display.conversation import Conversation
from course_utils.display.running import adopt, finish, has_saver, on_a_thread, start
from course_utils.display.view import View, button, row
from course_utils.errors import CourseError


def chat(
    graph: Pregel,
    config: RunnableConfig | None = None,
    *,
    say: str | Sequence[str] = (),
    context: Any = None,
    approve: Any = {"action": "approve"},  # noqa: B006
    reject: Any = {"action": "reject"},  # noqa: B006
) -> "Chat":
    """Chat with a graph whose state has `messages`, after sending it the lines of `say`.

    The chat opens on the thread that `config` names, or else on a new one. A graph without a
    checkpointer is lent one, so that its state lasts from turn to turn. At an interrupt, the two
    buttons resume the run with `approve` or `reject`.
    """
    graph = adopt(graph)
    if "messages" not in graph.channels:
        raise CourseError("chat() needs a graph whose state has a `messages` key.")
    if not has_saver(graph):
        graph = graph.copy({"checkpointer": InMemorySaver()})
    conversation = Conversation(graph, on_a_thread(config), context)
    finish(conversation.load())
    for text in [say] if isinstance(say, str) else say:
        finish(conversation.run(_saying(text), lambda _: None))
    return Chat(conversation, {"Approve": approve, "Reject": reject})


def _saying(text: str) -> dict[str, Any]:
    return {"messages": [HumanMessage(text, id=str(uuid4()))]}


class Chat(View):
    def __init__(self, conversation: Conversation, answers: dict[str, Any]) -> None:
        self.conversation, self._answers = conversation, answers
        self.turn: Future[None] | None = None
        self._busy = False

    def text(self) -> str:
        return panels.text(self.conversation)

    def html(self) -> str:
        talk = panels.transcript(self.conversation) + panels.question(self.conversation)
        return (
            f'<div class="lg-chat"><div class="lg-talk"><div>{talk}</div></div>'
            f'<div class="lg-beside">{panels.beside(self.conversation)}</div></div>'
        )

    def controls(self) -> list[widgets.Widget]:
        self._said, self._arriving, self._beside = widgets.HTML(), widgets.HTML(), widgets.HTML()
        self._beside.add_class("lg-beside")
        self._box = widgets.Text(placeholder="Type a message", layout={"flex": "1"})
        self._box.on_msg(lambda *_: self._send())  # its only message says that Enter was pressed
        self._threads = widgets.Dropdown(
            options=[("Thread 1", self.conversation)], tooltip="Thread", layout={"width": "auto"}
        )
        self._threads.observe(self._switch, "value")
        self._decision = row(
            *(button(label, lambda label=label: self._resume(label)) for label in self._answers)
        )
        self._send_button = button("Send", self._send)
        self._stop_button = button("Stop", lambda: self.turn and self.turn.cancel())
        self._new_button = button("New thread", self._new_thread)
        self._show()
        lines = widgets.VBox([self._said, self._arriving, self._decision])
        talk = widgets.Box([lines], _dom_classes=["lg-talk"])
        return [
            widgets.Box([talk, self._beside], _dom_classes=["lg-chat"]),
            row(self._box, self._send_button, self._stop_button, self._threads, self._new_button),
        ]

    def _show(self, everything: bool = True) -> None:
        conversation = self.conversation
        self._arriving.value = panels.arriving(conversation) + panels.question(conversation)
        if everything:
            self._said.value = panels.transcript(conversation)
            self._beside.value = panels.beside(conversation)
            self._decision.layout.display = None if conversation.interrupts else "none"
            self._send_button.disabled, self._stop_button.disabled = self._busy, not self._busy
            self._threads.disabled = self._new_button.disabled = self._busy

    def _send(self) -> None:
        if self._busy or not self._box.value.strip():
            return
        text, self._box.value = self._box.value, ""
        self._start(_saying(text))

    def _resume(self, label: str) -> None:
        if not self._busy and self.conversation.interrupts:
            answer = self._answers[label]
            self.conversation.note("note", f"Resumed with {answer!r}")
            self._start(Command(resume={self.conversation.interrupts[0].id: answer}))

    def _start(self, inputs: Any) -> None:
        async def turn() -> None:
            try:
                await self.conversation.run(inputs, self._show)
            finally:
                self._busy = False
                self._show()

        self._busy = True
        self.turn = start(turn())

    def _switch(self, change: dict[str, Any]) -> None:
        self.conversation = change["new"]
        self._show()

    def _new_thread(self) -> None:
        old, threads = self.conversation, self._threads.options
        config = old.config | {
            "configurable": old.config["configurable"] | {"thread_id": str(uuid4())}
        }
        new = Conversation(old.graph, config, old.context)
        self._threads.options = [*threads, (f"Thread {len(threads) + 1}", new)]
        self._threads.value = new
