"""One thread of the chat view: runs its turns and keeps what there is to show."""

from asyncio import CancelledError
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessageChunk, BaseMessage, ChatMessage, convert_to_messages
from langchain_core.messages.utils import count_tokens_approximately
from langchain_core.outputs import LLMResult
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import merge_configs
from langgraph.pregel import Pregel
from langgraph.types import Command, Interrupt

from course_utils.display.pauses import PauseWatcher, question_text, waiting_nodes
from course_utils.display.running import at_newest
from course_utils.display.values import describe, describe_error, positions, state_of
from course_utils.messages import call_text


@dataclass
class Prompt:
    """What a chat model was sent in one call."""

    node: str
    messages: list[BaseMessage]
    tools: list[str]
    reported_tokens: int | None = None

    @property
    def tokens(self) -> str:
        if self.reported_tokens is None:
            return f"about {count_tokens_approximately(self.messages):,}"
        return f"{self.reported_tokens:,}"


@dataclass
class Aside:
    """A line of the transcript that is no message."""

    kind: str
    text: str


@dataclass(eq=False)
class PromptRecorder(BaseCallbackHandler):
    prompts: dict[UUID, Prompt] = field(default_factory=dict)
    run_inline = True

    def on_chat_model_start(
        self, serialized: Any, messages: list[list[BaseMessage]], *, run_id: UUID, **kwargs: Any
    ) -> None:
        node = (kwargs.get("metadata") or {}).get("langgraph_node", "")
        tools = (kwargs.get("invocation_params") or {}).get("tools") or []
        names = [tool.get("function", tool).get("name", "") for tool in tools]
        self.prompts[run_id] = Prompt(node, list(messages[0]), names)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **kwargs: Any) -> None:
        reply = getattr(response.generations[0][0], "message", None)
        if usage := getattr(reply, "usage_metadata", None):
            self.prompts[run_id].reported_tokens = usage["input_tokens"]


def _as_message(item: Any) -> BaseMessage:
    try:
        return convert_to_messages([item])[0]
    except ValueError, NotImplementedError:  # Without `add_messages`, the key takes anything.
        return ChatMessage(content=describe(item), role=type(item).__name__, id=None)


class ChatThread:
    def __init__(self, graph: Pregel, config: RunnableConfig, context: Any) -> None:
        self.graph, self.config, self.context = graph, config, context
        # Everything said so far, which is more than the state holds once messages are removed.
        self.transcript: dict[object, BaseMessage | Aside] = {}
        self.in_state: set[object] = set()
        self.state: dict[str, Any] = {}
        self.interrupts: tuple[Interrupt, ...] = ()
        self.answered: set[str] = set()  # by id: the thread lists them until their node ends
        self.waiting = ""  # the nodes that are still to run
        self.failed = False  # whether an error or Stop left them so, and not a pause
        self.turns: list[PromptRecorder] = []
        self.arriving: dict[object, Aside] = {}  # tokens and tool progress of the running step

    def aside(self, kind: str, text: str) -> None:
        self.transcript[object()] = Aside(kind, text)

    async def load(self) -> None:
        snapshot = await self.graph.aget_state(self.config, subgraphs=True)
        self._checkpoint = snapshot.config["configurable"]
        self._take_state(snapshot.values)
        self.interrupts, self.waiting = snapshot.interrupts, waiting_nodes(snapshot)
        if not self.turns:
            for task in snapshot.tasks:
                if task.error and task.name in snapshot.next:
                    self._fail("error", f"{task.name} raised {task.error}")
                    self.answered |= {asked.id for asked in task.interrupts}

    def rewind(self) -> None:
        """Make the next run a replay of the unfinished step, which forgets its answers."""
        self.config = at_newest(self.config, **self._checkpoint)

    def _forget_pause(self) -> None:
        self.interrupts, self.waiting, self.failed = (), "", False

    async def run(self, inputs: Any, changed: Callable[[bool], None]) -> None:
        """Run one turn. `changed(False)` says that only `arriving` has changed."""
        for question in self.interrupts if isinstance(inputs, dict) else ():
            self.aside("note", f"A new message drops the question: {question_text(question)}")
        self.answered |= set(inputs.resume or ()) if isinstance(inputs, Command) else set()
        self.turns.append(PromptRecorder())
        self._forget_pause()
        config = merge_configs(self.config, {"callbacks": [self.turns[-1]]})
        self.config = at_newest(self.config)
        modes: Any = ["values", "updates", "messages", "tools", "custom"]
        watcher = PauseWatcher()
        data: Any
        try:
            try:
                async for inner, mode, data in self.graph.astream(
                    inputs, config, context=self.context, stream_mode=modes, subgraphs=True
                ):
                    if mode == "updates":
                        watcher.take({} if inner else data)
                    elif mode != "values":
                        self._take_progress(mode, data)
                        changed(False)
                    elif not inner:
                        self._take_state(data)
                        changed(True)
            finally:  # However the run ended, the thread knows what is still waiting.
                self.arriving.clear()
                self.answered -= watcher.questions.keys()
                await self.load()
            self.interrupts = tuple(it for it in self.interrupts if it.id not in self.answered)
        except CancelledError:
            self._fail("note", "Stopped.")
            raise
        except Exception as error:
            self._fail("error", describe_error(error))

    def _fail(self, kind: str, text: str) -> None:
        self.failed = True
        self.aside(kind, text)

    def _take_state(self, values: Any) -> None:
        self.state = state_of(self.graph, values)
        self.state.pop("__interrupt__", None)
        self.arriving.clear()
        given = self.state.get("messages") or []
        messages = list(map(_as_message, given if isinstance(given, list | tuple) else [given]))
        held = {key: messages[at] for key, at in positions(messages).items()}
        self.transcript.update(held)
        self.in_state = set(held)

    def _take_progress(self, mode: str, data: Any) -> None:
        if mode == "custom":
            self.arriving["custom"] = Aside(
                "progress", data if isinstance(data, str) else describe(data)
            )
        elif mode == "tools" and data["event"] == "tool-started":
            arguments = data.get("input")
            call = call_text(data["tool_name"], arguments if isinstance(arguments, dict) else {})
            self.arriving[data["tool_call_id"]] = Aside("running", call)
        elif mode == "tools" and data["event"] == "tool-output-delta":
            self.arriving["custom"] = Aside("progress", str(data["delta"]))
        elif mode == "tools":
            self.arriving.pop(data["tool_call_id"], None)
        elif isinstance(data[0], AIMessageChunk) and data[0].text:
            chunk, metadata = data
            self.arriving.setdefault(
                chunk.id, Aside(metadata["langgraph_node"], "")
            ).text += chunk.text
