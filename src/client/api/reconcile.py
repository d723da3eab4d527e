"""Keeping a graph in step with another store: Reconcile and the ledger."""

from collections.abc import Iterable, Mapping

from ...shared.contracts import reconcile as ops
from ...shared.contracts.events import Edit, PutEdge, PutNode
from ...shared.contracts.graphs import ApplyBatch
from ...shared.contracts.records import Edge, Node, Written
from ...shared.epistemic import ledger
from ...shared.errors import InvalidRequest
from .batch import Given, packed, stage
from .elements import GraphHandle
from .modes import Mode, either

GivenNode = Node | str | tuple[str, Given]
GivenEdge = Edge | tuple[str, str] | tuple[str, str, Given]


class Reconciling(GraphHandle[Mode]):
    @either
    async def reconcile(
        self,
        nodes: Mapping[str, Given] | Iterable[GivenNode],
        edges: Iterable[GivenEdge] = (),
        *,
        dry_run: bool = False,
        cause: str | None = None,
    ) -> ops.Reconciled:
        """Make the graph hold just these nodes and edges, all or nothing, and report what changed.

        Only the difference is written, and the order of properties is ignored. With `dry_run`,
        nothing is written.
        """
        # A string would be read as one node for each letter, and every other node would be removed.
        if isinstance(nodes, str):
            raise InvalidRequest(f"`nodes` is a list or a map of nodes, unlike {nodes!r:.80}")
        wanted: list[Edit] = [
            *map(_put_node, nodes.items() if isinstance(nodes, Mapping) else nodes),
            *map(_put_edge, edges),
        ]
        upload, parts, last = await stage(self._link, self.name, wanted)
        return await self._link.call(ops.Reconcile(self.name, last, dry_run, upload, parts), cause)

    @either
    async def ledger(self) -> list[str]:
        """Return a line for each change to a node or edge since the ledger or graph was cleared."""
        return await ledger.read(self._link.call, self.name)

    @either
    async def clear_ledger(self, *, cause: str | None = None) -> Written:
        """Start the ledger afresh from here. The graph and its history stay."""
        return await self._link.call(ops.ClearLedger(self.name), cause)

    @either
    async def apply_ledger(self, lines: Iterable[str], *, cause: str | None = None) -> Written:
        """Replay the lines of a ledger on this graph, all or nothing."""
        upload, parts, last = await stage(self._link, self.name, list(ledger.edits_of(lines)))
        return await self._link.call(ApplyBatch(self.name, last, None, upload, parts), cause)


def _put_node(node: GivenNode) -> PutNode:
    match node:
        case Node(id, properties):
            return PutNode(id, packed(properties))
        case (id, given):
            return PutNode(id, packed(given))
        case str():
            return PutNode(node, packed(None))
    raise InvalidRequest(f"a node is a Node, an id or (id, properties), unlike {node!r:.80}")


def _put_edge(edge: GivenEdge) -> PutEdge:
    match edge:
        case Edge(source, target, properties, key):
            return PutEdge(source, target, packed(properties), key)
        case (source, target, given):
            return PutEdge(source, target, packed(given))
        case (source, target):
            return PutEdge(source, target, packed(None))
    raise InvalidRequest(
        f"an edge is an Edge or (source, target[, properties]), unlike {edge!r:.80}"
    )
