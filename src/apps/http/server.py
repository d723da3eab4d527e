"""Runs the gateway's application under uvicorn."""

import asyncio
import logging
import socket
import ssl
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from ipaddress import ip_address
from pathlib import Path

import uvicorn

from ...shared.errors import InvalidRequest
from ...shared.open_files import raise_open_files_limit
from ...shared.settings import Settings
from ...shared.wire.placement import parse_endpoints
from ..console.sessions import Sessions
from .app import make_app
from .limits import MAX_GATEWAY_CONNECTIONS, SHUTDOWN_SECS, UNREAD_SECS
from .pool import Pool
from .protocol import BoundedProtocol

logger = logging.getLogger(__name__)

_TICKS_PER_SWEEP = 100  # uvicorn ticks ten times a second


class Gateway(uvicorn.Server):
    def __init__(
        self,
        settings: Settings,
        hosts: Iterable[str],
        ready: Callable[[], None],
        workspaces: Mapping[str, Path] | None = None,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self._pool, self._stopping, self._ready = Pool(settings), asyncio.Event(), ready
        app = make_app(self._pool, hosts, self._stopping, workspaces)
        self.sessions: Sessions = app.state.sessions
        config = uvicorn.Config(
            app,
            http=BoundedProtocol,
            ws="none",
            lifespan="off",
            log_config=None,
            log_level=logging.WARNING,
            access_log=False,  # a URL may hold a token that was put there by mistake
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=SHUTDOWN_SECS,
        )
        config.load()
        config.ssl = tls
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        BoundedProtocol.max_connections = _connections_allowed()
        await super().startup(sockets)
        self._ready()

    async def on_tick(self, counter: int) -> bool:
        if counter % _TICKS_PER_SWEEP == 0:
            await self._pool.close_idle()
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._stopping.set()  # feeds and waits would never finish by themselves
        await super().shutdown(sockets)
        await self._pool.close()


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        raise InvalidRequest(
            f"cannot listen on {host!r}, port {port} ({error}): give another address or --port"
        ) from None
    # Accepted sockets inherit this. The kernel then drops a peer that has stopped reading.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, int(UNREAD_SECS * 1000))
    return listener


def _connections_allowed() -> int:
    """Raise the limit on open files, and return how many connections it leaves room for."""
    # The other half is for connections to the daemons, and those being accepted or closed.
    return raise_open_files_limit(2 * MAX_GATEWAY_CONNECTIONS) // 2


def tls_context(certificate: Path, key: Path | None) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key, password="")  # never ask at a terminal
    except OSError as error:
        raise InvalidRequest(
            f"cannot use {certificate} with the key in {key or 'that file'} ({error}): give a"
            " certificate in PEM, and its own private key with no passphrase"
        ) from None
    return context


def address_of(listener: socket.socket, scheme: str = "http") -> str:
    host, port = listener.getsockname()[:2]
    return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"


def serve(
    settings: Settings,
    host: str,
    port: int,
    allowed_hosts: Iterable[str],
    workspaces: Mapping[str, Path] | None = None,
    tls: ssl.SSLContext | None = None,
) -> None:
    parse_endpoints(settings.endpoints)  # so that a mistake in them is reported at the start
    with listen(host, port) as listener:
        address = listener.getsockname()[0]
        if not (tls or ip_address(address).is_loopback):
            logger.warning("tokens reach %s in the clear: give --tls-cert, or use a proxy", address)
        url = address_of(listener, "https" if tls else "http")
        announce = partial(logger.info, "listening on %s", url)
        Gateway(settings, [host, address, *allowed_hosts], announce, workspaces, tls).run(
            [listener]
        )
