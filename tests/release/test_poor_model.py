"""No demonstration may crash because a real model says something else, calls no tool, or
answers in blocks.
"""

import pytest
from fastapi import FastAPI, Request, Response

from course_utils.authoring.execute import execute, strict_environment
from course_utils.model.provider import OfflineProvider
from course_utils.scaffold.serving import serve
from tests.lessons import LESSONS, student_path
from tests.model import providers

pytestmark = pytest.mark.release
KEY = "sk-not-a-real-key-0123456789"


def babble(request):
    # A server holds its model to a requested schema, however poor the model is.
    return None if "response_format" in request.body else "Tea is a kind of tea."


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
@pytest.mark.parametrize(
    ("behave", "model", "reply"),
    [(providers.ollama, "poor", babble), (providers.openai, "gpt-6-luna", None)],
    ids=["poor", "in-blocks"],
)
def test_lesson_runs_live(lesson, behave, model, reply):
    app, provider = FastAPI(), OfflineProvider([reply] * 1000)

    @app.post("/v1/{path:path}")
    async def complete(request: Request):
        status, headers, content = behave(provider, request.url.path, await request.json())
        return Response(content, status, media_type=headers["content-type"])

    environment = strict_environment()
    del environment["PYTHONSTARTUP"]  # It would keep the model offline.
    with serve(app) as url:
        live = {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": KEY, "OPENAI_MODEL": model}
        ran = execute(student_path(lesson), environment | live | {"COURSE_MODEL": "live"})

    assert KEY not in str(ran)
    if lesson.stem == "03_messages":
        assert provider.requests, "the lessons did not use this server"
