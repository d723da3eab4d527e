"""The daemon's Unix sockets. One that gets deleted, as by a cleaner of /tmp, is created again."""

import asyncio
import logging
import os
import socket
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ...shared.errors import InvalidRequest
from ...shared.folders import (
    answers,
    configured_socket,
    default_socket,
    home_socket,
    owner_note,
    spare_socket,
)
from ..runtime.health import Health
from .handshake import Handshakes

logger = logging.getLogger(__name__)

BACKLOG = 4096

_CHECK_SECS = 1
_KEEP_FILE: dict[str, Any] = {"cleanup_socket": False}  # from Python 3.13, closing would unlink it


class _Bound(NamedTuple):
    acceptor: asyncio.Server
    file: os.stat_result | None
    """The socket file's identity, or None for a socket from systemd, which is never removed."""


class UnixListeners:
    def __init__(
        self, handshakes: Handshakes, health: Health, inherited: dict[Path, socket.socket]
    ) -> None:
        self._handshakes = handshakes
        self._server = handshakes.server
        self._lacking = health.lacking
        self._inherited = inherited
        self._folder = self._server.core.settings.data_folder
        self._home = home_socket(self._folder)
        self._bound: dict[Path, _Bound] = {}

    async def __aenter__(self) -> None:
        settings = self._server.core.settings
        configured = configured_socket(settings)
        try:
            for path in filter(
                None, (configured or default_socket(), *self._inherited, self._home)
            ):
                await self._add(path, required=path == configured)
        except BaseException:
            self._close_all()
            raise
        self._server.listening[:0] = [f"unix://{path}" for path in self._bound]
        self._watching = asyncio.create_task(self._watch())

    async def __aexit__(self, *_: object) -> None:
        self._watching.cancel()
        self._close_all()

    async def _add(self, path: Path, required: bool) -> None:
        if path.resolve() in map(Path.resolve, self._bound):
            return
        try:
            await self._listen(path, self._inherited.get(path.resolve()))
        except OSError as error:
            if required or (path == self._home and not self._bound):
                raise InvalidRequest(
                    f"cannot listen on {path} ({error}): choose another --socket-path"
                ) from None
            logger.warning("doing without the socket %s: %s", path, error)

    async def _listen(self, path: Path, inherited: socket.socket | None = None) -> None:
        listener = inherited.dup() if inherited else self._bind(path)
        file = None if inherited else path.stat()
        acceptor = await asyncio.get_running_loop().create_unix_server(
            self._handshakes, sock=listener, backlog=BACKLOG, **_KEEP_FILE
        )
        self._bound[path] = _Bound(acceptor, file)
        _leave_note(path, self._server.fingerprint)

    def _bind(self, path: Path) -> socket.socket:
        if path.is_socket() and answers(path):
            raise OSError("another daemon is listening there")
        if path.parent != self._folder:  # a data folder that was deleted must not come back empty
            path.parent.mkdir(parents=True, exist_ok=True)
        if path != self._home:
            return _new_socket(path)
        if path.is_symlink():
            path.unlink()
        try:
            return _new_socket(path)
        except OSError:  # some mounts hold no sockets, and a client follows a link by itself
            listener = _new_socket(spare := spare_socket(self._folder))
            path.symlink_to(spare)
            return listener

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(_CHECK_SECS)
            for path, bound in list(self._bound.items()):
                if not (_is_still(path, bound.file) if bound.file else path.exists()):
                    await self._replace(path, bound)

    async def _replace(self, path: Path, old: _Bound) -> None:
        try:
            await self._listen(path)
        except (OSError, InvalidRequest) as error:
            self._lacking[str(path)] = f"the socket {path} is gone, and cannot be made: {error}"
        else:
            old.acceptor.close()
            self._lacking.pop(str(path), None)
            logger.warning("the socket %s was deleted, and has been made again", path)

    def _close_all(self) -> None:
        for path, bound in self._bound.items():
            if bound.file and _is_still(path, bound.file):
                path.resolve().unlink()
                path.unlink(missing_ok=True)
            bound.acceptor.close()


def _new_socket(path: Path) -> socket.socket:
    if path.is_socket():
        path.unlink()
    listener = socket.socket(socket.AF_UNIX)
    try:
        listener.bind(str(path))
        path.chmod(0o600)
    except OSError:
        listener.close()
        if path.is_socket():
            path.unlink()
        raise
    return listener


def _is_still(path: Path, file: os.stat_result) -> bool:
    """Whether a path still names the same file."""
    with suppress(OSError):
        return os.path.samestat(path.stat(), file)
    return False


def _leave_note(path: Path, fingerprint: str) -> None:
    """Record which data folder a socket serves, so no client starts another's daemon on it."""
    note = owner_note(path)
    with suppress(OSError):  # the folder of an inherited socket may be read-only
        note.unlink(missing_ok=True)
        with note.open("x") as stream:  # which follows no link that another user planted
            stream.write(fingerprint)
