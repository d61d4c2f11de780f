"""Who may do what on the server. Employees talk on their own threads, and IT only decides."""

import os
from secrets import compare_digest
from typing import Any

from langgraph_sdk import Auth

APPROVER = "it"
auth = Auth()


def tokens() -> dict[str, str]:
    """Each person's token, from the settings DESK_TOKEN_NAME."""
    named = (name for name in os.environ if name.startswith("DESK_TOKEN_") and os.environ[name])
    return {name.removeprefix("DESK_TOKEN_").lower(): os.environ[name] for name in named}


@auth.authenticate
async def sign_in(authorization: str | None) -> dict[str, str]:
    for name, token in tokens().items():
        if compare_digest((authorization or "").encode(), f"Bearer {token}".encode()):
            return {"identity": name}
    raise Auth.exceptions.HTTPException(401, "Please sign in.")


@auth.on
async def refuse(ctx: Any, value: Any) -> bool:
    return False


@auth.on.threads
async def on_threads(ctx: Any, value: Any) -> bool | dict[str, str]:
    is_approver = ctx.user.identity == APPROVER
    if ctx.action == "create_run":
        run = value["kwargs"]
        allowed = (is_decision if is_approver else is_message)(run) and not run.get("webhook")
    else:
        allowed = ctx.action in ("read", "search") or (ctx.action == "create" and not is_approver)
    if is_approver or not allowed:
        return allowed
    owned = {"owner": ctx.user.identity}
    value.get("metadata", {}).update(owned)
    return owned


def is_message(run: dict[str, Any]) -> bool:
    """Only plain text, so that a client can set no other key and forge no other kind of message."""
    match run.get("input"):
        case {"messages": str(), **others}:
            return not others and not run.get("command")
    return False


def is_decision(run: dict[str, Any]) -> bool:
    given = [key for key, value in (run.get("command") or {}).items() if value is not None]
    return given == ["resume"] and run.get("input") is None
