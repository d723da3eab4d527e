"""Waits for a TCP connection's first byte, which says whether the client speaks TLS.

One port has to serve both kinds of client, because epistemic-graph's clients have no TLS and the
port is part of a shard's identity. The handshake later decides what is allowed without TLS.

A TLS handshake costs the daemon as much as accepting dozens of connections, and costs the client
almost nothing. So handshakes are rate-limited, to leave time for accepting, and the newest goes
first. During a flood of them the oldest are dropped, and an honest client then tries again.
"""

import asyncio
import socket
import ssl
from contextlib import suppress
from time import monotonic
from typing import cast

from ...shared.limits import GREETING_SECS
from ..concurrency.waiting import Signal, fire, new_signal
from .handshake import Handshakes
from .newcomers import Newcomers, peer_host

# The first byte of TLS. No frame starts with it, as its length would be over the limit.
_TLS_HANDSHAKE = b"\x16"
_SILENT = "silent"  # the stage of a connection that has sent nothing
_TURNS_PER_HANDSHAKE = 32  # the loop accepts one connection a turn
_HANDSHAKES_IN_A_FLOOD = 64  # the most that may wait during a flood


class TlsDetector(asyncio.Protocol):
    """The protocol of every new TCP connection.

    It takes the socket over, so one object serves all.
    """

    def __init__(self, handshakes: Handshakes, context: ssl.SSLContext) -> None:
        self._handshakes = handshakes
        self._context = context
        self._waiting: Newcomers[asyncio.Task[None]] = Newcomers(handshakes.pending.limit)
        self._queued: dict[Signal, None] = {}
        self._pacing = False
        self._flooded_until = 0.0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        host = peer_host(transport)
        try:
            peer = transport.get_extra_info("socket").dup()
        except OSError:  # out of descriptors
            return
        finally:
            cast(asyncio.Transport, transport).abort()
        task = asyncio.create_task(self._admit(peer))
        task.add_done_callback(lambda _: peer.close())
        task.add_done_callback(self._waiting.discard)
        if evicted := self._waiting.add(task, host, _SILENT):
            oldest, stage = evicted
            oldest.cancel()
            if stage != _SILENT:
                self._flooded_until = monotonic() + GREETING_SECS

    async def _admit(self, peer: socket.socket) -> None:
        """Peek at the first byte, do the TLS handshake if there is one, and pass the socket on."""
        loop, readable = asyncio.get_running_loop(), new_signal()
        with suppress(OSError):  # which covers a timeout and a failed handshake
            async with asyncio.timeout(GREETING_SECS):
                loop.add_reader(peer.fileno(), fire, readable)
                try:
                    await readable
                finally:
                    loop.remove_reader(peer.fileno())
                is_tls = peer.recv(1, socket.MSG_PEEK) == _TLS_HANDSHAKE
                if task := asyncio.current_task():
                    self._waiting.advance(task, "encrypting" if is_tls else "plain")
                if is_tls:
                    await self._turn()
                await loop.connect_accepted_socket(
                    self._handshakes, peer.dup(), ssl=self._context if is_tls else None
                )

    async def _turn(self) -> None:
        """Wait until this connection may do its TLS handshake."""
        turn = new_signal()
        self._queued[turn] = None
        while len(self._queued) > _HANDSHAKES_IN_A_FLOOD and monotonic() < self._flooded_until:
            oldest = next(iter(self._queued))
            del self._queued[oldest]
            oldest.cancel()
        if not self._pacing:
            self._pace(0)
        try:
            await turn
        finally:
            self._queued.pop(turn, None)

    def _pace(self, turns_left: int) -> None:
        """Release the newest waiting handshake once in every `_TURNS_PER_HANDSHAKE` turns."""
        self._pacing = bool(turns_left or self._queued)
        if self._pacing:
            if not turns_left:
                fire(self._queued.popitem()[0])
            asyncio.get_running_loop().call_soon(
                self._pace, (turns_left or _TURNS_PER_HANDSHAKE) - 1
            )
