"""Running the application under uvicorn."""

import asyncio
import logging
import socket
from collections.abc import Iterable
from ipaddress import ip_address

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from ...shared.errors import InvalidRequest
from ...shared.limits import MAX_GATEWAY_CONNECTIONS, MAX_HEAD_BYTES, SHUTDOWN_SECS
from ...shared.placement import parse_endpoints
from ...shared.settings import Settings
from .app import make_app
from .pool import Pool

logger = logging.getLogger(__name__)


class _Protocol(HttpToolsProtocol):
    """httptools would gather headers without end."""

    _gathered = 0

    def data_received(self, data: bytes) -> None:
        self._gathered += len(data)
        super().data_received(data)
        if self._gathered > MAX_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The headers are past the limit of {MAX_HEAD_BYTES} bytes.")

    def on_headers_complete(self) -> None:
        self._gathered = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._gathered = 0
        super().on_body(body)


class _Server(uvicorn.Server):
    def __init__(self, settings: Settings, hosts: Iterable[str]) -> None:
        self._pool, self._stopping = Pool(settings), asyncio.Event()
        config = uvicorn.Config(
            make_app(self._pool, hosts, self._stopping),
            http=_Protocol,
            ws="none",
            lifespan="off",
            log_config=None,
            log_level=logging.WARNING,
            access_log=False,  # a URL may hold a token that was put there by mistake
            proxy_headers=False,
            server_header=False,
            limit_concurrency=MAX_GATEWAY_CONNECTIONS,
            timeout_graceful_shutdown=SHUTDOWN_SECS,
        )
        super().__init__(config)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._stopping.set()  # feeds and waits would never finish by themselves
        await super().shutdown(sockets)
        await self._pool.close()


def serve(settings: Settings, host: str, port: int, allowed_hosts: Iterable[str]) -> None:
    parse_endpoints(settings.endpoints)  # a mistake shows now, rather than in every reply
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        raise InvalidRequest(
            f"cannot listen on {host!r}, port {port} ({error}): set --host or --port"
        ) from None
    with listener:
        address, port = listener.getsockname()[:2]
        if not ip_address(address).is_loopback:
            logger.warning("tokens reach %s in the clear: put a proxy with TLS in front", address)
        server = _Server(settings, [host, *allowed_hosts])
        logger.info("listening on http://%s:%d", f"[{host}]" if ":" in host else host, port)
        server.run([listener])
