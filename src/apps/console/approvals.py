"""Lists what waits for a decision and what was decided, in every graph that the caller may read."""

import asyncio
from contextlib import suppress
from datetime import datetime

from msgspec import Struct

from ...shared.contracts import intent as ops
from ...shared.contracts.graphs import GetRights
from ...shared.contracts.intent_records import IntentNode, Proposal
from ...shared.contracts.taxonomy import ListPending, ReadLedger
from ...shared.contracts.taxonomy_records import LedgerEntry, PendingClassification
from ...shared.errors import NotFound
from ..http.endpoints import endpoint
from ..http.pool import Caller
from .boards import find_node, has_board
from .pages import API
from .scan import MAX_CARDS, Found, Scan, scan


class Waiting(Struct):
    graph: str
    proposal: Proposal
    may_decide: bool
    nodes: list[IntentNode | None] = []


@endpoint("POST", API + "proposals", slow=True)
async def proposals(caller: Caller, body: Scan) -> Found[Waiting]:
    """Lists the changes that wait for approval, by graph and then oldest first."""
    call = caller.router.call

    async def ask(graph: str) -> list[Waiting]:
        page = await call(ops.ListProposals(graph, limit=body.limit))
        may_decide = bool(page.items) and (await call(GetRights(graph))).decide
        return [Waiting(graph, proposal, may_decide) for proposal in page.items]

    found = await scan(caller, body, ask)
    await asyncio.gather(*(add_nodes(caller, it) for it in found.items))
    return found


class Unreviewed(Struct):
    graph: str
    pending: PendingClassification


@endpoint("POST", API + "classifications", slow=True)
async def classifications(caller: Caller, body: Scan) -> Found[Unreviewed]:
    """Lists the classifications that wait for review, by graph and then oldest first."""

    async def ask(graph: str) -> list[Unreviewed]:
        page = await caller.router.call(ListPending(graph, limit=body.limit))
        return [Unreviewed(graph, pending) for pending in page.items]

    return await scan(caller, body, ask)


class Decided(Struct):
    """A decided proposal or classification. Exactly one of `proposal` and `entry` is set."""

    graph: str
    time: datetime
    proposal: Proposal | None = None
    nodes: list[IntentNode | None] = []
    entry: LedgerEntry | None = None


@endpoint("POST", API + "decisions", slow=True)
async def decisions(caller: Caller, body: Scan) -> Found[Decided]:
    """Lists the proposals and classifications that someone has decided on, the latest first."""
    call = caller.router.call

    async def ask(graph: str) -> list[Decided]:
        decided = []
        if await has_board(caller, graph):
            page = await call(ops.ListProposals(graph, limit=body.limit, decided=True))
            decided += [Decided(graph, it.decided_at or it.created_at, it) for it in page.items]
        with suppress(NotFound):  # it has no taxonomy
            lines = await call(ReadLedger(graph, newest_first=True, limit=MAX_CARDS))
            decided += [Decided(graph, it.time, entry=it) for it in lines.items if it.reviewer]
        return decided

    found = await scan(caller, body, ask, lambda it: it.time)
    await asyncio.gather(*(add_nodes(caller, it) for it in found.items))
    return found


async def add_nodes(caller: Caller, item: Waiting | Decided) -> None:
    """Sets `item.nodes` to the node that a proposal concerns, and then the targets of its edges."""
    if proposal := item.proposal:
        edges = [proposal.edge] if proposal.edge else proposal.edges
        ids = [proposal.node_id, *(edge.to_node_id for edge in edges)]
        item.nodes = [await find_node(caller, item.graph, id) for id in ids]
