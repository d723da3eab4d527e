"""Keeps every other kind of write away from a graph's intent.

It looks at final changes, so it does not matter which operation or protocol they came by. Plain
nodes may still have edges to intent nodes: the board does not see those.
"""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...shared.contracts.events import Change, Clear, DropEdge, DropNode, Mark, PutEdge, PutNode
from ...shared.contracts.intent import IntentWrite
from ...shared.contracts.intent_records import PREFIX, Attempt, Proposal
from ...shared.errors import Conflict
from ...shared.limits import SLICE_ITEMS
from ..graph.model import Graph
from ..waiting import patiently
from .board import Board
from .ordering import Steps
from .roles import require_authority
from .stored import HOLDS_INTENT, PREFIXES, bare, id_of, read

if TYPE_CHECKING:
    from ..call import Call

_DELETION = Mark(HOLDS_INTENT, None, True)


def check_changes(call: "Call", changes: Sequence[Change]) -> None:
    """For a graph that holds intent, before anything is applied."""
    if isinstance(call.request, IntentWrite):
        return
    for change in changes:
        if isinstance(change, PutNode | DropNode):
            if change.id.startswith(PREFIX):
                raise _gated(f"node {change.id!r}")
        elif isinstance(change, PutEdge | DropEdge):
            if change.source.startswith(PREFIX) and change.target.startswith(PREFIX):
                raise _gated(f"edge {change.source!r} -> {change.target!r}")
        elif isinstance(change, Clear):
            if _DELETION not in changes:
                raise Conflict(
                    f"graph {call.request.graph!r} holds intent, so it cannot be cleared:"
                    " deprecate its nodes, or delete it"
                )
            require_authority(call, "delete the intent")
            call.resident.derived.pop(Board, None)


def check_no_look_alikes(graph: Graph) -> Steps[None]:
    """Before a graph's first intent write, until which nothing was guarded."""
    for id in graph.slots:
        if id.startswith(PREFIX):
            raise Conflict(
                f"node {id!r} did not pass the policy gate: remove every node whose id starts"
                f" with {PREFIX!r} before this graph takes intent"
            )
        yield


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


def _gated(what: str) -> Conflict:
    return Conflict(f"{what} belongs to the intent graph: change it with the intent operations")
