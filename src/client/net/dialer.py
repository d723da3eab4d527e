"""Opening a connection, and the one place that decides what is tried again.

It is written as coroutines over `Network`. The blocking client's network never suspends, so it
runs them with no event loop.

After a connection is lost, reads are simply sent again. So are writes, but first the daemon is
asked which of them it has applied.
"""

import os
import random
from collections.abc import Callable, Collection
from math import inf
from time import monotonic
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import msgspec

from ...shared.auth import Credentials
from ...shared.contracts.base import GraphOperation, Request
from ...shared.contracts.service import Resume
from ...shared.errors import (
    AuthError,
    EpigraphError,
    LimitExceeded,
    ShardUnavailable,
    error_from_wire,
)
from ...shared.framing import FrameReader, frame
from ...shared.handshake import NONCE_BYTES, Challenge, Hello, Refusal, Welcome, seal_for
from ...shared.limits import HEARTBEAT_SECS, KIB, MAX_NAME_CHARS, SILENCE_SECS
from ...shared.placement import Endpoint, TcpAddress
from ...shared.version import PROTOCOL_VERSION
from .local import LocalDaemon
from .wire import UNSENT, Outgoing, Wire, pack_call

RESUME_ID = 1
FIRST_CALL_ID = 2

_FIRST_CONTACT_SECS = 0.5  # a shard that was never reached is more likely wrong than restarting
_RECONNECT_SECS = 10
_LEAST_ATTEMPT_SECS = 0.1
_STANDBY_SILENCE_SECS = 1.25 * HEARTBEAT_SECS  # then the shard's next daemon is tried
_FIRST_DELAY_SECS = 0.01
_MAX_DELAY_SECS = 0.5


class Pipe(Protocol):
    def send(self, data: bytes) -> None: ...

    async def receive(self) -> bytes:
        """Raises OSError at the end of the stream, and after a silence."""

    def certificate(self) -> bytes | None: ...

    def close(self) -> None: ...


PipeT = TypeVar("PipeT", bound=Pipe)
PipeT_co = TypeVar("PipeT_co", bound=Pipe, covariant=True)


class Network(Protocol[PipeT_co]):
    async def open(self, address: str | TcpAddress, silence: float) -> PipeT_co: ...

    async def sleep(self, seconds: float) -> None: ...

    async def run_blocking(self, function: Callable[[], None]) -> None: ...


class Connected(NamedTuple, Generic[PipeT]):
    pipe: PipeT
    wire: Wire
    applied: dict[int, msgspec.Raw]
    """The results of the lost writes that must not be sent again."""


