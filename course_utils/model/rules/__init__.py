"""The offline model's mind: general rules that answer only from what a request holds."""

import json
from typing import Any

from langchain_core.messages import AIMessage

from course_utils.model.rules.calls import Call, plan_calls
from course_utils.model.rules.conversation import Conversation
from course_utils.model.rules.results import report_results
from course_utils.model.rules.structured import fill, schema_in_prompt
from course_utils.model.rules.summary import summarize, wants_summary
from course_utils.model.rules.talk import talk
from course_utils.model.rules.tools import Tool, closest_tool


def respond(body: dict[str, Any]) -> str | AIMessage:
    """The reply to a chat-completions request."""
    conversation = Conversation(body["messages"])
    choice = body.get("tool_choice")
    tools = [Tool(tool["function"]) for tool in body.get("tools", ()) if choice != "none"]
    if isinstance(choice, dict):
        tools = [tool for tool in tools if tool.name == choice["function"]["name"]]
    layout = body.get("response_format", {"type": "text"})

    summary_wanted = wants_summary(conversation)
    calls: list[Call] = []
    if not summary_wanted and not isinstance(choice, dict):
        calls = plan_calls(conversation, tools, body.get("parallel_tool_calls", True))
    ready = [call for call in calls if not call.missing]
    if tools and not ready and choice not in (None, "auto"):
        tool = closest_tool(conversation, tools)
        ready = [Call(tool, fill(tool.schema, conversation))]
    if ready:
        made = [{"name": call.tool.name, "args": call.arguments, "id": None} for call in ready]
        return AIMessage("", tool_calls=made)

    if layout["type"] != "text":
        schema = layout.get("json_schema", {}).get("schema") or schema_in_prompt(conversation)
        return json.dumps(fill(schema, conversation), ensure_ascii=False)
    if summary_wanted:
        return summarize(conversation)
    question = [calls[0].question()] if calls else []
    if conversation.results:
        return " ".join([report_results(conversation), *question])
    return question[0] if question else talk(conversation)
