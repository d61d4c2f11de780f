"""A notebook's text, code and outputs as HTML that can neither run script nor fetch anything.

Most cells are the same for the whole class, so each distinct one is rendered once.
"""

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
from turbohtml.clean import DEFAULT_CSS_PROPERTIES, Policy, Sanitizer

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
    )
)
_MARKDOWN = mistune.create_markdown(
    # The sanitizer judges tags and addresses afterwards.
    renderer=mistune.HTMLRenderer(escape=False, allow_harmful_protocols=True),
    plugins=["table", "strikethrough"],
)
_LEXER, _FORMATTER = PythonLexer(), HtmlFormatter(nowrap=True)


def _plain(text: str) -> Markup:
    return Markup("<pre>{}</pre>").format(strip_ansi(text).rstrip())


def clean(html: str) -> Markup:
    return Markup(_SANITIZER.sanitize(html))


@lru_cache(maxsize=512)
def _parsed(source: str) -> str:
    return str(_plain(source) if len(source) > _LONGEST_FORMATTED else _MARKDOWN(source))


@jinja2.pass_context
def markdown(context: jinja2.runtime.Context, source: str) -> Markup:
    """A filter for a template's `cell`, with the pictures that were pasted into that cell."""
    html = _parsed(source)
    for name, forms in context.get("cell", {}).get("attachments", {}).items():
        for kind, picture in forms.items():
            address = f'"data:{kind};base64,{"".join(picture)}"'
            html = html.replace(f'"attachment:{mistune.escape_url(name)}"', address, 1)
    return clean(html)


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
    data = shown["data"]
    if "text/html" in data:
        return clean("".join(data["text/html"]))
    if "image/png" in data:
        return Markup('<img src="data:image/png;base64,{}">').format("".join(data["image/png"]))
    return _plain("".join(data.get("text/plain", "")))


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
