"""Filling the memory from documents and conversations.

A remote caller must not use the gateway's disk or its key to a chat model, so it only sends text.
"""

from typing import Annotated

from msgspec import Meta, Struct

from ...shared.contracts.memory import Ingested
from ...shared.errors import AccessDenied
from .agent import Agent
from .memory_tools import Facts, When, shown_facts
from .tool import Effect, Group

TOOLS = Group()


class Turn(Struct):
    role: str
    content: str


@TOOLS.tool(Effect.DELETES)
async def ingest(
    agent: Agent, path: Annotated[str, Meta(min_length=1)], text: str = "", graph: str = ""
) -> Ingested:
    """Make a file or folder of this project's Markdown and text searchable by recall. With `text`,
    that is the document and `path` only names it. A second call updates it."""
    if text:
        return await agent.memory(graph).ingest({path: text})
    if agent.folder is None:
        raise AccessDenied("a remote server reads no files: send the document as `text`")
    # The host asks its user before the model reads elsewhere, and this must not get round that.
    if "\0" in path or not (file := (agent.folder / path).resolve()).is_relative_to(agent.folder):
        raise AccessDenied(f"{path!r} is outside {agent.folder}: send the document as `text`")
    return await agent.memory(graph).ingest(file)


@TOOLS.tool(Effect.ADDS)
async def learn(agent: Agent, messages: list[Turn], at: When = "", graph: str = "") -> Facts:
    """Have the configured chat model find the facts in a conversation, and remember them."""
    if agent.folder is None:
        raise AccessDenied("a remote server calls no chat model: remember each fact instead")
    turns = [{"role": turn.role, "content": turn.content} for turn in messages]
    told = await agent.memory(graph).learn(turns, at=at or None)
    return Facts(shown_facts([it.fact for it in told if it.fact]))
