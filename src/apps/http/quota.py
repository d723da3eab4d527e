"""What one token may make the gateway hold: requests, their bodies, and unread replies."""

import asyncio

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .limits import (
    CHUNK_BYTES,
    MAX_BODY_BYTES,
    MAX_TOKEN_LARGE_BODIES,
    MAX_TOKEN_REQUESTS,
    MAX_TOKEN_UNREAD_BYTES,
)
from .replies import Unavailable


class Quota:
    """One token's share of the gateway's memory."""

    def __init__(self) -> None:
        self._requests = 0
        self._large_bodies = asyncio.Semaphore(MAX_TOKEN_LARGE_BODIES)
        self._unread: dict[asyncio.Transport, int] = {}
        """The size of each large reply that is being sent, oldest first."""

    async def serve(self, app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
        """Run one request within the quota."""
        if self._requests >= MAX_TOKEN_REQUESTS:
            raise Unavailable(
                f"a token may have {MAX_TOKEN_REQUESTS} requests in progress: try again"
            )
        declared = int(Headers(scope=scope).get("content-length", 0))
        received, has_permit = 0, False

        async def receive_within_quota() -> Message:
            nonlocal received, has_permit
            # While a request waits here, uvicorn stops reading its socket.
            if not has_permit and CHUNK_BYTES < max(declared, received) <= MAX_BODY_BYTES:
                has_permit = await self._large_bodies.acquire()
            message = await receive()
            received += len(message.get("body", b""))
            return message

        async def send_within_quota(message: Message) -> None:
            if len(message.get("body", b"")) <= CHUNK_BYTES:
                await send(message)
            else:
                await self._send_large(scope["transport"], send, message)

        self._requests += 1
        try:
            await app(scope, receive_within_quota, send_within_quota)
        finally:
            self._requests -= 1
            if has_permit:
                self._large_bodies.release()

    async def _send_large(self, transport: asyncio.Transport, send: Send, message: Message) -> None:
        """Send a reply in chunks, and count it against the quota until the last has gone.

        Sent whole, it would sit in the transport's buffer, where nothing counts it.
        """
        body: bytes = message["body"]
        while self._unread and sum(self._unread.values()) + len(body) > MAX_TOKEN_UNREAD_BYTES:
            oldest = next(iter(self._unread))
            del self._unread[oldest]
            oldest.abort()
        self._unread[transport] = len(body)
        try:
            for start in range(0, len(body), CHUNK_BYTES):
                end = start + CHUNK_BYTES
                more = end < len(body) or message.get("more_body", False)
                await send({"type": message["type"], "body": body[start:end], "more_body": more})
        finally:
            self._unread.pop(transport, None)
