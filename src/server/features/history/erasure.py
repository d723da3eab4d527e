"""Purging: taking the content of some nodes, or of a whole graph, out of every file.

1. The segments that hold it are staged again without it. For a whole graph, an empty base is.
2. The graph's checkpoint goes, which is harmless if the rest fails.
3. One commit swaps those segments in, and adds the event that says so.
4. The copies that SQLite's write-ahead log and the features keep go. The commit notes that
   this is owed, so it is finished after a crash too. PostgreSQL's own copies are out of reach.
"""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager
from functools import partial
from hashlib import sha256
from itertools import islice

from msgspec import Raw
from msgspec.structs import replace

from ....shared import parts
from ....shared.contracts import history as ops
from ....shared.contracts.events import (
    Announce,
    Change,
    Clear,
    DropNode,
    Mark,
    Purge,
    PutEdge,
    PutNode,
)
from ....shared.contracts.records import Written
from ....shared.errors import EpigraphError, InvalidRequest, NotFound, StorageError
from ....shared.names import Kind
from ....shared.properties import unpack
from ...concurrency.steps import pause
from ...graph.model import Graph
from ...graph.payloads import PAYLOADS
from ...runtime.call import Call, handler
from ...runtime.core import Core
from ...runtime.feature import Feature, PurgeScope
from ...store import chain, packing
from ...store.checkpoints import Checkpointer
from ...store.database import Rewrite
from ...store.loaded_graph import Author
from ...store.loading import apply_in_slices, open_segment
from ...store.log_info import LogInfo
from ...store.store import Store
from .bases import Past, latest_replies, run_to_the_end, stage_base
from .revisions import last_written

logger = logging.getLogger(__name__)

_SALT_BYTES = 16
_RETRY_SECS = 10
_FEW_NEEDLES = 32  # looking for more takes longer than decoding
_ANYTHING = (b"",)

Erases = Callable[[int, Change], bool]
"""Whether a change of the event with this version is to go."""


class Erasure(Feature):
    def __init__(self, core: Core, checkpointer: Checkpointer) -> None:
        self.checkpointer = checkpointer
        self._core = core
        core.tasks.background(self.finish_purges())
        core.tasks.every(_RETRY_SECS, self.finish_purges)

    @asynccontextmanager
    async def exclusive(self) -> AsyncIterator[None]:
        """A checkpoint or a segment on its way to the disk could bring the content back."""
        async with self._core.store.rewriting, self.checkpointer.checkpointing:
            await self._core.disk_reserve.look_at_disk()
            yield

    async def forget_graph(self, name: str) -> None:
        """Leave nothing of a graph here, not even its version: it lives on another shard now."""
        store, graphs = self._core.store, self._core.graphs
        async with self.exclusive(), graphs.frozen(name) as loaded:
            await store.erase_snapshot(name)
            with graphs.rewriting(loaded):
                await store.forget(name, list(loaded.graph.metadata))
                graphs.discard(loaded)
            await _erase_copies(self._core, name, None)

    async def finish_purges(self) -> None:
        """Those that a crash or a backup cut short, or whose caller lost its connection."""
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


async def _purge_graph(call: Call) -> Written:
    core, loaded, graph = call.core, call.loaded, call.graph
    if not graph.version:
        raise NotFound(f"graph {loaded.name!r} has never held anything: check what to purge")
    await _widened(call, None)
    if loaded.info.purged and graph.version == loaded.horizon + 1:
        return await _unchanged(call)
    await core.store.flush()
    empty = Past(Graph(), replies=await latest_replies(core.store, loaded.name, graph.version))
    empty.graph.version, empty.graph.head, empty.graph.time = graph.version, graph.head, graph.time
    staged = await stage_base(core.store, loaded.name, empty)
    await core.store.erase_snapshot(loaded.name)
    rewrite = Rewrite(loaded.name, [(0, graph.version)], staged, is_purge=True)
    keys = {*graph.metadata, *(mark.key for mark in loaded.overwritten)}
    changes: list[Change] = [Clear(), *(Mark(key, None, True) for key in sorted(keys))]
    changes.append(Purge(b"", os.urandom(_SALT_BYTES), chain.combine_proofs([])))
    loaded.set_info(LogInfo(graph.version, graph.time, purged=True, epoch=loaded.info.epoch))
    core.store.damage.pop(loaded.name, None)
    return await _commit(call, changes, rewrite, None)


