"""Short printed forms of the things that lessons show most often."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from textwrap import fill, indent

from langchain_core.messages import AIMessage, BaseMessage, RemoveMessage, ToolMessage


def show_messages(messages: Iterable[BaseMessage], *, ids: bool = False) -> None:
    """Print a conversation, a message to a line. With `ids`, each line starts with its id."""
    for message in messages:
        label = f"{message.id}  {message.type:<7}" if ids else f"{message.type:<7}"
        print(label, indent(_body(message), " " * (len(label) + 1)).lstrip())


def _body(message: BaseMessage) -> str:
    if isinstance(message, RemoveMessage):
        return str(message.id)
    if isinstance(message, ToolMessage):
        status = " error" if message.status == "error" else ""
        return f"[{message.tool_call_id}{status}] {message.text}"
    lines = [str(message.text)] if message.text else []
    for call in message.tool_calls if isinstance(message, AIMessage) else []:
        arguments = ", ".join(f"{name}={value!r}" for name, value in call["args"].items())
        lines.append(f"[{call['id']}] {call['name']}({arguments})")
    return "\n".join(lines)


@contextmanager
def show_error(*expected: type[BaseException]) -> Iterator[None]:
    """Print an error that a lesson causes on purpose, so that Run All carries on past it."""
    try:
        yield
    except expected as error:
        for line in f"{type(error).__name__}: {error}".splitlines():
            # LangGraph and Pydantic end their messages with a link to their websites.
            if "visit" not in line or "://" not in line:
                # JupyterLab would break a long line in the middle of a word.
                print(fill(line, 100, break_long_words=False, break_on_hyphens=False))
    else:
        print("No error was raised this time.")
