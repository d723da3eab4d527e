"""A copy of a graph in the client's memory, seen as MCP's entities and relations."""

from collections.abc import Iterable
from itertools import chain

from ...shared.contracts.entities import Knowledge, Observations
from ...shared.contracts.events import PutEdge
from ...shared.contracts.records import Edge, Node
from ...shared.entities import model
from ...shared.entities.draft import Draft
from ...shared.entities.model import Triple
from ...shared.properties import Properties


class MemoryCopy:
    def __init__(self, nodes: Iterable[Node] = (), edges: Iterable[Edge] = ()) -> None:
        self.nodes = {node.id: node.properties for node in nodes}
        self.edges = {
            (edge.source, edge.target, model.type_of(edge.properties)): edge.properties
            for edge in edges
        }

    def knowledge(self) -> Knowledge:
        def observations(id: str) -> list[str]:
            return [*chain(*map(model.observations_in, model.pages_of(id, self.node)))]

        entities = [
            model.entity_of(id, node, observations(id))
            for id, node in self.nodes.items()
            if model.is_entity(id, node)
        ]
        return Knowledge(entities, model.relations_of(self.edges, self.node))

    def merge(self, knowledge: Knowledge) -> Draft:
        """Returns a draft of the edits that add whatever the copy lacks of `knowledge`."""
        draft = Draft(self, max(map(model.order_of, self.edges.values()), default=0))
        observations = (Observations(it.name, it.observations) for it in knowledge.entities)
        for _ in chain(
            draft.create_entities(knowledge.entities),
            draft.add_observations(observations),
            draft.create_relations(knowledge.relations),
        ):
            pass
        return draft

    def node(self, id: str) -> Properties | None:
        return self.nodes.get(id)

    def has_edge(self, triple: Triple) -> bool:
        return triple in self.edges

    def edges_at(self, id: str) -> Iterable[tuple[Triple, PutEdge]]:
        return ()  # this is needed only for deleting, which a merge never does

    def is_placeholder(self, id: str) -> bool:
        # The real node may have gained an edge since the copy was made, so it must not be dropped.
        return False
