"""Real daemons in temporary folders."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import epigraph
from epigraph.apps.hosts.known import HOSTS

from .forking import Forked

SECRET = "a secret that only these tests use"
COMMAND = [sys.executable, "-m", "epigraph"]


def command_without(feature):
    """A daemon without one optional feature, and without those that require it."""
    start = "from epigraph.server.process.features import leave_out; from epigraph.apps import cli"
    return [sys.executable, "-c", f"{start}; leave_out({feature!r}); cli.main()"]


def wait_until(condition, what, timeout=30):
    """For what another process does and offers no way to wait for."""
    deadline = time.monotonic() + timeout
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.005)
    return outcome


class Daemon:
    """`epigraph serve`, with no embedding model unless `settings` name one."""

    command = COMMAND
    """What is launched, with `serve` and its flags after it."""
    forks = False
    """Whether the first start skips the imports."""

    def __init__(self, folder, *flags, **settings):
        self.folder = folder
        self.data = folder / "data"
        self.socket = folder / "socket"
        self.endpoint = f"unix://{self.socket}"
        self.flags = flags
        settings = {"auth_secret": SECRET, "embedding_model": "none", **settings}
        self.environment = {
            f"GRAPH_SERVICE_{key.upper()}": str(value) for key, value in settings.items()
        }
        self.process = None

    @property
    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def start(self):
        return self.launch().wait()

    def launch(self):
        places = ["--persist-dir", self.data, "--socket-path", self.socket]
        arguments, log = ["serve", *places, *self.flags], self.folder / "log"
        environment = os.environ | self.environment
        # A restart is a new interpreter, so that what depends on its seed for hashes shows.
        if self.forks and self.command is COMMAND and not self.process:
            log.touch()
            self.process = Forked(arguments, environment, log)
            return self
        with log.open("a") as file:
            self.process = subprocess.Popen(
                [*self.command, *arguments], env=environment, stdout=file, stderr=file
            )
        return self

    def wait(self):
        wait_until(self.is_listening, "the daemon to listen")
        return self

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self, *, kill=False):
        self.kill() if kill else self.stop()
        self.start()

    def connect(self, **options):
        """The operator, unless `agent` or `token` says otherwise."""
        return epigraph.connect(**self.options(**options))

    def connect_sync(self, **options):
        return epigraph.connect_sync(**self.options(**options))

    def run(self, *arguments, check=True, input=None):
        """Run a CLI command against this daemon."""
        target = {"GRAPH_SERVICE_ENDPOINTS": self.endpoint, "EPISTEMIC_GRAPH_AUTOSTART": "0"}
        done = subprocess.run(
            [*COMMAND, *map(str, arguments)],
            env=os.environ | self.environment | target,
            input=input,
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    def options(self, **options):
        return {"endpoints": [self.endpoint], "secret": SECRET, "autostart": False, **options}

    def is_listening(self):
        assert self.process.poll() is None, self.log
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.socket)) == 0


@contextmanager
def daemon_maker():
    """Makes daemons that end with the block, which fails if one logged a traceback."""
    daemons, numbers = [], count()

    def make(*flags, launch=True, **settings):
        folder = Path(root, str(next(numbers)))
        folder.mkdir()
        daemons.append(Daemon(folder, *flags, **settings))
        return daemons[-1].start() if launch else daemons[-1]

    # Not pytest's folders, whose paths can be too long for a socket.
    with tempfile.TemporaryDirectory(prefix="epigraph-") as root:
        try:
            yield make
        finally:
            for daemon in daemons:
                if daemon.process:
                    daemon.kill()
        for daemon in daemons:
            assert not daemon.process or "Traceback" not in daemon.log, daemon.log


def own_settings(folder):
    """This process's environment, with the user's settings, data and daemon out of reach."""
    theirs = ("GRAPH_SERVICE_", "EPISTEMIC_GRAPH_", "XDG_RUNTIME_DIR")
    # A coding agent may be running the tests, and commands would then act as its session.
    theirs += tuple(it.session_variable or it.shell_variable for it in HOSTS.values())
    kept = {name: value for name, value in os.environ.items() if not name.startswith(theirs)}
    return kept | {"XDG_CONFIG_HOME": f"{folder}/config", "XDG_DATA_HOME": f"{folder}/data"}
