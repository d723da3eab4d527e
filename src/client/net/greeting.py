"""The start of a connection: the handshake, and asking which lost writes were applied."""

from typing import Protocol

import msgspec

from ...shared.contracts.events import ERASED_RESULT
from ...shared.contracts.service import Resume
from ...shared.errors import EpigraphError, LimitExceeded
from ...shared.limits import KIB, MAX_NAME_CHARS
from ...shared.properties import pack
from ...shared.wire.auth import Credentials
from ...shared.wire.framing import FrameReader
from ...shared.wire.handshake import Welcome, greet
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
    reader = FrameReader(4 * KIB)

    async def exchange(data: bytes) -> bytes:
        pipe.send(data)
        try:
            while not (frames := reader.feed(await pipe.receive())):
                pass
        except LimitExceeded as error:  # another protocol's first bytes, read as a length
            raise ValueError(error) from None
        if len(frames) > 1:  # only a farewell can follow so soon
            raise daemon_closed()
        return frames[0]

    seal, welcome = await greet(credentials, pipe.certificate(), exchange)
    return Wire(reader, seal, welcome, address), welcome


async def resume(pipe: Pipe, wire: Wire, lost: Wire, writes: list[Outgoing]) -> list[Reply]:
    """Return the replies to the lost writes that were applied. The others can be sent again."""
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
    return [_stored_reply(call.id, applied[call.id]) for call in writes if call.id in applied]


def _stored_reply(id: int, result: msgspec.Raw) -> Reply:
    if bytes(result) != pack(ERASED_RESULT):
        return Reply(id, None, result)
    message = "the write was applied, but a purge erased its result before it could be delivered"
    return Reply(id, EpigraphError.code, msgspec.Raw(pack(message)))
