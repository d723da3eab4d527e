"""Purging: erases the content of some nodes, or of a whole graph, from every file.

1. The segments that hold the content are staged again without it. For a whole graph, an empty
   base is staged instead.
2. The graph's checkpoint is erased, which is harmless if the rest fails.
3. One commit swaps the staged segments in, and adds an event that records the purge.
4. The copies in SQLite's write-ahead log and in the features' own files are erased. The commit
   notes that this step is still to do, so it is finished after a crash too.

PostgreSQL's own copies, such as its write-ahead log, are out of reach.
"""

import logging
import os
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from hashlib import sha256

from ....shared.contracts import history as ops
from ....shared.contracts.events import Announce, Change, Clear, DropNode, Mark, Purge
from ....shared.contracts.records import Written
from ....shared.errors import EpigraphError, InvalidRequest, NotFound, StorageError
from ....shared.names import Kind
from ...concurrency import steps
from ...concurrency.waiting import when_ready
from ...graph.model import Graph
from ...graph.payloads import PAYLOADS
from ...runtime.call import Call, handler
from ...runtime.core import Core
from ...runtime.feature import Feature
from ...store import chain
from ...store.checkpoints import Checkpointer
from ...store.database import Rewrite
from ...store.loaded_graph import Author, LoadedGraph
from ...store.loading import apply_in_slices
from ...store.log_info import LogInfo
from ...store.log_scan import LogScan
from .bases import Past, latest_replies, run_to_the_end, stage_base
from .purge_targets import PurgeTargets, widened_scope
from .redaction import Redaction, without_text
from .revisions import check_unchanged

logger = logging.getLogger(__name__)

_SALT_BYTES = 16
_RETRY_SECS = 10


class Erasure(Feature):
    """Holds the locks that a purge needs, and finishes purges that were cut short."""

    def __init__(self, core: Core, checkpointer: Checkpointer) -> None:
        self.checkpointer = checkpointer
        self._core = core
        core.tasks.background(self.finish_purges())
        core.tasks.every(_RETRY_SECS, self.finish_purges)

    @asynccontextmanager
    async def exclusive(self) -> AsyncIterator[None]:
        """Keep checkpoints and other rewrites out. Either could write the erased content back."""
        store, reserve = self._core.store, self._core.disk_reserve
        async with store.rewriting, self.checkpointer.checkpointing, reserve.lending_spare():
            yield

    async def forget_graph(self, name: str) -> None:
        """Leave nothing of a graph on this shard, not even its name or version."""
        async with self.exclusive(), self._core.graphs.frozen(name) as loaded:
            await self._core.store.erase_snapshot(name)
            await _forget(self._core, loaded)

    async def finish_purges(self) -> None:
        """Erase the remaining copies for purges that a crash or a backup interrupted."""
        if not await self._core.store.unfinished_purges():
            return
        async with self.exclusive():
            for graph in await self._core.store.unfinished_purges():
                try:
                    await _erase_copies(self._core, graph, None)
                except EpigraphError as error:
                    logger.error("cannot finish the purge in %r: %s", graph, error)


@handler
async def purge(call: Call, request: ops.PurgeContent) -> Written:
    async with call.feature(Erasure).exclusive(), call.frozen():
        check_unchanged(call, request.node, request.if_version)
        if request.node is None:
            return await _purge_graph(call)
        if call.loaded.kind is Kind.TOPICS:
            return await _purge_message(call, request.node)
        return await _purge_nodes(call, [request.node], None)


@handler
async def purge_nodes(call: Call, request: ops.PurgeNodes) -> Written:
    if not request.nodes and request.prefix is None:
        raise InvalidRequest("name the nodes to purge, or give a prefix")
    async with call.feature(Erasure).exclusive(), call.frozen():
        return await _purge_nodes(call, request.nodes, request.prefix)


@handler
async def erase_graph(call: Call, request: ops.EraseGraph) -> Written:
    core = call.core
    async with call.feature(Erasure).exclusive(), call.frozen() as graph:
        if not graph.version:
            return await _unchanged(call)
        written = await _purge_graph(call)
        layout = await when_ready(core.gate.placement.layout)
        if call.loaded.info.mirrored or (layout and layout.map.target):
            return written  # a copy on another daemon learns of the purge only from this log
        await run_to_the_end(core.tasks.spawn(_forget(core, call.loaded)))
        core.gate.forget()
        return Written(0, True)


async def _forget(core: Core, loaded: LoadedGraph) -> None:
    """Remove a frozen graph's log and all that is kept beside it. It must have no checkpoint."""
    with core.graphs.rewriting(loaded):
        await core.store.forget(loaded.name, list(loaded.graph.metadata))
        core.graphs.discard(loaded)
    await _erase_copies(core, loaded.name, None)


