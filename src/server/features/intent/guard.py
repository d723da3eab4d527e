"""What a purge of a graph's intent must respect. `reserved.py` guards the rest."""

import asyncio
from typing import TYPE_CHECKING

from ....shared.contracts.intent_records import PREFIX, Attempt, Proposal
from ....shared.errors import Conflict
from ....shared.limits import SLICE_ITEMS
from ...concurrency.waiting import patiently
from ...graph.model import Graph
from ...runtime.roles import require_authority
from .board import Board
from .stored import HOLDS_INTENT, PREFIXES, bare, id_of, read

if TYPE_CHECKING:
    from ...runtime.call import Call


async def widen_purge(call: "Call", nodes: set[str] | None) -> set[str] | None:
    """What a purge of `nodes`, or of everything, must erase. The graph must be frozen."""
    graph = call.graph
    reserved = [id for id in nodes or () if id.startswith(PREFIX)]
    if HOLDS_INTENT not in graph.marks or (nodes is not None and not reserved):
        return nodes
    await patiently(lambda: require_authority(call, "purge intent"))
    for id in reserved:
        if id != PREFIX + bare(id):
            raise Conflict(
                f"{id!r} cannot be purged alone: an attempt or a proposal goes with its node,"
                " and a receipt holds nothing to erase"
            )
    call.resident.derived.pop(Board, None)
    if nodes is None:
        return None
    node_ids = set(map(bare, reserved))
    widened = nodes | {id_of(Attempt, node_id) for node_id in node_ids}
    for slot, id in enumerate(graph.ids):
        if id.startswith(PREFIXES[Proposal]) and node_ids & _subjects(graph, id):
            widened.add(id)
        if slot % (SLICE_ITEMS // 4) == 0:
            await asyncio.sleep(0)
    return widened


def _subjects(graph: Graph, id: str) -> set[str]:
    proposal = read(graph, Proposal, bare(id))
    assert proposal
    return {proposal.node_id, proposal.edge.to_node_id} if proposal.edge else {proposal.node_id}
