import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import patch

import pytest

from course_utils.model.settings import apply_tracing


@pytest.fixture(autouse=True)
def env_file(tmp_path, monkeypatch):
    """An empty .env in the working folder, and an environment that holds no setting."""
    monkeypatch.chdir(tmp_path)
    path = tmp_path / ".env"
    path.touch()
    ours = ("COURSE_", "OPENAI_", "LANGSMITH_", "LANGCHAIN_", "DATABASE_", "REDIS_")
    others = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(ours) and not name.upper().endswith("_PROXY")
    }
    with patch.dict(os.environ, others, clear=True):
        yield path
        path.write_text("")
        apply_tracing()


class Recorder(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.seen.append((self.path, self.headers, body))
        status, headers, content = self.server.reply(body)
        self.send_response(status)
        for name, value in {**headers, "content-length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_PATCH = do_POST

    def log_message(self, *args):
        pass


@pytest.fixture
def server():
    """A server on loopback that keeps each request in `seen` and answers with `reply(body)`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Recorder) as running:
        running.seen = []
        running.reply = lambda body: (200, {"content-type": "application/json"}, b"{}")
        running.url = f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()
