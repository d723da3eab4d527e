"""Start, stop and measure a daemon. Every side uses this code, so all are measured alike."""

import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil

START_TIMEOUT_SECONDS = 300
STOP_TIMEOUT_SECONDS = 120
POLL_SECONDS = 0.002
SETTLE_SECONDS = 0.5
SETTLE_READINGS = 20
LARGE_QUOTA = {"GRAPH_SERVICE_QUOTA_MB": "4096"}
"""For the search benchmarks: a million texts with their vectors are past the default quota."""


def default_environment(folder: Path) -> dict[str, str]:
    """This process's environment, less whatever would carry in the user's own settings."""
    settings = ("GRAPH_SERVICE_", "EPISTEMIC_GRAPH_", "EPIGRAPH_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(settings)}
    return kept | {"XDG_CONFIG_HOME": str(folder), "XDG_RUNTIME_DIR": str(folder)}


class Daemon:
    """A server whose socket, data and log are in `folder`. It runs inside a `with` block."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.socket_path = folder / "socket"
        self.endpoint = f"unix://{self.socket_path}"
        self.data = folder / "data"
        self.log = folder / "daemon.log"
        self.secret = secrets.token_hex(32)
        self.environment = default_environment(folder) | {"GRAPH_SERVICE_AUTH_SECRET": self.secret}
        self.data.mkdir(mode=0o700, exist_ok=True)

    def command(self) -> Sequence[str | Path]:
        raise NotImplementedError

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        """Spawn the server and return as soon as its socket accepts a connection."""
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command(), env=self.environment, stdout=log, stderr=log
            )
        deadline = time.monotonic() + START_TIMEOUT_SECONDS
        while not self._accepts():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise RuntimeError(f"The daemon did not start:\n{self.log.read_text()}")
            time.sleep(POLL_SECONDS)

    def stop(self) -> None:
        """Stop the server with SIGTERM. One that hangs is killed, and that is an error."""
        self.process.terminate()
        try:
            self.process.wait(STOP_TIMEOUT_SECONDS)
        finally:
            self.process.kill()
            self.process.wait()

    def rss(self) -> int:
        """Resident bytes of the server and all its descendants."""
        server = psutil.Process(self.process.pid)
        total: int = server.memory_info().rss
        for child in server.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                total += child.memory_info().rss
        return total

    def settled_rss(self) -> int:
        """`rss` once two readings agree within 1%, so that a passing snapshot is not counted."""
        latest = self.rss()
        for _ in range(SETTLE_READINGS):
            time.sleep(SETTLE_SECONDS)
            earlier, latest = latest, self.rss()
            if abs(latest - earlier) <= latest / 100:
                break
        return latest

    def _accepts(self) -> bool:
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.socket_path)) == 0


class EpigraphDaemon(Daemon):
    """`epigraph serve` with default settings, but for any `flags` and `environment` given."""

    def __init__(
        self, folder: Path, *flags: str, environment: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(folder)
        self.flags = flags
        self.environment.update(environment or {})

    def client_environment(self, token: str) -> dict[str, str]:
        """For a process that is to reach this daemon as an agent, and to start no other."""
        return default_environment(self.folder) | {
            "GRAPH_SERVICE_ENDPOINTS": self.endpoint,
            "GRAPH_SERVICE_TOKEN": token,
            "EPISTEMIC_GRAPH_AUTOSTART": "0",
        }

    def command(self) -> Sequence[str | Path]:
        serve = [sys.executable, "-m", "epigraph", "serve", *self.flags]
        return [*serve, "--socket-path", self.socket_path, "--persist-dir", self.data]
