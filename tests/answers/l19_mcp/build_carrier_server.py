from enum import Enum, StrEnum

from fastmcp import FastMCP
from fastmcp.exceptions import ToolError

from tests.catalogue import right, wrong

Day = StrEnum("Day", {it: it for it in ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday"]})


def carrier(
    mask=True,
    error=ToolError,
    day_type=Day,
    read_only=True,
    changes_first=False,
    arrived="delivered".__eq__,
    guarded=("find", "set_day"),
):
    def build(depot):
        server = FastMCP("Parcels", mask_error_details=mask)

        def ask(method, *args):
            try:
                return getattr(depot, method)(*args)
            except ToolError:
                if method not in guarded:
                    raise
                raise ToolError("Try again later.") from None

        @server.tool(description="Track.", annotations={"readOnlyHint": read_only})
        async def track_parcel(order_id: str):
            if parcel := ask("find", order_id):
                return parcel
            if error is None:
                return f"Unknown: {order_id}"
            raise error(f"Unknown: {order_id}")

        @server.tool(description="Change.", annotations={"readOnlyHint": False})
        async def change_day(order_id: str, day: day_type):
            if changes_first:
                ask("set_day", order_id, day)
            if arrived((await track_parcel(order_id))["place"]):
                raise ToolError("Delivered already.")
            if not changes_first:
                ask("set_day", order_id, day)
            return "Changed."

        return server

    return build


right("build_carrier_server", "async_with_an_enum")(carrier())

for name, diagnosis, answer in [
    ("unmasked", "reached the client", carrier(mask=False)),
    ("only_masks", "never masked", carrier(guarded=())),
    ("guards_only_find", "never masked", carrier(guarded=["find"])),
    ("value_error", "not told the reason", carrier(error=ValueError)),
    ("returns_the_error", "is a success", carrier(error=None)),
    ("any_day", "Use a Literal", carrier(day_type=str)),
    ("no_hint", "has readOnlyHint", carrier(read_only=False)),
    ("changes_first", "change last", carrier(changes_first=True)),
    ("no_tools", "just these tools", lambda depot: FastMCP("Parcels")),
]:
    wrong("build_carrier_server", diagnosis, name)(answer)


wrong("build_carrier_server", "never None", "optional_day")(carrier(day_type=Day | None))


wrong("build_carrier_server", 'exactly "delivered"', "looks_for_the_word")(
    carrier(arrived=lambda place: "delivered" in place)
)
wrong("build_carrier_server", "A good call failed", "test_raises")(
    carrier(arrived=lambda place: place.is_delivered)
)
wrong("build_carrier_server", "Pass its value", "passes_the_member")(
    carrier(day_type=Enum("Weekday", {it.name: it.value for it in Day}))
)
