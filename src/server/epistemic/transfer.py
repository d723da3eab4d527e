"""The methods that move a whole graph: snapshots, Reconcile and the ledger."""

import asyncio
import logging
from collections.abc import Iterator
from itertools import chain

import msgspec

from ...shared.contracts import graphs as ops
from ...shared.contracts.events import Clear, Edit, PutEdge, PutNode, PutVector
from ...shared.contracts.reconcile import ClearLedger, Reconcile
from ...shared.contracts.records import Edge, Node
from ...shared.epistemic import ledger
from ...shared.epistemic.graph_json import read_graph
from ...shared.epistemic.snapshot import Snapshot, decode_snapshot, encode_snapshot
from ...shared.errors import InvalidRequest
from ...shared.limits import KIB
from ...shared.properties import pack
from ...shared.vectors import pack_vector, unpack_vector
from ...shared.wire import outline
from ...shared.wire.framing import MALFORMED
from .client import LocalClient
from .shapes import bytes_of
from .table import NIL, composite, direct, ok

logger = logging.getLogger(__name__)

_CHUNK_BYTES = 64 * KIB


@composite("ToMsgpack")
async def to_msgpack(client: LocalClient) -> object:
    graph = client.graph
    async with client.frozen(graph):
        nodes = [node async for node in client.items(ops.ListNodes(graph))]
        edges = [edge async for edge in client.items(ops.ListEdges(graph))]
        vectors = {
            v.id: unpack_vector(v.vector) async for v in client.items(ops.ListVectors(graph))
        }
        lines = await ledger.read(client.call, graph)
    return await asyncio.to_thread(
        lambda: _byte_values(encode_snapshot(nodes, edges, vectors, lines))
    )


@composite("FromMsgpack")
async def from_msgpack(client: LocalClient, msgpack: msgspec.Raw) -> object:
    snapshot = await _snapshot_in(msgpack)
    await client.apply(chain([Clear()], edits_of(snapshot, client.graph)))
    return "ok"


@composite("Reconcile", on_graph=False)
async def reconcile(
    client: LocalClient, graph_name: str, json_str: str | None = None, msgpack: msgspec.Raw = NIL
) -> object:
    """Make a graph equal to the given one.

    epistemic-graph's client sends `json_str` while its daemon expects `msgpack`, so both are
    accepted.
    """
    if json_str is not None and msgpack == NIL:
        wanted: Iterator[Edit] = map(_put, read_graph(json_str))
    elif msgpack != NIL and json_str is None:
        snapshot = await _snapshot_in(msgpack)
        wanted = _puts(snapshot)
    else:
        raise InvalidRequest("Reconcile takes either json_str or msgpack")
    batch = await client.stage(graph_name, wanted)
    await client.call(Reconcile(graph_name, batch.edits, False, batch.upload, batch.parts))
    await client.call(ops.CreateGraph(graph_name))  # an empty one needed no write
    return "reconciled"


@composite("GetLedger")
async def get_ledger(client: LocalClient) -> object:
    return await ledger.read(client.call, client.graph)


@direct("ClearLedger", ok)
def clear_ledger(graph: str) -> ClearLedger:
    return ClearLedger(graph)


@composite("ApplyLedger")
async def apply_ledger(client: LocalClient, transactions: msgspec.Raw) -> object:
    await client.apply(ledger.edits_of(_lines(transactions)))
    return "ok"


def edits_of(snapshot: Snapshot, graph: str) -> Iterator[Edit]:
    """Yield the edits that create a snapshot's nodes, edges and vectors."""
    unused = dict(snapshot.embeddings)  # epistemic-graph keeps those of removed nodes too
    yield from _puts(snapshot)
    for node in snapshot.nodes:
        if node.id in unused:
            yield PutVector(node.id, pack_vector(unused.pop(node.id)))
    if unused:
        logger.warning("%r: embeddings left out, as they have no node: %d", graph, len(unused))


async def _snapshot_in(blob: msgspec.Raw) -> Snapshot:
    return await asyncio.to_thread(decode_snapshot, await bytes_of(blob), in_steps=True)


def _lines(packed: msgspec.Raw) -> Iterator[str]:
    try:
        yield from map(msgspec.msgpack.Decoder(str).decode, outline.items(packed))
    except MALFORMED as error:
        raise InvalidRequest(f"the transactions must be a list of lines: {error}") from None


def _puts(snapshot: Snapshot) -> Iterator[Edit]:
    return chain(map(_put, snapshot.nodes), map(_put, snapshot.edges))


def _put(item: Node | Edge) -> Edit:
    if isinstance(item, Node):
        return PutNode(item.id, pack(item.properties))
    return PutEdge(item.source, item.target, pack(item.properties), item.key)


def _byte_values(data: bytes) -> msgspec.Raw:
    """Encode bytes as a list of numbers, in chunks to save memory."""
    body = bytearray()
    for start in range(0, len(data), _CHUNK_BYTES):
        chunk = data[start : start + _CHUNK_BYTES]
        header = len(pack([0] * len(chunk))) - len(chunk)
        body += pack(list(chunk))[header:]
    return outline.array_of(len(data), body)
