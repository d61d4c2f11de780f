"""Talks to the running server, as in: python talk.py ana"""

import argparse
import contextlib
import sys

import httpx
from desk.auth import APPROVER, tokens
from dotenv import load_dotenv
from langchain_core.messages import convert_to_messages
from langgraph_sdk import get_sync_client


def talk(name: str, url: str) -> None:
    employee, approver = (
        get_sync_client(url=url, api_key=None, headers={"Authorization": f"Bearer {tokens()[who]}"})
        for who in (name, APPROVER)
    )
    thread_id = employee.threads.create()["thread_id"]
    print("An empty line ends the conversation.")
    while text := input(f"{name}: "):
        state = employee.runs.wait(thread_id, "desk", input={"messages": text})
        while state.get("__interrupt__"):
            question = state["__interrupt__"][0]
            is_yes = input(f"IT, allow {question['value']}? [y/N] ").lower() in ("y", "yes")
            answer = {question["id"]: {"action": "approve" if is_yes else "reject"}}
            state = approver.runs.wait(thread_id, "desk", command={"resume": answer})
        print("desk:", convert_to_messages(state["messages"])[-1].text)


if __name__ == "__main__":
    load_dotenv(".env", override=True)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=sorted(set(tokens()) - {APPROVER}))
    parser.add_argument("--url", default="http://127.0.0.1:2024")
    options = parser.parse_args()
    try:
        with contextlib.suppress(EOFError, KeyboardInterrupt):
            talk(options.name, options.url)
    except httpx.ConnectError:
        sys.exit(f"No server answers at {options.url}. Start it with: python serve.py")
