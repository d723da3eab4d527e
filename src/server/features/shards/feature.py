"""What the steps of a move share, and what the daemon's chores must ask before they write."""

from typing import TYPE_CHECKING

from ....shared.contracts.events import Change
from ....shared.errors import StorageError
from ...runtime.call import Call
from ...store.loaded_graph import Resident

if TYPE_CHECKING:
    from ...process.assembly import Shard


class Shards:
    def __init__(self, shard: "Shard") -> None:
        self._shard = shard

    def takes_writes(self, graph: str) -> bool:
        """For the daemon's own writes, which pass no gate. It may raise `NotYet`."""
        return self._shard.gate.holdings.is_plain(graph)

    async def record(self, call: Call, directory: Resident, changes: list[Change]) -> None:
        """Commit changes to the directory, which the caller has frozen."""
        if directory.write(call, changes):
            self._shard.gate.holdings.forget()
            self._shard.gate.forget()
            await self.commit(directory)

    async def commit(self, resident: Resident) -> None:
        journal = self._shard.journal
        journal.enlist(resident)
        await journal.settled()
        if resident.uncommitted:
            raise journal.failure or StorageError(f"{resident.name!r} could not be written")
