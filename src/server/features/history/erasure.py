"""Purging: taking a node's or a graph's content out of every file.

1. Its checkpoint goes, which is harmless if the rest fails.
2. One commit redacts the events that held the content and adds the event that says so.
3. The copies that SQLite's write-ahead log and the search index keep go. The commit notes that
   this is owed, so it is finished after a crash too. PostgreSQL's own copies are out of reach.
"""

import asyncio
import logging
import os
from hashlib import sha256
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from ....shared.contracts import history as ops
from ....shared.contracts.events import (
    Change,
    Clear,
    DropEdge,
    DropNode,
    Mark,
    Purge,
    PutEdge,
    PutNode,
    PutVector,
)
from ....shared.contracts.records import Written
from ....shared.errors import EpigraphError, StorageError
from ....shared.limits import SLICE_BYTES
from ....shared.names import CHANNEL_KINDS, pages_prefix
from ...graph.payloads import PAYLOADS
from ...runtime.call import Call, handler
from ...store import chain
from ...store.store import Store
from ..channels.quotes import record_without
from ..intent.guard import widen_purge
from ..taxonomy.guard import widen_taxonomy_purge
from .touches import saved_name

if TYPE_CHECKING:
    from ...process.assembly import Shard

logger = logging.getLogger(__name__)

_SALT_BYTES = 16


class _Redaction:
    """A graph's log with some nodes, or with everything, taken out."""

    def __init__(self, graph: str, nodes: set[str] | None, pages: str) -> None:
        """`nodes` gains those that the log has ever had under the prefix `pages`."""
        self.rows: list[chain.Row] = []
        self.proofs = sha256()
        self._graph = graph
        self._nodes = nodes
        self._pages = pages
        self._version, self._head = 0, b""
        self._audit = chain.RedactionAudit()

    async def catch_up(self, store: Store) -> None:
        while segments := await store.segments(self._graph, self._version, SLICE_BYTES):
            for segment in segments:
                self._add(segment)
                await asyncio.sleep(0)

    def check(self) -> None:
        """The new proof must not vouch for what an intruder redacted."""
        self._audit.finish(self._graph)

    def take_out(self, stored: chain.Stored) -> chain.Stored:
        event = stored.event
        kept = [change for change in event.changes if not self._holds_content(change)]
        if len(kept) < len(event.changes) or (self._nodes is None and event.cause):
            stored = chain.redact(stored.hash, replace(event, changes=kept, cause=None, salt=0))
        self.proofs.update(stored.proof)
        return stored

    def _add(self, segment: chain.Segment) -> None:
        before = list(chain.after(segment, self._version, self._head))
        for stored in before:
            self._audit.add(stored)
        after = list(map(self.take_out, before))
        if any(old is not new for old, new in zip(before, after, strict=True)):
            self.rows.append((*segment[:3], chain.encode([stored.entry for stored in after])))
        self._version, self._head = segment.version, segment.head

    def _holds_content(self, change: Change) -> bool:
        if self._nodes is None:
            return not isinstance(change, Purge | Clear)
        if isinstance(change, PutEdge | DropEdge):
            return change.source in self._nodes or change.target in self._nodes
        if isinstance(change, PutNode) and change.id.startswith(self._pages):
            self._nodes.add(change.id)
        return isinstance(change, PutNode | PutVector | DropNode) and change.id in self._nodes


@handler
async def purge(call: Call, request: ops.PurgeContent) -> Written:
    shard, name = call.shard, request.graph
    # A checkpoint on its way to the disk could bring the content back. This also queues purges.
    async with shard.upkeep.checkpointing, call.frozen() as graph:
        nodes: set[str] | None = None
        restored: list[Change] = []
        if request.node is not None:
            nodes = {request.node}
            if call.resident.kind in CHANNEL_KINDS:
                quoting, restored = record_without(graph, request.node)
                nodes |= quoting
        nodes = await widen_taxonomy_purge(call, await widen_purge(call, nodes))
        redaction = _Redaction(name, nodes, pages_prefix(request.node or ""))
        await redaction.catch_up(shard.store)
        redaction.check()
        if changed := bool(redaction.rows):
            await shard.store.erase_snapshots([name, saved_name(name)])
            _write(call, redaction, nodes, restored, request.node)
        await shard.see_through(_finish(call, nodes, changed))
        return Written(graph.version, changed)


def _write(
    call: Call,
    redaction: _Redaction,
    nodes: set[str] | None,
    restored: list[Change],
    node: str | None,
) -> None:
    resident, graph = call.resident, call.graph
    salt = os.urandom(_SALT_BYTES)
    changes: list[Change] = []
    if nodes is None:
        changes += [Clear(), *(Mark(key, None, True) for key in graph.marks)]
    elif resident.write(call, [DropNode(id) for id in sorted(nodes)]):
        # Observers get this event whole. The log gets it redacted, as it names the node.
        dropping = chain.Stored(
            resident.uncommitted[-1], graph.head, msgspec.Raw(resident.unsent[-1])
        )
        resident.unsent[-1] = bytes(redaction.take_out(dropping).entry)
    node_hash = b"" if node is None else sha256(salt + node.encode()).digest()
    changes += [*restored, Purge(node_hash, salt, redaction.proofs.digest())]
    graph.apply(changes)
    resident.seal(call, changes, existed=True)  # a purge creates no graph
    resident.recent = None
    call.shard.journal.enlist_purge(resident, redaction.rows)


async def _finish(call: Call, nodes: set[str] | None, changed: bool) -> None:
    shard, resident = call.shard, call.resident
    await shard.journal.settled()
    if shard.library.peek(resident.name) is not resident and resident.uncommitted:
        raise shard.journal.failure or StorageError("the purge could not be written")
    try:
        if changed:
            await _scrub(shard, resident.name, nodes)
        elif resident.name in await shard.store.unfinished_purges():
            await _scrub(shard, resident.name, None)
    except EpigraphError as error:
        raise StorageError(
            f"the purge is recorded, but copies remain, so run it again: {error}"
        ) from None


async def _scrub(shard: "Shard", graph: str, nodes: set[str] | None) -> None:
    shard.pasts.forget()
    shard.touches.forget(graph)
    PAYLOADS.clear()
    await shard.search.erase(graph, nodes)
    await shard.store.finish_purge(graph)


async def forget_graph(shard: "Shard", name: str) -> None:
    """Leave nothing of a graph here, not even its version: it lives on another shard now."""
    async with shard.upkeep.checkpointing, shard.library.frozen(name) as resident:
        await shard.store.erase_snapshots([name, saved_name(name)])
        with shard.library.rewriting(resident):
            await shard.store.forget(name, list(resident.graph.marks))
            shard.library.discard(resident)
        await _scrub(shard, name, None)


async def finish_purges(shard: "Shard") -> None:
    """Those that a crash cut short, or whose caller lost its connection."""
    async with shard.upkeep.checkpointing:
        for graph in await shard.store.unfinished_purges():
            try:
                await _scrub(shard, graph, None)
            except EpigraphError as error:
                logger.error("cannot finish the purge in %r: %s", graph, error)
