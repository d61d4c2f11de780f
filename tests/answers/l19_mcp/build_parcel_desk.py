from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware

from course_utils.exercises.l19_mcp._shared import MCPAdapter
from tests.catalogue import right, wrong

WANTED = {
    "carrier_track_parcel": "Find out where the parcel of an order is.",
    "carrier_change_day": "Change the day on which a parcel is delivered.",
}


async def tools_of(server):
    return {tool.name: tool for tool in await MCPAdapter(server).list_tools()}


def desk(
    keeps=WANTED.__contains__,
    guards=lambda tool: tool.name == "carrier_change_day" and tool.name,
    words=WANTED,
    insists=True,
    saves=True,
    rule=True,
):
    async def build(model, own_tools, server, saver):
        remote = {f"carrier_{name}": tool for name, tool in (await tools_of(server)).items()}
        if insists and not set(WANTED) <= set(remote):
            raise ValueError("A tool is missing.")
        chosen = [
            tool.model_copy(update={"name": name, "description": words.get(name, tool.description)})
            for name, tool in remote.items()
            if keeps(name)
        ]
        gate = HumanInTheLoopMiddleware({guards(tool): rule for tool in chosen if guards(tool)})
        options = {"checkpointer": saver} if saves else {}
        return create_agent(model, chosen + own_tools, middleware=[gate], **options)

    return build


def unless_read_only(tool):
    return not tool.metadata["mcp"]["tool"]["annotations"]["read_only_hint"] and tool.name


right("build_parcel_desk", "renames_by_hand")(desk())

for name, diagnosis, answer in [
    ("takes_every_tool", "no more", desk(keeps=bool)),
    ("servers_words", "read the descriptions", desk(words={})),
    ("old_name", "Guard the prefixed name", desk(guards=lambda tool: "change_day")),
    ("trusts_the_hint", "Guard the prefixed name", desk(guards=unless_read_only)),
    ("guards_both", "no approval was due", desk(guards=lambda tool: tool.name)),
    ("carries_on", "Raise ValueError", desk(insists=False)),
    ("no_saver", "not saved in saver", desk(saves=False)),
]:
    wrong("build_parcel_desk", diagnosis, name)(answer)


wrong("build_parcel_desk", "no more", "matches_the_end_of_a_name")(
    desk(keeps=lambda name: name.endswith(("track_parcel", "change_day")))
)
wrong("build_parcel_desk", "no approval was due", "guards_the_shops_tool_too")(
    desk(guards=lambda tool: tool.name if "change" in tool.name else "change_day")
)
wrong("build_parcel_desk", "both decisions", "cannot_reject")(
    desk(rule={"allowed_decisions": ["approve"]})
)


@wrong("build_parcel_desk", "Build a new list")
async def extends_the_callers_list(model, own_tools, server, saver):
    own_tools += (await tools_of(server)).values()
    return create_agent(model, own_tools, checkpointer=saver)
