"""epistemic-graph's snapshot of one graph: its ToMsgpack result and its checkpoint files.

As version 0.27.0 writes it:
- The snapshot is one MessagePack map. Properties are nested in it as lists of byte values.
- Those bytes are MessagePack, or JSON if BatchUpdate wrote them, or empty.
- One (source, target, type) may occur several times, oldest first.

Each node and edge is coded by a call of its own, so a thread that does this holds the GIL briefly.
"""

import reprlib
from collections.abc import Iterable, Mapping, Sequence

import msgspec

from ..contracts.records import Edge, Node
from ..errors import InvalidRequest
from ..limits import MAX_NAME_CHARS
from ..properties import EMPTY, Properties, unpack
from ..wire import outline
from ..wire.framing import MALFORMED

_NIL = b"\xc0"
_KEY = "epigraph:key"  # carries an edge's key, as the format has no field for one

Blob = bytes | list[int]
"""Bytes as epistemic-graph sends and stores them."""


class Snapshot(msgspec.Struct):
    nodes: list[Node]
    edges: list[Edge]
    embeddings: dict[str, list[float]]
    ledger: list[str]
    superseded_edges: int
    """How many edges were dropped for a later one with the same source, target and type."""


class _SemanticStore(msgspec.Struct):
    embeddings: dict[str, list[float]] = {}


class _Stored(msgspec.Struct):
    nodes: list[msgspec.Raw]
    edges: list[msgspec.Raw]
    ledger: list[str] = []
    semantic_store: _SemanticStore = msgspec.field(default_factory=_SemanticStore)


_encode = msgspec.msgpack.Encoder().encode
_decode_node = msgspec.msgpack.Decoder(tuple[str, Blob]).decode
_decode_edge = msgspec.msgpack.Decoder(tuple[str, str, Blob]).decode
_decode_line = msgspec.msgpack.Decoder(str).decode
_decode_vector = msgspec.msgpack.Decoder(list[float]).decode
_decode_json = msgspec.json.Decoder(Properties | None).decode


def packed_properties(blob: Blob) -> bytes:
    """Convert stored properties, which may be JSON or empty, to MessagePack. Raises `ValueError` if
    they are malformed.
    """
    data = bytes(blob)
    if data in (b"", _NIL):
        return EMPTY
    # No MessagePack map starts with an ASCII byte, and all JSON does.
    return _encode(_decode_json(data) or {}) if data[:1].isascii() else data


def decode_snapshot(data: bytes | bytearray, *, in_steps: bool = False) -> Snapshot:
    """Read a snapshot, keeping the last edge of each (source, target, type).

    `in_steps` is slower, and is for a thread beside an event loop: it never holds the GIL for long.
    """
    edges = {}
    try:
        stored = _open_in_steps(data) if in_steps else msgspec.msgpack.decode(data, type=_Stored)
        nodes = [Node(id, _unpack(blob, id)) for id, blob in map(_decode_node, stored.nodes)]
        for source, target, blob in map(_decode_edge, stored.edges):
            properties = _unpack(blob, source, target)
            key = str(properties.pop(_KEY, ""))[:MAX_NAME_CHARS]
            edge = Edge(source, target, properties, key)
            edges[source, target, properties.get("type") or "", key] = edge
    except MALFORMED as error:
        raise InvalidRequest(f"not an epistemic-graph snapshot: {error}") from None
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
        nodes=[_pack(node.properties, node.id) for node in nodes],
        edges=[
            _pack(
                edge.properties | ({_KEY: edge.key} if edge.key else {}), edge.source, edge.target
            )
            for edge in edges
        ],
        ledger=list(ledger),
        semantic_store=_SemanticStore(vectors),
    )
    return _encode(stored)


def _open_in_steps(data: bytes | bytearray) -> _Stored:
    parts = dict(outline.entries(data))
    for required in ("nodes", "edges"):
        if required not in parts:
            raise ValueError(f"it lacks the field `{required}`")
    store = dict(outline.entries(parts.get("semantic_store", EMPTY)))
    vectors = outline.entries(store.get("embeddings", EMPTY))
    return _Stored(
        nodes=list(outline.items(parts["nodes"])),
        edges=list(outline.items(parts["edges"])),
        ledger=[_decode_line(line) for line in outline.items(parts.get("ledger", _encode([])))],
        semantic_store=_SemanticStore({id: _decode_vector(vector) for id, vector in vectors}),
    )


def _pack(properties: Properties, *ids: str) -> msgspec.Raw:
    return msgspec.Raw(_encode((*ids, list(_encode(properties)))))


def _unpack(blob: Blob, *ids: str) -> Properties:
    try:
        properties = unpack(packed_properties(blob))
        if len(ids) > 1 and not isinstance(properties.get("type"), str | None):
            raise ValueError("an edge's 'type' must be a string")
    except MALFORMED as error:
        owner = " -> ".join(map(reprlib.repr, ids))
        raise InvalidRequest(f"the properties of {owner} are unreadable: {error}") from None
    return properties