async def _purge_graph(call: Call) -> Written:
    store, loaded, graph = call.core.store, call.loaded, call.graph
    if not graph.version:
        raise NotFound(f"graph {loaded.name!r} has never held anything: check what to purge")
    await widened_scope(call, LogScan(store, loaded.name), None)  # a feature may refuse
    await store.flush()
    replies = await latest_replies(store, loaded.name, graph.version)
    empty = Past(Graph(), replies=without_text(replies))
    if loaded.info.purged and graph.version == loaded.horizon + 1 and empty.replies == replies:
        return await _unchanged(call)
    empty.graph.version, empty.graph.head, empty.graph.time = graph.version, graph.head, graph.time
    staged = await stage_base(store, loaded.name, empty)
    await store.erase_snapshot(loaded.name)

    # The base is empty, so the log needs only the removals that the store's index must follow.
    # The other keys stay out of it, because a key can hold content too.
    keys = sorted({*graph.metadata, *(mark.key for mark in loaded.overwritten)})
    indexed = await store.indexed_metadata(loaded.name, keys)
    unlogged = [Mark(key, None) for key in keys if key not in indexed]
    changes: list[Change] = [Clear(), *(Mark(key, None, True) for key in sorted(indexed))]
    changes.append(Purge(b"", os.urandom(_SALT_BYTES), chain.combine_proofs([])))
    epoch, mirrored = loaded.info.epoch, loaded.info.mirrored
    loaded.set_info(LogInfo(graph.version, graph.time, True, epoch, mirrored=mirrored))
    store.damage.pop(loaded.name, None)
    rewrite = Rewrite(loaded.name, [(0, graph.version)], staged, is_purge=True)
    return await _commit(call, changes, rewrite, None, unlogged)


async def _purge_message(call: Call, given: str) -> Written:
    store, loaded = call.core.store, call.loaded
    version = int(given) if given.isdecimal() and len(given) < 20 else 0
    if not loaded.horizon < version <= loaded.graph.version:
        raise NotFound(f"the bus has no message with the version {given!r}: check what to purge")
    await store.flush()
    redaction = Redaction(store, loaded.name, loaded.graph.version + 1)
    await redaction.stage(
        LogScan(store, loaded.name),
        [(version - 1, version)],
        lambda at, change: at == version and type(change) is Announce,
    )
    if not redaction.rewrite.staged:
        return await _unchanged(call)
    return await _commit(call, _records([given], None, redaction), redaction.rewrite, set())


async def _purge_nodes(call: Call, ids: Collection[str], prefix: str | None) -> Written:
    core, loaded, graph = call.core, call.loaded, call.graph
    await core.store.flush()
    targets = await PurgeTargets.find(call, ids, prefix)
    scope, nodes = targets.scope, targets.nodes

    # The drops and what is restored are an event of their own, as a later purge may redact it.
    has_own_event = bool(scope.restored) or any(
        id in graph.slots or next(graph.parts_of(id), None) for id in nodes
    )
    redaction = Redaction(core.store, loaded.name, graph.version + 1 + has_own_event)
    await redaction.stage(scope.log, await targets.ranges(), scope.holds, targets.patterns())
    was_compacted_away = await targets.check_held(redaction.erased_names)
    if not (redaction.erased_names or was_compacted_away):
        return await _unchanged(call)
    await core.store.erase_snapshot(loaded.name)
    if has_own_event:
        drops = [DropNode(id) for id in sorted(nodes)]
        with core.graphs.rewriting(loaded):
            await steps.finish(graph.isolate_ahead(drops))
            await apply_in_slices(graph, [*drops, *scope.restored])
        author = Author(call.agent, None, call.session, call.id)
        loaded.seal(author, scope.restored, existed=True, unlogged=drops)
        loaded.end_run()
    records = _records([*targets.added(), *ids], prefix, redaction)
    return await _commit(call, records, redaction.rewrite, nodes)


def _records(ids: Collection[str], prefix: str | None, redaction: Redaction) -> list[Change]:
    """Return the changes that tell followers what was purged, without naming it."""
    salt = os.urandom(_SALT_BYTES)
    targets = [*((id, 0) for id in ids), *([(prefix, len(prefix))] if prefix else [])]
    records = [Purge(sha256(salt + it.encode()).digest(), salt, b"", size) for it, size in targets]
    records[-1].proof = chain.combine_proofs(redaction.proofs)
    return [*records]


async def _commit(
    call: Call,
    changes: list[Change],
    rewrite: Rewrite,
    nodes: set[str] | None,
    unlogged: Collection[Change] = (),
) -> Written:
    """Commit the purge's event together with the new segments, and then erase the copies."""
    loaded = call.loaded
    loaded.graph.apply([*unlogged, *changes])
    loaded.seal(call, changes, existed=True, unlogged=[*unlogged])  # a purge creates no graph
    loaded.recent = None
    loaded.replay_bytes += loaded.graph.live_bytes  # it has no checkpoint now

    async def finish() -> None:
        await call.core.journal.commit(loaded, rewrite)
        if loaded.name in call.core.store.damage:  # its log alone could not load it again
            call.core.tasks.spawn(call.feature(Erasure).checkpointer.checkpoint())
        await _finish(call, nodes)

    # The locks and the freeze must outlast this, even if the caller goes away.
    await run_to_the_end(call.core.tasks.spawn(finish()))
    return Written(loaded.graph.version, True)


async def _unchanged(call: Call) -> Written:
    """Answer a purge that has nothing to erase, once an earlier one is surely finished."""
    if call.loaded.name in await call.core.store.unfinished_purges():
        await _finish(call, None)
    return Written(call.graph.version, False)


async def _finish(call: Call, nodes: set[str] | None) -> None:
    try:
        await _erase_copies(call.core, call.loaded.name, nodes)
    except EpigraphError as error:
        raise StorageError(
            f"the purge is recorded, but copies remain, so run it again: {error}"
        ) from None


async def _erase_copies(core: Core, graph: str, nodes: set[str] | None) -> None:
    PAYLOADS.clear()
    for feature in core.features.all(Feature):
        await feature.erase(graph, nodes)
    loaded = core.graphs.peek(graph)
    await core.store.finish_purge(graph, loaded.graph.live_bytes if loaded else 0)
