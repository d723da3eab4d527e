"""A connection in Epigraph's own protocol: signed frames of calls come in, and replies go out."""

import asyncio
import logging

import msgspec

from ...shared import limits
from ...shared.errors import EpigraphError, LimitExceeded
from ...shared.limits import CALL_OVERHEAD_BYTES
from ...shared.version import VERSION
from ...shared.wire.framing import Seal
from ...shared.wire.handshake import FAREWELL_ID, Welcome
from ..runtime.call import Call
from .connection import Connection
from .decoding import decode_calls
from .server import Server

logger = logging.getLogger(__name__)

_FLUSH_BYTES = 256 * limits.KIB
# After a commit, this many replies are sent early, so the client works while the rest are encoded.
_EARLY_FLUSH_REPLIES = 16
_MAX_REPLY_BYTES = limits.MAX_REPLY_FRAME_BYTES - 2 * _FLUSH_BYTES

_encode = msgspec.msgpack.Encoder().encode


class NativeConnection(Connection):
    def __init__(
        self, server: Server, transport: asyncio.Transport, agent: str, seal: Seal
    ) -> None:
        super().__init__(server, transport, agent)
        self._seal = seal
        self._replies: list[msgspec.Raw] = []
        self._reply_bytes = 0

    def welcome(self, with_release: bool) -> None:
        """Send the handshake's last frame. A client that named no release expects none in it."""
        position, folder = self._server.core.store.committer.position, self._server.fingerprint
        fields = msgspec.to_builtins(
            Welcome(self.id, position, folder, VERSION), builtin_types=[bytes]
        )
        self._transport.write(self._seal.frame(_encode(fields if with_release else fields[:-1])))

    def serve(self, frame: bytes) -> None:
        envelopes = decode_calls(self._seal.open(frame))
        core, run = self._server.core, self._server.dispatcher.run
        size = len(frame) // (len(envelopes) or 1)
        self._unanswered_bytes += (size + CALL_OVERHEAD_BYTES) * len(envelopes)
        for envelope in envelopes:
            call = Call(
                self.agent,
                envelope.cause,
                self.id,
                envelope.id,
                self.account,
                core,
                self,
                envelope.request,
                size,
            )
            if isinstance(envelope.request, EpigraphError):
                self.reply(call, envelope.request)
            else:
                run(call)

    def reply(self, call: Call, result: object) -> None:
        try:
            if isinstance(result, EpigraphError):
                packed = _encode((call.id, result.code, str(result)))
            else:
                packed = _encode((call.id, None, result))
        except (TypeError, ValueError, OverflowError) as error:
            # Raising would leave the rest of the frame, or of the commit, unanswered.
            logger.error("cannot encode a reply to %s: %s", self.agent, error)
            self.reply(call, EpigraphError("the daemon cannot encode its reply: see its log"))
            return
        if len(packed) > _MAX_REPLY_BYTES:
            self.reply(
                call, LimitExceeded(f"the result is past the limit of {_MAX_REPLY_BYTES} bytes")
            )
            return
        self._replies.append(msgspec.Raw(packed))
        self._unanswered_bytes -= call.size + CALL_OVERHEAD_BYTES
        self._reply_bytes += len(packed)
        is_enough = not self._serving and len(self._replies) == _EARLY_FLUSH_REPLIES
        if is_enough or self._reply_bytes > _FLUSH_BYTES:
            self.flush()
        if not self._flush_due or not (self._serving or self._unanswered_bytes):
            self._send_late_reply()

    def flush(self) -> None:
        if self._replies:
            self._send(self._replies)
            self._replies, self._reply_bytes = [], 0

    def send_heartbeat(self) -> None:
        if (self._unanswered_bytes or self._reader.in_frame) and not self.stalled:
            self._send([])

    def say_farewell(self, reason: EpigraphError) -> None:
        if not isinstance(reason, ConnectionError):
            logger.warning("closed a connection of %s: %s", self.agent, reason)
        self._send([(FAREWELL_ID, reason.code, str(reason))])

    def _send(self, replies: object) -> None:
        self._write(
            self._seal.frame(_encode((self._server.core.store.committer.position, replies)))
        )
