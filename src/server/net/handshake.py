"""Handles a new connection until its client has proved that it holds a key.

Until then, the connection may send only a few hundred bytes, and has only a few seconds.
"""

import asyncio
import os
import socket
from time import monotonic
from typing import Protocol, cast

import msgspec

from ...shared import limits
from ...shared.errors import AuthError, EpigraphError, InvalidRequest
from ...shared.names import OPERATOR
from ...shared.version import PROTOCOL_VERSION, VERSION
from ...shared.wire.auth import OPERATOR_EPOCH, Credentials
from ...shared.wire.framing import HEADER_BYTES, FrameReader, Seal, frame
from ...shared.wire.handshake import NONCE_BYTES, Challenge, Hello, Refusal, seal_for
from ..concurrency.waiting import NotYet
from ..runtime import access_log
from .connection import Connection
from .native import NativeConnection
from .newcomers import Newcomers, peer_host
from .open_connections import affordable
from .server import Server


class _AnyHello(msgspec.Struct, array_like=True, tag="epigraph"):
    """The part of a hello that no version of the protocol will change."""

    protocol: int


class OtherProtocol(Protocol):
    """A second protocol on the daemon's sockets, recognised by a connection's first bytes."""

    def recognises(self, opening: bytes) -> bool: ...

    def authenticate(self, opening: bytes, transport: asyncio.Transport) -> bool:
        """Return whether the first bytes prove the client's key, or False if more are needed.

        Raises if the client is to be refused.
        """

    def refusal(self, opening: bytes, error: EpigraphError) -> bytes: ...

    def connect(self, transport: asyncio.Transport) -> Connection: ...


class Handshakes:
    """The protocol factory of the daemon's listeners. It limits the unfinished handshakes."""

    def __init__(self, server: Server, secret: str, other_protocol: OtherProtocol) -> None:
        self.server = server
        self.operator = Credentials.from_secret(secret)
        self.other_protocol = other_protocol
        self.pending: Newcomers[Handshake] = Newcomers(affordable(limits.MAX_GREETING_CONNECTIONS))

    def __call__(self) -> "Handshake":
        return Handshake(self)


