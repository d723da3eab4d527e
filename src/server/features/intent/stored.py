"""How a board is stored in its graph.

    @intent/<id>                a goal, task or other node; edges between these are the board's
    @intent/attempt/<id>        a task's latest claim
    @intent/note/<id>:<number>  a note on a node
    @intent/proposal/<id>       a change that waits for approval, or did
    @intent/receipt/<number>    a signed decision

A heartbeat must not grow the log, so it overwrites a metadata entry with the new expiry.

These ids have a meaning only in a graph with the metadata key `HOLDS_INTENT`. A graph gets that key
only while it has no such ids, and from then on only intent operations may write them.
"""

import random
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ....shared import properties
from ....shared.contracts.events import PutEdge, PutNode
from ....shared.contracts.intent_records import (
    MAX_INTENT_BYTES,
    PREFIX,
    Attempt,
    EdgeType,
    IntentEdge,
    IntentNode,
    Proposal,
    Receipt,
    TaskNote,
)
from ....shared.errors import InvalidRequest, LimitExceeded, NotFound
from ...graph.model import Graph
from ..sessions.stored import session_of

Stored = IntentNode | Attempt | TaskNote | Proposal | Receipt
S = TypeVar("S", IntentNode, Attempt, Proposal, Receipt)

HOLDS_INTENT = "intent"
"""The metadata key of a graph that has a board. Its value is the version of the first intent
write."""

HAD_AUTHORITY = "authority/"
"""With an agent's id after it, the metadata key that says it has changed the board with
authority."""

PREFIXES: dict[type[Stored], str] = {
    IntentNode: PREFIX,
    Attempt: f"{PREFIX}attempt/",
    TaskNote: f"{PREFIX}note/",
    Proposal: f"{PREFIX}proposal/",
    Receipt: f"{PREFIX}receipt/",
}

# Letters and digits that are easily confused, such as l and 1, are left out.
_ID_LETTERS = "23456789abcdefghjkmnpqrstuvwxyz"
_ID_LENGTH = 7


class _Typed(Struct, gc=False):
    type: EdgeType


class _EdgeProperties(_Typed, gc=False):
    edge_id: str
    metadata: Any
    created_at: datetime


decode = msgspec.msgpack.Decoder(Stored).decode
_decode_type = msgspec.msgpack.Decoder(_Typed).decode
_decode_edge = msgspec.msgpack.Decoder(_EdgeProperties).decode


def id_of(kind: type[Stored], name: str | int) -> str:
    return f"{PREFIXES[kind]}{name}"


def note_id(node_id: str, number: int) -> str:
    return id_of(TaskNote, f"{node_id}:{number}")


def new_id(graph: Graph, kind: str) -> str:
    """Return an unused id that is short enough for a model to copy, such as `t-7k3f9qa`."""
    while True:
        id = f"{kind[0]}-{''.join(random.choices(_ID_LETTERS, k=_ID_LENGTH))}"
        if not is_taken(graph, id):
            return id


def is_taken(graph: Graph, id: str) -> bool:
    """Whether a node or a proposal has this id. A proposed node and its proposal share one."""
    return id_of(IntentNode, id) in graph.slots or id_of(Proposal, id) in graph.slots


def bare(id: str) -> str:
    return id.rpartition("/")[2]


def read(graph: Graph, kind: type[S], name: str | int) -> S | None:
    packed = graph.get(id_of(kind, name)) if HOLDS_INTENT in graph.metadata else None
    record = None if packed is None else decode(packed)
    return record if isinstance(record, kind) else None  # "receipt/1" names no node


def read_node(graph: Graph, node_id: str) -> IntentNode:
    if node := read(graph, IntentNode, node_id):
        return node
    raise NotFound(f"intent node {node_id!r} not found: check its id and its graph")


def read_proposal(graph: Graph, proposal_id: str) -> Proposal:
    if proposal := read(graph, Proposal, proposal_id):
        return proposal
    raise NotFound(f"proposal {proposal_id!r} not found: list the proposals")


def lease_key(node_id: str) -> str:
    """Return the metadata key of a task's latest heartbeat.

    It is a hash of the id, because a purge does not reach overwritten metadata.
    """
    return f"lease/{sha256(node_id.encode()).hexdigest()[:32]}"


def extended(graph: Graph, attempt: Attempt) -> Attempt:
    """Return the attempt with the expiry of its latest heartbeat, or of its holder's session."""
    if attempt.state == "leased" and (session := session_of(graph, attempt.holder)):
        return replace(attempt, expires_at=datetime.fromtimestamp(session.alive_until, UTC))
    fence, expiry = graph.metadata.get(lease_key(attempt.node_id), (None, 0))
    if (fence, "leased") != (attempt.fence, attempt.state):
        return attempt
    return replace(attempt, expires_at=datetime.fromtimestamp(expiry, UTC), last_action="heartbeat")


def held_attempt(graph: Graph, node_id: str, now: datetime) -> Attempt | None:
    """Return an active task's claim if its lease still runs or its report awaits verifiers."""
    attempt = read(graph, Attempt, node_id)
    if attempt is None or read_node(graph, node_id).status != "active":
        return None
    is_leased = attempt.state == "leased" and extended(graph, attempt).expires_at > now
    return attempt if is_leased or attempt.state == "reported" else None


def unopened(graph: Graph, id: str) -> Any:
    """Return a record's packed bytes, which a reply copies without decoding them."""
    return msgspec.Raw(graph.packed[graph.slots[id]])


def id_for(record: Stored) -> str:
    match record:
        case Proposal():
            return id_of(Proposal, record.proposal_id)
        case TaskNote():
            return note_id(record.node_id, record.number)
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


def edge_type(packed: bytes) -> str:
    return _decode_type(packed).type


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
