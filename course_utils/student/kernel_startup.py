"""IPython runs this in each new kernel, so that a lesson is set up before its first import."""


def _prepare_lesson() -> None:
    import importlib
    import os
    import pathlib

    notebook = pathlib.Path(os.environ.get("JPY_SESSION_NAME", ""))
    if notebook.is_file() and b'"lgcourse"' in notebook.read_bytes():
        importlib.import_module("course_utils")


_prepare_lesson()
del _prepare_lesson
