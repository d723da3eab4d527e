"""uvicorn's HTTP protocol, with the limits that uvicorn lacks.

It bounds the size of headers, how slowly a request may arrive, how many requests may be sent
ahead, and how many connections may be open.

A connection is always in one of three states. It waits for a reply; or it is idle, and uvicorn's
keep-alive timer will close it; or it is sending a request, and the timer here watches its pace.
"""

import asyncio
from typing import ClassVar

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from ...shared.limits import MIN_TRICKLE_BYTES, TRICKLE_SECS
from .limits import MAX_GATEWAY_CONNECTIONS, MAX_HEAD_BYTES, MAX_PIPELINED_REQUESTS

_TOO_SLOW = (
    "HTTP/1.1 408 Request Timeout\r\ncontent-type: text/plain\r\nconnection: close\r\n\r\n"
    f"The request came too slowly: every {TRICKLE_SECS} seconds must bring all its headers,"
    f" or {MIN_TRICKLE_BYTES} bytes of its body."
).encode()


class BoundedProtocol(HttpToolsProtocol):
    max_connections: ClassVar[int] = MAX_GATEWAY_CONNECTIONS
    _idle: ClassVar[dict["BoundedProtocol", None]] = {}
    """The connections that are owed no reply, oldest first."""

    _serving: RequestResponseCycle | None = None
    """The request being answered. uvicorn's `cycle` is the last one parsed, which may be later."""
    _head_bytes = 0
    _body_bytes = 0  # received since the timer was set
    _in_request = True
    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()
        self._idle[self] = None
        if len(self.connections) > self.max_connections:
            # Refusing the newcomer would let a flood of silent connections lock everyone out.
            oldest = next(iter(self._idle))
            del self._idle[oldest]
            oldest.transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        self._idle.pop(self, None)
        if self._serving is not None:  # uvicorn tells only the last request parsed
            self._serving.disconnected = True
            self._serving.message_event.set()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        self._head_bytes += len(data)
        # Blank lines begin no request, but they do stop uvicorn's keep-alive timer.
        self._in_request = True
        super().data_received(bytes(data))
        if self.transport.is_closing():
            return
        if self._head_bytes > MAX_HEAD_BYTES:
            self.send_400_response(f"The headers are past the limit of {MAX_HEAD_BYTES} bytes.")
        elif self._in_request and self._timer is None:
            self._start_timer()  # only now, so that a request which arrives whole needs no timer

    def on_message_begin(self) -> None:
        self._in_request = True
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_bytes = 0
        self._stop_timer()
        if len(self.pipeline) >= MAX_PIPELINED_REQUESTS:
            self.pipeline.clear()
            raise OverflowError  # which stops the parser, so uvicorn answers 400 and closes
        self._idle.pop(self, None)
        self.scope["transport"] = self.transport  # type: ignore[typeddict-unknown-key]
        super().on_headers_complete()
        if not self.pipeline:
            self._serving = self.cycle

    def on_response_complete(self) -> None:
        self._serving = self.pipeline[-1][0] if self.pipeline else None
        if self._serving is None and not self.transport.is_closing():
            self._idle[self] = None
        super().on_response_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        if not self.cycle.response_complete:  # the body of a refused request earns no more time
            self._body_bytes += len(body)
        super().on_body(body)

    def on_message_complete(self) -> None:
        # If the reply was sent before the body ended, uvicorn does not restart its keep-alive
        # timer, so ours must go on running.
        self._in_request = self.cycle.response_complete
        self._stop_timer()
        super().on_message_complete()

    def _start_timer(self) -> None:
        self._body_bytes = 0
        self._timer = self.loop.call_later(TRICKLE_SECS, self._check_progress)

    def _stop_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None

    def _check_progress(self) -> None:
        if self._body_bytes >= MIN_TRICKLE_BYTES or self._sender_waits_for_us():
            self._start_timer()
        elif not self.transport.is_closing():
            if self._head_bytes or (self.cycle and not self.cycle.response_started):
                self.transport.write(_TOO_SLOW)
            self.transport.close()

    def _sender_waits_for_us(self) -> bool:
        cycle = self.cycle
        if cycle is None or cycle.response_complete:
            return False
        return self.flow.read_paused or cycle.waiting_for_100_continue or not cycle.more_body
