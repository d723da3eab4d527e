"""The state that the operations on shards share: the dispatcher and the open connections."""

from ....shared.contracts.events import Change
from ...net.open_connections import OpenConnections
from ...runtime.call import Call
from ...runtime.core import Core
from ...runtime.dispatch import Dispatcher
from ...runtime.feature import Feature
from ...store.loaded_graph import LoadedGraph


class Shards(Feature):
    def __init__(self, core: Core, dispatcher: Dispatcher, connections: OpenConnections) -> None:
        self.dispatcher = dispatcher
        self.connections = connections
        self._core = core

    async def record(self, call: Call, directory: LoadedGraph, changes: list[Change]) -> None:
        """Commit changes to the directory, which the caller has frozen."""
        if directory.write(call, changes):
            self._core.gate.placement.forget()
            self._core.gate.forget()
            await self._core.journal.commit(directory)
