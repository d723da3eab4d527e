"""Daemons for the examples, in a temporary folder and apart from any that you run."""

import fcntl
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_urlsafe


class Daemon:
    def __init__(self, folder: Path) -> None:
        self.endpoint = f"{folder.name}=unix://{folder}/daemon.sock"
        self.pid: int | None = None
        self._folder = folder

    def start(self) -> None:
        """Returns once it is listening."""
        place = ["--persist-dir", self._folder, "--socket-path", self._folder / "daemon.sock"]
        subprocess.run([sys.executable, "-m", "epigraph", "serve", "--detach", *place], check=True)
        self.pid = int((self._folder / "daemon.lock").read_text())

    def kill(self) -> None:
        """As `kill -9`: it gets no chance to save anything."""
        if self.pid is not None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)
            with (self._folder / "daemon.lock").open() as lock:
                fcntl.flock(lock, fcntl.LOCK_SH)  # free once the process has gone
            self.pid = None


@contextmanager
def sandbox(shards: int, model: str | None) -> Iterator[list[Daemon]]:
    """Start daemons, and set this process's environment so that `connect()` finds them."""
    with tempfile.TemporaryDirectory(prefix="epigraph-") as root:
        daemons = [Daemon(Path(root, f"shard{number}")) for number in range(shards)]
        for name in [name for name in os.environ if name.startswith("GRAPH_SERVICE_")]:
            del os.environ[name]
        os.environ.update(
            XDG_CONFIG_HOME=root,
            EPISTEMIC_GRAPH_AUTOSTART="0",
            GRAPH_SERVICE_AUTH_SECRET=token_urlsafe(),
            GRAPH_SERVICE_ENDPOINTS=",".join(daemon.endpoint for daemon in daemons),
            GRAPH_SERVICE_EMBEDDING_MODEL=model or "",  # empty means the default
        )
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that they end with us
        try:
            for daemon in daemons:
                daemon.start()
            yield daemons
        finally:
            for daemon in daemons:
                daemon.kill()
