"""What the interactive views have in common: one object, shown live, static or as text."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import ipywidgets as widgets
from IPython.display import DisplayHandle, display

from course_utils.display.markup import CLASSES, STYLE, being_graded, div, figure

WIDGET_MIME = "application/vnd.jupyter.widget-view+json"


class View(ABC):
    _static_output: DisplayHandle | None = None

    @abstractmethod
    def text(self) -> str:
        """The gist, with no ids or times, so that every run gives the same."""

    @abstractmethod
    def html(self) -> str:
        """What is shown where no kernel is running."""

    @abstractmethod
    def controls(self) -> list[widgets.Widget]:
        """The live form, from top to bottom."""

    @cached_property
    def widget(self) -> widgets.Widget:
        style = widgets.HTML(STYLE, layout={"display": "none"})
        return widgets.VBox([style, *self.controls()], _dom_classes=["lg-live", *CLASSES])

    def __repr__(self) -> str:
        return self.text()

    def _static(self) -> dict[str, Any]:
        html = self.html()
        if not being_graded():
            html += div("note", "Run this cell to use the view's controls.")
        return {"text/plain": self.text(), "text/html": figure(html)}

    def _live(self) -> dict[str, Any]:
        return {WIDGET_MIME: self.widget._repr_mimebundle_()[WIDGET_MIME]}

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        return self._static() if being_graded() else self._static() | self._live()

    def _ipython_display_(self) -> None:
        if being_graded() or "JPY_SESSION_NAME" not in os.environ:  # Lab sets it
            raise NotImplementedError  # IPython then asks for the bundle
        # Reopened with a new kernel, Lab shows an error for a widget and ignores the rest of its
        # bundle. So there the widget is an output of its own, and style.css shows one of the two.
        display(self._live() | {"text/html": ""}, raw=True)
        self._static_output = self._static_output or DisplayHandle()
        self._static_output.display(self._static(), raw=True)

    def update_static_form(self) -> None:
        """Put what was done with the controls into the output that the notebook saves."""
        if self._static_output:
            self._static_output.update(self._static(), raw=True)


def row(*children: widgets.Widget) -> widgets.Widget:
    return widgets.HBox(children, _dom_classes=["lg-controls"])


def button(label: str, action: Callable[[], Any], **options: Any) -> widgets.Button:
    made = widgets.Button(description=label, layout={"width": "auto"}, **options)
    # A second click can be on its way before the page learns that the button is disabled.
    made.on_click(lambda _: made.disabled or action())
    return made


def one_of(actions: dict[str, Callable[[], Any]]) -> list[widgets.Button]:
    """Buttons that take a single click between them, so that a double click runs nothing twice.

    Its second half cannot reach the buttons that replace these either: see `.lg-once` in style.css.
    """

    def choose(label: str) -> None:
        for made in buttons:
            made.disabled = True
        actions[label]()

    buttons = [button(label, partial(choose, label), _dom_classes=["lg-once"]) for label in actions]
    return buttons
