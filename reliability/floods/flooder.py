"""The connections of a flood, which all close with it."""

import resource
import select
import socket
import ssl
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from random import Random
from time import monotonic

from epigraph.shared.limits import MIB
from tests.server.epistemic.peer import Wire
from tests.support.daemons import Daemon
from tests.support.tiny_client import TinyClient, from_token
from tests.support.transports import Transports

from ..campaign import require

AGENT = "flooder"
GRAPH = f"agent:{AGENT}"


class Flooder(ExitStack):
    def __init__(
        self, daemon: Daemon, transports: Transports, tcp: bool, token: str, random: Random
    ) -> None:
        super().__init__()
        self.random = random
        self.refused = 0
        """How many frames or connections the daemon turned away."""
        self.slowest_refusal = 0.0
        self._daemon, self._transports, self._tcp, self._token = daemon, transports, tcp, token

    def unauthenticated(self, *, tls: bool = False) -> socket.socket:
        transport = "unix" if not self._tcp else "tls" if tls else "tcp"
        return self.enter_context(self._transports.open(transport))

    def agent(self) -> TinyClient:
        client = self.enter_context(closing(TinyClient(self.unauthenticated(tls=True))))
        return client.greet(*from_token(self._token))

    def epistemic(self) -> Wire:
        wire = self.enter_context(closing(Wire(self._daemon, self.unauthenticated())))
        require(wire.call("Ping") == "pong", "a good token was refused")
        return wire

    @contextmanager
    def refusal(self) -> Iterator[None]:
        """Times a block that sends one bad thing, and sees it refused."""
        started = monotonic()
        yield
        self.slowest_refusal = max(self.slowest_refusal, monotonic() - started)
        self.refused += 1


def push(connection: socket.socket, data: bytes) -> None:
    """Send as much as the daemon takes before it hangs up."""
    with suppress(ConnectionError, ssl.SSLError):
        connection.sendall(data)


def drain(connection: socket.socket) -> bytes:
    """All that the daemon says before it hangs up."""
    said = bytearray()
    with suppress(ConnectionError, ssl.SSLError):
        while more := connection.recv(MIB):
            said += more
    return bytes(said)


def count_dropped(
    connections: list[socket.socket],
    wanted: int,
    seconds: float,
    meanwhile: Callable[[], None] = lambda: None,
) -> int:
    """Waits until the daemon has hung up on `wanted` of them, and reads nothing."""
    poll, deadline = select.poll(), monotonic() + seconds
    for connection in connections:
        poll.register(connection, select.POLLRDHUP)
    dropped = 0
    while dropped < wanted and monotonic() < deadline:
        meanwhile()
        for descriptor, _ in poll.poll(500):
            poll.unregister(descriptor)
            dropped += 1
    require(dropped >= wanted, f"{dropped} connections were dropped, and not {wanted}")
    return dropped


def raise_descriptor_limit() -> None:
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
