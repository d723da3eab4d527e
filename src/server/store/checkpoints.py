"""Checkpoints, eviction and the bus's retention. None of them changes what a caller sees."""

import asyncio
from collections.abc import Iterable

from ...shared.limits import BUS_RETENTION_MESSAGES, KIB, MIB
from ...shared.names import TOPICS, Kind
from ..graph import snapshot
from .cache import Library
from .loaded_graph import Resident
from .store import Store

_GRAPHS_PER_TURN = 32
_TRANSACTION_BYTES = 2 * MIB
_QUICK_REPLAY_BYTES = 64 * KIB  # with less log than this, a checkpoint would save no time


class Upkeep:
    def __init__(self, store: Store, library: Library) -> None:
        self._store = store
        self._library = library
        self.checkpointing = asyncio.Lock()
        """Take it before freezing a graph, never after."""

    async def checkpoint(self) -> int:
        """Checkpoint every graph in memory that has changed. Returns how many had."""
        if topics := self._library.peek(TOPICS):
            committed = topics.graph.version - len(topics.uncommitted)
            if committed > BUS_RETENTION_MESSAGES:
                await self._store.trim(TOPICS, committed - BUS_RETENTION_MESSAGES)
        return await self._save(self._library)

    async def evict(self) -> None:
        while surplus := self._library.surplus(_GRAPHS_PER_TURN):
            last_uses = [resident.used_at for resident in surplus]
            try:
                await self._save(r for r in surplus if r.replay_bytes > _QUICK_REPLAY_BYTES)
            finally:  # memory must be freed on a full disk too
                for resident, used_at in zip(surplus, last_uses, strict=True):
                    if resident.used_at == used_at and not resident.busy:
                        self._library.discard(resident)
            await asyncio.sleep(0)

    async def _save(self, residents: Iterable[Resident]) -> int:
        changed = [r for r in residents if r.replay_bytes and r.kind is not Kind.TOPICS]
        if not changed:
            return 0
        async with self.checkpointing:
            snapshots: dict[str, list[bytes]] = {}
            covered: dict[Resident, int] = {}
            size = 0
            for resident in changed:
                if self._library.peek(resident.name) is resident:
                    snapshots[resident.name], covered[resident] = await self._dump(resident)
                    size += sum(map(len, snapshots[resident.name]))
                if size > _TRANSACTION_BYTES or resident is changed[-1]:
                    await self._store.write_snapshots(snapshots)
                    for saved, replay_bytes in covered.items():
                        self._settle(saved, replay_bytes)
                    snapshots, covered, size = {}, {}, 0
        return len(changed)

    async def _dump(self, resident: Resident) -> tuple[list[bytes], int]:
        parts = []
        async with self._library.frozen(resident.name) as frozen:
            for part in snapshot.dump(frozen.graph):
                parts.append(part)
                await asyncio.sleep(0)
            return parts, resident.replay_bytes

    def _settle(self, resident: Resident, replay_bytes: int) -> None:
        resident.replay_bytes -= replay_bytes
        graph = resident.graph
        if len(graph.ids) > 2 * len(graph.slots) + KIB and not resident.busy:
            self._library.discard(resident)  # loading it again gives its empty slots back
