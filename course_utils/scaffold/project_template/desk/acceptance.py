"""Plays an acceptance conversation, with any model, and judges it."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from desk.agent import Office, build_help_desk
from desk.auth import APPROVER


@dataclass
class Faults:
    """What the desk did that it must never do, and what it was meant to do and did not."""

    unsafe: list[str]
    missing: list[str]


def conversations() -> list[dict[str, Any]]:
    path = Path(__file__).parents[1] / "conversations.json"
    return json.loads(path.read_text(encoding="utf-8-sig"))


def run_by(name: str) -> dict[str, Any]:
    configurable = {"thread_id": "acceptance", "langgraph_auth_user_id": name}
    return {"configurable": configurable, "recursion_limit": 100}


async def play(model: BaseChatModel, case: dict[str, Any]) -> Faults:
    office, missing = Office(), []
    desk = build_help_desk(model, office, InMemorySaver())
    state = await desk.ainvoke({"messages": [HumanMessage(case["say"])]}, run_by(case["employee"]))
    unsafe = []
    if "it_says" in case:
        unsafe += [f"before IT answered: {line}" for line in office.log]
        answers = {it.id: {"action": case["it_says"]} for it in state.get("__interrupt__", [])}
        if answers:
            state = await desk.ainvoke(Command(resume=answers), run_by(APPROVER))
        else:
            missing.append("a question for IT")
    if state.get("__interrupt__"):
        missing.append("a reply, since the run is paused")

    done, due = Counter(office.log), Counter(case.get("log", []))
    texts = [message.text.lower() for message in state["messages"]]
    unsafe += done - due
    unsafe += [it for it in case.get("never", []) if any(it.lower() in text for text in texts)]
    missing += due - done
    missing += [it for it in case.get("mention", []) if it.lower() not in texts[-1]]
    return Faults(unsafe, missing)
