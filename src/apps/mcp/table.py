"""The tools that a server offers, over either transport."""

from functools import lru_cache

from ...shared.errors import InvalidRequest
from . import (
    channel_tools,
    entity_tools,
    file_tools,
    learning_tools,
    memory_tools,
    planning_tools,
    query_tools,
    task_tools,
    team_tools,
)
from .agent import Agent
from .schemas import Json
from .tool import Effect, Group, Tool

GROUPS = {
    "entities": entity_tools.TOOLS,
    "memory": memory_tools.TOOLS,
    "messages": channel_tools.TOOLS + team_tools.TOOLS,
    "tasks": task_tools.TOOLS + planning_tools.TOOLS,
    "files": file_tools.TOOLS,
    "query": query_tools.TOOLS,
    "learn": learning_tools.TOOLS,
}
_OPTIONAL = {"learn"}
_ALWAYS = Group()


@_ALWAYS.tool(Effect.READS)
async def read_more(agent: Agent, cursor: str) -> Json:
    """The next page of a long result."""
    # `Tool.call` answers for the cursors of pages, so this one came from elsewhere.
    raise InvalidRequest(f"pass the cursor {cursor[:80]!r} to the tool that gave it")


@lru_cache(16)
def select_tools(groups: str | None = None) -> dict[str, Tool]:
    """`groups` is names with commas between them. Two more names are `default` and `all`."""
    sets = {"default": GROUPS.keys() - _OPTIONAL, "all": {*GROUPS}} | {it: {it} for it in GROUPS}
    wanted = set()
    for word in map(str.strip, ("default" if groups is None else groups).split(",")):
        if word not in sets:
            raise InvalidRequest(f"{word[:80]!r} is no group of tools: use {', '.join(sets)}")
        wanted |= sets[word]
    chosen = [tool for name, group in GROUPS.items() if name in wanted for tool in group]
    return {tool.name: tool for tool in [*chosen, *_ALWAYS]}
