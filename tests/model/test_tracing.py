import os
import subprocess
import sys

import pytest
from langsmith.utils import tracing_is_enabled

from course_utils.model import get_model

SWITCHES = ["LANGSMITH_TRACING", "LANGCHAIN_TRACING_V2", "LANGSMITH_TRACING_V2"]
RUN = """
from langchain_core.runnables import RunnableLambda
from langchain_core.tracers.langchain import wait_for_all_tracers
from course_utils.model.settings import apply_tracing

apply_tracing()
RunnableLambda(str.upper).invoke("a cracked teapot")
wait_for_all_tracers()
"""


def run_in_new_process():
    # LangSmith keeps one client for the life of a process.
    subprocess.run([sys.executable, "-c", RUN], check=True, timeout=120)


def test_the_environment_alone_sends_nothing(server):
    os.environ.update(dict.fromkeys(SWITCHES, "true"))
    os.environ.update(LANGSMITH_ENDPOINT=server.url, LANGSMITH_API_KEY="from-shell")
    run_in_new_process()
    assert server.seen == []


def test_the_file_turns_tracing_on(server, env_file):
    os.environ["LANGCHAIN_TRACING_V2"] = "false"
    env_file.write_text(
        f"LANGSMITH_TRACING=true\nLANGSMITH_API_KEY=from-file\nLANGSMITH_ENDPOINT={server.url}\n"
    )
    run_in_new_process()
    sent = [headers for _, headers, body in server.seen if b"a cracked teapot" in body]
    assert sent
    assert sent[0]["x-api-key"] == "from-file"


@pytest.mark.parametrize("switch", SWITCHES)
def test_get_model_follows_the_file_in_a_running_process(env_file, switch):
    env_file.write_text("LANGSMITH_TRACING=true\nLANGSMITH_API_KEY=from-file\n")
    get_model()
    assert tracing_is_enabled()
    env_file.write_text("")
    os.environ[switch] = "true"
    get_model()
    assert not tracing_is_enabled()
