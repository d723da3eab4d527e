"""A laptop mirrors a server's graph over TCP, each in a network namespace of its own.

Unix sockets cross namespaces, so the test reaches both daemons whatever it does to the wire.
"""

import os
import shutil
import subprocess
from contextlib import ExitStack

import pytest

from tests.support import daemons
from tests.support.daemons import COMMAND, wait_until

SERVER = "192.0.2.1"
SERVER_SECRET = "the secret of the server alone"


class Host:
    """A namespace, which lasts as long as the process that holds it."""

    def __init__(self, stack, *unshare):
        holder = stack.enter_context(
            subprocess.Popen(
                [*unshare, "sh", "-c", "echo && read _"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            )
        )
        if not holder.stdout.readline():
            pytest.skip("this user may not make network namespaces")
        self.pid = holder.pid
        self.enter = ["nsenter", f"--target={self.pid}", "-U", "-n", "--preserve-credentials"]

    def ip(self, words, check=True):
        return subprocess.run([*self.enter, "ip", *words.split()], check=check, timeout=30)


@pytest.fixture
def hosts():
    if not all(map(shutil.which, ("unshare", "nsenter", "ip"))):
        pytest.skip("it needs unshare, nsenter and ip")
    with ExitStack() as stack:
        server = Host(stack, "unshare", "--map-root-user", "--net")
        laptop = Host(stack, *server.enter, "unshare", "--net")
        if server.ip(f"link add wire type veth peer wire netns {laptop.pid}", False).returncode:
            pytest.skip("this kernel has no veth devices")
        for host, address in ((server, SERVER), (laptop, "192.0.2.2")):
            host.ip(f"address add {address}/24 dev wire")
            host.ip("link set wire up")
        yield server, laptop


def test_a_mirror_catches_up_after_a_partition_and_restarts(
    hosts, start_daemon, monkeypatch, tmp_path, files_hold
):
    server_host, laptop_host = hosts
    laptop = start_daemon()
    monkeypatch.setattr(daemons.Daemon, "command", [*server_host.enter, *COMMAND])
    server = start_daemon("--tcp-addr", f"{SERVER}:9100", auth_secret=SERVER_SECRET)
    with ExitStack() as stack:
        there = stack.enter_context(server.connect_sync(secret=SERVER_SECRET))
        original = there.graph("global:notes")
        mirror = stack.enter_context(laptop.connect_sync()).graph(original.name)
        original.add_node("private", {"text": "quixotic"})
        token, log = tmp_path / "token", tmp_path / "log"
        token.write_text(there.agents.add("laptop"))
        source = ["--from", f"tcp://{SERVER}:9100", "--token-file", token]
        laptop_host.ip("link set wire down")
        pull = subprocess.Popen(
            [*laptop_host.enter, *COMMAND, "pull", *source, original.name, "--follow"],
            env=os.environ
            | laptop.environment
            | {"GRAPH_SERVICE_ENDPOINTS": laptop.endpoint, "EPISTEMIC_GRAPH_AUTOSTART": "0"},
            stdout=stack.enter_context(log.open("w")),
            stderr=subprocess.STDOUT,
        )
        stack.callback(pull.wait)
        stack.callback(pull.kill)

        def wait_for(condition):
            wait_until(lambda: pull.poll() is not None or condition(), "the mirror", 60)
            assert pull.poll() is None, log.read_text()

        wait_for(lambda: "is waiting" in log.read_text())
        laptop_host.ip("link set wire up")
        wait_for(lambda: mirror.has_node("private"))

        server_host.ip("link set wire down")
        original.purge("private")
        original.add_node("during")
        assert mirror.has_node("private")
        server.restart(kill=True)
        laptop.kill()
        server_host.ip("link set wire up")
        monkeypatch.undo()
        laptop.start()
        wait_for(lambda: mirror.has_node("during"))
        assert mirror.events() == original.events()
        assert not files_hold(laptop, "quixotic")
