"""How intent lies in a graph.

    @intent/<uuid>            a node's meaning; an edge between two of these is an intent edge
    @intent/attempt/<uuid>    a task's latest claim
    @intent/proposal/<uuid>   a change that waits for approval, or did
    @intent/receipt/<number>  a signed decision

These ids mean something only in a graph with the mark `HOLDS_INTENT`. A graph gets the mark only
while it has none of them, and from then on only intent operations write them.
"""

from datetime import datetime
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from ....shared import properties
from ....shared.contracts.events import PutEdge, PutNode
from ....shared.contracts.intent_records import (
    PREFIX,
    Attempt,
    EdgeType,
    IntentEdge,
    IntentNode,
    Proposal,
    Receipt,
)
from ....shared.errors import InvalidRequest, LimitExceeded, NotFound
from ....shared.limits import MAX_INTENT_BYTES
from ...graph.model import Graph

Stored = IntentNode | Attempt | Proposal | Receipt
S = TypeVar("S", IntentNode, Attempt, Proposal, Receipt)

HOLDS_INTENT = "intent"
"""Its value is the version of the graph's first intent write."""

PREFIXES: dict[type[Stored], str] = {
    IntentNode: PREFIX,
    Attempt: f"{PREFIX}attempt/",
    Proposal: f"{PREFIX}proposal/",
    Receipt: f"{PREFIX}receipt/",
}


class _EdgeProperties(Struct, gc=False):
    type: EdgeType
    edge_id: str
    metadata: Any
    created_at: datetime


decode = msgspec.msgpack.Decoder(Stored).decode
_decode_edge = msgspec.msgpack.Decoder(_EdgeProperties).decode


def id_of(kind: type[Stored], name: str | int) -> str:
    return f"{PREFIXES[kind]}{name}"


def bare(id: str) -> str:
    return id.rpartition("/")[2]


def read(graph: Graph, kind: type[S], name: str | int) -> S | None:
    packed = graph.get(id_of(kind, name)) if HOLDS_INTENT in graph.marks else None
    record = None if packed is None else decode(packed)
    return record if isinstance(record, kind) else None  # "receipt/1" names no node


def read_node(graph: Graph, node_id: str) -> IntentNode:
    if node := read(graph, IntentNode, node_id):
        return node
    raise NotFound(f"intent node {node_id!r} not found: check its id and its graph")


def unopened(graph: Graph, id: str) -> Any:
    """A record for a reply, which copies it as it is."""
    return msgspec.Raw(graph.packed[graph.slots[id]])


def id_for(record: Stored) -> str:
    match record:
        case Proposal():
            return id_of(Proposal, record.proposal_id)
        case Receipt():
            return id_of(Receipt, record.number)
    return id_of(type(record), record.node_id)


def put(record: Stored) -> PutNode:
    return PutNode(id_for(record), properties.pack(record))


def ends_of(edge: IntentEdge) -> tuple[str, str]:
    return PREFIX + edge.from_node_id, PREFIX + edge.to_node_id


def put_edge(edge: IntentEdge) -> PutEdge:
    fields = _EdgeProperties(edge.edge_type, edge.edge_id, edge.metadata, edge.created_at)
    return PutEdge(*ends_of(edge), properties.pack(fields))


def edge_from(source: str, target: str, packed: bytes) -> IntentEdge:
    it = _decode_edge(packed)
    return IntentEdge(it.edge_id, bare(source), bare(target), it.type, it.metadata, it.created_at)


def check_content(record: Struct, free_form: object = None) -> None:
    """Refuse a record that is too large or deep, or whose `free_form` part is not JSON."""
    packed = properties.pack(record)
    if len(packed) > MAX_INTENT_BYTES:
        raise LimitExceeded(
            f"a record of {len(packed)} bytes is past the intent graph's limit of"
            f" {MAX_INTENT_BYTES}: cite the bulk as a source instead"
        )
    properties.check(packed)
    try:
        is_json = msgspec.json.decode(msgspec.json.encode(free_form)) == free_form
    except TypeError:
        is_json = False
    if not is_json:
        raise InvalidRequest(
            "attributes and metadata must be JSON: no bytes, times, NaN or keys other than text"
        )
