"""The sockets that a daemon listens on."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from ...shared.errors import InvalidRequest
from ...shared.folders import configured_socket, default_socket, home_socket
from ...shared.placement import parse_tcp_address
from ...shared.settings import Settings
from .doorway import Doorway
from .greeter import Lobby

logger = logging.getLogger(__name__)

_BACKLOG = 4096


@asynccontextmanager
async def listen(settings: Settings, secret: str, lobby: Lobby) -> AsyncIterator[list[str]]:
    """Yields the endpoints, the configured socket first."""
    home, configured, default = (
        home_socket(settings.data_folder),
        configured_socket(settings),
        default_socket(),
    )
    async with AsyncExitStack() as stack:
        # TCP first: once a Unix socket answers, clients take the daemon to have started.
        tcp = [await _listen_tcp(stack, settings, secret, lobby)] if settings.tcp_addr else []
        unix = []
        if configured and configured.resolve() != home:
            unix.append(await _listen_unix(stack, configured, lobby))
        elif default and not configured:
            try:
                unix.append(await _listen_unix(stack, default, lobby))
            except InvalidRequest as error:
                logger.warning("doing without the default socket: %s", error)
        unix.append(await _listen_unix(stack, home, lobby))
        yield unix + tcp


async def _listen_unix(stack: AsyncExitStack, path: Path, lobby: Lobby) -> str:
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
    server = await asyncio.get_running_loop().create_unix_server(
        lobby, sock=listener.dup(), backlog=_BACKLOG
    )
    stack.callback(server.close)
    return f"unix://{path}"


def answers(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        try:
            probe.connect(str(path))
        except ConnectionRefusedError:
            return False
        except BlockingIOError:  # its backlog is full
            pass
        return True


async def _listen_tcp(stack: AsyncExitStack, settings: Settings, secret: str, lobby: Lobby) -> str:
    from .tls import server_context  # X.509 takes 100 ms to import

    host, port = parse_tcp_address(settings.tcp_addr or "")
    doorway = Doorway(lobby, server_context(secret, settings.data_folder))
    try:
        server = await asyncio.get_running_loop().create_server(
            lambda: doorway, host, port, backlog=_BACKLOG
        )
    except OSError as error:
        raise InvalidRequest(
            f"cannot listen on {settings.tcp_addr} ({error}): choose another --tcp-addr"
        ) from None
    stack.callback(server.close)
    bound_port = server.sockets[0].getsockname()[1]
    return f"tcp://[{host}]:{bound_port}" if ":" in host else f"tcp://{host}:{bound_port}"
