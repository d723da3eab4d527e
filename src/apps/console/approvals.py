"""What waits for a ruling, in every graph that the caller may read."""

import asyncio
from contextlib import suppress

from msgspec import Struct

from ...shared.contracts import intent as ops
from ...shared.contracts.intent_records import IntentNode, Proposal
from ...shared.contracts.taxonomy import ListPending
from ...shared.contracts.taxonomy_records import PendingClassification
from ...shared.errors import NotFound
from ..http.endpoints import endpoint
from ..http.pool import Caller
from .pages import API
from .scan import Findings, Survey, survey


class Waiting(Struct):
    graph: str
    proposal: Proposal
    nodes: list[IntentNode | None]
    """The node that it concerns, or the two ends of its edge. None has been purged."""


@endpoint("POST", API + "proposals", slow=True)
async def proposals(caller: Caller, body: Survey) -> Findings[Waiting]:
    """The changes that wait for approval, by graph and then oldest first."""
    call = caller.router.call

    async def find(graph: str, id: str) -> IntentNode | None:
        with suppress(NotFound):
            return await call(ops.GetIntent(graph, id))
        return None

    async def describe(waiting: Waiting) -> None:
        edge = waiting.proposal.edge
        ids = [edge.from_node_id, edge.to_node_id] if edge else [waiting.proposal.node_id]
        waiting.nodes = [await find(waiting.graph, id) for id in ids]

    async def ask(graph: str) -> list[Waiting]:
        page = await call(ops.ListProposals(graph, limit=body.limit))
        return [Waiting(graph, proposal, []) for proposal in page.items]

    found = await survey(caller, body, ask)
    await asyncio.gather(*map(describe, found.items))
    return found


class Unreviewed(Struct):
    graph: str
    pending: PendingClassification


@endpoint("POST", API + "classifications", slow=True)
async def classifications(caller: Caller, body: Survey) -> Findings[Unreviewed]:
    """The classifications that wait for review, by graph and then oldest first."""

    async def ask(graph: str) -> list[Unreviewed]:
        page = await caller.router.call(ListPending(graph, limit=body.limit))
        return [Unreviewed(graph, pending) for pending in page.items]

    return await survey(caller, body, ask)
