"""`lgcourse doctor`: what is wrong with the set-up, and how to fix it."""

import os
import platform
import shutil
import sys
from collections.abc import Iterator
from contextlib import chdir
from importlib import import_module, metadata
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from course_utils.errors import CourseError
from course_utils.paths import PACKAGE, SOLUTIONS, lessons_in

_PYTHON = f'"{sys.executable}"' if " " in sys.executable else sys.executable
_MUST_IMPORT = (
    *("langgraph.graph", "langchain_openai", "pygraphviz", "ipywidgets", "fastapi", "psycopg"),
    *("langchain.agents", "langchain_text_splitters", "fastmcp", "agentevals.trajectory.match"),
)
_EXTRAS = {
    "embeddings": ("fastembed", "the real embedding model of lesson 18"),
    "server": ("langgraph_api_core_bin", "`langgraph dev` in lesson 23"),
}
_SECONDS_TO_ANSWER = 30
_REFUSALS = {
    400: "The lessons need a model that streams and takes tools. Check OPENAI_MODEL.",
    401: "Check OPENAI_API_KEY, and that it belongs to this provider and region.",
    403: "The key may not use this model. Check OPENAI_MODEL and the key's permissions.",
    404: "Check OPENAI_MODEL, and OPENAI_BASE_URL, which usually ends in /v1.",
    429: "The account is out of credit or over its rate limit. Check it with the provider.",
}


class Finding(NamedTuple):
    """Something is wrong if there is a fix."""

    text: str
    fix: str = ""


def run() -> bool:
    """Print the findings. Returns whether all is well."""
    problems = 0
    for examine in (_python, _libraries, _shadows, _imports, _extras, _kernel, _settings):
        try:
            for finding in examine():
                print(f"{'PROBLEM' if finding.fix else 'ok':<8} {finding.text}", flush=True)
                if finding.fix:
                    print(f"{'':<8} Fix: {finding.fix}")
                    problems += 1
        except ImportError as error:
            print(f"{'skipped':<8} A test needs a library that does not load: {error}")
            problems += 1
    print("\nFix the first problem, then run this again." if problems else "\nAll is well.")
    return not problems


def _python() -> Iterator[Finding]:
    version, wanted = platform.python_version(), metadata.metadata("lgcourse")["Requires-Python"]
    if SpecifierSet(wanted).contains(version.rstrip("+"), prereleases=True):
        yield Finding(f"Python {version} at {sys.executable}")
    else:
        yield Finding(
            f"This is Python {version}, and the course needs {wanted}.",
            "Install such a Python, then install the course again with it.",
        )


def _requirements() -> list[Requirement]:
    listed = map(Requirement, metadata.requires("lgcourse") or [])
    return [it for it in listed if not it.marker or it.marker.evaluate({"extra": ""})]


def _libraries() -> Iterator[Finding]:
    faults = {}
    for wanted in _requirements():
        try:
            version = metadata.version(wanted.name)
        except metadata.PackageNotFoundError:
            faults[wanted] = f"{wanted.name} is not installed."
            continue
        if not wanted.specifier.contains(version, prereleases=True):
            faults[wanted] = f"{wanted.name} is {version}, and the course needs {wanted.specifier}."
    if faults:
        names = " ".join(f'"{wanted}"' for wanted in faults)
        yield Finding(" ".join(faults.values()), f"{_PYTHON} -m pip install {names}")
    else:
        yield Finding("The libraries have the versions that the lessons were written for.")


def _lesson_folders() -> list[Path]:
    """The modules' folders here or one level down, where kernels run. Without any, this one."""
    modules = sorted({lesson.parent.name for lesson in lessons_in(SOLUTIONS)})
    patterns = [f"{above}{module}/" for above in ("", "[!.]*/") for module in modules]
    return [folder for pattern in patterns for folder in Path.cwd().glob(pattern)] or [Path.cwd()]


def _shadows() -> Iterator[Finding]:
    names = {wanted.name.replace("-", "_") for wanted in _requirements()}
    names |= {"course_utils", "dotenv", "mcp"}
    added = [Path(it) for it in os.environ.get("PYTHONPATH", "").split(os.pathsep) if it]
    shadows = [
        (name, folder / file.split("/")[0])
        for folder in dict.fromkeys([Path.cwd(), *_lesson_folders(), *added])
        for name in sorted(names)
        for file in (f"{name}.py", f"{name}/__init__.py")
        if (folder / file).is_file() and (folder / name).resolve() != PACKAGE
        if folder.name != "site-packages"
    ]
    for name, path in shadows:
        yield Finding(
            f"`import {name}` finds {path} in place of the library.",
            f"Rename it, for example to my_{path.name}, and restart the kernel.",
        )
    if not shadows:
        yield Finding("No file of yours has the name of a library.")


