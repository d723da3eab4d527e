"""A graph handle's nodes and edges, as the entities and relations of MCP's memory server."""

from collections.abc import Iterable

from ...shared.contracts import entities as ops
from ...shared.contracts.entities import Added, Entity, Knowledge, Observations, Relation
from ...shared.contracts.records import Written
from .batch import names as listed
from .elements import GraphHandle
from .modes import Mode, either


class Entities(GraphHandle[Mode]):
    @either
    async def add_entities(
        self,
        entities: Iterable[Entity] = (),
        *,
        observations: Iterable[Observations] = (),
        relations: Iterable[Relation] = (),
        cause: str | None = None,
    ) -> Added:
        """Add those that are new, all or nothing, and return their positions."""
        request = ops.AddEntities(self.name, [*entities], [*observations], [*relations])
        return await self._link.call(request, cause)

    @either
    async def delete_entities(
        self,
        names: Iterable[str] = (),
        *,
        observations: Iterable[Observations] = (),
        relations: Iterable[Relation] = (),
        cause: str | None = None,
    ) -> Written:
        """Remove those that exist. An entity's relations and facts go with it."""
        request = ops.DeleteEntities(self.name, [*listed(names)], [*observations], [*relations])
        return await self._link.call(request, cause)

    @either
    async def entities(
        self,
        names: Iterable[str] | None = None,
        *,
        query: str | None = None,
        facts: bool = True,
        cursor: str | None = None,
    ) -> Knowledge:
        """Get a page of the entities with these names and this text in them, and their relations.

        An entity's current facts are among its observations, unless `facts` is false.
        """
        wanted = None if names is None else [*listed(names)]
        return await self._link.call(ops.ListEntities(self.name, wanted, query, cursor, facts))
