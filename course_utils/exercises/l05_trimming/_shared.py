"""What this lesson's checks share."""

import pickle

from langchain_core.messages import BaseMessage

Messages = list[BaseMessage]


def copied(messages: Messages) -> Messages:
    """A deep copy, which `deepcopy` takes several times as long to make."""
    return pickle.loads(pickle.dumps(messages))


def wordless(messages: Messages) -> Messages:
    """The same history, in which the customer sends photos with no text."""
    photo = {"content": [{"type": "image", "url": "mug.png"}]}
    return [m.model_copy(update=photo) if m.type == "human" else m for m in messages]
