"""A TCP connection until its first byte, which says whether TLS follows.

epistemic-graph's clients speak no TLS, and an endpoint's port decides which graphs it owns. So
one port serves both kinds of client, and the handshake decides what may come without TLS.

A TLS handshake costs the daemon as much as accepting dozens of connections, and a stranger nothing.
So they take turns with accepting, the newest first, and a burst of them keeps nobody out. Once
too many are waiting, those that newer ones have buried are dropped, as a client tries again.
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

_TLS_HANDSHAKE = b"\x16"  # as the start of a frame's length, this is past every limit
_SILENT = "silent"  # the stage of a connection that has sent nothing
_TURNS_PER_HANDSHAKE = 32  # the loop accepts one connection a turn
_HANDSHAKES_IN_A_FLOOD = 64  # that may wait


class TlsDetector(asyncio.Protocol):
    """One serves every connection, since it takes each socket from its transport at once."""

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
        turn = new_signal()
        self._queued[turn] = None
        while len(self._queued) > _HANDSHAKES_IN_A_FLOOD and monotonic() < self._flooded_until:
            buried = next(iter(self._queued))
            del self._queued[buried]
            buried.cancel()
        if not self._pacing:
            self._pace(0)
        try:
            await turn
        finally:
            self._queued.pop(turn, None)

    def _pace(self, turns_left: int) -> None:
        self._pacing = bool(turns_left or self._queued)
        if self._pacing:
            if not turns_left:
                fire(self._queued.popitem()[0])
            asyncio.get_running_loop().call_soon(
                self._pace, (turns_left or _TURNS_PER_HANDSHAKE) - 1
            )
