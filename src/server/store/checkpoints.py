"""Checkpoints and eviction. Neither changes what a caller sees."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress

from ...shared.limits import KIB, MIB
from ...shared.names import Kind
from ..concurrency.steps import pause
from ..graph import snapshot
from .cache import GraphCache
from .loaded_graph import LoadedGraph
from .store import Store

_GRAPHS_PER_TURN = 32
_TRANSACTION_BYTES = 2 * MIB
_QUICK_REPLAY_BYTES = 64 * KIB  # with less log than this, a checkpoint would save no time


class Checkpointer:
    def __init__(self, store: Store, graphs: GraphCache, has_room: Callable[[int], bool]) -> None:
        self._store = store
        self._graphs = graphs
        self._has_room = has_room
        self.checkpointing = asyncio.Lock()
        """Held while checkpoints are written. Take it before freezing a graph, never after."""

    async def checkpoint(self) -> int:
        """Checkpoint every graph in memory that has changed. Returns how many had."""
        return await self._save(self._graphs)

    async def erase_if_before(self, name: str, version: int) -> None:
        """Erase a graph's checkpoint if it is older than a version, or cannot be read."""
        async with self.checkpointing:
            with suppress(ValueError):
                parts = await self._store.read_snapshot(name)
                if not parts or snapshot.version_of(parts) >= version:
                    return
            await self._store.write_snapshots({name: ()})

    async def evict(self) -> None:
        while surplus := self._graphs.surplus(_GRAPHS_PER_TURN):
            last_uses = [loaded.used_at for loaded in surplus]
            try:
                await self._save(r for r in surplus if r.replay_bytes > _QUICK_REPLAY_BYTES)
            finally:  # memory must be freed on a full disk too
                for loaded, used_at in zip(surplus, last_uses, strict=True):
                    if loaded.used_at == used_at and not loaded.busy:
                        self._graphs.discard(loaded)
            await pause()

    async def _save(self, graphs: Iterable[LoadedGraph]) -> int:
        changed = [r for r in graphs if r.replay_bytes and r.kind is not Kind.TOPICS]
        changed = [loaded for loaded in changed if self._has_room(loaded.graph.live_bytes)]
        if not changed:
            return 0
        async with self.checkpointing:
            snapshots: dict[str, list[bytes]] = {}
            covered: dict[LoadedGraph, int] = {}
            size = 0
            for loaded in changed:
                if self._graphs.peek(loaded.name) is loaded:
                    snapshots[loaded.name], covered[loaded] = await self._dump(loaded)
                    size += sum(map(len, snapshots[loaded.name]))
                if size > _TRANSACTION_BYTES or loaded is changed[-1]:
                    await self._store.write_snapshots(snapshots)
                    for saved, replay_bytes in covered.items():
                        self._settle(saved, replay_bytes)
                    snapshots, covered, size = {}, {}, 0
        return len(changed)

    async def _dump(self, loaded: LoadedGraph) -> tuple[list[bytes], int]:
        parts = []
        async with self._graphs.frozen(loaded.name) as frozen:
            for part in snapshot.dump(frozen.as_logged()):
                parts.append(part)
                await pause()
            return parts, loaded.replay_bytes

    def _settle(self, loaded: LoadedGraph, replay_bytes: int) -> None:
        loaded.replay_bytes -= replay_bytes
        graph = loaded.graph
        if len(graph.ids) > 2 * len(graph.slots) + KIB and not loaded.busy:
            self._graphs.discard(loaded)  # a fresh load frees the slots of dropped nodes
