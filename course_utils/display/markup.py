"""The pieces of HTML that the views share. Whatever takes text escapes it."""

import os
from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

# An image cannot see Lab's theme, so its lines and labels are a grey that suits both.
GREY = "#747c88"
FONT = "Helvetica,Arial,sans-serif"
STYLE = f"<style>{Path(__file__).with_name('style.css').read_text(encoding='utf-8')}</style>"
# Without the last two, MathJax takes "$12 or $18" for a formula.
CLASSES = ("lg-view", "mathjax_ignore", "tex2jax_ignore")
# An untrusted notebook drops the stylesheet. These keep a view readable there.
_TAGS = {"role": "b", "badge": "i", "note": "small"}
_LEFT = 'style="text-align:left;vertical-align:top"'


def being_graded() -> bool:
    return "NBGRADER_EXECUTION" in os.environ


def figure(body: str) -> str:
    """A view's static form."""
    return f'{STYLE}<div class="lg-static {" ".join(CLASSES)}">{body}</div>'


def image(svg: str, description: str) -> str:
    """An `<img>`, because an untrusted notebook shows that but hides any other SVG."""
    return (
        f'<img class="lg-diagram" style="max-width:100%" alt="{escape(description)}" '
        f'src="data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}">'
    )


def svg_text(text: str) -> str:
    """A control character would make the whole picture unreadable."""
    return escape("".join(char if char.isprintable() else " " for char in text))


def span(kind: str, text: str) -> str:
    tag = _TAGS.get(kind, "span")
    return f'<{tag} class="lg-{kind}">{escape(text)}</{tag}>'


def div(kind: str, text: str) -> str:
    tag = "h5" if kind == "heading" else "div"
    return f'<{tag} class="lg-{kind}">{escape(text)}</{tag}>'


def table(kind: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table whose cells are HTML already. The last cell of a short row fills the rest of it."""

    def line(row: Sequence[str]) -> str:
        *first, last = row
        rest = f' colspan="{len(headings) - len(first)}"' if len(row) < len(headings) else ""
        return (
            "".join(f"<td {_LEFT}>{cell}</td>" for cell in first) + f"<td {_LEFT}{rest}>{last}</td>"
        )

    head = "".join(f"<th {_LEFT}>{escape(heading)}</th>" for heading in headings)
    body = "".join(f"<tr>{line(row)}</tr>" for row in rows)
    return f'<table class="lg-{kind}"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
