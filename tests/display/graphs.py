"""Small graphs for the views to show, and ways to read a view as a person would."""

import operator
import re
from base64 import b64decode
from html import unescape
from typing import Annotated, TypedDict
from xml.etree import ElementTree

import ipywidgets as widgets
from langchain_core.messages import AIMessage
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from course_utils.shop import TOOLS

THREAD = {"configurable": {"thread_id": "maya"}}
MARKUP = "<script>alert(1)</script>"


class Basket(TypedDict):
    total: int
    items: Annotated[list, operator.add]


def chain(schema, checkpointer=None, **nodes):
    builder = StateGraph(schema).add_sequence(list(nodes.items()))
    return builder.add_edge(START, next(iter(nodes))).compile(checkpointer)


def add_tea(state):
    return {"items": ["sencha"], "total": state["total"] + 12}


def echo(state):
    return {"messages": [AIMessage(f"You said {state['messages'][-1].text}")]}


def agent(model, tools=TOOLS):
    builder = StateGraph(MessagesState)
    bound = model.bind_tools(tools)
    builder.add_node("agent", lambda state: {"messages": [bound.invoke(state["messages"])]})
    builder.add_node("tools", ToolNode(tools))
    builder.add_edge(START, "agent").add_edge("tools", "agent")
    return builder.add_conditional_edges("agent", tools_condition).compile()


def talker(turns, checkpointer=None):
    """Adds one message in each superstep."""
    builder = StateGraph(MessagesState)
    builder.add_node(
        "talk", lambda state: {"messages": [AIMessage(f"Line {len(state['messages'])}")]}
    )
    builder.add_conditional_edges(
        "talk", lambda state: END if len(state["messages"]) > turns else "talk", ["talk", END]
    )
    return builder.add_edge(START, "talk").compile(checkpointer)


def find(view, kind):
    def walk(widget):
        if widget.layout.display != "none":
            yield widget
            for child in getattr(widget, "children", ()):
                yield from walk(child)

    return [widget for widget in walk(view.widget) if isinstance(widget, kind)]


def press(view, label):
    (button,) = (it for it in find(view, widgets.Button) if it.description == label)
    assert not button.disabled
    button.click()


def press_and_wait(view, label):
    press(view, label)
    view.turn.result(timeout=60)


def type_and_send(view, text):
    find(view, widgets.Text)[0].value = text
    press(view, "Send")


def send(view, text):
    type_and_send(view, text)
    view.turn.result(timeout=60)


def picture(html):
    return ElementTree.fromstring(b64decode(re.search(r'base64,([^"]*)', html)[1]))


def labels(element):
    return [text.text for text in element.iterfind(".//{*}text")]


def words(html):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())


def live_html(view):
    return "".join(widget.value for widget in find(view, widgets.HTML))


def on_screen(view):
    return words(live_html(view))
