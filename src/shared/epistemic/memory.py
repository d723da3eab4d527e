"""epistemic-graph's "Memory" calls that the wire adapter and the engine both offer."""

from collections import Counter
from collections.abc import Awaitable, Callable
from math import ceil
from typing import Any, Protocol, TypeVar

from ..contracts.algorithms import GetSubgraph
from ..contracts.base import Request
from ..contracts.forgetting import Forgotten
from ..contracts.graphs import CountEdges, CountNodes, HasNode, ListNodes
from ..contracts.search import MAX_CONTEXT_DEPTH, MAX_CONTEXT_ITEMS, Gather, Query
from ..properties import Properties, pack
from . import ledger

T = TypeVar("T")

DEFAULT_VIEW_TOKENS = 4096
EMBEDDING = "embedding"
"""The property in which epistemic-graph looks for the vectors of similarity edges."""

_BYTES_PER_TOKEN = 4  # a view holds no text for a tokenizer to count


class SendRequest(Protocol):
    """Sends an operation to the daemon and returns its result."""

    def __call__(self, request: Request[T], /) -> Awaitable[T]: ...


def pruned(report: Forgotten) -> dict[str, int]:
    """Return a prune's counts. As in epistemic-graph, removed nodes also count as archived."""
    return {
        "nodes_removed": report.nodes_removed,
        "nodes_archived": report.nodes_removed,
        "edges_removed": report.edges_detached,
    }


async def context_view(
    send: SendRequest, graph: str, root: str, max_tokens: int, shown: Callable[[Properties], object]
) -> dict[str, Any]:
    """Return the nodes nearest to `root` that fit in `max_tokens`, and the edges among them.

    `shown` converts each edge's properties to the form that the caller's protocol uses.
    """
    if not await send(HasNode(graph, root)):
        return {"agent_id": root, "nodes": [], "edges": [], "budget_used": 0, "budget_max": 0}
    request = Gather([graph], Query(), [(graph, root)], MAX_CONTEXT_DEPTH, MAX_CONTEXT_ITEMS)
    sizes = Counter[str]()  # in the ranking's order; a long node comes in several parts
    for item in (await send(request)).items:
        if item.target is None:
            sizes[item.id] += len(pack(item.properties))
    ids, used = [], 0
    for id, size in sizes.items():
        tokens = ceil(size / _BYTES_PER_TOKEN)
        if used + tokens > max_tokens:
            break
        ids.append(id)
        used += tokens
    edges = (await send(GetSubgraph(graph, ids))).edges
    return {
        "agent_id": root,
        "nodes": ids,
        "edges": [(edge.source, edge.target, shown(edge.properties)) for edge in edges],
        "budget_used": used,
        "budget_max": max_tokens,
    }


async def metrics(send: SendRequest, graph: str) -> dict[str, int]:
    nodes = await send(CountNodes(graph))
    archived = await _count_in_state(send, graph, "archived")
    compacted = await _count_in_state(send, graph, "compacted")
    return {
        "node_count": nodes,
        "edge_count": await send(CountEdges(graph)),
        "active_nodes": nodes - archived - compacted,
        "archived_nodes": archived,
        "compacted_nodes": compacted,
        "last_prune_removed": 0,  # epistemic-graph never sets it either
        "total_mutations": len(await ledger.read(send, graph)),
    }


async def _count_in_state(send: SendRequest, graph: str, state: str) -> int:
    where, count, cursor = pack({"lifecycle_state": state}), 0, None
    while True:
        page = await send(ListNodes(graph, where, cursor=cursor))
        count, cursor = count + len(page.items), page.cursor
        if cursor is None:
            return count
