"""The four providers of .env.example, each against a stand-in on loopback."""

import json
import re
from pathlib import Path
from typing import get_args

import pytest
from langchain.agents import create_agent
from langchain_core.messages import HumanMessage
from openai.types.shared import chat_model
from pydantic import BaseModel

from course_utils import offline
from course_utils.model import get_model
from course_utils.model.provider import OfflineProvider
from course_utils.model.settings import Settings
from course_utils.paths import COURSE
from course_utils.shop import TOOLS
from tests.model import providers

MODELS = re.findall(r"OPENAI_MODEL=(\S+)", (COURSE / ".env.example").read_text())
SERVERS = [providers.openai, providers.dashscope, providers.ollama, providers.llama_cpp]
SHIPPED = "Order A1002 (sencha, $24) is shipped."


class Customer(BaseModel):
    name: str


@pytest.fixture(params=list(zip(SERVERS, MODELS, strict=True)), ids=lambda it: it[0].__name__)
def model(request, server, env_file):
    behave, name = request.param
    provider = OfflineProvider()
    server.reply = lambda body: behave(provider, server.seen[-1][0], json.loads(body))
    env_file.write_text(
        f"COURSE_MODEL=live\nOPENAI_API_KEY=key\nOPENAI_BASE_URL={server.url}/v1\n"
        f"OPENAI_MODEL={name}\n"
    )
    return get_model()


def test_an_agent_uses_tools_over_two_turns(model):
    agent = create_agent(model, TOOLS)
    messages = agent.invoke({"messages": ["Where is A1002?"]})["messages"]
    assert messages[-1].text == SHIPPED
    assert isinstance(messages[-1].content, list) == (model.model_name == MODELS[0])
    parts = agent.stream({"messages": [*messages, "How much is a mug?"]}, stream_mode="messages")
    chunks = [chunk for chunk, about in parts if about["langgraph_node"] == "model"]
    assert "".join(chunk.text for chunk in chunks) == "The mug costs $14, with 31 in stock."
    assert len(chunks) > 9 and any(chunk.usage_metadata for chunk in chunks)


def test_structured_output(model):
    assert model.with_structured_output(Customer).invoke("I'm Maya.") == Customer(name="Maya")


def test_a_check_and_a_count_stay_offline_on_a_live_history(model, server):
    messages = create_agent(model, TOOLS).invoke({"messages": ["Where is A1002?"]})["messages"]
    server.seen.clear()
    assert model.get_num_tokens_from_messages([HumanMessage("Where is my teapot?")]) == 11
    assert model.get_num_tokens_from_messages(messages) > 30
    with offline.forced():
        reply = model.bind_tools(TOOLS).invoke([*messages, "What is my order number?"])
    assert (reply.text, server.seen) == ("Your order number is A1002.", [])


@pytest.mark.parametrize(
    ("base_url", "name", "expected"),
    [
        ("https://api.openai.com/v1", "ft:my-model", True),
        ("https://eu.api.openai.com/v1", "o9", True),
        ("https://gateway.example/v1", "gpt-5.6-terra", True),
        ("https://gateway.example/v1", "gpt-4o", False),
        ("http://localhost:11434/v1", "gpt-oss:20b", False),
        ("https://api.openai.com.example/v1", "qwen-plus", False),
    ],
)
def test_the_responses_api_is_for_openais_models(base_url, name, expected):
    assert Settings(None, base_url=base_url, model=name).uses_responses_api == expected


def test_no_page_names_a_model_that_has_a_shutdown_date():
    notes = Path(chat_model.__file__).read_text().partition("Deprecated values")[2]
    retiring = set(re.findall(r'"([\w.-]+)"', notes))
    assert "gpt-4.1-mini" in retiring and MODELS[0] in get_args(chat_model.ChatModel)
    pages = [".env.example", "README.md", "docs/*.md", "notebooks/**/*.ipynb"]
    for path in (path for pattern in pages for path in COURSE.glob(pattern)):
        named = re.findall(r"\bgpt-[\w.-]*\w", path.read_text(encoding="utf-8"))
        assert not retiring.intersection(named), path