class Handshake(asyncio.Protocol):
    """The daemon's side of the exchange that `shared/wire/handshake.py` describes."""

    _transport: asyncio.Transport
    _timer: asyncio.TimerHandle

    def __init__(self, handshakes: Handshakes) -> None:
        self._handshakes = handshakes
        self._opened_at = monotonic()
        self._reader = FrameReader(limits.MAX_GREETING_BYTES)
        self._challenged: tuple[Hello, Seal] | None = None
        self._client_names_release = False
        self._opening: bytes | None = b""  # None once the protocol is known to be our own

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._timer = asyncio.get_running_loop().call_later(limits.GREETING_SECS, self._drop)
        stage = "encrypted" if transport.get_extra_info("ssl_object") else "plain"
        if evicted := self._handshakes.pending.add(self, peer_host(transport), stage):
            evicted[0]._drop()

    def connection_lost(self, exc: Exception | None) -> None:
        self._finish()

    def data_received(self, data: bytes) -> None:
        if self._opening is not None:
            data = self._opening = self._opening + data
            if len(data) <= HEADER_BYTES:
                return
            if self._handshakes.other_protocol.recognises(data):
                self._hand_over(data)
                return
            self._opening = None
        try:
            for body in self._reader.feed(data):
                if self not in self._handshakes.pending or self._transport.is_closing():
                    raise InvalidRequest("wait for the welcome before sending calls")
                if self._challenged is None:
                    self._challenge(body)
                else:
                    self._check_proof(body, *self._challenged)
        except EpigraphError as error:
            self._refuse(error)

    def _hand_over(self, opening: bytes) -> None:
        """Pass the connection to the other protocol, once its first bytes authenticate it."""
        server, protocol = self._handshakes.server, self._handshakes.other_protocol
        try:
            if not protocol.authenticate(opening, self._transport):
                return
        except EpigraphError as error:
            self._opening = b""
            self._refuse(error, protocol.refusal(opening, error))
            return
        if server.stopping.is_set():
            self._drop()
            return
        self._finish()
        protocol.connect(self._transport).data_received(opening)

    def _challenge(self, body: bytes) -> None:
        is_local = self._transport.get_extra_info("socket").family == socket.AF_UNIX
        if not (is_local or self._transport.get_extra_info("ssl_object")):
            raise InvalidRequest("over TCP, Epigraph's own protocol needs TLS")
        try:
            protocol = msgspec.msgpack.decode(body, type=_AnyHello).protocol
            if protocol != PROTOCOL_VERSION:
                raise InvalidRequest(
                    f"the client speaks protocol {protocol} and the daemon ({VERSION}) speaks"
                    f" {PROTOCOL_VERSION}: give both the same release, and restart the daemon"
                )
            hello = msgspec.msgpack.decode(body, type=Hello)
        except ValueError as error:
            raise InvalidRequest(f"the first frame is not a hello: {error}") from None
        challenge = msgspec.msgpack.encode(Challenge(os.urandom(NONCE_BYTES)))
        key = self._handshakes.operator.issue(hello.agent, hello.epoch).key
        self._challenged = hello, seal_for(key, body, challenge, daemon=True)
        self._handshakes.pending.advance(self, "challenged")
        self._transport.write(frame(challenge))

    def _check_proof(self, body: bytes, hello: Hello, seal: Seal) -> None:
        try:
            self._client_names_release = bool(seal.open(body))
        except AuthError:
            raise AuthError(
                f"the key for {hello.agent[:80]!r} is not this daemon's: check the token or secret"
            ) from None
        self._handshakes.pending.advance(self, "proved")
        self._transport.pause_reading()
        self._welcome(hello, seal)

    def _welcome(self, hello: Hello, seal: Seal) -> None:
        """Check the agent against the directory, and open its connection.

        This comes after the proof, so that a stranger cannot learn which agents exist.
        """
        server = self._handshakes.server
        if self not in self._handshakes.pending or self._transport.is_closing():
            return
        try:
            self._check_agent(hello)
            server.connections.check_room(hello.agent)
        except NotYet as later:
            later.until.add_done_callback(lambda _: self._welcome(hello, seal))
        except EpigraphError as error:
            self._refuse(error)
        else:
            if server.stopping.is_set():
                self._drop()
                return
            self._finish()
            connection = NativeConnection(server, self._transport, hello.agent, seal)
            connection.welcome(with_release=self._client_names_release)
            self._transport.resume_reading()

    def _check_agent(self, hello: Hello) -> None:
        if (hello.agent, hello.epoch) == (OPERATOR, OPERATOR_EPOCH):
            return
        gate = self._handshakes.server.core.gate
        directory = gate.directory()
        if gate.catch_up:
            gate.catch_up(self._opened_at)
        directory.check_active(hello.agent)
        if hello.epoch not in (OPERATOR_EPOCH, directory.epoch(hello.agent)):
            raise AuthError(
                f"the token of {hello.agent!r} was rotated: ask the operator for the new one"
            )

    def _refuse(self, error: EpigraphError, reply: bytes = b"") -> None:
        access_log.refused(peer_host(self._transport), error)
        if not self._transport.is_closing():
            refusal = Refusal(error.code, str(error))
            # A daemon that has lost its shard must stay silent, as its directory may be stale.
            transport = self._handshakes.server.core.store.guard(self._transport)
            transport.write(reply or frame(msgspec.msgpack.encode(refusal)))
            self._transport.close()

    def _drop(self) -> None:
        self._finish()
        self._transport.abort()

    def _finish(self) -> None:
        self._timer.cancel()
        self._handshakes.pending.discard(self)
