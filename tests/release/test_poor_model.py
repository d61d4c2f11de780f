"""No demonstration may crash because a real model says something else, or calls no tool."""

import httpx2
import pytest
from fastapi import FastAPI, Request, Response

from course_utils.authoring.execute import execute, strict_environment
from course_utils.model.provider import OfflineProvider
from course_utils.scaffold.serving import serve
from tests.lessons import LESSONS, student_path

pytestmark = pytest.mark.release
KEY = "sk-not-a-real-key-0123456789"


def babble(request):
    # A server holds its model to a requested schema, however poor the model is.
    return None if "response_format" in request.body else "Tea is a kind of tea."


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
def test_lesson_runs_live(lesson):
    app, provider = FastAPI(), OfflineProvider([babble] * 1000)

    @app.post("/v1/chat/completions")
    async def complete(request: Request):
        sent = httpx2.Request("POST", str(request.url), content=await request.body())
        reply = provider.handle_request(sent)
        return Response(reply.read(), reply.status_code, media_type=reply.headers["content-type"])

    environment = strict_environment()
    del environment["PYTHONSTARTUP"]  # It would keep the model offline.
    with serve(app) as url:
        live = {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": KEY, "OPENAI_MODEL": "poor"}
        ran = execute(student_path(lesson), environment | live | {"COURSE_MODEL": "live"})

    assert KEY not in str(ran)
    if lesson.stem == "03_messages":
        assert "Tea is a kind of tea." in str(ran), "the lessons did not use this server"
