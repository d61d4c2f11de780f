"""A notebook's text, code and outputs as HTML that can neither run script nor fetch anything.

Most cells are the same for the whole class, so each distinct one is rendered once.
"""

import re
from base64 import b64encode
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import jinja2
import mistune
from markupsafe import Markup
from nbconvert.filters import strip_ansi
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer
from turbohtml.clean import DEFAULT_CSS_PROPERTIES, OnDisallowed, Policy, Sanitizer

TEMPLATES = Path(__file__).with_name("templates")
_LONGEST_FORMATTED = 20_000  # characters; parsing a longer cell could stall the class's feedback
_LAYOUT = (
    "border border-left border-top border-bottom border-radius flex flex-wrap gap margin "
    "margin-left margin-top margin-bottom max-width min-width opacity overflow-wrap padding"
)


def _embedded_only(tag: str, attribute: str, value: str) -> str | None:
    if attribute == "src" and not value.startswith("data:image/"):
        return None
    return None if attribute == "href" and not value.startswith("http") else value


_RELAXED = Policy.relaxed()
_SANITIZER = Sanitizer(
    replace(
        _RELAXED,
        tags=_RELAXED.tags | {"details", "summary"},
        attributes={**_RELAXED.attributes, "*": frozenset({"style"}), "a": frozenset({"href"})},
        url_schemes=frozenset({"http", "https", "data"}),
        attribute_filter=_embedded_only,
        css_properties=DEFAULT_CSS_PROPERTIES | set(_LAYOUT.split()),
        on_disallowed_tag=OnDisallowed.ESCAPE,
    )
)
_MARKDOWN = mistune.create_markdown(escape=False, plugins=["table", "strikethrough"])
_LEXER, _FORMATTER = PythonLexer(), HtmlFormatter(nowrap=True)


def _plain(text: str) -> Markup:
    return Markup("<pre>{}</pre>").format(strip_ansi(text).rstrip())


@lru_cache(maxsize=512)
def markdown(source: str) -> Markup:
    if len(source) > _LONGEST_FORMATTED:
        return _plain(source)
    return Markup(_SANITIZER.sanitize(str(_MARKDOWN(source))))


@lru_cache(maxsize=512)
def code(source: str) -> Markup:
    if len(source) > _LONGEST_FORMATTED:
        return _plain(source)
    return Markup(f"<pre>{highlight(source, _LEXER, _FORMATTER).rstrip()}</pre>")


def output(shown: dict[str, Any]) -> Markup:
    if shown["output_type"] == "stream":
        return _plain("".join(shown["text"]))
    if shown["output_type"] == "error":
        return _plain("\n".join(shown["traceback"]) or f"{shown['ename']}: {shown['evalue']}")
    data = {kind: "".join(value) for kind, value in shown["data"].items() if "json" not in kind}
    # Without its stylesheet or controls, HTML reads worse than the text that comes with it.
    if "text/html" in data and not re.search("<(style|script|svg|input)", data["text/html"]):
        return Markup(_SANITIZER.sanitize(data["text/html"]))
    if "image/svg+xml" in data:  # As an image, SVG runs no script.
        data["image/svg+xml"] = b64encode(data["image/svg+xml"].encode(errors="replace")).decode()
    for kind in ("image/png", "image/jpeg", "image/svg+xml"):
        if kind in data:
            return Markup('<img alt="" src="data:{};base64,{}">').format(kind, data[kind])
    if "text/markdown" in data:
        return markdown(data["text/markdown"])
    return _plain(data.get("text/plain", ""))


def number(value: float) -> str:
    return f"{round(value, 2):g}"


pages = jinja2.Environment(
    loader=jinja2.FileSystemLoader(TEMPLATES),
    autoescape=True,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
pages.filters.update(markdown=markdown, code=code, output=output, number=number)
