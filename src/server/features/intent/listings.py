"""Reading records, one or a page at a time."""

from collections.abc import Iterable
from itertools import count, takewhile
from typing import Any

from sortedcontainers import SortedSet

from ....shared.contracts import intent as ops
from ....shared.contracts.intent_records import PREFIX, Attempt, IntentNode, Proposal, Receipt
from ....shared.contracts.records import Listing
from ....shared.properties import pack
from ...graph.listing import page_of_nodes, parse_cursor
from ...graph.model import Graph
from ...graph.paging import Page
from ...runtime.call import Call, handler
from . import stored
from .board import board_of
from .feature import Intent
from .writer import agent_called


@handler
def get(call: Call, request: ops.GetIntent) -> IntentNode:
    return stored.read_node(call.graph, request.node_id)


@handler
def get_attempt(call: Call, request: ops.GetAttempt) -> Attempt | None:
    stored.read_node(call.graph, request.node_id)
    return board_of(call).attempt(request.node_id)


@handler
def find(call: Call, request: ops.FindIntents) -> Listing[IntentNode]:
    if stored.HOLDS_INTENT not in call.graph.metadata:
        return Listing([], None)
    given = {name: getattr(request, name) for name in ("node_type", "owner", "status", "key")}
    given["owner"] = request.owner and agent_called(call, request.owner)
    where = {name: value for name, value in given.items() if value is not None}
    where["record"] = IntentNode.__struct_config__.tag
    page = page_of_nodes(call.graph, pack(where), request.limit, request.cursor)
    ids = (node.id for node in page.items if node.id.startswith(PREFIX))
    return Listing([stored.unopened(call.graph, id) for id in ids], page.cursor)


@handler
def get_proposal(call: Call, request: ops.GetProposal) -> Proposal:
    return stored.read_proposal(call.graph, request.proposal_id)


@handler
def list_proposals(call: Call, request: ops.ListProposals) -> Listing[Proposal]:
    board = board_of(call)
    queue = board.decided if request.decided else board.proposals
    return _page_of(call.graph, queue, request.limit, request.cursor)


@handler
def list_reports(call: Call, request: ops.ListReports) -> Listing[Attempt]:
    return _page_of(call.graph, board_of(call).reports, request.limit, request.cursor)


@handler
def list_receipts(call: Call, request: ops.ListReceipts) -> Listing[Receipt]:
    graph, (after,) = call.graph, parse_cursor(request.cursor, 1)
    if stored.HOLDS_INTENT not in graph.metadata:
        return Listing([], None)
    ids = (stored.id_of(Receipt, number) for number in count(after + 1))
    page = first_records(graph, takewhile(graph.slots.__contains__, ids), request.limit)
    last = after + len(page)
    return Listing(page, str(last) if stored.id_of(Receipt, last + 1) in graph.slots else None)


@handler
def get_receipt_key(call: Call, request: ops.GetReceiptKey) -> str:
    return call.feature(Intent).signer.public_key


def first_records(graph: Graph, ids: Iterable[str], limit: int) -> list[Any]:
    """Return the stored records of as many of the ids as fit on one page."""
    page = Page[Any](limit)
    for id in ids:
        record = stored.unopened(graph, id)
        page.add(record, len(record))
        if page.is_full:
            break
    return page.items


def _page_of(
    graph: Graph, queue: "SortedSet[tuple[int, str]]", limit: int, cursor: str | None
) -> Listing[Any]:
    (after,) = parse_cursor(cursor, 1)
    start = queue.bisect_left((after + 1, ""))
    page = first_records(graph, (id for _, id in queue.islice(start)), limit)
    end = start + len(page)
    return Listing(page, str(queue[end - 1][0]) if end < len(queue) else None)
