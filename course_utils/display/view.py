"""What the interactive views have in common: one object, shown live, static or as text."""

import os
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import ipywidgets as widgets
from IPython.display import display

from course_utils.display.markup import CLASSES, STYLE, being_graded, div, figure

WIDGET_MIME = "application/vnd.jupyter.widget-view+json"


class View(ABC):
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

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        if being_graded():
            return {"text/plain": self.text(), "text/html": figure(self.html())}
        html = self.html() + div("note", "Run this cell to use the view's controls.")
        static = {"text/plain": self.text(), "text/html": figure(html)}
        live = {WIDGET_MIME: self.widget._repr_mimebundle_()[WIDGET_MIME]}
        if "JPY_SESSION_NAME" not in os.environ:  # Lab sets it
            return static | live
        # Reopened with a new kernel, Lab shows an error for a widget and ignores the rest of its
        # bundle. So there the widget is an output of its own, and style.css shows one of the two.
        display(live | {"text/html": ""}, raw=True)
        return static


def row(*children: widgets.Widget) -> widgets.Widget:
    return widgets.HBox(children, _dom_classes=["lg-controls"])


def button(label: str, action: Any, **options: Any) -> widgets.Button:
    made = widgets.Button(description=label, layout={"width": "auto"}, **options)
    made.on_click(lambda _: action())
    return made
