"""The client's side of an open connection, with no I/O."""

from collections.abc import Callable, Iterable
from typing import Any

import msgspec

from ...shared.contracts.base import Request, name_of, result_type
from ...shared.errors import (
    EpigraphError,
    InvalidRequest,
    LimitExceeded,
    error_from_wire,
)
from ...shared.limits import MAX_REPLY_FRAME_BYTES, MAX_REQUEST_FRAME_BYTES
from ...shared.properties import pack
from ...shared.wire.framing import FrameReader, Seal
from ...shared.wire.handshake import Welcome
from ...shared.wire.placement import TcpAddress

UNSENT = -1
MAX_CALL_BYTES = MAX_REQUEST_FRAME_BYTES - 1024

Address = str | TcpAddress
LostAttempts = list[tuple[bytes, int]]
"""The sessions that were lost while a write was unanswered, each with the write's id there."""


class Outgoing(msgspec.Struct):
    """A call, kept until it is answered so that it can be sent again."""

    id: int
    request: Request[Any]
    packed: msgspec.Raw
    position: int
    """The daemon's journal position when it was sent, or `UNSENT`."""
    lost_attempts: LostAttempts | None

    @property
    def is_unanswered_write(self) -> bool:
        return self.request.writes and self.position != UNSENT

    def withdraw(self, session: bytes) -> None:
        """Mark a write as unsent, after the daemon found no trace of it.

        The attempt is remembered, because the graph may have moved to another shard with the write
        applied.
        """
        self.lost_attempts = [] if self.lost_attempts is None else self.lost_attempts
        self.lost_attempts.append((session, self.id))
        self.position = UNSENT


class Reply(msgspec.Struct, array_like=True, gc=False):
    id: int
    error_code: str | None
    value: msgspec.Raw

    def error(self) -> EpigraphError:
        return error_from_wire(self.error_code or "", msgspec.msgpack.decode(self.value, type=str))


class _Envelope(msgspec.Struct, array_like=True):
    id: int
    request: msgspec.Raw
    cause: str | None = None


class _ResultDecoders(dict[type[Request[Any]], Callable[[msgspec.Raw], Any]]):
    def __missing__(self, operation: type[Request[Any]]) -> Callable[[msgspec.Raw], Any]:
        decode = self[operation] = msgspec.msgpack.Decoder(result_type(operation)).decode
        return decode


RESULT_DECODERS = _ResultDecoders()
UNDECODABLE = (ValueError, TypeError, RecursionError)

_encode = msgspec.msgpack.Encoder().encode
_decode_replies = msgspec.msgpack.Decoder(tuple[int, list[Reply]]).decode


def unreadable(request: Request[Any], error: Exception) -> EpigraphError:
    """Return the error for a result that cannot be decoded."""
    return EpigraphError(
        f"cannot read the result of {name_of(type(request))} ({error}):"
        " check that the client and the daemon are of the same release"
    )


def client_closed() -> EpigraphError:
    return InvalidRequest("the client is closed")


def daemon_closed() -> ConnectionError:
    return ConnectionAbortedError("the daemon closed the connection")


def pack_call(id: int, request: Request[Any], cause: str | None) -> msgspec.Raw:
    packed = pack((id, request) if cause is None else (id, request, cause))
    if len(packed) > MAX_CALL_BYTES:
        raise LimitExceeded(
            f"a request of {len(packed)} bytes is past the limit of {MAX_CALL_BYTES}"
        )
    return msgspec.Raw(packed)


def cause_of(call: Outgoing) -> str | None:
    return msgspec.msgpack.decode(call.packed, type=_Envelope).cause


class Wire:
    """Signs outgoing frames and verifies incoming ones, for one connection."""

    __slots__ = ("_reader", "_seal", "address", "position", "session")

    def __init__(self, reader: FrameReader, seal: Seal, welcome: Welcome, address: Address) -> None:
        self.address = address
        self.session = welcome.session
        self.position = welcome.position
        self._seal = seal
        self._reader = reader
        reader.max_bytes = MAX_REPLY_FRAME_BYTES

    def frame(self, calls: Iterable[Outgoing]) -> bytes:
        body = []
        for call in calls:
            call.position = self.position
            body.append(call.packed)
        return self._seal.frame(_encode(body))

    def replies(self, data: bytes) -> list[Reply]:
        """Return the replies that `data` completes.

        Raises `ConnectionError` if the stream is corrupt.
        """
        replies: list[Reply] = []
        try:
            for frame in self._reader.feed(data):
                self.position, more = _decode_replies(self._seal.open(frame))
                replies += more
        except (EpigraphError, *UNDECODABLE) as error:
            raise ConnectionError(str(error)) from None
        return replies
