from langgraph_sdk import Auth

from tests.catalogue import right, wrong


def stamp(value, name):
    value.setdefault("metadata", {})["owner"] = name


def rules(
    stamp=stamp,
    closed="on",
    is_manager=lambda ctx: "manager" in ctx.user["permissions"],
    is_command=lambda command: command is not None,
    unfiltered=None,
    also=lambda value: {},
):
    def add(auth):
        async def staff_only(ctx, value):
            assert is_manager(ctx) and ctx.resource == "threads"

        (auth.on if closed == "on" else auth.on.threads)(staff_only)

        @auth.on.threads(actions=["create", "read", "search", "create_run"])
        async def own(ctx, value):
            if is_manager(ctx):
                return None
            if is_command(value.get("kwargs", {}).get("command")):
                raise Auth.exceptions.HTTPException(403, "Ask the manager.")
            if ctx.action.startswith("create"):
                stamp(value, ctx.user.identity)
            if ctx.action != unfiltered:
                return also(value) | {"owner": {"$eq": ctx.user.identity}}

    return add


def stamp_if_missing(value, name):
    value.get("metadata", {}).setdefault("owner", name)


def replace_metadata(value, name):
    value["metadata"] = value.get("metadata", {}) | {"owner": name}


def stamp_blindly(value, name):
    value["metadata"]["owner"] = name


right("add_rules", "raises_to_refuse")(rules())

for name, diagnosis, options in [
    ("trusts_the_clients_label", "in place", {"stamp": stamp_if_missing}),
    ("makes_new_metadata", "in place", {"stamp": replace_metadata}),
    ("expects_metadata", "Not every request", {"stamp": stamp_blindly}),
    ("leaves_the_store_open", "left open", {"closed": "threads"}),
    ("create_returns_nothing", "other people's", {"unfiltered": "create"}),
    ("filters_by_metadata", "client's metadata", {"also": lambda it: it.get("metadata", {})}),
    ("stops_only_resume", "may not do this", {"is_command": lambda it: it and "resume" in it}),
    (
        "finds_the_word",
        "may not do this",
        {"is_manager": lambda c: "manager" in str(c.permissions)},
    ),
    ("refuses_every_run", "was refused", {"is_command": lambda command: True}),
    ("knows_the_manager_by_name", "no filter", {"is_manager": lambda c: c.user.identity == "ines"}),
]:
    wrong("add_rules", diagnosis, name)(rules(**options))


@right("add_rules")
def asks_more_about_the_user(auth):
    def is_manager(ctx):
        is_active = ctx.user.is_authenticated and not getattr(ctx.user, "has_left", False)
        return is_active and "manager" in ctx.permissions

    rules(is_manager=is_manager)(auth)
