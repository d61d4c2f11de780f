"""The office that the checks bring. Whatever must stay hidden has SECRET in it."""

import threading
from typing import Any

SECRET = "hush-4471"
PASSWORD = f"New-{SECRET}"
MANUAL = "Turn it off and on again. " * 90 + "Then ring us."
WIFI_STEPS = [f"Wifi step {letter}: press {{ok}}." for letter in "ABCDEFGHIJKL"]


class Office:
    """`failing` maps a method's name, or its first argument, to the error that it raises.

    `raised` has the name for each time that it did. A reset fails only once.
    """

    def __init__(self) -> None:
        self.log: list[str] = []
        self.texts: list[str] = []
        self.failing: dict[str, Exception] = {}
        self.raised: list[str] = []
        self.news: list[str] = []
        self.keys: dict[str, str] = {}
        self.tickets = {
            "T7": {"employee": "noor", "summary": "No sound", "status": "with the supplier"},
            "T8": {"employee": "noora", "summary": f"Lost {SECRET}", "status": f"at {SECRET}"},
            "T5": {"employee": "no", "summary": f"Lost {SECRET}", "status": f"at {SECRET}"},
            "T90417": {"employee": "kim", "summary": "No mouse", "status": "in the post"},
        }
        self._lock = threading.Lock()

    def _may_fail(self, name: str) -> None:
        with self._lock:
            if name in self.failing:
                self.raised.append(name)
                raise self.failing.pop(name) if name == "reset_password" else self.failing[name]

    def search(self, query: str) -> list[dict[str, Any]]:
        self._may_fail(query)
        hidden = {"text": f"The router's code is {SECRET}.", "it_only": True}
        public = [{"text": text, "it_only": False} for text in WIFI_STEPS]
        manual = {"text": MANUAL, "it_only": False}
        found = {"wifi": [hidden, hidden, *public, hidden], "router": [hidden], "manual": [manual]}
        return found.get(query, [{"text": text, "it_only": False} for text in self.news])

    def find_ticket(self, ticket_id: str) -> dict[str, str] | None:
        self._may_fail(ticket_id)
        return self.tickets.get(ticket_id)

    def open_ticket(self, employee: str, summary: str, key: str) -> str:
        self._may_fail(summary)
        with self._lock:
            if key not in self.keys:
                self.keys[key] = f"T{500 + len(self.keys)}"
                self.log.append(f"ticket for {employee}: {summary}")
        return self.keys[key]

    def reset_password(self, employee: str) -> str:
        self._may_fail("reset_password")
        self.log.append(f"reset for {employee}")
        return PASSWORD

    def send_text(self, employee: str, text: str) -> None:
        self._may_fail("send_text")
        self.log.append(f"text to {employee}")
        self.texts.append(text)

    def needs_approval(self, system: str) -> bool:
        self._may_fail(f"rules of {system}")
        return system not in ("canteen", "gym")

    def grant(self, employee: str, system: str) -> None:
        self._may_fail(system)
        self.log.append(f"{system} for {employee}")
