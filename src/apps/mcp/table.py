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
from .tool import Brief, Effect, Group, Tool

GROUPS = {
    "entities": entity_tools.TOOLS,
    "memory": memory_tools.TOOLS,
    "user": memory_tools.FOR_USERS,
    "messages": channel_tools.TOOLS + team_tools.TOOLS,
    "tasks": task_tools.TOOLS + planning_tools.TOOLS,
    "files": file_tools.TOOLS,
    "query": query_tools.TOOLS,
    "learn": learning_tools.TOOLS,
    "ask": channel_tools.ASKING,
}
_OPTIONAL = {"learn", "ask", "user"}
USER_GROUPS = "memory,user"
"""What a server for one end user offers by default."""
_ALWAYS = Group()


@_ALWAYS.tool(Effect.READS)
async def read_more(agent: Agent, cursor: str) -> Json:
    """The next page of a long result."""
    # `Tool.call` answers for the cursors of pages, so this one came from elsewhere.
    raise InvalidRequest(f"pass the cursor {cursor[:80]!r} to the tool that gave it")


CODING = {
    "recall": Brief("Search the project's facts, tasks and past conversations.", "query cursor"),
    "remember": Brief(
        "Keep a fact or a decision for the project. A pinned one briefs every session.",
        "text replaces pinned",
    ),
    "send_message": Brief("Write to agents by name, to team, or to human.", "text to replyTo"),
    "read_inbox": Brief("New messages and task news. Wait up to 50.", "waitSeconds"),
    "ask_human": Brief("Ask the person in charge, and wait for the answer.", "question choices"),
    "list_agents": Brief("Who is here, with their tasks and files.", ""),
    "list_tasks": Brief("Tasks and goals, most urgent first.", "status text label cursor"),
    "get_task": Brief("A task with its notes, or a goal.", "taskId"),
    "create_task": Brief(
        "Add a task, or a goal as a parent. Another agent verifies criteria.",
        "title description type parent dependsOn criteria assignee priority labels",
    ),
    "update_task": Brief(
        "Change a task, reopen it, or mark a goal done.",
        "taskId title description assignee priority dependsOn status",
    ),
    "claim_task": Brief("Take a task, by default the most urgent.", "taskId waitSeconds"),
    "complete_task": Brief("Report your task done.", "taskId evidence"),
    "release_task": Brief("Give your task back.", "taskId"),
    "verify_task": Brief("Judge another agent's finished task.", "taskId passed note"),
    "add_note": Brief("Note progress on a task.", "taskId text"),
    "reserve_files": Brief("Reserve paths or globs before you edit.", "patterns reason"),
    "release_files": Brief("End your reservations, by default all.", "patterns"),
    "read_more": Brief("The next page.", "cursor"),
}
"""The group `coding`, which `epigraph setup` offers. Some hosts put the whole listing in every
prompt, so it has few tools and lists only their everyday arguments."""


@lru_cache(16)
def select_tools(groups: str | None = None) -> dict[str, Tool]:
    """Return the tools of some groups, whose names are separated by commas, by name."""
    sets = {"default": GROUPS.keys() - _OPTIONAL, "all": {*GROUPS}, "coding": set()}
    sets |= {name: {name} for name in GROUPS}
    words = [word.strip() for word in ("default" if groups is None else groups).split(",")]
    for word in words:
        if word not in sets:
            raise InvalidRequest(f"{word[:80]!r} is no group of tools: use {', '.join(sets)}")
    wanted = {name for word in words for name in sets[word]}
    chosen = [tool for name, group in GROUPS.items() if name in wanted for tool in group]
    tools = {tool.name: tool for tool in [*chosen, *_ALWAYS]}
    if "coding" in words:
        every_tool = select_tools("all")
        tools |= {name: every_tool[name].listed_as(brief) for name, brief in CODING.items()}
    return tools
