"""Renaming and merging nodes, and pointing an edge elsewhere. The old state stays in the history.

Where the successor exists already, nothing of it is lost: see `_combined`.
"""

from collections.abc import Iterator
from itertools import count
from typing import TypeGuard

from ....shared import parts
from ....shared.contracts import history as ops
from ....shared.contracts.events import DropEdge, DropNode, Edit, PutEdge, PutNode, PutVector
from ....shared.contracts.records import Written
from ....shared.errors import InvalidRequest
from ....shared.limits import MAX_CAUSE_CHARS
from ....shared.properties import EMPTY, check, pack, unpack
from ...concurrency.steps import Steps, finish
from ...graph.adjacency import keyed_edges
from ...graph.model import Graph
from ...graph.payloads import edge_type
from ...graph.planning import merge
from ...runtime.call import Call, handler
from ...runtime.feature import Feature
from ...runtime.long_calls import edit_in_slices
from ..elements.reads import only_edge
from .renames import default_cause, rename_record


@handler
def supersede_edge(call: Call, request: ops.SupersedeEdge) -> Written:
    source, old, new = request.source, request.old_target, request.new_target
    type, key, packed = only_edge(call.graph, source, old, request.type, request.key)
    if request.properties != EMPTY and old != new:
        packed = merge(pack({"type": type} if type else {}), request.properties, ())
    # The given properties may name another type, and so another edge that exists.
    existing = call.graph.edge(source, new, edge_type(packed), key)
    packed = merge(_combined(existing, packed), request.properties, ())
    _explain(call, old, new)
    return call.edit([DropEdge(source, old, type, key), PutEdge(source, new, packed, key)])


@handler
async def supersede_node(call: Call, request: ops.SupersedeNode) -> Written:
    old, new = request.old, request.new
    if old == new:
        raise InvalidRequest("a node cannot supersede itself: update it instead")
    if {*parts.keys_of(old)} & {*parts.owner_keys(new)}:
        raise InvalidRequest(f"{new!r} is a part of {old!r}, and would go with it")
    check(request.properties)
    _explain(call, old, new)
    async with call.frozen() as graph:
        graph.slot_of(old)
        succession = _Succession(graph)
        await finish(succession.plan(old, new, request.properties))
        first, *rest = succession.edits
        edits = [first]
        for feature in call.core.features.all(Feature):
            edits += await feature.widen_rename(call, old, new)
        # The moved edges come after the features' own, whose properties they replace.
        edits = sorted([*edits, *rest], key=lambda edit: type(edit) is DropNode)
        record = rename_record(graph, old, new)
        return await edit_in_slices(call, edits, with_parts=False, metadata=[record])


class _Succession:
    def __init__(self, graph: Graph) -> None:
        self.edits: list[Edit] = []
        self._graph = graph
        self._heirs: dict[str, str] = {}  # the new id of the node and of each of its parts
        self._taken: set[str] = set()
        self._edges: dict[tuple[str, str, str, str], bytes] = {}

    def plan(self, old: str, new: str, given: bytes) -> Steps[None]:
        graph = self._graph
        packed = graph.packed[graph.slots[old]]
        if given != EMPTY and new not in graph.slots:
            packed = given
        self._put(old, new, merge(_combined(graph.get(new), packed), given, ()))
        owners, outdated = [old], parts.outdated_prefixes(graph.get(old), packed)
        for owner in owners:
            for id in graph.parts.of(owner):
                if owner == old and id.startswith(outdated):
                    self.edits += map(DropNode, [id, *graph.parts_of(id)])
                    continue
                self._put_part(id, self._heirs[owner])
                owners.append(id)
                yield
        for id in owners:
            for source, target in self._pairs_at(id):
                yield from self._put_edges(source, target)
        self.edits += [DropNode(id) for id in owners if id not in self._taken]

    def _put(self, old: str, new: str, packed: bytes) -> None:
        graph = self._graph
        self._heirs[old] = new
        self._taken.add(new)
        self.edits.append(PutNode(new, packed))
        if old in graph.vectors and new not in graph.vectors:
            self.edits.append(PutVector(new, graph.vectors[old]))

    def _put_part(self, id: str, owner: str) -> None:
        """Move a part to a new owner. If its new id is taken, an ordinary part gets another name,
        and any other kind of part is merged with the one that has the id.
        """
        graph = self._graph
        heir, changed = parts.moved(id, owner)
        if heir.startswith(parts.PART_PREFIX):
            name, numbers = parts.name_of(heir), count(2)
            while heir in graph.slots or heir in self._taken:
                heir = parts.part_id(owner, f"{name}~{next(numbers)}")
        packed = _combined(graph.get(heir), graph.packed[graph.slots[id]])
        self._put(id, heir, merge(packed, pack(changed), ()))

    def _pairs_at(self, id: str) -> Iterator[tuple[str, str]]:
        """Yield the pairs of nodes that this node's edges join, each only once."""
        ids, edges, slot = self._graph.ids, self._graph.edges, self._graph.slots[id]
        yield from ((id, ids[target]) for target in edges.targets[slot])
        yield from ((ids[at], id) for at in edges.sources[slot] if ids[at] not in self._heirs)

    def _put_edges(self, source: str, target: str) -> Steps[None]:
        ends = self._heirs.get(source, source), self._heirs.get(target, target)
        for type, key, packed in keyed_edges(self._graph.link(source, target)):
            edge = *ends, type, key
            self._edges[edge] = _combined(self._edges.get(edge) or self._graph.edge(*edge), packed)
            self.edits.append(PutEdge(*ends, self._edges[edge], key))
            yield


def _combined(kept: bytes | None, other: bytes) -> bytes:
    """Merge `other` into `kept`: add the missing properties, and missing items to lists of text."""
    if kept is None:
        return other
    properties = unpack(kept)
    for name, value in unpack(other).items():
        present = properties.setdefault(name, value)
        if _is_texts(present) and _is_texts(value):
            known = set(present)
            properties[name] = present + [text for text in value if text not in known]
    return pack(properties)


def _is_texts(value: object) -> TypeGuard[list[str]]:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _explain(call: Call, old: str, new: str) -> None:
    call.cause = call.cause or default_cause(old, new)[:MAX_CAUSE_CHARS]
