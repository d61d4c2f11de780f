"""Stand-ins for real providers, each with the habits that its maker documents or has confirmed.

Each takes the offline provider, a path and a request's body, and gives a status, headers and bytes.
"""

import json

import httpx2

from course_utils.model.tokens import split_tokens, text_of

_JSON = {"content-type": "application/json"}


def _refusal(status, message):
    error = {"error": {"message": message, "type": "invalid_request_error"}}
    return status, _JSON, json.dumps(error).encode()


def _chat(provider, path, body):
    if not path.endswith("/chat/completions"):
        return _refusal(404, "There is no such endpoint.")
    response = provider.handle_request(httpx2.Request("POST", "http://localhost", json=body))
    return response.status_code, dict(response.headers), response.read()


def ollama(provider, path, body):
    """Ignores tool_choice."""
    return _chat(provider, path, {key: body[key] for key in body.keys() - {"tool_choice"}})


def llama_cpp(provider, path, body):
    """Ignores a tool_choice that names a tool."""
    names_one = isinstance(body.get("tool_choice"), dict)
    return _chat(provider, path, body | {"tool_choice": "auto"} if names_one else body)


def dashscope(provider, path, body):
    """Streams no usage unless asked, and wants the word "json" in JSON mode, as ours does."""
    return _chat(provider, path, body)


def openai(provider, path, body):
    """Takes tools only through the Responses API, where content comes as blocks."""
    if not path.endswith("/responses"):
        if body.get("tools"):
            return _refusal(400, "To use function tools, use /v1/responses.")
        return _chat(provider, path, body)
    status, headers, content = _chat(provider, "/chat/completions", _as_chat(body))
    if status != 200:
        return status, headers, content
    response = _as_response(json.loads(content))
    if not body.get("stream"):
        return 200, _JSON, json.dumps(response).encode()
    frames = (
        f"event: {event['type']}\ndata: {json.dumps(event | {'sequence_number': number})}\n\n"
        for number, event in enumerate(_events(response))
    )
    return 200, {"content-type": "text/event-stream"}, "".join(frames).encode()


def _as_chat(body):
    messages = []
    for item in body["input"]:
        if item.get("type") == "function_call":
            if messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant", "content": None})
            function = {"name": item["name"], "arguments": item["arguments"]}
            call = {"id": item["call_id"], "type": "function", "function": function}
            messages[-1].setdefault("tool_calls", []).append(call)
        elif item.get("type") == "function_call_output":
            text = text_of({"content": item["output"]})
            messages.append({"role": "tool", "tool_call_id": item["call_id"], "content": text})
        elif "role" in item:
            messages.append({"role": item["role"], "content": text_of(item)})
    chat = {"model": body["model"], "messages": messages}
    if tools := body.get("tools"):
        chat["tools"] = [{"type": "function", "function": tool} for tool in tools]
    if choice := body.get("tool_choice"):
        chat["tool_choice"] = {"function": choice} if isinstance(choice, dict) else choice
    if layout := body.get("text", {}).get("format"):
        chat["response_format"] = {"type": layout["type"], "json_schema": layout}
    return chat


def _as_response(completion):
    message, usage, key = completion["choices"][0]["message"], completion["usage"], completion["id"]
    output = [{"type": "reasoning", "id": f"rs_{key}", "summary": []}]
    if message["content"]:
        parts = [{"type": "output_text", "text": message["content"], "annotations": []}]
        output.append(
            {"type": "message", "id": f"msg_{key}", "role": "assistant", "content": parts}
        )
    for call in message.get("tool_calls", ()):
        ids = {"id": f"fc_{call['id']}", "call_id": call["id"]}
        output.append({"type": "function_call", **ids, **call["function"]})
    return {
        "id": f"resp_{key}",
        "object": "response",
        "created_at": 0,
        "model": completion["model"],
        "status": "completed",
        "output": [item | {"status": "completed"} for item in output],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": usage["prompt_tokens"],
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens": usage["completion_tokens"],
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": usage["total_tokens"],
        },
    }


def _events(response):
    yield {"type": "response.created", "response": response | {"output": [], "usage": None}}
    for index, item in enumerate(response["output"]):
        place = {"output_index": index, "item_id": item["id"]}
        empty = (
            {"content": []} if "content" in item else {"arguments": ""} if "name" in item else {}
        )
        yield {"type": "response.output_item.added", **place, "item": item | empty}
        for part in item.get("content", ()):
            at = place | {"content_index": 0, "logprobs": []}
            yield {"type": "response.content_part.added", **at, "part": part | {"text": ""}}
            for token in split_tokens(part["text"]):
                yield {"type": "response.output_text.delta", **at, "delta": token}
            yield {"type": "response.output_text.done", **at, "text": part["text"]}
        for token in split_tokens(item.get("arguments", "")):
            yield {"type": "response.function_call_arguments.delta", **place, "delta": token}
        yield {"type": "response.output_item.done", **place, "item": item}
    yield {"type": "response.completed", "response": response}
