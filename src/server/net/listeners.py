"""The sockets that a daemon listens on."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any

from ..runtime.health import Health
from .binding import bound
from .handshake import Handshakes
from .tls_detection import TlsDetector
from .unix_sockets import BACKLOG, UnixListeners


@asynccontextmanager
async def listen(
    handshakes: Handshakes, health: Health, secret: str, inherited: list[socket.socket]
) -> AsyncIterator[None]:
    """Listen on all of the daemon's sockets while the block runs, and list them in the server.

    `inherited` are the sockets from systemd. They are never removed, so clients can queue on them
    during a restart.
    """
    server, settings = handshakes.server, handshakes.server.core.settings
    tcp = [listener for listener in inherited if listener.family != socket.AF_UNIX]
    unix = {Path(each.getsockname()).resolve(): each for each in inherited if each not in tcp}
    async with AsyncExitStack() as stack:
        # TCP first: once a Unix socket answers, clients take the daemon to have started.
        if tcp or settings.tcp_addr:
            from .tls import server_context  # X.509 takes 100 ms to import

            detector = TlsDetector(handshakes, server_context(secret, settings.data_folder))
            serve = partial(_serve_tcp, detector, server.listening)
            for listener in tcp:
                await stack.enter_async_context(serve(sock=listener))
            if settings.tcp_addr:
                await stack.enter_async_context(
                    bound("--tcp-addr", settings.tcp_addr, serve, health)
                )
        await stack.enter_async_context(UnixListeners(handshakes, health, unix))
        yield


@asynccontextmanager
async def _serve_tcp(
    detector: TlsDetector, listening: list[str], *address: Any, sock: Any = None
) -> AsyncIterator[None]:
    server = await asyncio.get_running_loop().create_server(
        lambda: detector, *address, sock=sock, backlog=BACKLOG
    )
    host, port = server.sockets[0].getsockname()[:2]
    host = address[0] if address else host
    url = f"tcp://[{host}]:{port}" if ":" in host else f"tcp://{host}:{port}"
    listening.append(url)
    try:
        yield
    finally:
        listening.remove(url)
        server.close()
