"""The daemon of `limit_daemon.py`, with a client that does as little. It is not a peer."""

import asyncio
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing
from functools import partial
from itertools import count
from math import inf
from pathlib import Path
from time import monotonic
from types import SimpleNamespace
from typing import Any, ClassVar

import msgspec

from epigraph.shared.limits import MAX_REPLY_FRAME_BYTES
from epigraph.shared.wire.busy_poll import BusyPoll
from epigraph.shared.wire.framing import FrameReader, Seal

from ..daemons import Daemon
from ..inputs import Properties
from . import Side

_FRAME_CALLS = 16  # half of the tasks, so that the daemon works while the others make their calls

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder().decode


class LimitDaemon(Daemon):
    def command(self) -> Sequence[str | Path]:
        return [sys.executable, "-m", "benchmarks.limit_daemon", self.socket_path, self.data]


class Client(asyncio.Protocol):
    """Sends a lone call at once, and gathers concurrent calls into frames."""

    def __init__(self, key: bytes, graph: str) -> None:
        self._graph = graph
        self._seal = Seal(key, key)
        self._reader = FrameReader(MAX_REPLY_FRAME_BYTES)
        self._loop = asyncio.get_running_loop()
        self._busy_poll = BusyPoll(self._loop.call_soon)
        self._ids = count()
        self._pending: dict[int, asyncio.Future[Any]] = {}
        self._unsent: list[object] = []
        self._answered_at = inf

    def connection_made(self, transport: Any) -> None:
        self._transport = transport

    def call(
        self, operation: str, node: str = "", properties: Properties | None = None
    ) -> asyncio.Future[Any]:
        id = next(self._ids)
        self._pending[id] = future = self._loop.create_future()
        self._unsent.append((id, operation, self._graph, node, properties))
        if len(self._pending) == 1 or len(self._unsent) == _FRAME_CALLS:
            self._send()
        elif len(self._unsent) == 1:
            self._loop.call_soon(self._send)
        return future

    def data_received(self, data: bytes) -> None:
        self._answered_at = monotonic()
        for frame in self._reader.feed(data):
            for id, result in _decode(self._seal.open(frame)):
                self._pending.pop(id).set_result(result)

    def _send(self) -> None:
        if self._unsent:
            self._transport.write(self._seal.frame(_encode(self._unsent)))
            self._unsent.clear()
            self._busy_poll.after_send(self._answered_at)


class Driver(Side):
    """The part of a `GraphSide` that the single reads and writes use."""

    packages: ClassVar = ["msgspec"]
    multiplexes = True
    daemon: LimitDaemon

    def __init__(self, folder: Path, *, tiny_graphs: bool) -> None:
        self.daemon = LimitDaemon(folder)

    async def create(self, name: str) -> None:
        """Do nothing, as the daemon makes a graph on first use."""

    @asynccontextmanager
    async def connect(self, name: str) -> AsyncIterator[SimpleNamespace]:
        transport, client = await asyncio.get_running_loop().create_unix_connection(
            partial(Client, self.daemon.secret.encode(), name), str(self.daemon.socket_path)
        )
        with closing(transport):
            yield SimpleNamespace(
                get_node=partial(client.call, "get"),
                add_node=partial(client.call, "put"),
                node_count=partial(client.call, "count"),
            )
