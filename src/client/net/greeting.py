"""A connection's first words: the handshake, and the question of what a lost one had applied."""

import os
from typing import Protocol

import msgspec

from ...shared.contracts.service import Resume
from ...shared.errors import AuthError, LimitExceeded, error_from_wire
from ...shared.limits import KIB, MAX_NAME_CHARS
from ...shared.version import PROTOCOL_VERSION
from ...shared.wire.auth import Credentials
from ...shared.wire.framing import FrameReader, frame
from ...shared.wire.handshake import NONCE_BYTES, Challenge, Hello, Refusal, Welcome, seal_for
from .wire import UNSENT, Address, Outgoing, Reply, Wire, daemon_closed, pack_call

_RESUME_ID = 1
FIRST_CALL_ID = 2


class Pipe(Protocol):
    def send(self, data: bytes) -> None: ...

    async def receive(self) -> bytes:
        """Raises OSError at the end of the stream, and after a silence."""

    def certificate(self) -> bytes | None: ...

    def close(self) -> None: ...


async def shake_hands(
    pipe: Pipe, credentials: Credentials, address: Address
) -> tuple[Wire, Welcome]:
    if certificate := pipe.certificate():
        from ...shared.wire.tls import check_pin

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
            raise daemon_closed()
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
    return Wire(reader, seal, welcome, address), welcome


def _raise_if_refusal(body: bytes) -> None:
    try:
        refusal = msgspec.msgpack.decode(body, type=Refusal)
    except ValueError:
        return
    raise error_from_wire(refusal.code, refusal.message)


async def resume(pipe: Pipe, wire: Wire, lost: Wire, writes: list[Outgoing]) -> list[Reply]:
    """The replies to those of the writes that were applied. The others may be sent again."""
    request = Resume(
        lost.session,
        position=min(call.position for call in writes),
        first_call=min(call.id for call in writes),
        # One write's overlong name must not get the question refused for all of them.
        graphs=list({str(call.request.graph)[:MAX_NAME_CHARS] for call in writes}),
    )
    packed = pack_call(_RESUME_ID, request, None)
    pipe.send(wire.frame([Outgoing(_RESUME_ID, request, packed, UNSENT, None)]))
    while not (replies := wire.replies(await pipe.receive())):
        pass
    if replies[-1].error_code:
        raise replies[-1].error()
    applied = msgspec.msgpack.decode(replies[0].value, type=dict[int, msgspec.Raw])
    for call in writes:
        if call.id not in applied:
            call.withdraw(lost.session)
    return [Reply(call.id, None, applied[call.id]) for call in writes if call.id in applied]
