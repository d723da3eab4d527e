"""Lists entities and relations in pages.

Nodes are visited oldest first. Each gives its observations, then its facts, then the edges that
leave it, then those that reach it from a node that is not listed itself, so that every edge comes
once. A cursor names the node, the stage and the position in it by serial numbers, which stay the
same through writes and restarts.
"""

from bisect import bisect_left
from collections.abc import Awaitable, Iterable, Iterator

from msgspec.structs import replace

from ....shared.contracts.entities import ENTITY_PAGE_BYTES, Entity, Knowledge, ListEntities
from ....shared.entities import model
from ....shared.entities.model import Triple
from ....shared.properties import Properties, unpack
from ...concurrency.steps import Steps
from ...graph.adjacency import keyed_edges
from ...graph.listing import parse_cursor
from ...graph.model import Graph
from ...runtime.call import Call, handler
from ...runtime.derived import derived
from ...runtime.long_calls import run_steps
from ..memory.index import FactIndex
from .facts import fact_at, facts_linked_to, is_observation
from .spellings import stand_ins
from .texts import BLOCK_SLOTS, FoldedText, fold
from .writes import GraphSource

_OBSERVATIONS, _FACTS, _OUTGOING, _INCOMING = range(4)
_ITEM_BYTES = 50  # the field names of an entity or a relation


@handler
def list_entities(call: Call, request: ListEntities) -> Knowledge | Awaitable[Knowledge]:
    def begin(graph: Graph) -> Steps[Knowledge]:
        is_exact = all(name in graph.slots for name in request.names or ())
        return steps(graph, None if is_exact else derived(call, FactIndex))

    def steps(graph: Graph, index: FactIndex | None) -> Steps[Knowledge]:
        wanted = request
        if index and request.names:
            yield from index.catch_up(call.loaded)
            others = yield from stand_ins(graph, index, request.names, only_missing=True)
            wanted = replace(request, names=[*request.names, *others.values()])
        page = yield from _Page(graph, wanted).fill()
        if request.query:
            call.core.graphs.recount(call.loaded)  # the search cached text, which takes memory
        return page

    return run_steps(call, begin, FactIndex if request.names else None)


