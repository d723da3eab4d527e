"""An entity's facts, which the entity operations show and delete as if they were observations."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime

from msgspec.structs import replace

from ....shared.contracts.events import DropEdge, DropNode, PutNode
from ...concurrency.steps import Steps
from ...graph.model import Graph
from ..memory.stored import PREFIX, StoredFact, decode_fact, put_fact


def facts_linked_to(
    graph: Graph, slot: int, first_serial: int = 0
) -> Iterator[tuple[int, StoredFact | None]]:
    """Yields the slot of each node with an edge to this one, oldest first, with its fact if it is
    one. The others are yielded too, so that the caller can pause."""
    sources = sorted(graph.edges.sources[slot])
    for source in sources[bisect_left(sources, first_serial, key=graph.serials.__getitem__) :]:
        yield source, fact_at(graph, source)


def fact_at(graph: Graph, slot: int) -> StoredFact | None:
    return decode_fact(graph.packed[slot]) if graph.ids[slot].startswith(PREFIX) else None


def is_observation(fact: StoredFact, entity: str) -> bool:
    """Returns whether a fact is about an entity and holds for it now."""
    now = max(datetime.now(UTC), fact.told)  # the clock may have been set back since
    return entity in fact.about and fact.holds(now, entity)


def detach_facts(
    graph: Graph, unwanted: Mapping[str, set[str] | None]
) -> Steps[list[PutNode | DropNode | DropEdge]]:
    """Returns the edits that take entities out of their facts, and remove facts left with none.

    `unwanted` maps an entity's id to the texts that it loses, or to None if it is being deleted.
    What those facts had ended stays ended.
    """
    changed: dict[str, StoredFact | None] = {}
    edits: list[PutNode | DropNode | DropEdge] = []
    for entity, texts in unwanted.items():
        linked = facts_linked_to(graph, graph.slots[entity]) if entity in graph.slots else ()
        for slot, stored in linked:
            id = graph.ids[slot]
            fact = changed.get(id, stored)
            if fact and (texts is None or (fact.text in texts and is_observation(fact, entity))):
                changed[id] = _without(fact, entity)
                edits.append(DropEdge(id, entity))
            yield
    for id, fact in changed.items():
        edits.append(put_fact(graph.get, id, fact, []) if fact else DropNode(id))
        yield
    return edits


def _without(fact: StoredFact, entity: str) -> StoredFact | None:
    """Returns a fact that no longer names an entity, or None if that was its only subject."""
    if fact.about == (entity,):
        return None
    about = tuple(it for it in fact.about if it != entity)
    fact = replace(fact, about=about, mentions=tuple(it for it in fact.mentions if it != entity))
    ended_for = {it: time for it, time in fact.ended_for.items() if it != entity}
    if about and len(ended_for) == len(about):  # it held only for the entity
        last = max(about, key=ended_for.__getitem__)
        fact = replace(fact, until=ended_for.pop(last), replaced_by=fact.ended_by.get(last))
    ended_by = {it: id for it, id in fact.ended_by.items() if it in ended_for}
    return replace(fact, ended_for=ended_for, ended_by=ended_by)
