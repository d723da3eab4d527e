"""Lets the entity operations find a subject of facts under another spelling of its name.

Entities' names are exact, as in MCP's reference server. But `remember` adds a bare entity for a new
subject, in whichever spelling it was first given, and finds it in any other. The entity operations
do the same for bare entities. Describing one under another spelling renames it.
"""

from collections.abc import Iterable, Iterator
from itertools import chain

from msgspec.structs import replace

from ....shared.contracts.entities import AddEntities, DeleteEntities, Observations, Relation
from ....shared.entities.model import id_of
from ...concurrency.steps import Steps
from ...graph.model import Graph
from ..memory.index import FactIndex


def find_renames(graph: Graph, index: FactIndex, request: AddEntities) -> Steps[dict[str, str]]:
    """Maps each bare entity that a request describes under another spelling to that spelling."""
    renames: dict[str, str] = {}
    created = {entity.name for entity in request.entities}
    described = (it.entity_name for it in request.observations)
    for name in chain((entity.name for entity in request.entities), described):
        old = index.stand_in(graph, name) if id_of(name) == name else None
        # Renaming would lose a vector or parts, and the request may itself create both spellings.
        if old and not (old in created or old in graph.vectors or graph.parts.of(old)):
            renames.setdefault(old, name)
        yield
    targets = {*renames.values()}  # two bare spellings must not take each other's place
    return {old: new for old, new in renames.items() if old not in targets}


def respell_additions(
    graph: Graph, index: FactIndex, request: AddEntities, renames: dict[str, str]
) -> Steps[AddEntities]:
    """Returns the request with each name as its node will be spelled after the renames."""
    created = {entity.name for entity in request.entities}
    names = yield from stand_ins(graph, index, _names_in(request), only_missing=True)
    names = {name: renames.get(id, id) for name, id in names.items() if name not in created}
    observations, relations = yield from _respelled(request, names | renames)
    return replace(request, observations=observations, relations=relations)


def respell_deletions(
    graph: Graph, index: FactIndex, request: DeleteEntities
) -> Steps[DeleteEntities]:
    """Returns the request, extended to the bare entities that stand for its names."""
    names = yield from stand_ins(graph, index, chain(request.names, _names_in(request)))
    if not names:
        return request
    observations, relations = yield from _respelled(request, names)
    return replace(
        request,
        names=[*request.names, *(names[it] for it in request.names if it in names)],
        observations=[*request.observations, *observations],
        relations=[*request.relations, *relations],
    )


def stand_ins(
    graph: Graph, index: FactIndex, names: Iterable[str], only_missing: bool = False
) -> Steps[dict[str, str]]:
    """Maps names to the bare entities that stand for them. With `only_missing`, names that are
    the id of a node are left out."""
    found: dict[str, str] = {}
    for name in names:
        if not (only_missing and name in graph.slots) and (id := index.stand_in(graph, name)):
            found[name] = id
        yield
    return found


def _names_in(request: AddEntities | DeleteEntities) -> Iterator[str]:
    yield from (it.entity_name for it in request.observations)
    yield from (end for it in request.relations for end in (it.source, it.target))


def _respelled(
    request: AddEntities | DeleteEntities, names: dict[str, str]
) -> Steps[tuple[list[Observations], list[Relation]]]:
    if not names:
        return request.observations, request.relations
    observations, relations = [], []
    for each in request.observations:
        name = names.get(each.entity_name, each.entity_name)
        observations.append(replace(each, entity_name=name))
        yield
    for relation in request.relations:
        source, target = (names.get(end, end) for end in (relation.source, relation.target))
        relations.append(replace(relation, source=source, target=target))
        yield
    return observations, relations
