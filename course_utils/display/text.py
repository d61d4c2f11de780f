"""Short printed forms of the things that lessons show most often."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from textwrap import fill, indent

from langchain_core.messages import MessageLikeRepresentation, convert_to_messages

from course_utils.messages import role, said


def show_messages(messages: Iterable[MessageLikeRepresentation], *, ids: bool = False) -> None:
    """Print a conversation, a message to a line. With `ids`, each line starts with its id."""
    for message in convert_to_messages(messages):
        label = f"{message.id}  {role(message):<7}" if ids else f"{role(message):<7}"
        print(label, indent(said(message, ids=True), " " * (len(label) + 1)).lstrip())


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
