"""Blocking sockets. The methods are coroutines only to share code, and never suspend."""

import os
import select
import socket
import time
from collections.abc import Callable

from ...shared.limits import KIB
from ...shared.wire.busy_poll import POLL_SECS
from .wire import Address, daemon_closed

_CHUNK_BYTES = 64 * KIB


class BlockingPipe:
    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self._readable = select.poll()
        self._readable.register(connection, select.POLLIN)
        # A socket with a timeout calls poll() before each transfer. Without TLS, reading and
        # writing its descriptor directly saves that.
        self._is_bare = type(connection) is socket.socket
        self._is_prompt = False  # whether the last answer came within `POLL_SECS`

    def send(self, data: bytes) -> None:
        sent = 0
        if self._is_bare:
            try:  # noqa: SIM105  (`suppress` would cost what this saves)
                sent = os.write(self.socket.fileno(), data)
            except BlockingIOError:
                pass
        while sent < len(data):  # in pieces, as the timeout is for each `sendall`
            self.socket.sendall(memoryview(data)[sent : sent + _CHUNK_BYTES])
            sent += _CHUNK_BYTES

    def read(self, patience: float | None = None) -> bytes:
        """Return the next bytes, spinning briefly first if the last reply came quickly.

        Raises `TimeoutError` after `patience` seconds, or by default after the socket's timeout.
        """
        poll_ends, is_ready = time.monotonic() + POLL_SECS, False
        while self._is_prompt and not (is_ready := bool(self._readable.poll(0))):
            self._is_prompt = time.monotonic() < poll_ends
            os.sched_yield()
        if is_ready and self._is_bare:
            data = os.read(self.socket.fileno(), _CHUNK_BYTES)
        elif patience and not self._readable.poll(patience * 1000):
            raise TimeoutError
        else:
            data = self.socket.recv(_CHUNK_BYTES)
            self._is_prompt = time.monotonic() < poll_ends
        if not data:
            raise daemon_closed()
        return data

    async def receive(self) -> bytes:
        return self.read()

    def certificate(self) -> bytes | None:
        getpeercert = getattr(self.socket, "getpeercert", None)
        return getpeercert(binary_form=True) if getpeercert else None

    def close(self) -> None:
        self.socket.close()


class BlockingNetwork:
    async def open(self, address: Address, silence: float) -> BlockingPipe:
        if isinstance(address, tuple):
            from ssl import SSLEOFError

            from ...shared.wire.tls import client_context

            context = client_context()  # first, so that the new connection is not left silent
            connection = socket.create_connection(address, silence)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            try:
                return BlockingPipe(context.wrap_socket(connection))
            except SSLEOFError:
                raise daemon_closed() from None
        connection = socket.socket(socket.AF_UNIX)
        try:
            connection.settimeout(silence)
            connection.connect(address)
        except OSError:
            connection.close()
            raise
        return BlockingPipe(connection)

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def run_blocking(self, function: Callable[[], None]) -> None:
        function()