async def _purge_message(call: Call, given: str) -> Written:
    loaded, version = call.loaded, int(given) if given.isdecimal() and len(given) < 20 else 0
    if not loaded.horizon < version <= loaded.graph.version:
        raise NotFound(f"the bus has no message with the version {given!r}: check what to purge")
    await call.core.store.flush()
    redaction = _Redaction(call, loaded.graph.version + 1)
    await redaction.stage(
        [(version - 1, version)], lambda at, change: at == version and type(change) is Announce
    )
    if not redaction.rewrite.staged:
        return await _unchanged(call)
    return await _commit(call, _records([given], None, redaction), redaction.rewrite, set())


async def _purge_nodes(call: Call, ids: Collection[str], prefix: str | None) -> Written:
    core, loaded, graph = call.core, call.loaded, call.graph
    await core.store.flush()
    prefixed = await _ids_under(call, prefix) if prefix else set()
    scope = await _widened(call, {*ids, *prefixed})
    assert scope.nodes is not None
    names = {*scope.nodes, *map(packing.metadata_name, scope.metadata)}
    for id in scope.nodes:
        names.update(map(packing.parts_name, parts.keys_of(id)))
        await pause()

    # The drops and what is restored are an event of their own, as a later purge may redact it.
    is_present = any(id in graph.slots or graph.parts_of(id) for id in scope.nodes)
    has_own_event = bool(is_present or scope.restored)
    redaction = _Redaction(call, graph.version + 1 + has_own_event, _needles(scope, prefix))
    await redaction.stage(
        await core.store.mentioning(loaded.name, names), lambda _, change: scope.holds(change)
    )
    await _check_ever_held(call, ids, prefix if not prefixed else None, redaction)
    if not redaction.rewrite.staged:
        return await _unchanged(call)
    await core.store.erase_snapshot(loaded.name)
    if has_own_event:
        drops = [DropNode(id) for id in sorted(scope.nodes)]
        with core.graphs.rewriting(loaded):
            await apply_in_slices(graph, [*drops, *scope.restored])
        author = Author(call.agent, None, call.session, call.id)
        loaded.seal(author, scope.restored, existed=True, unlogged=drops)
        loaded.end_run()
    return await _commit(call, _records(ids, prefix, redaction), redaction.rewrite, scope.nodes)


def _needles(scope: PurgeScope, prefix: str | None) -> Collection[bytes]:
    """Each change that the scope holds has one of these in its bytes."""
    starts = (*parts.PREFIXES, prefix) if prefix else parts.PREFIXES
    others = (id for id in scope.nodes or () if not id.startswith(starts))
    names = [*islice(others, _FEW_NEEDLES), *scope.metadata]
    if len(names) >= _FEW_NEEDLES:
        return _ANYTHING
    return [*map(chain.encode, names), *map(str.encode, starts)]


class _Redaction:
    """Stages a graph's segments again, with some changes taken out."""

    def __init__(self, call: Call, version: int, needles: Collection[bytes] = _ANYTHING) -> None:
        """`version` is that of the purge's event. What has none of the needles is left unread."""
        self.rewrite = Rewrite(call.loaded.name, [], [], is_purge=True)
        self.proofs: list[bytes] = []
        self.erased_names: set[str] = set()
        self._store = call.core.store
        self._version = version
        self._needles = needles

    async def stage(self, ranges: list[tuple[int, int]], erases: Erases) -> None:
        async for segment, runs in _segments(
            self._store, self.rewrite.graph, ranges, self._needles
        ):
            if packed := await asyncio.to_thread(self._redact, runs, erases):
                self.rewrite.ranges.append((segment.start, segment.version))
                self.rewrite.staged.append(await self._store.stage(packed))

    def _redact(self, runs: list[chain.Run], erases: Erases) -> packing.Packed | None:
        made = len(self.proofs)
        runs = [self._redact_run(run, erases) for run in runs]
        return packing.pack(chain.segment_of(runs), runs) if len(self.proofs) > made else None

    def _redact_run(self, run: chain.Run, erases: Erases) -> chain.Run:
        if not packing.has_any(run.entry, self._needles):
            return run
        writes, notes = list(run.writes), run.notes
        for number, event in enumerate(stored.event for stored in run.events()):
            gone = [change for change in event.changes if erases(event.version, change)]
            if gone:
                is_gone = set(map(id, gone)).__contains__
                kept = [change for change in event.changes if not is_gone(id(change))]
                write = chain.decode_write(writes[number])
                write.changes, write.cause = Raw(chain.encode(kept)), None
                writes[number] = Raw(chain.encode(write))
                self.erased_names |= packing.names_in(gone)
                if notes.nodes:
                    left = packing.names_in(kept) & notes.nodes.keys()
                    notes = replace(notes, nodes={id: notes.nodes[id] for id in left})
        if writes == run.writes:
            return run
        redacted = chain.redact(replace(run, notes=notes), writes, self._version)
        self.proofs.append(redacted.notes.proofs[-1][1])
        return redacted


