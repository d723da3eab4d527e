"""Makes a graph equal to a given one, by writing only the difference.

A node that stays keeps its vector and, unless its properties differ, its version.
"""

from collections.abc import Iterable
from itertools import chain

from ....shared import properties
from ....shared.contracts import reconcile as ops
from ....shared.contracts.events import DropEdge, DropNode, Edit, PutEdge, PutNode
from ....shared.contracts.reconcile import MAX_LISTED_DIFFERENCES
from ....shared.contracts.records import Written
from ....shared.errors import InvalidRequest, NotFound
from ...concurrency.steps import Steps, finish
from ...graph.adjacency import keyed_edges
from ...graph.model import Graph
from ...graph.payloads import edge_type
from ...runtime.call import Call, handler
from ...runtime.long_calls import edit_in_slices
from .uploads import Uploads


@handler
async def reconcile(call: Call, request: ops.Reconcile) -> ops.Reconciled:
    with call.feature(Uploads).take(call, request.upload, request.parts) as staged:
        async with call.frozen() as graph:
            comparison = _Comparison(graph)
            await finish(comparison.run(chain(staged, request.edits)))
            if request.dry_run:
                return comparison.report(Written(graph.version, False))
            written = await edit_in_slices(
                call, comparison.edits, comparison.tally, with_parts=False
            )
            return comparison.report(written)


class _Comparison:
    def __init__(self, graph: Graph) -> None:
        self.edits: list[Edit] = []
        self._graph = graph
        self._nodes: dict[str, PutNode] = {}
        self._edges: dict[tuple[str, str, str, str], PutEdge] = {}
        self._node_tally, self._edge_tally = ops.Tally(), ops.Tally()
        self._differences: list[ops.Difference] = []

    def run(self, wanted: Iterable[Edit]) -> Steps[None]:
        yield from self._take(wanted)
        yield from self._compare_nodes()
        yield from self._compare_edges()

    def report(self, written: Written) -> ops.Reconciled:
        return ops.Reconciled(
            written.version, written.changed, self._node_tally, self._edge_tally, self._differences
        )

    def tally(self, version: int) -> ops.Reconciled:
        """Return the report without ids. This is the form that is stored for a resent request."""
        return ops.Reconciled(version, True, self._node_tally, self._edge_tally)

    def _take(self, wanted: Iterable[Edit]) -> Steps[None]:
        """Collect the wanted nodes and edges. A repeated one replaces the earlier, as in any
        write."""
        for item in wanted:
            if type(item) is PutNode:
                properties.check(item.packed)
                self._nodes[item.id] = item
            elif type(item) is PutEdge:
                self._edges[item.source, item.target, edge_type(item.packed), item.key] = item
            else:
                raise InvalidRequest("a graph to reconcile with holds only nodes and edges")
            yield

    def _compare_nodes(self) -> Steps[None]:
        for id in self._graph.slots:
            if id not in self._nodes:
                self.edits.append(DropNode(id))
                self._note(self._node_tally, "removed", (id,))
            yield
        for id, node in self._nodes.items():
            self._put(self._node_tally, (id,), node, self._graph.get(id))
            yield

    def _compare_edges(self) -> Steps[None]:
        ids, edges = self._graph.ids, self._graph.edges
        for source, slot in self._graph.slots.items():
            for end, link in zip(edges.targets[slot], edges.links_from(slot), strict=True):
                for type, edge_key, _ in keyed_edges(link):
                    if (key := (source, ids[end], type, edge_key)) not in self._edges:
                        self._note(self._edge_tally, "removed", key)
                        if source in self._nodes and ids[end] in self._nodes:
                            self.edits.append(DropEdge(*key))  # others go with their nodes
                    yield
            yield
        for key, edge in self._edges.items():
            source, target = key[:2]
            for id in (source, target):
                if id not in self._nodes:
                    raise NotFound(
                        f"node {id!r} not found among the given nodes,"
                        f" though the edge {source!r} -> {target!r} needs it"
                    )
            self._put(self._edge_tally, key, edge, self._graph.edge(*key))
            yield

    def _put(
        self, tally: ops.Tally, key: tuple[str, ...], item: PutNode | PutEdge, before: bytes | None
    ) -> None:
        if before is None or not _same(before, item.packed):
            self.edits.append(item)
            self._note(tally, "added" if before is None else "changed", key)

    def _note(self, tally: ops.Tally, action: ops.Action, key: tuple[str, ...]) -> None:
        setattr(tally, action, getattr(tally, action) + 1)
        if len(self._differences) < MAX_LISTED_DIFFERENCES:
            self._differences.append(ops.Difference(action, key if key[-1] else key[:3]))


def _same(one: bytes, other: bytes) -> bool:
    return one == other or _exact(properties.unpack(one)) == _exact(properties.unpack(other))


def _exact(value: object) -> object:
    """Return a form for comparing values, in which key order is ignored but 1, 1.0 and true
    differ."""
    if isinstance(value, dict):
        return {properties.pack(key): _exact(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_exact, value))
    return properties.pack(value)
