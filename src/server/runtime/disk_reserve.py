"""Limits writes when the disk is nearly full, so that the daemon can still work and make room.

The log keeps every write, so one agent could fill any disk and stop all the others. Below the
reserve, each agent gets only a small allowance. Another program can fill the disk too, so the
daemon keeps a spare file, which it deletes to have room for a purge or a compaction.
"""

import asyncio
import os
from collections import Counter
from contextlib import suppress
from math import inf
from pathlib import Path

from ...shared.contracts.events import Announce, Change, Mark, PutEdge, PutNode, PutVector
from ...shared.errors import StorageError
from ...shared.folders import free_bytes
from ...shared.limits import LOW_DISK_ALLOWANCE_BYTES, MIB
from ...shared.names import DIRECTORY, OPERATOR
from ...shared.properties import pack
from ...shared.settings import Settings
from ..store.folder import LOG_FILE
from .caller import CallInfo

SPARE_FILE = "spare.space"

_SPARE_BYTES = (MIB // 2, 4 * MIB)  # the least and the most; between them, half the log's size
_FULL_BYTES = 4 * MIB  # with less left, nothing is added, and the spare file goes
_EVENT_BYTES = 256  # what an event takes in the log besides its changes


def keep_spare_space(folder: Path) -> int:
    """Create or resize the spare file, or delete it if the disk is full.

    Returns the bytes that are free apart from that file.
    """
    file, (held, wanted, room) = folder / SPARE_FILE, _measure(folder)
    if room < _FULL_BYTES:
        file.unlink(missing_ok=True)
    elif held != wanted:
        with file.open("ab") as spare:
            # Random bytes, because a file system may compress zeros to nothing.
            spare.write(os.urandom(max(wanted - held, 0)))
            spare.truncate(wanted)
    return room


def _measure(folder: Path) -> tuple[int, int, int]:
    """Return the spare file's size, the size that it should have, and the free bytes after that."""
    (least, most), held = _SPARE_BYTES, _size_of(folder / SPARE_FILE)
    wanted = min(least + _size_of(folder / LOG_FILE) // MIB * MIB // 2, most)
    return held, wanted, free_bytes(folder) + held - wanted


def _size_of(file: Path) -> int:
    return file.stat().st_size if file.exists() else 0


class DiskReserve:
    """Tracks the free space, and what each agent has written since it ran low."""

    def __init__(self, settings: Settings) -> None:
        self._free: float = inf
        self._folder = None if settings.store else settings.data_folder
        self._reserve_bytes = max(settings.reserve_mb * MIB, _FULL_BYTES)
        self._used: Counter[str] = Counter()
        if self._folder:  # a write may come before the first `look_at_disk` has ended
            with suppress(OSError):
                *_, self._free = _measure(self._folder)
        self.in_force = self._free < self._reserve_bytes
        """Whether the free space is below the reserve, so that writes are limited."""

    async def look_at_disk(self) -> None:
        if self._folder:
            with suppress(OSError):  # the next write will report what is wrong
                self._free = await asyncio.to_thread(keep_spare_space, self._folder)
        self.in_force = self._free < self._reserve_bytes
        if not self.in_force:
            self._used.clear()

    def has_room_for(self, size: int) -> bool:
        """Whether an optional file such as a checkpoint fits, leaving most of the reserve free."""
        reserved = min(self._reserve_bytes, self._free) * 7 / 8 if self._folder else 0
        return self._free >= _FULL_BYTES and size <= self._free - reserved

    def charge(self, call: CallInfo, changes: list[Change]) -> None:
        """Count a write against its agent's allowance, or raise `StorageError` if that is used up.

        Revoking a grant is always allowed, and removals get twice the allowance of additions.
        """
        if all(type(change) is Mark and change.value is None for change in changes):
            return
        adds = any(isinstance(it, PutNode | PutEdge | PutVector | Announce) for it in changes)
        if adds and self._free < _FULL_BYTES and call.loaded.name != DIRECTORY:
            raise StorageError(
                f"the disk that holds {self._folder} is full: make room there,"
                " or use `epigraph du`, `compact` and `purge`"
            )
        used = self._used[call.agent] + len(pack(changes)) + len(call.cause or "") + _EVENT_BYTES
        if used > LOW_DISK_ALLOWANCE_BYTES * (1 if adds else 2) and call.agent != OPERATOR:
            raise StorageError(
                f"the daemon's disk has less than graph_service_reserve_mb left, and this is past"
                f" the {LOW_DISK_ALLOWANCE_BYTES} bytes that {call.agent} may write"
                " until it has more room"
            )
        self._used[call.agent] = used
