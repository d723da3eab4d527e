"""A daemon's connection to another shard, as the operator. It makes one call at a time, and unlike
a client's it never tries again, so a shard that is down costs no wait."""

import asyncio
from typing import Self, TypeVar

from msgspec import Raw
from msgspec.msgpack import decode, encode

from ....shared.contracts.base import Request, result_type
from ....shared.errors import error_from_wire
from ....shared.limits import KIB, MAX_REPLY_FRAME_BYTES
from ....shared.wire.auth import Credentials
from ....shared.wire.framing import FrameReader, Seal
from ....shared.wire.handshake import greet
from ....shared.wire.placement import TcpAddress

R = TypeVar("R")


class PeerConnection:
    _seal: Seal

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self._frames = FrameReader(MAX_REPLY_FRAME_BYTES)
        self._received: list[bytes] = []

    @classmethod
    async def open(cls, address: str | TcpAddress, operator: Credentials) -> Self:
        if isinstance(address, str):
            connection = cls(*await asyncio.open_unix_connection(address))
        else:
            from ....shared.wire.tls import client_context  # slow to import

            connection = cls(*await asyncio.open_connection(*address, ssl=client_context()))
        try:
            tls = connection._writer.get_extra_info("ssl_object")
            certificate = tls.getpeercert(binary_form=True) if tls else None
            connection._seal, _ = await greet(operator, certificate, connection._exchange)
        except BaseException:
            connection.close()
            raise
        return connection

    async def call(self, request: Request[R]) -> R:
        self._writer.write(self._seal.frame(encode([(1, request)])))
        replies: list[tuple[int, str | None, Raw]] = []
        while not replies:  # an empty frame is a heartbeat
            body = self._seal.open(await self._receive())
            _, replies = decode(body, type=tuple[int, list[tuple[int, str | None, Raw]]])
        _, error_code, value = replies[0]
        if error_code:
            raise error_from_wire(error_code, decode(value, type=str))
        result: R = decode(value, type=result_type(type(request)))
        return result

    def close(self) -> None:
        self._writer.transport.abort()

    async def _exchange(self, data: bytes) -> bytes:
        self._writer.write(data)
        return await self._receive()

    async def _receive(self) -> bytes:
        while not self._received:
            if not (data := await self._reader.read(64 * KIB)):
                raise ConnectionResetError("it closed the connection")
            self._received = self._frames.feed(data)
        return self._received.pop(0)
