"""A user's machine as the hooks see it: a home folder, repositories, and nothing else set."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import psutil

from epigraph import connect_sync
from epigraph.apps.hosts.project import Project

_EPIGRAPH = [sys.executable, "-P", "-m", "epigraph"]


class Machine:
    def __init__(self, folder, **environment):
        self.folder, self.home, self.sessions = folder, folder / "home", []
        self.data = self.home / ".local/share/epigraph"
        self.environment = {
            "HOME": str(self.home),
            "PATH": os.environ["PATH"],
            "EPIGRAPH_HOOK_SECS": "60",  # the machine that runs the tests may be busy
            **environment,
        }
        write(self.home / ".gitconfig", "[user]\nname = A\nemail = a@example.com\n")
        settings = {"graph_service_embedding_model": "none"}
        write(self.home / ".config/epigraph/config.json", json.dumps(settings))

    def run(self, command, folder, check=True, **environment):
        """Run a line of shell, or a list of words."""
        done = subprocess.run(
            command,
            shell=isinstance(command, str),
            cwd=folder,
            env=self.environment | environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=100,
        )
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    def epigraph(self, folder, *words, check=True):
        return self.run([*_EPIGRAPH, *words], folder, check)

    def repository(self, name="shop", *hosts):
        """Make a repository with one commit, and run `epigraph setup` in it for each host."""
        root = self.folder / name
        write(root / "src/prices.py", f"# {name}\n")
        write(root / "README.md", "Read me\n")
        self.run("git init -q -b main && git add . && git commit -qm Start", root)
        for host in hosts:
            self.epigraph(root, "setup", host)
        return root

    @contextmanager
    def inside(self, folder):
        """Give this process the machine's environment, and a working folder."""
        before = Path.cwd()
        with patch.dict(os.environ, self.environment, clear=True):
            os.chdir(folder)
            try:
                yield
            finally:
                os.chdir(before)

    def project(self, folder):
        with self.inside(folder):
            return Project.find(folder)

    def connect(self, **options):
        with self.inside(self.folder):
            return connect_sync(persist_dir=self.data, **options)

    def start_gateway(self):
        """Start an HTTP gateway on loopback, and return its URL."""
        log = self.home / "gateway.log"
        with log.open("w") as output:
            environment = self.environment | {"HOST": "127.0.0.1", "PORT": "0"}
            subprocess.Popen([*_EPIGRAPH, "http"], env=environment, stdout=output, stderr=output)
        return eventually(lambda: re.search(r"listening on (\S+)\n", log.read_text()))[1]

    def close(self):
        """End the hosts, and the daemon and the hook servers that they have started."""
        for session in self.sessions:
            session.close()
        sockets = [Path(it.cmdline()[-1]) for it in self.processes("epigraph.apps.hosts.server")]
        logs = "".join(Path(f"{socket}.log").read_text() for socket in sockets)
        for socket in sockets:
            socket.unlink(missing_ok=True)  # at which its server exits
        try:
            eventually(lambda: not self.processes("epigraph.apps.hosts.server"))
        finally:
            for process in self.processes():
                with suppress(psutil.Error):
                    process.kill()
        assert "Traceback" not in logs, logs

    def processes(self, word=None):
        """Return the live processes that have this machine's home, and a word in their command."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                is_ours = process.environ().get("HOME") == str(self.home)
                if is_ours and (word is None or word in process.cmdline()):
                    found.append(process)
        return found


@contextmanager
def new_machine(**environment):
    # Not pytest's folder, whose path may be too long for a socket.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        machine = Machine(Path(folder).resolve(), **environment)
        try:
            yield machine
        finally:
            machine.close()


def write(file, text, mode=None):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    if mode:
        file.chmod(mode)


def name_in(briefing):
    """Return the name that a session is given in its briefing."""
    return re.findall(r"you are (\w+), ", briefing)[-1]


def eventually(check, seconds=30):
    """Return the first true result of a function, which must come within the time."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return result
