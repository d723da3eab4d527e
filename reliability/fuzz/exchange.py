"""Signs and sends a frame in Epigraph's own protocol, and checks the replies to it."""

import select
from collections.abc import Callable
from itertools import count
from typing import Any

from msgspec import Raw
from msgspec.msgpack import Decoder, decode, encode

from epigraph.client.net.wire import RESULT_DECODERS, Reply
from epigraph.server.net.decoding import decode_calls
from epigraph.shared.contracts.base import name_of
from epigraph.shared.contracts.table import OPERATIONS
from epigraph.shared.errors import EpigraphError
from epigraph.shared.wire.handshake import FAREWELL_ID
from tests.support.daemons import SECRET, Daemon
from tests.support.tiny_client import RemoteError, TinyClient, from_secret

from .results import Results

REFUSALS = {"auth", "access_denied", "not_found", "conflict", "invalid_request", "limit_exceeded"}
DISABLING = ("service.shutdown", "shard.set_map")  # afterwards, nothing would be served

_CANCEL_AFTER_SECS = 0.05  # then the calls that asked to wait are cancelled
_CANCELLED = ("internal", "the call was cancelled")

_decode_replies = Decoder(tuple[int, list[Reply]]).decode


class Exchange:
    def __init__(self, daemon: Daemon, results: Results, learn: Callable[[str, Any], None]) -> None:
        """`learn` is given each result, with its graph."""
        self.ids = count(1)
        self.moving = False
        """Whether the daemon may be given a map of shards."""
        self._daemon, self._results, self._learn = daemon, results, learn
        self._connections: dict[str, TinyClient] = {}

    def close(self) -> None:
        while self._connections:
            self._connections.popitem()[1].close()

    def send(self, agent: str, body: bytes, fuzzed: bool = True) -> list[bool]:
        """Whether each call gave a result. The daemon's decoder says what replies are due."""
        try:
            calls = [(envelope.id, envelope.request) for envelope in decode_calls(body)]
        except EpigraphError:
            calls = [(FAREWELL_ID, None)]
        if any(_name(request) in DISABLING[: 1 if self.moving else None] for _, request in calls):
            return []
        try:
            replies = self._replies(self._connection(agent), body, calls)
        except RemoteError:  # a call has removed the agent
            return []
        except (OSError, EOFError) as error:
            self._results.fault(f"no reply ({type(error).__name__})", body)
            replies = [Reply(FAREWELL_ID, "auth", Raw(encode("")))]
        if replies and replies[-1].id == FAREWELL_ID:
            self._connections.pop(agent).close()
        requests = dict(calls) if len(dict(calls)) == len(calls) else {}
        replies.sort(key=lambda reply: reply.id)
        return [self._check(requests.get(reply.id), reply, fuzzed) for reply in replies]

    def _connection(self, agent: str) -> TinyClient:
        if agent not in self._connections:
            client = TinyClient(self._daemon.socket)
            try:
                self._connections[agent] = client.greet(agent, *from_secret(SECRET)[1:])
            except RemoteError:
                client.close()
                raise
        return self._connections[agent]

    def _replies(self, client: TinyClient, body: bytes, calls: list[Any]) -> list[Reply]:
        client.socket.sendall(client.seal(body))
        replies: list[Reply] = []
        waits = [id for id, request in calls if _may_take_long(request)]
        cancels: set[int] = set()
        while len(replies) < len(calls) + len(cancels):
            if waits and not select.select([client.socket], [], [], _CANCEL_AFTER_SECS)[0]:
                cancelling = {next(self.ids): ["session.cancel", id] for id in waits}
                client.send(list(cancelling.items()))
                cancels |= cancelling.keys()
                continue
            replies += _decode_replies(client.open(client.read_frame()))[1]
            if replies and replies[-1].id == FAREWELL_ID:
                break
        return [reply for reply in replies if reply.id not in cancels]

    def _check(self, request: Any, reply: Reply, fuzzed: bool) -> bool:
        name = _name(request)
        if reply.error_code is not None:
            error = (reply.error_code, decode(reply.value))
            expected = error[0] in REFUSALS or error == _CANCELLED
            if not expected and not (self.moving and error[0] == "moved"):
                self._results.fault(f"{name} gave {error[0]}", (error[1], request))
            return False
        if name in OPERATIONS:
            try:
                RESULT_DECODERS[type(request)](reply.value)
                result = decode(reply.value)
            except (ValueError, TypeError, OverflowError, RecursionError) as error:
                self._results.fault(f"a client cannot read the result of {name}", (error, request))
                return True
            self._learn(request.graph, result)
            if fuzzed:
                self._results.succeeded.add(name)
        return True


def _name(request: Any) -> str:
    return name_of(type(request)) if hasattr(request, "graph") else "a malformed call"


def _may_take_long(request: Any) -> bool:
    """Whether the request itself asks to wait. A hang in any other call is a fault."""
    waits = max(getattr(request, field, 0) for field in ("wait", "seconds")) > _CANCEL_AFTER_SECS
    return waits or (getattr(request, "iterations", 0) or 0) > 1000