class _Page:
    """Builds one page of a listing, from the request's cursor on."""

    def __init__(self, graph: Graph, request: ListEntities) -> None:
        self._graph, self._node = graph, GraphSource(graph).node
        self._start = parse_cursor(request.cursor, 3)
        names = request.names
        self._ids = None if names is None else {model.id_of(name, self._node) for name in names}
        self._query = None if request.query is None else request.query.lower()
        self._with_facts = request.facts
        self._matched_by_fact: set[str] = set()
        self._listed: dict[str, bool] = {}
        self._entities: list[Entity] = []
        self._edges: dict[Triple, Properties] = {}
        self._bytes = 0

    def fill(self) -> Steps[Knowledge]:
        cursor = None
        for position in self._positions():
            if position and self._bytes > ENTITY_PAGE_BYTES:
                cursor = ":".join(map(str, position))
                break
            yield
        return Knowledge(self._entities, model.relations_of(self._edges, self._node), cursor)

    def _positions(self) -> Iterator[tuple[int, int, int] | None]:
        """Fills the page. Yields each item's position before adding it, and None for a pause."""
        graph = self._graph
        for slots in self._candidates():
            for slot in slots:
                serial = graph.serials[slot]
                if self._is_listed(graph.ids[slot]):
                    stage, first = self._start[1:] if serial == self._start[0] else (0, 0)
                    if stage == _OBSERVATIONS:
                        yield from self._take_entity(slot, first)
                    if stage <= _FACTS and self._with_facts:
                        yield from self._take_facts(slot, first if stage == _FACTS else 0)
                    for each in range(max(stage, _OUTGOING), _INCOMING + 1):
                        yield from self._take_edges(slot, each, first if each == stage else 0)
                yield None
            yield None

    def _take_entity(self, slot: int, first: int) -> Iterator[tuple[int, int, int]]:
        """Adds an entity with its observations, starting at their page number `first`."""
        id = self._graph.ids[slot]
        node = unpack(self._graph.packed[slot])
        if model.is_entity(id, node):
            entity = model.entity_of(id, node, [])
            for number, page in enumerate(model.pages_of(id, self._node, first), first):
                yield self._graph.serials[slot], _OBSERVATIONS, number
                if number == first:
                    self._entities.append(entity)
                    self._bytes += _ITEM_BYTES + len(entity.name) + len(entity.entity_type)
                entity.observations += (texts := model.observations_in(page))
                self._bytes += sum(map(len, texts)) + len(texts)

    def _take_facts(self, slot: int, first: int) -> Iterator[tuple[int, int, int] | None]:
        """Adds the texts of an entity's current facts to its observations."""
        graph, id = self._graph, self._graph.ids[slot]
        entity: Entity | None = None
        known: set[str] = set()
        for source, fact in facts_linked_to(graph, slot, first):
            if not (fact and is_observation(fact, id)):
                yield None
                continue
            yield graph.serials[slot], _FACTS, graph.serials[source]
            if entity is None:
                if not model.is_entity(id, node := self._node(id) or {}):
                    return
                entity = self._last_entity(id, node)
                known.update(*map(model.observations_in, model.pages_of(id, self._node)))
            if fact.text not in known:
                known.add(fact.text)
                entity.observations.append(fact.text)
                self._bytes += len(fact.text) + 1

    def _last_entity(self, id: str, node: Properties) -> Entity:
        """Returns the page's last entity, after adding this one if the page has not got it."""
        entity = model.entity_of(id, node, [])
        if not (self._entities and self._entities[-1].name == entity.name):
            self._entities.append(entity)
        return self._entities[-1]

    def _take_edges(
        self, slot: int, stage: int, first: int
    ) -> Iterator[tuple[int, int, int] | None]:
        """Adds a node's edges of one direction, from the neighbour with the serial `first` on."""
        graph, incoming = self._graph, stage == _INCOMING
        others = sorted((graph.edges.sources if incoming else graph.edges.targets)[slot])
        for other in others[bisect_left(others, first, key=graph.serials.__getitem__) :]:
            if incoming and self._is_listed(graph.ids[other]):
                yield None
                continue
            yield graph.serials[slot], stage, graph.serials[other]
            start, end = (other, slot) if incoming else (slot, other)
            source, target = graph.ids[start], graph.ids[end]
            for type, _, packed in keyed_edges(graph.edges.link(start, end)):
                self._edges.setdefault((source, target, type), unpack(packed))
                self._bytes += _ITEM_BYTES + len(source) + len(target) + len(packed)

    def _candidates(self) -> Iterator[Iterable[int]]:
        """Yields groups of slots, among which is every listed node from the cursor on."""
        graph = self._graph
        first = bisect_left(graph.serials, self._start[0])
        if self._ids is not None:
            yield sorted(slot for id in self._ids if (slot := graph.slots.get(id, -1)) >= first)
            return
        if not self._query:
            yield from ([it] if graph.ids[it] else () for it in range(first, len(graph.ids)))
            return
        wanted, texts = fold(self._query), graph.indexes.get(FoldedText, FoldedText, graph)
        yield from (() for _ in texts.catch_up())
        blocks = [
            range(at, min(at + BLOCK_SLOTS, len(graph.ids)))
            for at in range(0, len(graph.ids), BLOCK_SLOTS)
        ]
        for number, slots in enumerate(blocks if self._with_facts else ()):
            if texts.block(number).has_facts and texts.block(number).may_hold(wanted):
                self._find_matching_facts(slots)
            yield ()
        matched = {graph.slots[id] for id in self._matched_by_fact if id in graph.slots}
        for number in range(first // BLOCK_SLOTS, len(blocks)):
            slots = range(max(blocks[number].start, first), blocks[number].stop)
            if texts.block(number).may_hold(wanted):
                yield (it for it in slots if it in matched or texts.of(it, it + 1).may_hold(wanted))
            else:
                yield sorted(matched.intersection(slots)) if matched else ()

    def _find_matching_facts(self, slots: Iterable[int]) -> None:
        """Notes the entities for which one of these nodes is a fact that holds the query."""
        for fact in filter(None, (fact_at(self._graph, slot) for slot in slots)):
            if (self._query or "") in fact.text.lower():
                self._matched_by_fact.update(it for it in fact.about if is_observation(fact, it))

    def _is_listed(self, id: str) -> bool:
        if id not in self._listed:
            self._listed[id] = self._matches(id)
        return self._listed[id]

    def _matches(self, id: str) -> bool:
        if self._ids is None and self._query is None:
            return True
        if self._ids is not None and id not in self._ids:
            return False
        if not model.is_entity(id, node := self._node(id) or {}):
            return False
        if id in self._matched_by_fact:
            return True
        query, pages = self._query or "", model.pages_of(id, self._node)
        if query in model.name_of(id, node).lower() or query in model.type_of(node).lower():
            return True
        return any(query in text.lower() for page in pages for text in model.observations_in(page))
