import os
import subprocess
import sys

import pytest

from course_utils.errors import CourseError
from course_utils.model.settings import apply_tracing, load_settings, setting
from course_utils.paths import COURSE

KEY = "sk-s3cret$value#0123"
LIVE = (
    f"COURSE_MODEL=live\nOPENAI_API_KEY={KEY}\n"
    "OPENAI_BASE_URL=http://127.0.0.1:9/v1\nOPENAI_MODEL=tiny\n"
)


@pytest.mark.parametrize(
    "saved",
    [
        LIVE,
        "\ufeff" + LIVE.replace("\n", "\r\n"),
        LIVE.replace("=", " = ").replace("\n", "  \n\n"),
        LIVE.replace("=", '="').replace("\n", '"  # café\n'),
        LIVE.replace("OPENAI", "export OPENAI").replace("live", "Live").strip(),
    ],
)
def test_reads_a_file_however_it_was_saved(env_file, saved):
    env_file.write_bytes(saved.encode())
    found = load_settings()
    assert (found.live, found.api_key, found.model) == (True, KEY, "tiny")
    assert found.base_url == "http://127.0.0.1:9/v1"
    assert KEY not in repr(found)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_names_a_wrong_encoding(env_file, encoding):
    comment = "# café\n" if encoding == "cp1252" else ""
    env_file.write_bytes((comment + LIVE).encode(encoding))
    with pytest.raises(CourseError, match="UTF-8"):
        load_settings()


@pytest.mark.parametrize(
    ("right", "wrong", "named"),
    [
        ("COURSE_MODEL", "COURSE_MODE", "COURSE_MODE in .* Did you mean COURSE_MODEL"),
        ("COURSE_MODEL", "course_model", "course_model in .* Did you mean COURSE_MODEL"),
        ("=live", "=liev", "COURSE_MODEL .* must be offline or live, but is 'liev'"),
        ("=live", f"={KEY}", "COURSE_MODEL .* must be offline or live"),
        ("API_KEY", "APIKEY", "OPENAI_APIKEY in .* Did you mean OPENAI_API_KEY"),
        ("=tiny", "=", "OPENAI_MODEL must be set"),
        ("OPENAI_BASE_URL", "OPENAI_API_BASE", "OPENAI_BASE_URL must be set"),
        ("http://", "", "OPENAI_BASE_URL .* must be an address"),
        (KEY, f"“{KEY}”", "OPENAI_API_KEY .* curly quote"),
        ("OPENAI_API_KEY=", "\nOPENAI_API_KEY: ", "Line 3 of"),
        ("OPENAI_API_KEY=", "", "Line 2 of"),
        ("tiny", "tiny\nREDIS_ULR=x", "Did you mean REDIS_URL"),
        ("tiny", "tiny\nLANGSMITH_TRACING=yes", "LANGSMITH_TRACING .* false or true"),
        ("tiny", "tiny\nLANGSMITH_TRACING=true", "set LANGSMITH_API_KEY"),
    ],
)
def test_names_the_faulty_setting_and_never_the_key(env_file, right, wrong, named):
    env_file.write_text(LIVE.replace(right, wrong), encoding="utf-8")
    apply_tracing()
    with pytest.raises(CourseError, match=named) as caught:
        load_settings()
    assert "s3cret" not in str(caught.value)


def test_the_example_file_is_offline_and_untraced(env_file):
    env_file.write_bytes((COURSE / ".env.example").read_bytes())
    found = load_settings()
    assert (found.live, found.tracing) == (False, False)


def test_finds_the_nearest_file_above(env_file, monkeypatch):
    env_file.write_text(LIVE)
    (env_file.parent / "module" / ".env").mkdir(parents=True)  # A virtual environment.
    monkeypatch.chdir("module")
    assert load_settings().path == env_file


def test_names_the_extension_that_notepad_adds(env_file):
    env_file.rename(".env.txt")
    with pytest.raises(CourseError, match="Rename it to .env"):
        load_settings()


def test_a_key_in_the_environment_is_not_used(env_file):
    os.environ["OPENAI_API_KEY"] = "sk-for-another-provider"
    assert not load_settings().live
    env_file.write_text(LIVE.replace(KEY, ""))
    with pytest.raises(CourseError, match="OPENAI_API_KEY must be set"):
        load_settings()


def test_the_environment_can_choose_the_model(env_file):
    env_file.write_text(LIVE)
    os.environ["COURSE_MODEL"] = "offline"
    assert not load_settings().live
    os.environ.update(line.split("=") for line in LIVE.replace("tiny", "other").split())
    assert load_settings().model == "other"


def test_setting_prefers_the_file_to_the_environment(env_file):
    env_file.write_text("DATABASE_USER=me\nREDIS_URL=redis://file\n")
    assert setting("DATABASE_URL") is None
    os.environ.update(DATABASE_URL="postgresql://shell", REDIS_URL="redis://shell")
    assert (setting("DATABASE_URL"), setting("REDIS_URL")) == ("postgresql://shell", "redis://file")


def test_settings_load_without_the_heavy_libraries():
    code = "import sys, course_utils.model.settings as s; s.apply_tracing(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"langchain_core", "openai", "langsmith", "pydantic"} & set(loaded)
