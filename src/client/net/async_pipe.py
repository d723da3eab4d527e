"""Sockets on an event loop."""

import asyncio
from collections.abc import Callable
from typing import Protocol, cast

from .wire import Address, daemon_closed


class Listener(Protocol):
    def received(self, data: bytes) -> None: ...

    def drained(self) -> None: ...

    def lost(self) -> None: ...


class AsyncPipe(asyncio.Protocol):
    """A socket that is read with `receive` during the handshake, and by a listener afterwards."""

    _transport: asyncio.Transport

    def __init__(self, silence: float) -> None:
        self.full = False
        self._silence = silence
        self._early: asyncio.Queue[bytes | None] = asyncio.Queue()
        self._listener: Listener | None = None

    def send(self, data: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.write(data)

    async def receive(self) -> bytes:
        async with asyncio.timeout(self._silence):
            data = await self._early.get()
        if data is None:
            raise daemon_closed()
        return data

    def certificate(self) -> bytes | None:
        tls = self._transport.get_extra_info("ssl_object")
        return cast("bytes | None", tls and tls.getpeercert(binary_form=True))

    def close(self) -> None:
        self._listener = None
        self._transport.abort()

    def hand_over(self, listener: Listener) -> None:
        """Pass all data to a listener from now on, starting with what has already arrived."""
        self._listener = listener
        while self._listener and not self._early.empty():
            if data := self._early.get_nowait():
                listener.received(data)
            else:
                listener.lost()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if self._listener:
            self._listener.received(data)
        else:
            self._early.put_nowait(data)

    def pause_writing(self) -> None:
        self.full = True

    def resume_writing(self) -> None:
        self.full = False
        if self._listener:
            self._listener.drained()

    def connection_lost(self, exc: Exception | None) -> None:
        if self._listener:
            self._listener.lost()
        else:
            self._early.put_nowait(None)


class AsyncNetwork:
    async def open(self, address: Address, silence: float) -> AsyncPipe:
        loop, pipe = asyncio.get_running_loop(), AsyncPipe(silence)
        async with asyncio.timeout(silence):
            if isinstance(address, str):
                await loop.create_unix_connection(lambda: pipe, address)
            else:
                from ...shared.wire.tls import client_context

                await loop.create_connection(lambda: pipe, *address, ssl=client_context())
        return pipe

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def run_blocking(self, function: Callable[[], None]) -> None:
        await asyncio.to_thread(function)