class Dialer:
    def __init__(
        self,
        endpoint: Endpoint,
        credentials: Callable[[], Credentials],
        timeout: float,
        local: LocalDaemon | None,
    ) -> None:
        self.endpoint = endpoint
        self.timeout = timeout
        self._credentials = credentials
        self._local = local
        self._reached = False
        self._addresses = [endpoint.address, *endpoint.standbys]
        self._serving = 0
        """Which of them answered last."""

    async def connect(
        self,
        network: Network[PipeT],
        lost: Wire | None,
        calls: Collection[Outgoing],
        dismissed: bool,
        time_left: float,
    ) -> Connected[PipeT]:
        """Try until it works or patience ends.

        `calls` are those that wait, some of which `lost` may have left unanswered. `dismissed`
        says that the daemon ended it on purpose.
        """
        local = self._local if self._local and self._local.may_start else None
        patience = inf if local else _RECONNECT_SECS if self._reached else _FIRST_CONTACT_SECS
        started, allowed = monotonic(), min(time_left, self.timeout)
        delay = _FIRST_DELAY_SECS
        while True:
            silence = min(max(started + allowed - monotonic(), _LEAST_ATTEMPT_SECS), SILENCE_SECS)
            try:
                return await self._try_each(network, silence, lost, calls)
            except OSError as error:
                # A follower must not undo `epigraph stop`.
                only_waits = dismissed and all(call.request.slow for call in calls)
                if monotonic() - started > min(
                    allowed, _RECONNECT_SECS if only_waits else patience
                ):
                    raise
                absent = isinstance(error, FileNotFoundError | ConnectionRefusedError)
                if local and absent and not only_waits:
                    await network.run_blocking(local.start)
            await network.sleep(delay * random.uniform(0.5, 1))
            delay = min(2 * delay, _MAX_DELAY_SECS)

    def failure(self, error: Exception, call: Outgoing) -> EpigraphError:
        """What a call raises when `error` keeps it from its answer."""
        in_doubt = call.request.writes and call.position != UNSENT
        if isinstance(error, EpigraphError) and not (in_doubt or isinstance(error, OSError)):
            return type(error)(*error.args)
        return ShardUnavailable(
            f"shard {self.endpoint}{_concerning(call.request)} is unavailable"
            f" ({str(error) or 'it is silent'}): check that its daemon is running"
            + ("; the write may have been applied" if in_doubt else "")
        )

    def overdue(self, call: Outgoing) -> EpigraphError:
        allowed = self.timeout + call.request.duration()
        return self.failure(TimeoutError(f"no answer in {allowed:g} s"), call)

    async def _try_each(
        self,
        network: Network[PipeT],
        silence: float,
        lost: Wire | None,
        calls: Collection[Outgoing],
    ) -> Connected[PipeT]:
        """Only a shard's owner answers. The daemon that was just lost may hang, so it is last."""
        count = len(self._addresses)
        if count > 1:
            silence = min(silence / 2, _STANDBY_SILENCE_SECS)
        first = self._serving + (lost is not None)
        for turn in range(count):
            index = (first + turn) % count
            try:
                connected = await self._attempt(
                    network, self._addresses[index], silence, lost, calls
                )
                break
            except OSError:
                if turn == count - 1:
                    raise
        self._serving = index
        return connected

    async def _attempt(
        self,
        network: Network[PipeT],
        address: str | TcpAddress,
        silence: float,
        lost: Wire | None,
        calls: Collection[Outgoing],
    ) -> Connected[PipeT]:
        pipe = await self._open(network, address, silence)
        try:
            wire, welcome = await _shake_hands(pipe, self._credentials())
            self._reached = True
            if self._local:
                self._local.met(welcome.folder)
            writes = [call for call in calls if call.request.writes and call.position != UNSENT]
            applied = await _resume(pipe, wire, lost, writes) if lost and writes else {}
        except BaseException:
            pipe.close()
            raise
        return Connected(pipe, wire, applied)

    async def _open(
        self, network: Network[PipeT], address: str | TcpAddress, silence: float
    ) -> PipeT:
        *others, last = self._local.sockets if self._local else [address]
        for path in others:
            try:
                return await network.open(path, silence)
            except (FileNotFoundError, ConnectionRefusedError):
                continue
        return await network.open(last, silence)


def _concerning(request: Request[Any]) -> str:
    return f", which holds graph {request.graph!r}," if isinstance(request, GraphOperation) else ""


async def _shake_hands(pipe: Pipe, credentials: Credentials) -> tuple[Wire, Welcome]:
    if certificate := pipe.certificate():
        from .tls import check_pin

        check_pin(certificate, credentials.pin)
    reader = FrameReader(4 * KIB)

    async def exchange(data: bytes) -> bytes:
        pipe.send(data)
        try:
            while not (frames := reader.feed(await pipe.receive())):
                pass
        except LimitExceeded as error:  # another protocol's first bytes, read as a length
            raise ValueError(error) from None
        _raise_if_refusal(frames[0])
        if len(frames) > 1:  # only a farewell can follow so soon
            raise ConnectionError("the daemon closed the connection")
        return frames[0]

    nonce = os.urandom(NONCE_BYTES)
    hello = msgspec.msgpack.encode(
        Hello(PROTOCOL_VERSION, credentials.agent, credentials.epoch, nonce)
    )
    try:
        challenge = await exchange(frame(hello))
        msgspec.msgpack.decode(challenge, type=Challenge)
        seal = seal_for(credentials.key, hello, challenge, daemon=False)
        welcome = msgspec.msgpack.decode(seal.open(await exchange(seal.frame(b""))), type=Welcome)
    except ValueError:
        raise AuthError("what answers there is not an Epigraph daemon: check the address") from None
    return Wire(reader, seal, welcome), welcome


def _raise_if_refusal(body: bytes) -> None:
    try:
        refusal = msgspec.msgpack.decode(body, type=Refusal)
    except ValueError:
        return
    raise error_from_wire(refusal.code, refusal.message)


async def _resume(
    pipe: Pipe, wire: Wire, lost: Wire, writes: list[Outgoing]
) -> dict[int, msgspec.Raw]:
    request = Resume(
        lost.session,
        position=min(call.position for call in writes),
        first_call=min(call.id for call in writes),
        # One write's overlong name must not get the question refused for all of them.
        graphs=list({str(call.request.graph)[:MAX_NAME_CHARS] for call in writes}),
    )
    pipe.send(
        wire.frame([Outgoing(RESUME_ID, request, pack_call(RESUME_ID, request, None), UNSENT)])
    )
    while not (replies := wire.replies(await pipe.receive())):
        pass
    if replies[-1].error_code:
        raise replies[-1].error()
    return msgspec.msgpack.decode(replies[0].value, type=dict[int, msgspec.Raw])
