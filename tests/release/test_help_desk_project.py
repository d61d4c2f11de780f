"""Lesson 24's project, in an environment that has never held the course."""

import os
import subprocess

import pytest
from fastapi import FastAPI, Request, Response
from langchain_core.messages import AIMessage

from course_utils.model.provider import OfflineProvider
from course_utils.scaffold.serving import serve
from course_utils.student.project import write_project
from tests.lessons import lesson_path
from tests.lessons_live.backends import free_port, running
from tests.model import providers
from tests.release.environments import install, watched

pytestmark = pytest.mark.release


def asks_for_payroll(request):
    if request.messages[-1].type == "tool":
        return request.messages[-1].text
    call = {"name": "request_access", "args": {"system": "payroll"}, "id": None}
    return AIMessage("", tool_calls=[call])


def provider_app():
    app, provider = FastAPI(), OfflineProvider([asks_for_payroll] * 1000)

    @app.post("/v1/{path:path}")
    async def complete(request: Request):
        status, headers, body = providers.ollama(provider, request.url.path, await request.json())
        return Response(body, status, media_type=headers["content-type"])

    return app


def test_project_installs_passes_its_tests_and_serves(tmp_path):
    folder = tmp_path / "help desk"
    write_project(lesson_path("24"), folder)
    python = install(tmp_path / "env", f"{folder}[dev]")
    variables, hosts = watched(tmp_path)
    options = {"cwd": folder, "env": os.environ | variables}

    def run(*arguments, typed=""):
        command = [python, *arguments]
        done = subprocess.run(command, input=typed, capture_output=True, text=True, **options)
        return done.returncode, done.stdout + done.stderr

    assert "No module named 'course_utils'" in run("-c", "import course_utils")[1]
    code, said = run("-m", "pytest")
    assert code == 0 and "19 passed" in said, said
    assert "No model is set up" in run("evaluate.py")[1]

    port = free_port()
    with serve(provider_app()) as url:
        with (folder / ".env").open("a") as settings:
            settings.write(f"DESK_MODEL=local\nDESK_BASE_URL={url}/v1\nDESK_API_KEY=none\n")
        command = [python, "serve.py", "--no-reload", f"--port={port}"]
        with running(command, tmp_path / "log", "Starting 1 background workers", **options):
            typed = "Payroll, please.\ny\nAgain.\n\n"
            code, said = run("talk.py", "ana", f"--url=http://127.0.0.1:{port}", typed=typed)
        assert code == 0, said
        assert said.count("{'employee': 'ana', 'system': 'payroll'}") == 2
        assert "desk: Access to payroll is granted." in said and "desk: IT declined" in said

        # This model asks for payroll whatever it is told, which suits two conversations of eight.
        code, said = run("evaluate.py")
        assert code == 1 and "20 of 80 plays passed." in said, said
    assert hosts() == {"127.0.0.1"}
