"""The learner's .env: which model answers, whether runs are traced, where the databases are."""

import os
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from io import StringIO
from pathlib import Path

from dotenv.parser import parse_stream

from course_utils.errors import CourseError

_LIVE = ("OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_MODEL")
_GENERAL = ("COURSE_MODEL", "LANGSMITH_TRACING", "DATABASE_URL", "REDIS_URL")
_TRACING_SWITCHES = (
    "LANGSMITH_TRACING",
    "LANGSMITH_TRACING_V2",
    "LANGCHAIN_TRACING",
    "LANGCHAIN_TRACING_V2",
)
# Close enough for one wrong letter in REDIS_URL, but not for DATABASE_USER.
_MISSPELT = 0.885


@dataclass(frozen=True)
class Settings:
    """What .env asks for. The provider's three settings are empty unless `live` is true."""

    path: Path | None
    live: bool = False
    tracing: bool = False
    api_key: str = field(default="", repr=False)
    base_url: str = ""
    model: str = ""

    @property
    def uses_responses_api(self) -> bool:
        """OpenAI's models from GPT-5 on may refuse tools on chat completions, wherever they are.

        Chat completions is what all other servers have in common.
        """
        generation = re.match(r"gpt-(\d+)", self.model)
        is_openai = re.match(r"https://([\w-]+\.)?api\.openai\.com(/|$)", self.base_url)
        return bool(is_openai or generation and int(generation[1]) >= 5)


def load_settings() -> Settings:
    """Read and validate the settings. Raises `CourseError`, which never quotes a key."""
    path, values = _read_env_file()
    for name in _GENERAL:
        _refuse_misspelling(name, values, path)
    tracing = _wants_tracing(values, path)
    # The provider comes from the place that says "live", so that a key left in the
    # environment is never sent to a provider that .env names.
    source: Mapping[str, str] = values
    where = str(path)
    if os.environ.get("COURSE_MODEL"):
        source, where = os.environ, "the environment"
    if _choice("COURSE_MODEL", ("offline", "live"), source, where) == "offline":
        return Settings(path, tracing=tracing)

    if missing := [name for name in _LIVE if not source.get(name)]:
        for name in missing:
            _refuse_misspelling(name, source, where)
        raise CourseError(
            f"COURSE_MODEL is live in {where}, so {' and '.join(missing)} must be set there too. "
            "Add what is missing, or set COURSE_MODEL=offline."
        )
    api_key, base_url, model = (source[name] for name in _LIVE)
    if not re.fullmatch(r"[!-~]+", api_key):
        raise CourseError(
            f"OPENAI_API_KEY in {where} holds a space, a curly quote or another character "
            "that no key has. Paste it again."
        )
    if not re.fullmatch(r"https?://[^\s/@]+(/\S*)?", base_url):
        raise CourseError(
            f"OPENAI_BASE_URL in {where} must be an address such as https://api.openai.com/v1."
        )
    return Settings(path, True, tracing, api_key, base_url, model)


def setting(name: str) -> str | None:
    """The value that .env gives `name`, or else the environment. None if neither has one."""
    path, values = _read_env_file()
    _refuse_misspelling(name, values, path)
    return values.get(name) or os.environ.get(name) or None


def apply_tracing() -> None:
    """Turn LangSmith tracing on if .env says so, and otherwise off, whatever the shell says."""
    for name in _TRACING_SWITCHES:
        os.environ.pop(name, None)
    try:
        path, values = _read_env_file()
        if _wants_tracing(values, path):
            os.environ.update({k: v for k, v in values.items() if k.startswith("LANGSMITH_") and v})
            os.environ["LANGSMITH_TRACING"] = "true"
    except CourseError:
        pass  # Tracing stays off, and get_model() reports the fault.
    if utils := sys.modules.get("langsmith.utils"):
        # LangSmith remembers what it first read from the environment.
        utils.get_env_var.cache_clear()
        utils.get_tracer_project.cache_clear()


def _find_env_file() -> Path | None:
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / ".env").is_file():
            return folder / ".env"
        if (folder / ".env.txt").is_file():
            raise CourseError(f"An editor added .txt to {folder / '.env.txt'}. Rename it to .env.")
    return None


def _read_env_file() -> tuple[Path | None, dict[str, str]]:
    try:
        path = _find_env_file()
        text = path.read_text(encoding="utf-8-sig") if path else ""
    except UnicodeDecodeError:
        # The exception holds the file's bytes, so it is not passed on.
        raise CourseError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except OSError as error:
        raise CourseError(f"Cannot read .env: {error}") from None
    values = {}
    for line in parse_stream(StringIO(text)):
        written = line.original.string
        if line.error or "\0" in written or (line.key and line.value is None):
            number = line.original.line + written.removesuffix(written.lstrip()).count("\n")
            raise CourseError(f"Line {number} of {path} is not NAME=value in UTF-8 text.")
        if line.key:
            values[line.key] = (line.value or "").strip()
    return path, values


def _refuse_misspelling(name: str, values: Mapping[str, str], where: object) -> None:
    written = {key.upper(): key for key in values}
    if name not in values and (near := get_close_matches(name, written, 1, _MISSPELT)):
        raise CourseError(f"{written[near[0]]} in {where} is not a setting. Did you mean {name}?")


def _choice(name: str, options: tuple[str, str], values: Mapping[str, str], where: object) -> str:
    """One of `options`, the first by default."""
    value = values.get(name) or options[0]
    if value.lower() not in options:
        shown = repr(value) if len(value) <= 12 else "something else"  # It may be a pasted key.
        raise CourseError(f"{name} in {where} must be {' or '.join(options)}, but is {shown}.")
    return value.lower()


def _wants_tracing(values: Mapping[str, str], path: Path | None) -> bool:
    if _choice("LANGSMITH_TRACING", ("false", "true"), values, path) == "false":
        return False
    if not values.get("LANGSMITH_API_KEY"):
        _refuse_misspelling("LANGSMITH_API_KEY", values, path)
        raise CourseError(f"LANGSMITH_TRACING is true in {path}, so set LANGSMITH_API_KEY there.")
    return True
