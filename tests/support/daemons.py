"""Real daemons in temporary folders."""

import os
import socket
import subprocess
import sys
import time

import epigraph

SECRET = "a secret that only these tests use"
COMMAND = [sys.executable, "-m", "epigraph"]


def wait_until(condition, what, timeout=30):
    """For what another process does and offers no way to wait for."""
    deadline = time.monotonic() + timeout
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.005)
    return outcome


class Daemon:
    """`epigraph serve`, with no embedding model unless `settings` name one."""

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
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [*COMMAND, "serve", *places, *self.flags],
                env=os.environ | self.environment,
                stdout=log,
                stderr=log,
            )
        return self

    def wait(self):
        wait_until(self._is_listening, "the daemon to listen")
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
        return epigraph.connect(**self._options(options))

    def connect_sync(self, **options):
        return epigraph.connect_sync(**self._options(options))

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

    def _options(self, options):
        return {"endpoints": [self.endpoint], "secret": SECRET, "autostart": False, **options}

    def _is_listening(self):
        assert self.process.poll() is None, self.log
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.socket)) == 0
