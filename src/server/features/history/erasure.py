"""Purging: taking a node's or a graph's content out of every file.

1. Its checkpoint goes, which is harmless if the rest fails.
2. One commit redacts the events that held the content and adds the event that says so.
3. The copies that SQLite's write-ahead log and the features keep go. The commit notes that
   this is owed, so it is finished after a crash too. PostgreSQL's own copies are out of reach.
"""

import logging
import os
from functools import partial
from hashlib import sha256

import msgspec
from msgspec.structs import replace

from ....shared.contracts import history as ops
from ....shared.contracts.events import (
    Change,
    Clear,
    DropNode,
    Mark,
    Purge,
)
from ....shared.contracts.records import Written
from ....shared.errors import EpigraphError, NotFound, StorageError
from ....shared.limits import SLICE_BYTES
from ...concurrency.steps import pause
from ...graph.payloads import PAYLOADS
from ...runtime.call import Call, handler
from ...runtime.core import Core
from ...runtime.feature import Feature, PurgeScope
from ...store import chain
from ...store.checkpoints import Checkpointer
from ...store.store import Store
from .revisions import last_written
from .touches import saved_name

logger = logging.getLogger(__name__)

_SALT_BYTES = 16


class Erasure(Feature):
    def __init__(self, core: Core, checkpointer: Checkpointer) -> None:
        self.lock = checkpointer.checkpointing
        self._core = core
        core.tasks.background(self.finish_purges())

    async def forget_graph(self, name: str) -> None:
        """Leave nothing of a graph here, not even its version: it lives on another shard now."""
        store, graphs = self._core.store, self._core.graphs
        async with self.lock, graphs.frozen(name) as loaded:
            await store.erase_snapshots([name, saved_name(name)])
            with graphs.rewriting(loaded):
                await store.forget(name, list(loaded.graph.marks))
                graphs.discard(loaded)
            await _scrub(self._core, name, None)

    async def finish_purges(self) -> None:
        """Those that a crash cut short, or whose caller lost its connection."""
        async with self.lock:
            for graph in await self._core.store.unfinished_purges():
                try:
                    await _scrub(self._core, graph, None)
                except EpigraphError as error:
                    logger.error("cannot finish the purge in %r: %s", graph, error)


class _Redaction:
    """A graph's log with some nodes, or with everything, taken out."""

    def __init__(self, graph: str, scope: PurgeScope) -> None:
        self.rows: list[chain.Row] = []
        self.proofs = sha256()
        self.earlier_purges: list[Purge] = []
        self._graph = graph
        self._scope = scope
        self._version, self._head = 0, b""
        self._audit = chain.RedactionAudit()

    async def catch_up(self, store: Store) -> None:
        while segments := await store.segments(self._graph, self._version, SLICE_BYTES):
            for segment in segments:
                self._add(segment)
                await pause()

    def check(self) -> None:
        """The new proof must not vouch for what an intruder redacted."""
        self._audit.finish(self._graph)

    def take_out(self, stored: chain.Stored) -> chain.Stored:
        event = stored.event
        kept = [change for change in event.changes if not self._scope.holds(change)]
        if len(kept) < len(event.changes) or (self._scope.nodes is None and event.cause):
            stored = chain.redact(stored.hash, replace(event, changes=kept, cause=None, salt=0))
        self.proofs.update(stored.proof)
        return stored

    def _add(self, segment: chain.Segment) -> None:
        before = list(chain.after(segment, self._version, self._head))
        for stored in before:
            self._audit.add(stored)
            self.earlier_purges += [it for it in stored.event.changes[-1:] if type(it) is Purge]
        after = list(map(self.take_out, before))
        if any(old is not new for old, new in zip(before, after, strict=True)):
            self.rows.append((*segment[:3], chain.encode([stored.entry for stored in after])))
        self._version, self._head = segment.version, segment.head


@handler
async def purge(call: Call, request: ops.PurgeContent) -> Written:
    core, name = call.core, request.graph
    # A checkpoint on its way to the disk could bring the content back. This also queues purges.
    async with call.feature(Erasure).lock, call.frozen() as graph:
        scope = PurgeScope(
            None if request.node is None else {request.node}, partial(last_written, call)
        )
        for feature in core.features:
            await feature.widen_purge(call, scope)
        nodes, restored = scope.nodes, scope.restored
        redaction = _Redaction(name, scope)
        await redaction.catch_up(core.store)
        redaction.check()
        if not redaction.rows and not any(
            request.node is None or it.concerns(request.node) for it in redaction.earlier_purges
        ):
            what = "anything" if request.node is None else f"a node {request.node!r}"
            raise NotFound(f"graph {name!r} has never held {what}: check what to purge")
        if changed := bool(redaction.rows):
            await core.store.erase_snapshots([name, saved_name(name)])
            _write(call, redaction, nodes, restored, request.node)
        await core.tasks.shield(_finish(call, nodes, changed))
        return Written(graph.version, changed)


def _write(
    call: Call,
    redaction: _Redaction,
    nodes: set[str] | None,
    restored: list[Change],
    node: str | None,
) -> None:
    loaded, graph = call.loaded, call.graph
    salt = os.urandom(_SALT_BYTES)
    changes: list[Change] = []
    if nodes is None:
        changes += [Clear(), *(Mark(key, None, True) for key in graph.marks)]
    elif loaded.write(call, [DropNode(id) for id in sorted(nodes)]):
        # Observers get this event whole. The log gets it redacted, as it names the node.
        dropping = chain.Stored(loaded.uncommitted[-1], graph.head, msgspec.Raw(loaded.unsent[-1]))
        loaded.unsent[-1] = bytes(redaction.take_out(dropping).entry)
    node_hash = b"" if node is None else sha256(salt + node.encode()).digest()
    changes += [*restored, Purge(node_hash, salt, redaction.proofs.digest())]
    graph.apply(changes)
    loaded.seal(call, changes, existed=True)  # a purge creates no graph
    loaded.recent = None
    call.core.journal.enlist_purge(loaded, redaction.rows)


async def _finish(call: Call, nodes: set[str] | None, changed: bool) -> None:
    core, loaded = call.core, call.loaded
    await core.journal.settled()
    if core.graphs.peek(loaded.name) is not loaded and loaded.uncommitted:
        raise core.journal.failure or StorageError("the purge could not be written")
    try:
        if changed:
            await _scrub(core, loaded.name, nodes)
        elif loaded.name in await core.store.unfinished_purges():
            await _scrub(core, loaded.name, None)
    except EpigraphError as error:
        raise StorageError(
            f"the purge is recorded, but copies remain, so run it again: {error}"
        ) from None


async def _scrub(core: Core, graph: str, nodes: set[str] | None) -> None:
    PAYLOADS.clear()
    for feature in core.features:
        await feature.erase(graph, nodes)
    await core.store.finish_purge(graph)
