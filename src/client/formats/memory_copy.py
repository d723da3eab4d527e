"""A copy of a graph in the client's memory, seen as MCP's entities and relations."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from itertools import chain

import msgspec
from msgspec.structs import replace

from ...shared.contracts.entities import Entity, Knowledge, Observations
from ...shared.contracts.events import PutEdge
from ...shared.contracts.memory import FACT_PREFIX
from ...shared.contracts.records import Edge, Node
from ...shared.entities import model
from ...shared.entities.draft import Draft
from ...shared.entities.model import Triple
from ...shared.properties import Properties
from ...shared.times import with_zone


class _Fact(msgspec.Struct):
    """The properties of a fact's node that say what holds, for whom and when."""

    text: str
    at: datetime
    about: list[str] = []
    until: datetime | None = None
    ended_for: dict[str, datetime] = {}

    def subjects_at(self, time: datetime) -> Iterator[str]:
        for subject in self.about:
            end = self.ended_for.get(subject, self.until)
            if with_zone(self.at) <= time and (end is None or time < with_zone(end)):
                yield subject


class MemoryCopy:
    def __init__(self, nodes: Iterable[Node] = (), edges: Iterable[Edge] = ()) -> None:
        self.nodes = {node.id: node.properties for node in nodes}
        self.edges = {
            (edge.source, edge.target, model.type_of(edge.properties)): edge.properties
            for edge in edges
        }

    @cached_property
    def facts(self) -> dict[str, dict[str, None]]:
        """The texts of the facts that hold now for each subject. MCP shows them as observations."""
        now, texts = datetime.now(UTC), defaultdict[str, dict[str, None]](dict)
        for id, node in self.nodes.items():
            if id.startswith(FACT_PREFIX) and node.get("type") == "Fact":
                with suppress(msgspec.ValidationError):  # a plain write has made it invalid
                    fact = msgspec.convert(node, _Fact)
                    for subject in fact.subjects_at(now):
                        texts[subject][fact.text] = None
        return texts

    def knowledge(self) -> Knowledge:
        def observations(id: str) -> list[str]:
            texts = [*chain(*map(model.observations_in, model.pages_of(id, self.node)))]
            known = {*texts}
            return texts + [text for text in self.facts.get(id, ()) if text not in known]

        entities = [
            model.entity_of(id, node, observations(id))
            for id, node in self.nodes.items()
            if model.is_entity(id, node)
        ]
        return Knowledge(entities, model.relations_of(self.edges, self.node))

    def merge(self, knowledge: Knowledge) -> Draft:
        """Returns a draft of the edits that add whatever the copy lacks of `knowledge`."""
        draft = Draft(self, max(map(model.order_of, self.edges.values()), default=0))
        entities = [*map(self._without_facts, knowledge.entities)]
        observations = (Observations(it.name, it.observations) for it in entities)
        for _ in chain(
            draft.create_entities(entities),
            draft.add_observations(observations),
            draft.create_relations(knowledge.relations),
        ):
            pass
        return draft

    def _without_facts(self, entity: Entity) -> Entity:
        """Leaves out observations that the copy has as facts, or they would outlast those facts."""
        facts = self.facts.get(entity.name, ())
        return replace(entity, observations=[it for it in entity.observations if it not in facts])

    def node(self, id: str) -> Properties | None:
        return self.nodes.get(id)

    def has_edge(self, triple: Triple) -> bool:
        return triple in self.edges

    def edges_at(self, id: str) -> Iterable[tuple[Triple, PutEdge]]:
        return ()  # this is needed only for deleting, which a merge never does

    def is_placeholder(self, id: str) -> bool:
        # The real node may have gained an edge since the copy was made, so it must not be dropped.
        return False