def _imports() -> Iterator[Finding]:
    for name in _MUST_IMPORT:
        try:
            import_module(name)
        except Exception as error:
            package = name.split(".")[0].replace("_", "-")
            yield Finding(
                f"`import {name}` fails with {type(error).__name__}: {error}",
                f"Fix any problem above. If it still fails, {package} or a library that it "
                "uses is damaged, so install the course into a new virtual environment.",
            )
            return
    yield Finding("The libraries load.")


def _extras() -> Iterator[Finding]:
    for extra, (library, use) in _EXTRAS.items():
        if find_spec(library):
            yield Finding(f"The optional extra [{extra}] is installed, for {use}.")
        else:
            yield Finding(f"The optional extra [{extra}] is not installed. Only {use} needs it.")


def _kernel() -> Iterator[Finding]:
    from jupyter_client.kernelspec import KernelSpecManager, NoSuchKernel
    from jupyter_client.manager import KernelManager

    install = f"{_PYTHON} -m ipykernel install --sys-prefix"
    try:
        folder = KernelSpecManager().get_kernel_spec("python3").resource_dir
        program = KernelManager(kernel_name="python3").format_kernel_cmd()[0]
    except NoSuchKernel, ValueError, IndexError:
        yield Finding("Jupyter has no working kernel called python3.", install)
        return
    # Folders are compared, because a virtual environment's Python is a link to another one.
    found = shutil.which(program)
    if found and Path(found).parent.samefile(Path(sys.executable).parent):
        yield Finding(
            "Jupyter's python3 kernel runs this Python. In another editor, choose it too."
        )
    else:
        yield Finding(
            f"Jupyter's python3 kernel runs {program}, which is not the course's Python.",
            f"Delete the folder {folder}, then run: {install}",
        )


def _settings() -> Iterator[Finding]:
    """Each .env that a lesson would read."""
    from course_utils.model.settings import Settings, load_settings

    found: dict[Settings | str, Path] = {}
    for folder in _lesson_folders():
        try:
            with chdir(folder):
                found[load_settings()] = folder
        except CourseError as error:
            found[str(error)] = folder
    for settings, folder in found.items():
        if isinstance(settings, str):
            yield Finding(settings, "Correct that, with .env.example as the pattern.")
        elif settings.live:
            with chdir(folder):
                finding = _ask_provider(settings.base_url)
            yield finding
        else:
            where = f"as {settings.path} has it" if settings.path else "since there is no .env"
            yield Finding(f"The model is the offline one, {where}.")


def _ask_provider(base_url: str) -> Finding:
    """Only the host and the status are shown: a reply or a mistyped setting can hold the key."""
    import openai

    from course_utils.model import get_model

    host = base_url.split("/")[2].partition("?")[0]
    tool = {"type": "function", "function": {"name": "wait", "description": "Wait."}}
    try:
        model = get_model()
        model.root_client.max_retries = 0
        chunks = model.bind_tools([tool], timeout=_SECONDS_TO_ANSWER).stream("Reply with OK.")
        # The Responses API opens a stream first, and may report an error only inside it.
        if any(chunk.text or chunk.tool_calls for chunk in chunks):
            return Finding(f"The live model at {host} answers.")
    except openai.APIStatusError as error:
        return Finding(
            f"{host} refused a short request with status {error.status_code}.",
            _REFUSALS.get(error.status_code, "Try again later, or look in the server's log."),
        )
    except openai.APITimeoutError:
        return Finding(
            f"{host} gave no answer in {_SECONDS_TO_ANSWER} seconds.",
            "A local model may still be loading, so try again. Otherwise check your network.",
        )
    except openai.APIConnectionError:
        return Finding(
            f"{host} cannot be reached.",
            "Start the server if it is yours. Otherwise check OPENAI_BASE_URL, your network and "
            "any proxy. COURSE_MODEL=offline works without it.",
        )
    except openai.APIError:
        return Finding(
            f"{host} reported an error in the middle of its reply.",
            "Check the account's credit and limits with the provider, or look in the server's log.",
        )
    except Exception:  # A malformed address, or a reply that breaks off or is not a chat's.
        pass
    return Finding(
        f"{host} did not stream a reply as an OpenAI-compatible server does.",
        "Check OPENAI_BASE_URL, which usually ends in /v1.",
    )
