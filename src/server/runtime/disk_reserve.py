"""Keeps the last of the disk for agents who write little, and for the operator.

The log keeps every write, so one agent could fill any disk and stop them all.
"""

import asyncio
from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING

from ...shared.contracts.events import Change
from ...shared.errors import StorageError
from ...shared.folders import free_bytes
from ...shared.limits import LOW_DISK_ALLOWANCE_BYTES, MIB
from ...shared.names import OPERATOR
from ...shared.properties import pack
from ...shared.settings import Settings

if TYPE_CHECKING:
    from .call import Call

_EVENT_BYTES = 256  # what an event takes in the log besides its changes


class DiskReserve:
    def __init__(self, settings: Settings) -> None:
        self.in_force = False
        self._folder = settings.data_folder
        self._reserve_bytes = 0 if settings.store else settings.reserve_mb * MIB
        self._used: Counter[str] = Counter()

    async def look_at_disk(self) -> None:
        with suppress(OSError):  # writes will tell what is wrong with it
            self.in_force = await asyncio.to_thread(free_bytes, self._folder) < self._reserve_bytes
        if not self.in_force:
            self._used.clear()

    def charge(self, call: "Call", changes: list[Change]) -> None:
        used = self._used[call.agent] + len(pack(changes)) + len(call.cause or "") + _EVENT_BYTES
        if used > LOW_DISK_ALLOWANCE_BYTES and call.agent != OPERATOR:
            raise StorageError(
                f"the daemon's disk has less than graph_service_reserve_mb left, and this is past"
                f" the {LOW_DISK_ALLOWANCE_BYTES} bytes that {call.agent} may write"
                " until it has more room"
            )
        self._used[call.agent] = used
