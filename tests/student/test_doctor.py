import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib import metadata

import pytest

from course_utils.model.provider import OfflineProvider
from course_utils.student import doctor
from tests.model import providers
from tests.model.test_real_providers import MODELS, SERVERS

KEY = "sk-a-key-that-must-not-show"
OPENING = 'data: {"choices": [{"index": 0, "delta": {"role": "assistant"}}]}\n\n'


@pytest.fixture
def lessons(tmp_path, monkeypatch):
    """The doctor runs where `lgcourse start` ran, one level above the course."""
    folder = tmp_path / "langgraph-course" / "1_state"
    folder.mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.delenv("COURSE_MODEL", raising=False)
    write_kernel(tmp_path, "python")
    return folder


@pytest.fixture
def provider():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append(request)
            status, _, content = server.behave(OfflineProvider(), self.path, request)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.behave = [], providers.ollama
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def write_kernel(root, program):
    folder = root / "jupyter/kernels/python3"
    folder.mkdir(parents=True, exist_ok=True)
    spec = {"argv": [program, "-m", "ipykernel_launcher"], "display_name": "Python 3"}
    (folder / "kernel.json").write_text(json.dumps(spec))


def write_env(lessons, port, mode="live", model="small"):
    """As Notepad saves it."""
    text = (
        f"COURSE_MODEL={mode}\nOPENAI_API_KEY={KEY}\nOPENAI_MODEL={model}\n"
        f"OPENAI_BASE_URL=http://127.0.0.1:{port}/v1\n"
    )
    (lessons.parent / ".env").write_text(text, encoding="utf-8-sig", newline="\r\n")


def examine(capsys, *, well):
    verdict = doctor.run()
    said = "".join(capsys.readouterr())
    assert verdict is well, said
    assert KEY not in said
    assert ("Fix: " in said) is not well
    return said


def test_a_key_without_live_contacts_nothing(lessons, provider, capsys):
    write_env(lessons, provider.server_port, "offline")
    assert "offline one" in examine(capsys, well=True)
    assert provider.requests == []


@pytest.mark.parametrize(("behave", "model"), list(zip(SERVERS, MODELS, strict=True)))
def test_a_live_model_is_asked_once(lessons, provider, capsys, behave, model):
    (lessons.parent / "2_context").mkdir()
    provider.behave = behave
    write_env(lessons, provider.server_port, model=model)
    assert "answers" in examine(capsys, well=True)
    assert [request["model"] for request in provider.requests] == [model]


@pytest.mark.parametrize(
    ("status", "body", "words"),
    [
        (401, json.dumps({"error": {"message": f"Wrong key {KEY}"}}), "Check OPENAI_API_KEY"),
        (404, "", "Check OPENAI_MODEL"),
        (429, "", "out of credit"),
        (503, "", "status 503"),
        (200, "<html>Sign in</html>", "OpenAI-compatible"),
        (200, f"data: {KEY}\n\n", "OpenAI-compatible"),
        (200, f'{OPENING}data: {{"error": {{"message": "{KEY}"}}}}\n\n', "in the middle"),
    ],
)
def test_a_providers_refusal_is_explained(lessons, provider, capsys, status, body, words):
    provider.behave = lambda *request: (status, {}, body.encode())
    write_env(lessons, provider.server_port)
    assert words in examine(capsys, well=False)


@pytest.mark.parametrize("listening", [False, True])
def test_an_endpoint_that_does_not_answer(lessons, capsys, monkeypatch, listening):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listening:
            silent.listen()
            monkeypatch.setattr(doctor, "_SECONDS_TO_ANSWER", 0.1)
        write_env(lessons, silent.getsockname()[1])
        assert ("gave no answer" if listening else "cannot be reached") in examine(
            capsys, well=False
        )


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        (".env", "COURSE_MODLE=live", "Did you mean COURSE_MODEL"),
        (".env", f"COURSE_MODEL={KEY}", "must be offline or live"),
        (".env.txt", "COURSE_MODEL=live", "Rename it to .env"),
    ],
)
def test_a_bad_env_file(lessons, capsys, name, text, words):
    (lessons.parent / name).write_text(text)
    assert words in examine(capsys, well=False)


@pytest.mark.parametrize("file", ["langgraph.py", "openai/__init__.py", "course_utils.py"])
def test_a_file_that_shadows_a_library(lessons, capsys, file):
    (lessons / file).parent.mkdir(exist_ok=True)
    (lessons / file).touch()
    assert f"finds {lessons / file.split('/')[0]} in place" in examine(capsys, well=False)


def test_a_plain_folder_named_like_a_library_is_harmless(lessons, capsys):
    (lessons / "langgraph").mkdir()
    examine(capsys, well=True)


def test_versions_off_the_pins(lessons, capsys, monkeypatch):
    pins = ["langgraph==0.0.1", "absent-library>=2", "click>=1", "unwanted; extra == 'test'"]
    monkeypatch.setattr(metadata, "requires", lambda name: pins)
    said = examine(capsys, well=False)
    assert f"langgraph is {metadata.version('langgraph')}, and the course needs ==0.0.1" in said
    assert '-m pip install "langgraph==0.0.1" "absent-library>=2"\n' in said


def test_a_library_that_does_not_load(lessons, capsys, monkeypatch):
    (lessons / "damaged.py").write_text("raise OSError('a DLL is missing')")
    monkeypatch.syspath_prepend(lessons)
    monkeypatch.setattr(doctor, "_MUST_IMPORT", ["damaged"])
    assert "fails with OSError: a DLL is missing" in examine(capsys, well=False)


def test_a_python_that_is_too_old(lessons, capsys, monkeypatch):
    monkeypatch.setattr("platform.python_version", lambda: "3.13.4")
    assert "This is Python 3.13.4" in examine(capsys, well=False)


def test_a_kernel_of_another_python(lessons, tmp_path, capsys):
    other = tmp_path / "python"
    other.touch(mode=0o755)
    write_kernel(tmp_path, str(other))
    assert f"kernel runs {other}, which is not" in examine(capsys, well=False)
