"""The operations that read a taxonomy. A cursor is the serial number of the last node examined."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from typing import TypeVar

from ....shared.contracts import taxonomy as ops
from ....shared.contracts.records import Listing
from ....shared.contracts.taxonomy_records import (
    Affinity,
    LedgerEntry,
    PendingClassification,
    TaxonomyNode,
    TaxonomySetup,
)
from ....shared.errors import NotFound
from ....shared.limits import SLICE_BYTES
from ...concurrency.steps import Steps, finish
from ...graph.listing import parse_cursor
from ...graph.model import Graph
from ...runtime.call import Call, handler
from . import stored
from .access import authorize, authorize_again, why_not_reviewer
from .stored import index_of
from .tree import Tree

T = TypeVar("T")

# A page ends after a fixed amount of work. These are the costs of its steps, counted as bytes.
_SKIPPED_BYTES = 100
_ITEM_BYTES = 1000
_COMPARED_NODE_BYTES = 10


@handler
def describe_taxonomy(call: Call, request: ops.DescribeTaxonomy) -> TaxonomySetup:
    index = authorize(call)
    return TaxonomySetup(index.tree.schema, index.policy)


@handler
def list_nodes(call: Call, request: ops.ListTaxonomyNodes) -> Listing[TaxonomyNode]:
    nodes, graph = authorize(call).tree.nodes, call.graph

    def look(slot: int) -> tuple[TaxonomyNode | None, int]:
        if not (id := graph.ids[slot]).startswith(stored.NODE):
            return None, 0
        return nodes[id.removeprefix(stored.NODE)], len(graph.packed[slot])

    return _page(graph, _slots(graph, request.cursor), look, request.limit)


@handler
def read_ledger(call: Call, request: ops.ReadLedger) -> Listing[LedgerEntry]:
    lines, graph = index_of(call).lines, call.graph

    def look(slot: int) -> tuple[LedgerEntry | None, int]:
        if not (id := graph.ids[slot]).startswith(stored.LINE):
            return None, 0
        entry, size = _with_text(graph, slot)
        counts = id == stored.line_id(entry.fingerprint, lines[entry.fingerprint])
        wanted = request.status is None or (counts and entry.status == request.status)
        return entry if wanted else None, size

    return _page(graph, _slots(graph, request.cursor, request.newest_first), look, request.limit)


@handler
def list_pending(call: Call, request: ops.ListPending) -> Listing[PendingClassification]:
    index, graph = index_of(call), call.graph
    is_mirror = call.core.gate.placement.origin(request.graph)

    def look(slot: int) -> tuple[PendingClassification, int]:
        entry, size = _with_text(graph, slot)
        route = index.tree.route(entry.path, entry.axes)
        may_review = not (is_mirror or why_not_reviewer(call, entry))
        pending = PendingClassification(
            entry, route.new, route.problem, index.tree.twin(route), may_review
        )
        return pending, size + 10 * _ITEM_BYTES + _COMPARED_NODE_BYTES * len(index.tree.nodes)

    (after,) = parse_cursor(request.cursor, 1)
    slots = (graph.slots[id] for _, id in index.pending.irange((after + 1, "")))
    return _page(graph, slots, look, request.limit)


@handler
def resolve_ids(call: Call, request: ops.ResolveIds) -> dict[str, list[str]]:
    tree = authorize(call).tree
    return {id: tree.path_of(id) for id in request.ids}


@handler
async def measure_affinity(call: Call, request: ops.MeasureAffinity) -> Affinity:
    index = await authorize_again(call)
    tree, policy = index.tree.copy(), index.policy
    if request.id is None:
        return Affinity({}, policy.graph_weight, policy.bm25_weight)
    if not (path := tree.path_of(request.id)):
        raise NotFound(f"the taxonomy has no node {request.id!r}: see `epigraph taxonomy tree`")
    return Affinity(await finish(_ancestry(tree, path)), policy.graph_weight, policy.bm25_weight)


def _ancestry(tree: Tree, path: list[str]) -> Steps[dict[str, float]]:
    ancestry = {}
    for id in (*tree.nodes, *tree.retired):
        other = tree.path_of(id)
        # Each id has one parent, so the ids that two paths share are their common prefix.
        if shared := len({*path} & {*other}):
            ancestry[id] = shared / max(len(path), len(other))
        yield
    return ancestry


def _with_text(graph: Graph, slot: int) -> tuple[LedgerEntry, int]:
    entry = stored.decode_line(graph.packed[slot])
    entry.text = stored.text_of(graph, entry.fingerprint)
    return entry, len(graph.packed[slot]) + len(entry.text or "")


def _slots(graph: Graph, cursor: str | None, backwards: bool = False) -> Iterable[int]:
    (serial,) = parse_cursor(cursor, 1)
    if backwards:
        return reversed(range(bisect_left(graph.serials, serial) if cursor else len(graph.ids)))
    return range(bisect_right(graph.serials, serial), len(graph.ids))


def _page(
    graph: Graph, slots: Iterable[int], look: Callable[[int], tuple[T | None, int]], limit: int
) -> Listing[T]:
    """Returns one page. `look` gives a slot's item or None, and the number of bytes it read."""
    items: list[T] = []
    spent = last = 0
    for slot in slots:
        if len(items) >= limit or spent > SLICE_BYTES:
            return Listing(items, str(graph.serials[last]))
        item, size = look(last := slot)
        spent += _ITEM_BYTES + size if size else _SKIPPED_BYTES
        if item is not None:
            items.append(item)
    return Listing(items, None)
