"""The least that a durable Python daemon must do: `python -m benchmarks.limit_daemon SOCKET DATA`.

It checks each frame's HMAC, keeps each graph in a dict, hashes each graph's writes, and commits
them as one SQLite row. It has no access checks, history or fairness, and never reads its log. Its
figures show how much of Epigraph's time is the cost of Python and of the disk.
"""

import asyncio
import os
import sqlite3
import sys
from collections import defaultdict
from hashlib import sha256
from pathlib import Path
from time import monotonic
from typing import Any

import msgspec
import uvloop

from epigraph.shared.limits import MAX_REQUEST_FRAME_BYTES
from epigraph.shared.wire.busy_poll import BusyPoll
from epigraph.shared.wire.framing import FrameReader, Seal

Call = tuple[int, str, str, str, msgspec.Raw]
"""A call's id, its operation (`put`, `get` or `count`), a graph, a node and its properties."""

_encode = msgspec.msgpack.Encoder().encode
_decode_calls = msgspec.msgpack.Decoder(list[Call]).decode


class Log:
    """Commits the writes of all connections together, once no more are arriving."""

    def __init__(self, folder: Path) -> None:
        self.graphs: defaultdict[str, dict[str, msgspec.Raw]] = defaultdict(dict)
        self.writes: defaultdict[str, list[Call]] = defaultdict(list)
        self._loop = asyncio.get_running_loop()
        self.busy_poll = BusyPoll(self._loop.call_soon)
        self._heads: defaultdict[str, bytes] = defaultdict(bytes)
        self._waiting: list[Connection] = []
        self._db = sqlite3.connect(folder / "log.db", isolation_level=None)
        self._db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE log (runs BLOB)"
        )

    def answer_after_commit(self, connection: "Connection") -> None:
        if not self._waiting:
            self._loop.call_soon(self._commit_when_quiet, 1)
        self._waiting.append(connection)

    def _commit_when_quiet(self, waiting_before: int) -> None:
        if len(self._waiting) > waiting_before:
            self._loop.call_soon(self._commit_when_quiet, len(self._waiting))
            return
        runs = []
        for graph, writes in self.writes.items():
            run = _encode(writes)
            self._heads[graph] = head = sha256(self._heads[graph] + run).digest()
            runs += (head, run)
        self._db.execute("INSERT INTO log VALUES (?)", (b"".join(runs),))
        for connection in self._waiting:
            connection.send_replies()
        self.writes.clear()
        self._waiting.clear()


class Connection(asyncio.Protocol):
    def __init__(self, log: Log, key: bytes) -> None:
        self._log = log
        self._seal = Seal(key, key)
        self._reader = FrameReader(MAX_REQUEST_FRAME_BYTES)
        self._replies: list[tuple[int, object]] = []
        self._asked_at = 0.0

    def connection_made(self, transport: Any) -> None:
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        log, self._asked_at = self._log, monotonic()
        for frame in self._reader.feed(data):
            for call in _decode_calls(self._seal.open(frame)):
                id, operation, graph, node, properties = call
                nodes = log.graphs[graph]
                if operation == "put":
                    nodes[node] = properties
                    log.writes[graph].append(call)
                    self._replies.append((id, None))
                else:
                    self._replies.append((id, nodes[node] if operation == "get" else len(nodes)))
        if log.writes:
            log.answer_after_commit(self)
        else:
            self.send_replies()

    def send_replies(self) -> None:
        if self._replies:
            self._transport.write(self._seal.frame(_encode(self._replies)))
            self._replies.clear()
            self._log.busy_poll.after_send(self._asked_at)


async def serve(socket: str, folder: str) -> None:
    log, key = Log(Path(folder)), os.environ["GRAPH_SERVICE_AUTH_SECRET"].encode()
    loop = asyncio.get_running_loop()
    server = await loop.create_unix_server(lambda: Connection(log, key), socket)
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(serve(*sys.argv[1:]))
