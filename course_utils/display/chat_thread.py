"""One thread of the chat view: runs its turns and keeps what there is to show."""

from asyncio import CancelledError
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessageChunk, BaseMessage, convert_to_messages
from langchain_core.messages.utils import count_tokens_approximately
from langchain_core.outputs import LLMResult
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import merge_configs
from langgraph.pregel import Pregel
from langgraph.types import Interrupt

from course_utils.display.values import call_text, describe, describe_error, state_of


@dataclass
class Call:
    """One request to a chat model."""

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
class Note:
    """A line of the transcript that is no message."""

    kind: str
    text: str


@dataclass(eq=False)
class CallRecorder(BaseCallbackHandler):
    calls: dict[UUID, Call] = field(default_factory=dict)
    run_inline = True

    def on_chat_model_start(
        self, serialized: Any, messages: list[list[BaseMessage]], *, run_id: UUID, **kwargs: Any
    ) -> None:
        node = (kwargs.get("metadata") or {}).get("langgraph_node", "")
        tools = (kwargs.get("invocation_params") or {}).get("tools") or []
        names = [tool.get("function", tool).get("name", "") for tool in tools]
        self.calls[run_id] = Call(node, list(messages[0]), names)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **kwargs: Any) -> None:
        reply = getattr(response.generations[0][0], "message", None)
        if usage := getattr(reply, "usage_metadata", None):
            self.calls[run_id].reported_tokens = usage["input_tokens"]


class Conversation:
    def __init__(self, graph: Pregel, config: RunnableConfig, context: Any) -> None:
        self.graph, self.config, self.context = graph, config, context
        # Everything said so far, which is more than the state holds once messages are removed.
        self.transcript: dict[object, BaseMessage | Note] = {}
        self.in_state: set[object] = set()
        self.state: dict[str, Any] = {}
        self.interrupts: tuple[Interrupt, ...] = ()
        self.turns: list[CallRecorder] = []
        self.arriving: dict[object, Note] = {}  # tokens and tool progress of the running step

    def note(self, kind: str, text: str) -> None:
        self.transcript[object()] = Note(kind, text)

    async def load(self) -> None:
        snapshot = await self.graph.aget_state(self.config)
        self._take_state(snapshot.values)
        self.interrupts = snapshot.interrupts

    async def run(self, inputs: Any, changed: Callable[[bool], None]) -> None:
        """Run one turn. `changed(False)` says that only `arriving` has changed."""
        self.turns.append(CallRecorder())
        self.interrupts = ()
        config = merge_configs(self.config, {"callbacks": [self.turns[-1]]})
        modes: Any = ["values", "messages", "tools", "custom"]
        try:
            async for inner, mode, data in self.graph.astream(
                inputs, config, context=self.context, stream_mode=modes, subgraphs=True
            ):
                if mode != "values":
                    self._take_progress(mode, data)
                    changed(False)
                elif not inner:
                    self._take_state(data)
                    changed(True)
            await self.load()
        except CancelledError:
            self.note("note", "Stopped.")
            raise
        except Exception as error:
            self.note("error", describe_error(error))
        finally:
            self.arriving.clear()

    def _take_state(self, values: Any) -> None:
        self.state = state_of(values) or self.state
        self.arriving.clear()
        messages = convert_to_messages(self.state.get("messages") or [])
        held: dict[object, BaseMessage] = {
            message.id or (at, message.text): message for at, message in enumerate(messages)
        }
        self.transcript.update(held)
        self.in_state = set(held)

    def _take_progress(self, mode: str, data: Any) -> None:
        if mode == "custom":
            self.arriving["custom"] = Note(
                "progress", data if isinstance(data, str) else describe(data)
            )
        elif mode == "tools" and data["event"] == "tool-started":
            arguments = data.get("input")
            call = call_text(data["tool_name"], arguments if isinstance(arguments, dict) else {})
            self.arriving[data["tool_call_id"]] = Note("running", call)
        elif mode == "tools" and data["event"] == "tool-output-delta":
            self.arriving["custom"] = Note("progress", str(data["delta"]))
        elif mode == "tools":
            self.arriving.pop(data["tool_call_id"], None)
        elif isinstance(data[0], AIMessageChunk) and data[0].text:
            chunk, metadata = data
            self.arriving.setdefault(
                chunk.id, Note(metadata["langgraph_node"], "")
            ).text += chunk.text