async def _segments(
    store: Store, name: str, ranges: list[tuple[int, int]], needles: Collection[bytes] = _ANYTHING
) -> AsyncIterator[tuple[chain.Segment, list[chain.Run]]]:
    """Those that have one of the needles. A range that takes in missing events is damage: nobody
    can tell what they held."""
    for after, end in ranges:
        while after < end:
            segment = (await store.segments(name, after, 0))[0]
            is_sound = segment.body and segment.start <= after
            if is_sound and not packing.has_any(segment.body, needles):
                after = segment.version
                continue
            try:
                runs = await open_segment(segment)
                chain.following(runs, after, None)
            except chain.Damaged as error:
                store.note_damage(error)
                raise
            yield segment, runs
            after = segment.version


async def _ids_under(call: Call, prefix: str) -> set[str]:
    def ids_in(runs: list[chain.Run]) -> list[str]:
        changes = (it for run in runs if needle in run.entry for it in run.changes())
        return [it.id for it in changes if type(it) is PutNode and it.id.startswith(prefix)]

    store, name, needle, ids = call.core.store, call.loaded.name, prefix.encode(), set()
    ranges = await store.mentioning(name, (), prefix)
    async for _, runs in _segments(store, name, ranges, [needle]):
        ids.update(await asyncio.to_thread(ids_in, runs))
    return ids


async def _ever_linked(call: Call, prefix: str, targets: Collection[str]) -> set[tuple[str, str]]:
    def edges_in(runs: list[chain.Run]) -> set[tuple[str, str]]:
        events = (it.event for run in runs if prefix.encode() in run.entry for it in run.events())
        edges = (it for event in events for it in event.changes if type(it) is PutEdge)
        return {
            (edge.source, unpack(edge.packed).get("type", ""))
            for edge in edges
            if edge.target in targets and edge.source.startswith(prefix)
        }

    store, name, found = call.core.store, call.loaded.name, set()
    with_prefix = set(await store.mentioning(name, (), prefix))
    ranges = await store.mentioning(name, targets) if with_prefix else []
    ranges = [it for it in ranges if it in with_prefix]
    async for _, runs in _segments(store, name, ranges, [prefix.encode()]):
        found |= await asyncio.to_thread(edges_in, runs)
    return found


async def _widened(call: Call, nodes: set[str] | None) -> PurgeScope:
    scope = PurgeScope(nodes, partial(last_written, call), partial(_ever_linked, call))
    for feature in call.core.features.all(Feature):
        await feature.widen_purge(call, scope)
    return scope


async def _check_ever_held(
    call: Call, ids: Collection[str], prefix: str | None, redaction: _Redaction
) -> None:
    """A mistyped target must fail, and one that was purged before must not."""
    erased = redaction.erased_names
    unknown = {
        id
        for id in ids
        if id not in erased and erased.isdisjoint(map(packing.parts_name, parts.keys_of(id)))
    }
    store, name = call.core.store, call.loaded.name
    ranges = await store.mentioning(name, [packing.PURGE]) if unknown or prefix else []
    async for _, runs in _segments(store, name, ranges, [b"purge"]):
        for run in (run for run in runs if b"purge" in run.entry):
            records = (it for stored in run.events() for it in stored.event.changes)
            for record in (it for it in records if type(it) is Purge and it.node_hash):
                unknown = {id for id in unknown if not record.concerns(id)}
                prefix = None if prefix and record.concerns(prefix) else prefix
                await pause()
    if unknown or prefix:
        what = f"a node {min(unknown)!r}" if unknown else f"a node that starts with {prefix!r}"
        since = f" since version {call.loaded.horizon}" if call.loaded.horizon else ""
        raise NotFound(f"graph {name!r} has never held {what}{since}: check what to purge")


def _records(ids: Collection[str], prefix: str | None, redaction: _Redaction) -> list[Change]:
    salt = os.urandom(_SALT_BYTES)
    targets = [*((id, 0) for id in ids), *([(prefix, len(prefix))] if prefix else [])]
    records = [Purge(sha256(salt + it.encode()).digest(), salt, b"", size) for it, size in targets]
    records[-1].proof = chain.combine_proofs(redaction.proofs)
    return [*records]


async def _commit(
    call: Call, changes: list[Change], rewrite: Rewrite, nodes: set[str] | None
) -> Written:
    loaded = call.loaded
    loaded.graph.apply(changes)
    loaded.seal(call, changes, existed=True)  # a purge creates no graph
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
    await core.store.finish_purge(graph)
    await core.disk_reserve.look_at_disk()
