"""epistemic-graph's snapshot of one graph: its ToMsgpack result and its checkpoint files.

As version 0.27.0 writes it:
- The snapshot is one MessagePack map. Properties are nested in it as lists of byte values.
- Those bytes are MessagePack, or JSON if BatchUpdate wrote them, or empty.
- One (source, target, type) may occur several times, oldest first.
"""

import reprlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec

from .contracts.records import Edge, Node
from .errors import InvalidRequest

_MALFORMED = (msgspec.DecodeError, ValueError, RecursionError)
_Packed = bytes | list[int]


class Snapshot(msgspec.Struct):
    nodes: list[Node]
    edges: list[Edge]
    embeddings: dict[str, list[float]]
    ledger: list[str]
    superseded_edges: int
    """How many edges gave way to a later one with the same source, target and type."""


class _SemanticStore(msgspec.Struct):
    embeddings: dict[str, list[float]] = {}


class _Stored(msgspec.Struct):
    nodes: list[tuple[str, _Packed]]
    edges: list[tuple[str, str, _Packed]]
    ledger: list[str] = []
    semantic_store: _SemanticStore = msgspec.field(default_factory=_SemanticStore)


_decode_msgpack = msgspec.msgpack.Decoder(dict[str, Any] | None).decode
_decode_json = msgspec.json.Decoder(dict[str, Any] | None).decode


def decode_snapshot(data: bytes) -> Snapshot:
    """Read a snapshot, keeping the last edge of each (source, target, type)."""
    try:
        stored = msgspec.msgpack.decode(data, type=_Stored)
    except _MALFORMED as error:
        raise InvalidRequest(f"not an epistemic-graph snapshot: {error}") from None
    nodes = [Node(node_id, _unpack(packed, node_id)) for node_id, packed in stored.nodes]
    edges = {}
    for source, target, packed in stored.edges:
        properties = _unpack(packed, source, target)
        edges[source, target, properties.get("type")] = Edge(source, target, properties)
    return Snapshot(
        nodes=nodes,
        edges=list(edges.values()),
        embeddings=stored.semantic_store.embeddings,
        ledger=stored.ledger,
        superseded_edges=len(stored.edges) - len(edges),
    )


def encode_snapshot(
    nodes: Iterable[Node],
    edges: Iterable[Edge],
    embeddings: Mapping[str, Sequence[float]] | None = None,
    ledger: Iterable[str] = (),
) -> bytes:
    """Write a snapshot that epistemic-graph's FromMsgpack accepts."""
    vectors = {node_id: list(vector) for node_id, vector in (embeddings or {}).items()}
    stored = _Stored(
        nodes=[(node.id, _pack(node.properties)) for node in nodes],
        edges=[(edge.source, edge.target, _pack(edge.properties)) for edge in edges],
        ledger=list(ledger),
        semantic_store=_SemanticStore(vectors),
    )
    return msgspec.msgpack.encode(stored)


def _pack(properties: Mapping[str, Any]) -> list[int]:
    return list(msgspec.msgpack.encode(properties))


def _unpack(packed: _Packed, *ids: str) -> dict[str, Any]:
    if not packed:
        return {}
    try:
        data = bytes(packed)
        # No MessagePack map or nil starts with an ASCII byte, and all JSON does.
        properties = (_decode_json if data[:1].isascii() else _decode_msgpack)(data) or {}
        if not isinstance(properties.get("type", ""), str):
            raise ValueError("'type' must be a string")
    except _MALFORMED as error:
        owner = " -> ".join(map(reprlib.repr, ids))
        raise InvalidRequest(f"the properties of {owner} are unreadable: {error}") from None
    return properties
