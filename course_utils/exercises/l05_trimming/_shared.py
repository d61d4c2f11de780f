"""What this lesson's checks share."""

from langchain_core.messages import BaseMessage

Messages = list[BaseMessage]
