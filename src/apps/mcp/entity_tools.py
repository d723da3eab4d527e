"""The nine tools of MCP's reference memory server, with its arguments and results."""

from collections.abc import Awaitable, Callable
from operator import itemgetter
from typing import TypeVar

from msgspec import Struct

from ...client.api.graph import Graph
from ...client.api.modes import Async
from ...shared.contracts.entities import Entity, Knowledge, Observations, Relation
from ...shared.contracts.records import Written
from .agent import Agent
from .tool import Effect, Group, indented

TOOLS = Group()

W = TypeVar("W", bound=Written)

_message = itemgetter("message")


class Deletion(Struct, rename="camel"):
    entity_name: str
    observations: list[str]


class Added(Struct, rename="camel"):
    entity_name: str
    added_observations: list[str]


class NewEntities(Struct):
    entities: list[Entity]


class NewRelations(Struct):
    relations: list[Relation]


class NewObservations(Struct):
    results: list[Added]


class Deleted(Struct):
    success: bool
    message: str


@TOOLS.tool(Effect.ADDS, lambda new: indented(new["entities"]))
async def create_entities(agent: Agent, entities: list[Entity], graph: str = "") -> NewEntities:
    """Add people, things or ideas to the knowledge graph. A name that exists is skipped: use
    add_observations."""
    added = await _write(agent, graph, lambda memory: memory.add_entities(entities))
    return NewEntities([entities[at] for at in added.entities])


@TOOLS.tool(Effect.ADDS, lambda new: indented(new["relations"]))
async def create_relations(
    agent: Agent, relations: list[Relation], graph: str = ""
) -> NewRelations:
    """Link entities, in the active voice."""
    added = await _write(agent, graph, lambda memory: memory.add_entities(relations=relations))
    return NewRelations([relations[at] for at in added.relations])


@TOOLS.tool(Effect.ADDS, lambda new: indented(new["results"]))
async def add_observations(
    agent: Agent, observations: list[Observations], graph: str = ""
) -> NewObservations:
    """Add observations to entities that exist."""
    added = await _write(agent, graph, lambda it: it.add_entities(observations=observations))
    return NewObservations(
        [
            Added(given.entity_name, [given.contents[at] for at in new])
            for given, new in zip(observations, added.observations, strict=True)
        ]
    )


@TOOLS.tool(Effect.DELETES, _message)
async def delete_entities(agent: Agent, entity_names: list[str], graph: str = "") -> Deleted:
    """Remove entities and their relations."""
    await _write(agent, graph, lambda memory: memory.delete_entities(entity_names))
    return Deleted(True, "Entities deleted successfully")


@TOOLS.tool(Effect.DELETES, _message)
async def delete_observations(agent: Agent, deletions: list[Deletion], graph: str = "") -> Deleted:
    """Remove observations by their exact text."""
    unwanted = [Observations(it.entity_name, it.observations) for it in deletions]
    await _write(agent, graph, lambda memory: memory.delete_entities(observations=unwanted))
    return Deleted(True, "Observations deleted successfully")


@TOOLS.tool(Effect.DELETES, _message)
async def delete_relations(agent: Agent, relations: list[Relation], graph: str = "") -> Deleted:
    """Remove relations."""
    await _write(agent, graph, lambda memory: memory.delete_entities(relations=relations))
    return Deleted(True, "Relations deleted successfully")


@TOOLS.tool(Effect.READS, indented)
async def read_graph(agent: Agent, graph: str = "", cursor: str = "") -> Knowledge:
    """All entities and relations, in pages. For a question, use recall."""
    async with agent.in_order:
        return await agent.memory(graph).entities(cursor=cursor or None)


@TOOLS.tool(Effect.READS, indented)
async def search_nodes(agent: Agent, query: str, graph: str = "", cursor: str = "") -> Knowledge:
    """Entities that contain the whole query, unranked, with their relations."""
    async with agent.in_order:
        return await agent.memory(graph).entities(query=query, cursor=cursor or None)


@TOOLS.tool(Effect.READS, indented)
async def open_nodes(
    agent: Agent, names: list[str], graph: str = "", cursor: str = ""
) -> Knowledge:
    """The named entities, with their relations."""
    async with agent.in_order:
        return await agent.memory(graph).entities(names, cursor=cursor or None)


async def _write(agent: Agent, graph: str, write: Callable[[Graph[Async]], Awaitable[W]]) -> W:
    async with agent.in_order:
        written = await write(memory := agent.memory(graph))
        if memory.name == agent.memory_name:
            agent.on_write(written.version)
    return written
