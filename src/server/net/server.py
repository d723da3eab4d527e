"""What the listeners and connections of one daemon share."""

import asyncio
from datetime import UTC, datetime

from ...shared.folders import fingerprint
from ...shared.wire.busy_poll import BusyPoll
from ..runtime.core import Core
from ..runtime.dispatch import Dispatcher
from .open_connections import OpenConnections


class Server:
    def __init__(self, core: Core, dispatcher: Dispatcher) -> None:
        self.core = core
        self.dispatcher = dispatcher
        self.connections = OpenConnections()
        self.busy_poll = BusyPoll(asyncio.get_running_loop().call_soon)
        self.fingerprint = fingerprint(core.settings.data_folder)
        self.started_at = datetime.now(UTC)
        self.listening: list[str] = []
        self.stopping = asyncio.Event()
