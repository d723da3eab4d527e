"""The sockets that a daemon listens on."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from ...shared.errors import InvalidRequest
from ...shared.folders import answers, configured_socket, default_socket, home_socket, owner_note
from ..runtime.health import Health
from .binding import bound
from .handshake import Handshakes
from .tls_detection import TlsDetector

logger = logging.getLogger(__name__)

_BACKLOG = 4096
_KEEP_FILE: dict[str, Any] = {"cleanup_socket": False}  # from Python 3.13, closing would unlink it


@asynccontextmanager
async def listen(
    handshakes: Handshakes, health: Health, secret: str, inherited: list[socket.socket]
) -> AsyncIterator[None]:
    """Keeps `server.listening` up to date: the configured socket first, and TCP last.

    Inherited sockets are systemd's. They are never removed, so clients queue there over a restart.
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
        listeners = _unix_listeners(stack, handshakes, unix)
        server.listening[:0] = [f"unix://{listener.getsockname()}" for listener in listeners]
        for listener in listeners:
            acceptor = await asyncio.get_running_loop().create_unix_server(
                handshakes, sock=listener.dup(), backlog=_BACKLOG, **_KEEP_FILE
            )
            stack.callback(acceptor.close)
        yield


def _unix_listeners(
    stack: AsyncExitStack, handshakes: Handshakes, inherited: dict[Path, socket.socket]
) -> list[socket.socket]:
    settings = handshakes.server.core.settings
    listeners: dict[Path, socket.socket] = {}

    def add(path: Path) -> None:
        if (real := path.resolve()) not in listeners:
            listeners[real] = inherited.get(real) or _bind(stack, path)
            _leave_note(path, handshakes.server.fingerprint)

    if configured := configured_socket(settings):
        add(configured)
    elif default := default_socket():
        try:
            add(default)
        except InvalidRequest as error:
            logger.warning("doing without the default socket: %s", error)
    for path in (*inherited, home_socket(settings.data_folder)):
        add(path)
    return list(listeners.values())


def _bind(stack: AsyncExitStack, path: Path) -> socket.socket:
    listener = stack.enter_context(socket.socket(socket.AF_UNIX))
    try:
        if path.is_socket():
            if answers(path):
                raise OSError("another daemon is listening there")
            path.unlink()
        path.parent.mkdir(parents=True, exist_ok=True)
        listener.bind(str(path))
        path.chmod(0o600)
    except OSError as error:
        raise InvalidRequest(
            f"cannot listen on {path} ({error}): choose another --socket-path"
        ) from None
    stack.callback(path.unlink, missing_ok=True)
    return listener


def _leave_note(path: Path, fingerprint: str) -> None:
    """So that after a stop no client starts a daemon there on another folder."""
    note = owner_note(path)
    with suppress(OSError):  # the folder of an inherited socket may be read-only
        note.unlink(missing_ok=True)
        with note.open("x") as stream:  # which follows no link that another user planted
            stream.write(fingerprint)


@asynccontextmanager
async def _serve_tcp(
    detector: TlsDetector, listening: list[str], *address: Any, sock: Any = None
) -> AsyncIterator[None]:
    server = await asyncio.get_running_loop().create_server(
        lambda: detector, *address, sock=sock, backlog=_BACKLOG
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
