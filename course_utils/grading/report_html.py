"""A notebook's text, code and outputs as HTML that can neither run script nor fetch anything.

Most cells are the same for the whole class, so each distinct one is rendered once.
"""

import re
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import jinja2
import mistune
from markupsafe import Markup, escape
from nbconvert.filters import strip_ansi
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer
from turbohtml.clean import DEFAULT_CSS_PROPERTIES, Policy, Sanitizer

from course_utils.grading.wording import number
from course_utils.notebook.cells import role
from course_utils.notebook.shapes import Cell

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
_FENCED = re.compile(r"(?ms)^```\w* *\r?\n(.*?)\r?\n``` *\r?$\n?")
_INLINE_CODE = re.compile(r"(?s)<pre>.*?</pre>|`([^`\n]+)`")


def _plain(text: str) -> Markup:
    return Markup("<pre>{}</pre>").format(strip_ansi(text).rstrip())


def clean(html: str) -> Markup:
    return Markup(_SANITIZER.sanitize(html))


@lru_cache(maxsize=512)
def _parsed(source: str) -> str:
    return str(_plain(source) if len(source) > _LONGEST_FORMATTED else _MARKDOWN(source))


@jinja2.pass_context
def markdown(context: jinja2.runtime.Context, source: str) -> Markup:
    """A filter for Formgrader's template, which has a `cell`."""
    return _with_pictures(source, context.get("cell", {}).get("attachments", {}))


def prose(cell: Cell) -> Markup:
    return _with_pictures(cell["source"], cell.get("attachments", {}))


def _with_pictures(source: str, attachments: dict[str, dict[str, str]]) -> Markup:
    html = _parsed(source)
    for name, forms in attachments.items():
        for kind, picture in forms.items():
            address = f'"data:{kind};base64,{"".join(picture)}"'
            html = html.replace(f'"attachment:{mistune.escape_url(name)}"', address, 1)
    return clean(html)


@lru_cache(maxsize=512)
def code(source: str) -> Markup:
    if len(source) > _LONGEST_FORMATTED:
        return _plain(source)
    return Markup(f"<pre>{highlight(source, _LEXER, _FORMATTER).rstrip()}</pre>")


def comment(text: str) -> Markup:
    """As it was typed into Formgrader's plain box, with code wherever backticks mark it."""
    html = _FENCED.sub(r"<pre>\1</pre>", str(escape(text.strip())))
    return Markup(_INLINE_CODE.sub(lambda it: f"<code>{it[1]}</code>" if it[1] else it[0], html))


pages = jinja2.Environment(
    loader=jinja2.FileSystemLoader(TEMPLATES),
    autoescape=True,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
pages.filters.update(
    prose=prose, code=code, comment=comment, clean=clean, plain=strip_ansi, number=number
)
pages.tests["answer"] = lambda cell: role(cell) == "answer"
