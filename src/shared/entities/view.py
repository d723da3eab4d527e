"""A copy of a graph, read as entities and relations. Nothing here talks to a daemon."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count

from ..contracts.events import Change, Clear, DropEdge, DropNode, PutEdge, PutNode
from ..contracts.records import Edge, Node
from ..names import PAGE_PREFIX
from ..properties import Properties
from .model import (
    EdgeKey,
    Entity,
    Knowledge,
    Relation,
    is_entity,
    is_relation,
    name_of,
    observations_in,
    pages_of,
    type_of,
)

_MAX_ORDER = 2**53  # a greater one is another program's, and would leave no room to count on
_BETWEEN_TEXTS = "A"  # no lower-cased query holds it, so no match spans two texts


class MemoryView:
    def __init__(self, nodes: Iterable[Node] = (), edges: Iterable[Edge] = ()) -> None:
        self._empty()
        for node in nodes:
            self._put_node(node.id, node.properties)
        for edge in edges:
            self._put_edge(edge)

    def _empty(self) -> None:
        self.nodes: dict[str, Properties] = {}
        self.edges: dict[EdgeKey, Properties] = {}
        self.last_order = 0
        self._edges_at: defaultdict[str, set[EdgeKey]] = defaultdict(set)
        self._ages: dict[str, int] = {}
        self._clock = count()
        self._searched: dict[str, str] = {}  # each entity's texts, in lower case
        self._stale: set[str] = set()  # the nodes that have changed since the last search

    def edges_at(self, id: str) -> set[EdgeKey]:
        return self._edges_at.get(id) or set()

    def everything(self) -> Knowledge:
        return self._knowledge(self._entities_among(self.nodes), self.edges)

    def around(self, ids: Iterable[str]) -> Knowledge:
        """The entities among `ids`, and each relation that has one of them at an end."""
        found = sorted(self._entities_among(set(ids)), key=self._ages.__getitem__)
        return self._knowledge(found, {key for id in found for key in self.edges_at(id)})

    def search(self, query: str) -> Knowledge:
        """Around the entities with `query` in their name, their type or an observation."""
        for id in self._entities_among(self._stale):
            entity = self._entity(id)
            texts = entity.name, entity.entity_type, *entity.observations
            self._searched[id] = _BETWEEN_TEXTS.join(map(str.lower, texts))
        self._stale.clear()
        query = query.lower()
        return self.around([id for id, text in self._searched.items() if query in text])

    def relation(self, key: EdgeKey) -> Relation:
        source, target, label = key
        return Relation(
            name_of(source, self.nodes[source]),
            name_of(target, self.nodes[target]),
            name_of(label, self.edges[key]),
        )

    def apply(self, changes: Iterable[Change]) -> None:
        for change in changes:
            match change:
                case PutNode(id):
                    self._put_node(id, change.properties)
                case PutEdge(source, target):
                    self._put_edge(Edge(source, target, change.properties))
                case DropNode(id) if id in self.nodes:
                    self._drop_edges([*self.edges_at(id)])
                    self._outdate(id, self.nodes.pop(id))
                    self._stale.discard(id)
                    self._edges_at.pop(id, None)
                    del self._ages[id]
                case DropEdge(source, target, str(label)):
                    self._drop_edges([(source, target, label)])
                case DropEdge(source, target):
                    shared = self.edges_at(source) & self.edges_at(target)
                    self._drop_edges([key for key in shared if key[:2] == (source, target)])
                case Clear():
                    self._empty()

    def _entities_among(self, ids: Iterable[str]) -> list[str]:
        return [id for id in ids if is_entity(id, self.nodes.get(id))]

    def _entity(self, id: str) -> Entity:
        node = self.nodes[id]
        pages = pages_of(id, self.nodes.get) if "continued" in node else [node]
        observations = [text for page in pages for text in observations_in(page)]
        return Entity(name_of(id, node), type_of(node), observations)

    def _knowledge(self, ids: list[str], keys: Iterable[EdgeKey]) -> Knowledge:
        ordered = sorted((_order(self.edges[key]), key) for key in keys if is_relation(*key[:2]))
        return Knowledge([*map(self._entity, ids)], [self.relation(key) for _, key in ordered])

    def _put_node(self, id: str, properties: Properties) -> None:
        self.nodes[id] = properties
        self._ages.setdefault(id, next(self._clock))
        self._outdate(id, properties)

    def _outdate(self, id: str, properties: Properties) -> None:
        entity = str(properties.get("entity")) if id.startswith(PAGE_PREFIX) else id
        self._searched.pop(entity, None)
        self._stale.add(entity)

    def _put_edge(self, edge: Edge) -> None:
        key = edge.source, edge.target, edge.properties.get("type") or ""
        self.edges[key] = edge.properties
        self._edges_at[edge.source].add(key)
        self._edges_at[edge.target].add(key)
        self.last_order = max(self.last_order, _order(edge.properties))

    def _drop_edges(self, keys: list[EdgeKey]) -> None:
        for key in keys:
            if self.edges.pop(key, None) is not None:
                self._edges_at[key[0]].discard(key)
                self._edges_at[key[1]].discard(key)


def _order(edge: Properties) -> int:
    order = edge.get("order")
    return order if type(order) is int and order < _MAX_ORDER else 0
