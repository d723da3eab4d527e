"""uvicorn's HTTP protocol, with limits on the size of headers and on how slowly a request comes.

A connection is always in one of three states: it waits for a reply; it is idle, under uvicorn's
keep-alive timer; or it is in the middle of a request, under the timer here.
"""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from ...shared.limits import MIN_TRICKLE_BYTES, TRICKLE_SECS
from .limits import MAX_HEAD_BYTES

_TOO_SLOW = (
    "HTTP/1.1 408 Request Timeout\r\ncontent-type: text/plain\r\nconnection: close\r\n\r\n"
    f"The request came too slowly: every {TRICKLE_SECS} seconds must bring all its headers,"
    f" or {MIN_TRICKLE_BYTES} bytes of its body."
).encode()


class BoundedProtocol(HttpToolsProtocol):
    _head_bytes = 0
    _body_bytes = 0  # since the timer was set
    _in_request = True
    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._head_bytes += len(data)
        self._in_request = (
            True  # even for blank lines, which begin no request but end the idle state
        )
        super().data_received(data)
        if self.transport.is_closing():
            return
        if self._head_bytes > MAX_HEAD_BYTES:
            self.send_400_response(f"The headers are past the limit of {MAX_HEAD_BYTES} bytes.")
        elif (
            self._in_request and self._timer is None
        ):  # so a request that comes whole costs no timer
            self._start_timer()

    def on_message_begin(self) -> None:
        self._in_request = True
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_bytes = 0
        self._stop_timer()
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        if not self.cycle.response_complete:  # a refused request's body is no progress
            self._body_bytes += len(body)
        super().on_body(body)

    def on_message_complete(self) -> None:
        # If the reply went first, uvicorn will not set its keep-alive timer again.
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
