"""Finds this machine's daemon, and starts it if there is none.

A client ends a daemon only to replace one of an earlier release that a client had started.
"""

import fcntl
import json
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from time import monotonic, sleep

from ...shared.errors import Conflict, EpigraphError, StorageError, error_from_wire
from ...shared.folders import (
    LOCK_FILE,
    UNIT_LINK,
    answers,
    configured_socket,
    default_socket,
    fingerprint,
    home_socket,
    owner_note,
)
from ...shared.install import require_full_package
from ...shared.settings import Settings, variable_name

_START_LOCK_FILE = "start.lock"
_START_ARGUMENTS = ["-P", "-m", "epigraph", "serve", "--detach", "--json"]
"""The arguments with which every release starts a daemon, and by which one is recognised."""
_EXIT_POLL_SECS = 0.02


def autostart_is_on() -> bool:
    return os.environ.get("EPISTEMIC_GRAPH_AUTOSTART", "").strip().lower() not in (
        "0",
        "false",
        "no",
        "off",
    )


def _answers(path: str) -> bool:
    with suppress(OSError):
        return answers(Path(path))
    return False


class LocalDaemon:
    """The daemon that serves this user's data folder, whether or not it is running."""

    def __init__(self, settings: Settings, autostart: bool) -> None:
        self.may_start = autostart
        self._settings = settings
        self._folder = settings.data_folder
        self._home = home_socket(self._folder)
        # The caller can mean a daemon on another folder only if its key comes from elsewhere.
        has_key = settings.auth_secret or settings.secret_file or settings.token
        meant = has_key and not settings.persist_dir
        if configured := configured_socket(settings):
            # Also try the folder's own socket, since a daemon that is running there would block a
            # start. But do not if the configured socket may belong to another folder.
            either = settings.persist_dir or (
                autostart and not configured.is_socket() and not self._is_anothers(configured)
            )
            found = [configured, self._home] if either else [configured]
        else:
            found = (
                [self._home, default] if (default := default_socket()) and meant else [self._home]
            )
        self.sockets = list(dict.fromkeys(map(str, found)))
        """The socket paths to try, in order."""

    def met(self, folder_fingerprint: str) -> None:
        """Note which data folder the daemon that answered has.

        If it is not ours, auto-start is turned off. A daemon on our folder would have none of its
        data.
        """
        if folder_fingerprint != fingerprint(self._folder):
            self.may_start = False
            self.sockets = [
                path for path in self.sockets if path != str(self._home)
            ] or self.sockets

    def is_running(self) -> bool:
        return any(map(_answers, self.sockets))

    def start(self) -> None:
        """Start a daemon, unless one runs or another client is starting one.

        Raises the daemon's own error if it cannot start.
        """
        with self._start_lock() as is_ours:
            if is_ours and not self.is_running():
                self._start()

    def replace(self, pid: int, timeout: float) -> None:
        """Stop this auto-started daemon cleanly and start a new one, unless another client does."""
        require_full_package("replacing the daemon, which is of an earlier release,")
        with self._start_lock() as is_ours:
            if is_ours and self.auto_started_pid() == pid:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGTERM)
                deadline = monotonic() + timeout
                while self.auto_started_pid() == pid and monotonic() < deadline:
                    sleep(_EXIT_POLL_SECS)
                self._start()

    def auto_started_pid(self) -> int | None:
        """Return the process id of the folder's daemon, if a client started it."""
        import psutil  # slow to import

        lock = self._folder / LOCK_FILE
        with suppress(OSError, ValueError, psutil.Error):
            process = psutil.Process(int(lock.read_text()))
            # The id in the file may be stale, or from another container.
            owns_folder = any(file.path == str(lock) for file in process.open_files())
            if owns_folder and process.cmdline()[1:] == _START_ARGUMENTS:
                return process.pid
        return None

    @contextmanager
    def _start_lock(self) -> Iterator[bool]:
        """Yield whether this client got the lock that lets only one at a time start a daemon."""
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = (self._folder / _START_LOCK_FILE).open("a")
        except OSError as error:
            raise StorageError(f"cannot use the data folder {self._folder}: {error}") from None
        with lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                is_ours = True
            except BlockingIOError:
                is_ours = False
            yield is_ours

    def _start(self) -> None:
        self._refuse_to_stand_in()
        if _answers(str(self._home)):
            return
        if (unit := self._folder / UNIT_LINK).exists():
            from .systemctl import systemctl

            systemctl("start", unit.readlink().name)
        else:
            self._spawn()

    def _is_anothers(self, socket: Path) -> bool:
        """Whether a socket was last used by a daemon with another data folder."""
        with suppress(OSError):
            return owner_note(socket).read_bytes() != fingerprint(self._folder).encode()
        return False

    def _refuse_to_stand_in(self) -> None:
        """Raise if starting a daemon would put an empty one where another folder's is expected."""
        if self._settings.persist_dir:
            return
        if (named := configured_socket(self._settings)) and self._is_anothers(named):
            raise ConnectionError(
                f"{named} belongs to a daemon with another data folder than {self._folder};"
                f" start that one again, or remove {owner_note(named)}"
            )
        # A daemon that dies leaves all its sockets behind, and the folder's own is among them.
        if self._home.is_socket():
            return
        for path in self.sockets:
            if Path(path).is_socket():
                raise ConnectionError(
                    f"{path} was left by a daemon with another data folder than {self._folder};"
                    " start that one again, or remove the socket"
                )

    def _spawn(self) -> None:
        import subprocess

        require_full_package("no daemon was found (set GRAPH_SERVICE_ENDPOINTS), and starting one")
        settings = self._settings
        # Only the usual data folder takes the default socket, where any program may look.
        socket_path = settings.socket or (settings.persist_dir and self._home)
        given = {
            "persist_dir": self._folder,
            "socket": socket_path,
            "auth_secret": settings.auth_secret,
        }
        environment = os.environ | {
            variable_name(key): str(value or "") for key, value in given.items()
        }
        environment.pop(variable_name("token"), None)
        started = subprocess.run(
            [sys.executable, *_START_ARGUMENTS],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            start_new_session=True,
        )
        if started.returncode == 0:
            return
        last_line = started.stderr.strip().rpartition("\n")[2]
        try:
            report = json.loads(last_line)
        except ValueError:
            raise EpigraphError(f"the daemon could not start: {last_line}") from None
        if report["code"] != Conflict.code:
            raise error_from_wire(
                report["code"], f"the daemon could not start: {report['message']}"
            )
