from copy import deepcopy
from itertools import product
from random import Random
from types import SimpleNamespace
from typing import Any

from langgraph_sdk import Auth
from starlette.exceptions import HTTPException

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect

add_rules = Exercise(
    "add_rules",
    hints=[
        "Two handlers are enough: `@auth.on`, which returns `False`, and `@auth.on.threads`, "
        "which looks at `ctx.action`.",
        "In the second, let the manager through first. Then refuse what a customer may not do. "
        "Then label the metadata, and return the filter.",
        '`value.get("metadata", {}).update(...)` changes the dictionary in place, if there is one.',
    ],
    errors={
        "KeyError: '(metadata|kwargs|command)'": "Not every request has this key. Use .get.",
        "must be an async function": "The server awaits a handler, so write it with async def.",
    },
)

_FOR_CUSTOMERS = ["create", "read", "search", "create_run"]
_OTHER_RESOURCES = {
    "store": ["put", "get", "search", "delete", "list_namespaces"],
    "assistants": ["create", "read", "update", "delete", "search"],
    "crons": ["create", "read", "update", "delete", "search"],
}
_RESUME = {"resume": {"action": "approve"}}
_PERMISSIONS = {"manager": ["chat"], "maya": ["chat", "manager:contact"]}


class _User(dict[str, Any]):
    """The server's user can be read by key or by attribute."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


async def _ask(
    answer: Answer, name: str, action: str, value: dict[str, Any], is_manager: bool = False
) -> Any:
    """False, True or a filter, from the handler that the server would choose."""
    auth, (resource, verb) = Auth(), action.split(".")
    answer(auth)
    keys = [(resource, verb), (resource, "*"), ("*", verb), ("*", "*")]
    handlers = next((auth._handlers[k] for k in keys if k in auth._handlers), auth._global_handlers)
    if not handlers:
        return True
    permissions = ["chat", "manager", "mail"] if is_manager else _PERMISSIONS.get(name, [])
    user = _User(
        identity=name, display_name="A customer", permissions=permissions, is_authenticated=True
    )
    ctx: Any = SimpleNamespace(user=user, permissions=permissions, resource=resource, action=verb)
    try:
        verdict = await handlers[-1](ctx=ctx, value=value)
    except Auth.exceptions.HTTPException, HTTPException, AssertionError:
        return False
    return True if verdict in (None, {}) else verdict


def _request(action: str, **value: Any) -> dict[str, Any]:
    kwargs = {"input": {"messages": "Hello"}}
    run = {"kwargs": kwargs | ({"command": None} if value else {})}
    return (run if action == "threads.create_run" else {}) | value


def _customer(rng: Random) -> Case:
    return {"customer": rng.choice(["Maya", "Omar", "Lena"]) + str(rng.randrange(100))}


@add_rules.criterion(
    "keeps a customer to their own threads",
    examples=[{"customer": "manager"}],
    generate=_customer,
    count=1,
)
async def _filters(answer: Answer, customer: str) -> None:
    for verb, has_metadata in product(_FOR_CUSTOMERS, (False, True)):
        action = f"threads.{verb}"
        sent = {"metadata": {"topic": "tea", "owner": "ines"}} if has_metadata else {}
        got = await _ask(answer, customer, action, _request(action, **sent))
        if isinstance(got, dict) and "topic" in got:
            why = "The filter has the client's metadata, which can hide their own thread from them."
            raise Wrong(why, action=action, got=describe(got))
        if got not in ({"owner": customer}, {"owner": {"$eq": customer}}):
            why = (
                "A customer needs this action, and it was refused."
                if got is False
                else "This reaches other people's threads. Return the filter for the caller's own."
            )
            raise Wrong(
                why,
                action=action,
                permissions=describe(_PERMISSIONS.get(customer, [])),
                got=describe(got),
            )


@add_rules.criterion(
    "labels a new thread with its real owner",
    examples=[
        {"action": action, "metadata": metadata}
        for action in ("threads.create", "threads.create_run")
        for metadata in ({}, {"owner": "maya", "topic": "tea"})
    ],
)
async def _labels(answer: Answer, action: str, metadata: dict[str, str]) -> None:
    due = metadata | {"owner": "omar"}
    await _ask(answer, "omar", action, _request(action, metadata=metadata))
    why = 'Omar sent this. Set "owner" in the dictionary that came, in place, and keep the rest.'
    expect(metadata, due, why)


@add_rules.criterion("lets only the manager decide, edit and delete")
async def _manager_only(answer: Answer) -> None:
    commands = [_RESUME, {"resume": False}, {"update": {"approved": True}}, {"goto": "pay"}]
    guarded = [
        ("threads.create_run", {"kwargs": {"input": {"messages": "Hi"}, "command": it}})
        for it in commands
    ]
    guarded += [("threads.update", {}), ("threads.delete", {})]
    for action, value in guarded:
        if await _ask(answer, "maya", action, value | {"metadata": {}}) is not False:
            why = "A customer may not do this, even on a thread of their own."
            permissions = describe(_PERMISSIONS["maya"])
            raise Wrong(why, action=action, value=describe(value), permissions=permissions)
    plain: list[tuple[str, Any]] = [(f"threads.{verb}", {}) for verb in _FOR_CUSTOMERS]
    labels: list[dict[str, Any]] = [{"metadata": {"owner": "maya"}}, {"metadata": {}}, {}]
    for (action, value), label in product(guarded + plain, labels):
        sent = _request(action, **label, **value)
        got = await _ask(answer, "ida", action, request := deepcopy(sent), is_manager=True)
        expect(request, sent, "A manager's request must stay as it came.")
        if got is not True:
            why = 'Anyone with "manager" in ctx.permissions may do this, with no filter.'
            raise Wrong(why, action=action, got=describe(got))


@add_rules.criterion(
    "refuses every other resource",
    examples=[{"is_manager": False}, {"is_manager": True}],
    guard=True,
)
async def _refuses_the_rest(answer: Answer, is_manager: bool) -> None:
    for resource, verbs in _OTHER_RESOURCES.items():
        for action in (f"{resource}.{verb}" for verb in verbs):
            value = {"metadata": {"owner": "lena"}, "namespace": ("lena", "memories")}
            if await _ask(answer, "lena", action, value, is_manager) is not False:
                why = "This is left open. An action is allowed unless a handler returns False."
                raise Wrong(why, action=action)
