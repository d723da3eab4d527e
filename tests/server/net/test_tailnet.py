"""`--tcp-addr tailscale:PORT`, in a network namespace of the test's own."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.daemons import COMMAND, Daemon, wait_until

UNSHARE = ["unshare", "--user", "--map-root-user", "--net"]
PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"
LINK = "ip link add {0} type veth peer name to-{0}; ip link set {0} up; ip link set to-{0} up"


@pytest.fixture
def daemon(monkeypatch):
    """It has no interface yet. Its Unix socket is a file, and so is within the test's reach."""
    monkeypatch.setenv("PATH", PATH)
    trial = subprocess.run(
        ["env", *UNSHARE, "sh", "-ec", "which nsenter ss; " + LINK.format("trial0")],
        capture_output=True,
        text=True,
    )
    if trial.returncode:
        pytest.skip(f"needs iproute2 and leave to make a network namespace: {trial.stderr}")
    with tempfile.TemporaryDirectory(prefix="epigraph-") as folder:
        daemon = Daemon(Path(folder), "--tcp-addr", "tailscale:9100")
        try:
            daemon.command = [*UNSHARE, *COMMAND]
            yield daemon.start()
            daemon.stop()
            assert "Traceback" not in daemon.log
        finally:
            daemon.kill()


def inside(daemon, *command):
    enter = ["nsenter", f"--target={daemon.process.pid}", "-U", "-n", "--preserve-credentials"]
    return subprocess.run(
        [*enter, *command],
        env=os.environ | daemon.environment,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
        timeout=60,
    ).stdout


def add_interface(daemon, name, *addresses):
    steps = [LINK.format(name), *(f"ip address add {each} dev {name}" for each in addresses)]
    inside(daemon, "sh", "-ec", "; ".join(steps))


def tcp_listeners(daemon):
    return [line.split()[3] for line in inside(daemon, "ss", "-Hltn").splitlines()]


def test_it_waits_for_the_tailnet_address_and_follows_it(daemon):
    with daemon.connect_sync() as admin:

        def health():
            return next(iter(admin.status().values())).health

        inside(daemon, "ip", "link", "set", "lo", "up")
        add_interface(daemon, "wwan0", "100.70.0.9/10")  # a carrier's NAT
        add_interface(daemon, "tailscale0", "192.0.2.1/32")
        assert admin.graph("g").add_node("n").changed
        (shown,) = json.loads(daemon.run("status", "--json").stdout)
        assert shown["health"] == "degraded"
        assert "tailscale up" in shown["problems"][0]
        assert tcp_listeners(daemon) == []

        inside(daemon, "ip", "address", "add", "100.101.102.103/32", "dev", "tailscale0")
        wait_until(lambda: health() == "ok", "the address to be taken")
        assert tcp_listeners(daemon) == ["100.101.102.103:9100"]
        over_tcp = ["--endpoints", "tcp://100.101.102.103:9100", "--json"]
        assert "g" in inside(daemon, *COMMAND, "graphs", "list", *over_tcp)

        inside(daemon, "ip", "link", "delete", "tailscale0")
        wait_until(lambda: health() == "degraded", "the loss to be noticed")
        assert tcp_listeners(daemon) == []

        add_interface(daemon, "utun4", "100.64.0.7/32", "fd7a:115c:a1e0::7/128")
        wait_until(lambda: health() == "ok", "the new address to be taken")
        assert tcp_listeners(daemon) == ["100.64.0.7:9100"]
        assert next(iter(admin.status().values())).usage.listening[-1] == "tcp://100.64.0.7:9100"
