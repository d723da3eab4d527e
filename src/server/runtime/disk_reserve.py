"""Keeps the last of the disk for agents who write little, and the very last for making room.

The log keeps every write, so one agent could fill any disk and stop all the others. Another program
can fill it too, so the daemon keeps a spare file. It gives that file's room up only while it starts
or makes room, and then takes it back. Room given up any earlier would go to that other program.
"""

import asyncio
import os
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext, suppress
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

_LEAST_SPARE_BYTES = MIB // 2
_MOST_SPARE_BYTES = 5 * MIB  # enough to move a whole write-ahead log into its database, and go on
_SMALL_DISK_BYTES = 1024 * MIB  # this much can be filled between two looks at the disk
_FULL_BYTES = 2 * MIB  # with less left beside the spare file, nothing may be added
_SLACK_BYTES = MIB // 4  # left free on a full disk, for small writes such as a revocation
_EVENT_BYTES = 256  # what an event takes in the log besides its changes


def release_spare_space(folder: Path) -> None:
    """Delete the spare file if the disk is nearly full. The next `look_at_disk` makes it again."""
    if free_bytes(folder) < _MOST_SPARE_BYTES:
        (folder / SPARE_FILE).unlink(missing_ok=True)


def _wanted_spare_bytes(folder: Path, available: int) -> int:
    if available < _SMALL_DISK_BYTES:
        return _MOST_SPARE_BYTES
    half_the_log = _size_of(folder / LOG_FILE) // MIB * MIB // 2
    return min(_LEAST_SPARE_BYTES + half_the_log, _MOST_SPARE_BYTES)


def _room_beside_spare(folder: Path, *, resize: bool) -> int:
    """Return the free bytes that a spare file of its full size leaves, which may be negative.

    `resize` also brings the file as near to that size as the disk allows.
    """
    held, free = _size_of(folder / SPARE_FILE), free_bytes(folder)
    wanted = _wanted_spare_bytes(folder, held + free)
    size = min(wanted, held + max(free - _SLACK_BYTES, 0))
    if resize and size != held:
        with suppress(OSError), (folder / SPARE_FILE).open("ab") as spare:
            spare.write(os.urandom(max(size - held, 0)))  # a file system may store zeros in no room
            spare.truncate(size)
    return held + free - wanted


def _size_of(file: Path) -> int:
    return file.stat().st_size if file.exists() else 0


class DiskReserve:
    """Watches the free space, keeps the spare file, and limits writes while the disk is low."""

    def __init__(self, settings: Settings) -> None:
        self._free: float = inf
        self._folder = None if settings.store else settings.data_folder
        self._reserve_bytes = max(settings.reserve_mb * MIB, _FULL_BYTES)
        self._used: Counter[str] = Counter()
        self._spare_lock = asyncio.Lock()
        if self._folder:  # a write may come before the first `look_at_disk` has ended
            with suppress(OSError):
                self._free = _room_beside_spare(self._folder, resize=False)
        self.in_force = self._free < self._reserve_bytes
        if self._folder and self.in_force:  # take back at once what the start did not need
            _room_beside_spare(self._folder, resize=True)

    async def look_at_disk(self) -> None:
        """Measure the free space, and restore the spare file unless it is lent out."""
        if self._folder:
            resize = not self._spare_lock.locked()
            async with self._spare_lock if resize else nullcontext():
                with suppress(OSError):  # writes will tell what is wrong with the disk
                    self._free = await asyncio.to_thread(
                        _room_beside_spare, self._folder, resize=resize
                    )
        self.in_force = self._free < self._reserve_bytes
        if not self.in_force:
            self._used.clear()

    @asynccontextmanager
    async def lending_spare(self) -> AsyncIterator[None]:
        """Give the spare file's room to work that makes room, such as a purge, if it needs it."""
        try:
            async with self._spare_lock:
                if self._folder:
                    with suppress(OSError):
                        release_spare_space(self._folder)
                yield
        finally:
            await self.look_at_disk()

    def has_room_for(self, size: int) -> bool:
        """Whether an optional file such as a checkpoint fits, leaving most of the reserve free."""
        reserved = min(self._reserve_bytes, self._free) * 7 / 8 if self._folder else 0
        return self._free >= _FULL_BYTES and size <= self._free - reserved

    def charge(self, call: CallInfo, changes: list[Change]) -> None:
        """Count a write against its agent's allowance, or raise `StorageError` if that is used up.

        Revoking a grant is always allowed, and removals get twice the allowance of additions.
        """
        if all(type(change) is Mark and change.value is None for change in changes):
            self._free_some_slack()
            return
        adds = any(isinstance(it, PutNode | PutEdge | PutVector | Announce) for it in changes)
        if adds and self._free < _FULL_BYTES and call.loaded.name != DIRECTORY:
            raise StorageError(
                f"the disk that holds {self._folder} is full: make room there,"
                " or use `epigraph du`, `compact` and `purge`"
            )
        used = self._used[call.account] + len(pack(changes)) + len(call.cause or "") + _EVENT_BYTES
        if used > LOW_DISK_ALLOWANCE_BYTES * (1 if adds else 2) and call.agent != OPERATOR:
            raise StorageError(
                f"the daemon's disk has less than graph_service_reserve_mb left, and this is past"
                f" the {LOW_DISK_ALLOWANCE_BYTES} bytes that {call.agent} may write"
                " until it has more room"
            )
        self._used[call.account] = used
        self._free_some_slack()

    def _free_some_slack(self) -> None:
        """On a disk with no room at all, give up a little of the spare file for one small write."""
        if self._folder and self._free < _FULL_BYTES:
            with suppress(OSError):
                size = _size_of(file := self._folder / SPARE_FILE) - _SLACK_BYTES
                if free_bytes(self._folder) < _SLACK_BYTES / 2 and size > _MOST_SPARE_BYTES / 2:
                    os.truncate(file, size)
