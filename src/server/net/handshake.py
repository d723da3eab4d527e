"""A connection until it has proved a key. It gets a few hundred bytes and a few seconds."""

import asyncio
import os
import socket
from typing import TYPE_CHECKING, cast

import msgspec

from ...shared import limits
from ...shared.errors import AuthError, EpigraphError, InvalidRequest
from ...shared.names import OPERATOR
from ...shared.version import PROTOCOL_VERSION, VERSION
from ...shared.wire.auth import OPERATOR_EPOCH, Credentials
from ...shared.wire.framing import HEADER_BYTES, FrameReader, Seal, frame
from ...shared.wire.handshake import NONCE_BYTES, Challenge, Hello, Refusal, seal_for
from ..concurrency.waiting import NotYet
from ..epistemic import tokens
from ..epistemic.connection import EpistemicConnection, error_frame
from ..runtime import access_log
from .session import Session
from .sessions import affordable

if TYPE_CHECKING:
    from ..process.assembly import Shard


class _AnyHello(msgspec.Struct, array_like=True, tag="epigraph"):
    """The part of a hello that no version of the protocol will change."""

    protocol: int


class Lobby:
    """Makes a `Greeter` for each new connection, and bounds how many there are."""

    def __init__(self, shard: "Shard", secret: str) -> None:
        self.shard = shard
        self.operator = Credentials.from_secret(secret)
        self.tokens = tokens.Tokens(secret)
        self.greeters: dict[Greeter, None] = {}
        self.places = affordable(limits.MAX_GREETING_CONNECTIONS)

    def __call__(self) -> "Greeter":
        return Greeter(self)


class Greeter(asyncio.Protocol):
    _transport: asyncio.Transport
    _timer: asyncio.TimerHandle

    def __init__(self, lobby: Lobby) -> None:
        self._lobby = lobby
        self._reader = FrameReader(limits.MAX_GREETING_BYTES)
        self._challenged: tuple[Hello, Seal] | None = None
        self._opening: bytes | None = b""  # None once the protocol is known to be our own

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._timer = asyncio.get_running_loop().call_later(limits.GREETING_SECS, self._drop)
        greeters = self._lobby.greeters
        greeters[self] = None
        if len(greeters) > self._lobby.places:
            next(iter(greeters))._drop()

    def connection_lost(self, exc: Exception | None) -> None:
        self._leave_lobby()

    def data_received(self, data: bytes) -> None:
        if self._opening is not None:
            data = self._opening = self._opening + data
            if len(data) <= HEADER_BYTES:
                return
            if tokens.is_epistemic(data):
                self._greet_epistemic(data)
                return
            self._opening = None
        try:
            for body in self._reader.feed(data):
                if self not in self._lobby.greeters or self._transport.is_closing():
                    raise InvalidRequest("wait for the welcome before sending calls")
                if self._challenged is None:
                    self._challenge(body)
                else:
                    self._check_proof(body, *self._challenged)
        except EpigraphError as error:
            self._refuse(error)

    def _greet_epistemic(self, opening: bytes) -> None:
        """That protocol has no handshake: the token on its first request is the proof."""
        shard = self._lobby.shard
        try:
            tokens.check_origin(shard.settings, self._transport)
            if not self._lobby.tokens.proved_by(opening):
                return
            shard.sessions.check_room(OPERATOR)
        except EpigraphError as error:
            self._opening = b""
            self._refuse(error, error_frame(tokens.first_id(opening), error))
            return
        if shard.stopping.is_set():
            self._drop()
            return
        self._leave_lobby()
        EpistemicConnection(shard, self._transport, self._lobby.tokens).data_received(opening)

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
        key = self._lobby.operator.issue(hello.agent, hello.epoch).key
        self._challenged = hello, seal_for(key, body, challenge, daemon=True)
        self._transport.write(frame(challenge))

    def _check_proof(self, body: bytes, hello: Hello, seal: Seal) -> None:
        try:
            seal.open(body)
        except AuthError:
            raise AuthError(
                f"the key for {hello.agent[:80]!r} is not this daemon's: check the token or secret"
            ) from None
        self._transport.pause_reading()
        self._welcome(hello, seal)

    def _welcome(self, hello: Hello, seal: Seal) -> None:
        """Only now that the key is proved does the answer depend on the directory."""
        shard = self._lobby.shard
        if self not in self._lobby.greeters or self._transport.is_closing():
            return
        try:
            self._check_agent(hello)
            shard.sessions.check_room(hello.agent)
        except NotYet as later:
            later.until.add_done_callback(lambda _: self._welcome(hello, seal))
        except EpigraphError as error:
            self._refuse(error)
        else:
            if shard.stopping.is_set():
                self._drop()
                return
            self._leave_lobby()
            Session(shard, self._transport, hello.agent, seal)
            self._transport.resume_reading()

    def _check_agent(self, hello: Hello) -> None:
        if (hello.agent, hello.epoch) == (OPERATOR, OPERATOR_EPOCH):
            return
        directory = self._lobby.shard.gate.directory()
        directory.check_active(hello.agent)
        if hello.epoch not in (OPERATOR_EPOCH, directory.epoch(hello.agent)):
            raise AuthError(
                f"the token of {hello.agent!r} was rotated: ask the operator for the new one"
            )

    def _refuse(self, error: EpigraphError, reply: bytes = b"") -> None:
        peer = self._transport.get_extra_info("peername")
        access_log.refused(peer[0] if isinstance(peer, tuple) else "the Unix socket", error)
        if not self._transport.is_closing():
            refusal = Refusal(error.code, str(error))
            transport = self._lobby.shard.store.guard(self._transport)  # the directory may be stale
            transport.write(reply or frame(msgspec.msgpack.encode(refusal)))
            self._transport.close()

    def _drop(self) -> None:
        self._leave_lobby()
        self._transport.abort()

    def _leave_lobby(self) -> None:
        self._timer.cancel()
        self._lobby.greeters.pop(self, None)
