"""The nine tools of MCP's reference memory server, with its arguments and results."""

from operator import attrgetter
from typing import Annotated

from msgspec import Struct

from ...shared.entities.model import Entity, Knowledge, Relation, id_of
from ...shared.entities.view import MemoryView
from .agent import Agent
from .tool import Effect, Toolbox, about, indented

TOOLS = Toolbox(lenient=True)

_message = attrgetter("message")


class Addition(Struct, rename="camel"):
    entity_name: Annotated[str, about("The name of an entity that exists.")]
    contents: Annotated[list[str], about("New facts about it, one a string.")]


class Deletion(Struct, rename="camel"):
    entity_name: Annotated[str, about("The entity's name.")]
    observations: Annotated[list[str], about("The exact texts to remove.")]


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


@TOOLS.tool(Effect.ADDS, lambda new: indented(new.entities))
async def create_entities(agent: Agent, entities: list[Entity]) -> NewEntities:
    """Remember people, things or ideas as entities of the knowledge graph, and return those that
    are new. A name that exists is skipped with its observations: use add_observations for it."""
    return NewEntities(await agent.change(lambda draft: [*filter(draft.create_entity, entities)]))


@TOOLS.tool(Effect.ADDS, lambda new: indented(new.relations))
async def create_relations(agent: Agent, relations: list[Relation]) -> NewRelations:
    """Link entities of the knowledge graph, and return the relations that are new. Word each so
    that it reads as an active sentence: from, relationType, to."""
    return NewRelations(
        await agent.change(lambda draft: [*filter(draft.create_relation, relations)])
    )


@TOOLS.tool(Effect.ADDS, lambda new: indented(new.results))
async def add_observations(agent: Agent, observations: list[Addition]) -> NewObservations:
    """Remember more facts about entities, and return those that are new. If one of the entities
    does not exist, nothing is saved."""
    additions = [(it.entity_name, it.contents) for it in observations]
    added = await agent.change(lambda draft: draft.add_observations(additions))
    return NewObservations([*map(Added, (name for name, _ in additions), added)])


@TOOLS.tool(Effect.DELETES, _message)
async def delete_entities(
    agent: Agent, entity_names: Annotated[list[str], about("Their exact names.")]
) -> Deleted:
    """Remove entities from the knowledge graph, with their observations and every relation that
    touches them."""
    await agent.change(lambda draft: draft.delete_entities(entity_names))
    return Deleted(True, "Entities deleted successfully")


@TOOLS.tool(Effect.DELETES, _message)
async def delete_observations(agent: Agent, deletions: list[Deletion]) -> Deleted:
    """Remove facts that are wrong or out of date. The entities stay."""
    unwanted = [(it.entity_name, it.observations) for it in deletions]
    await agent.change(lambda draft: draft.delete_observations(unwanted))
    return Deleted(True, "Observations deleted successfully")


@TOOLS.tool(Effect.DELETES, _message)
async def delete_relations(
    agent: Agent, relations: Annotated[list[Relation], about("All three fields must match.")]
) -> Deleted:
    """Remove relations from the knowledge graph. The entities stay."""
    await agent.change(lambda draft: draft.delete_relations(relations))
    return Deleted(True, "Relations deleted successfully")


@TOOLS.tool(Effect.READS)
async def read_graph(agent: Agent) -> Knowledge:
    """Every entity and relation of the knowledge graph. That can be long: to answer a question,
    prefer recall."""
    return await agent.read(MemoryView.everything)


@TOOLS.tool(Effect.READS)
async def search_nodes(
    agent: Agent, query: Annotated[str, about("Matched as one piece, in any letter case.")]
) -> Knowledge:
    """Every entity with the query inside its name, its type or an observation, and their
    relations. Nothing is ranked or left out: for a question or several words, prefer recall."""
    return await agent.read(lambda view: view.search(query))


@TOOLS.tool(Effect.READS)
async def open_nodes(
    agent: Agent, names: Annotated[list[str], about("Exact names. Unknown ones are passed over.")]
) -> Knowledge:
    """The named entities of the knowledge graph, and their relations."""
    return await agent.read(lambda view: view.around(map(id_of, names)))
