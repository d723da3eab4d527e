"""The units, and the daemon's side of socket activation, readiness and the watchdog."""

import asyncio
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

import epigraph
from epigraph.shared.folders import LOCK_FILE, UNIT_LINK
from tests.support.daemons import COMMAND, SECRET, wait_until
from tests.support.systemd import Notices, needs, stand_in_systemctl

UNITS = Path(__file__).parents[3] / "systemd"


@pytest.fixture
def folder(monkeypatch):
    with tempfile.TemporaryDirectory(prefix="epigraph-") as name:
        monkeypatch.setenv("GRAPH_SERVICE_PERSIST_DIR", name)
        monkeypatch.setenv("GRAPH_SERVICE_EMBEDDING_MODEL", "none")
        yield Path(name).resolve()


@pytest.fixture
def launch(folder):
    with ExitStack() as stack:

        def start(*command, **options):
            process = stack.enter_context(subprocess.Popen(command, **options))
            stack.callback(process.kill)
            return process

        yield start


@pytest.fixture
def notices(folder):
    with closing(Notices(folder / "notices")) as made:
        yield made


@pytest.fixture
def system_units(tmp_path):
    for unit in (UNITS / "system").iterdir():
        text = unit.read_text().replace("/opt/epigraph/bin/epigraph", sys.executable)
        (tmp_path / unit.name).write_text(text)
    return tmp_path


def analyze(*arguments):
    done = subprocess.run(
        ["systemd-analyze", *arguments], capture_output=True, text=True, timeout=60
    )
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize("kind", ["service", "socket"])
def test_the_template_is_the_plain_unit(kind):
    plain, template = (UNITS / "system" / f"{name}.{kind}" for name in ("epigraph", "epigraph@"))
    assert plain.read_text() == template.read_text()


@needs("systemd-analyze")
@pytest.mark.parametrize("name", ["epigraph", "epigraph@a"])
def test_the_system_units_are_valid_and_hardened(system_units, name):
    service = system_units / f"{name}.service"
    code, said = analyze("verify", service, system_units / f"{name}.socket")
    assert (code, "epigraph" in said) == (0, False), said
    code, said = analyze("security", "--offline=true", "--threshold=20", service)
    assert code == 0, said


@needs("systemd-socket-activate")
def test_a_first_call_activates_the_daemon_with_its_credential(folder, launch, notices):
    credential = folder / "credential"
    credential.write_text(SECRET)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    path = folder / "unit.sock"
    daemon = launch(
        *[shutil.which("systemd-socket-activate"), "-l", f"127.0.0.1:{port}", "-l", path],
        *["-E", f"NOTIFY_SOCKET={notices.path}", "-E", "WATCHDOG_USEC=150000"],
        *["-E", "XDG_CONFIG_HOME", "-E", "GRAPH_SERVICE_EMBEDDING_MODEL"],
        *[*COMMAND, "serve", "--persist-dir", folder, "--secret-file", credential],
    )
    wait_until(path.is_socket, "the socket")
    assert not (folder / LOCK_FILE).exists()

    for endpoint in (f"unix://{path}", f"tcp://127.0.0.1:{port}"):
        with epigraph.connect_sync(endpoints=[endpoint], secret=SECRET) as client:
            (status,) = client.status().values()
        assert (status.pid, endpoint in status.usage.listening) == (daemon.pid, True)
    assert str(folder) in notices.wait_for("READY=1")[1]
    for _ in range(2):
        notices.wait_for("WATCHDOG=1")
    daemon.terminate()
    notices.wait_for("STOPPING=1")
    assert daemon.wait(30) == 0
    assert path.is_socket()
    assert not (folder / "secret").exists()


async def test_clients_wait_through_a_restart_and_start_no_daemon(folder, launch, monkeypatch):
    """The test holds the socket and passes it on, as systemd does."""
    systemctl_calls = stand_in_systemctl(folder, monkeypatch)
    (folder / UNIT_LINK).symlink_to(UNITS / "user" / "epigraph.service")

    def activate():
        handover = 'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3<&0 </dev/null'
        return launch("sh", "-c", handover, "sh", *COMMAND, "serve", stdin=listener)

    async def write(prefix):
        async with epigraph.connect() as client:
            graph = client.graph("g")
            count = 0
            while not restarted.is_set():
                assert (await graph.add_node(f"{prefix}{count}")).changed
                count += 1
                writing.set()
            return count, next(iter((await client.status()).values())).pid

    writing, restarted = asyncio.Event(), asyncio.Event()
    with socket.create_server(str(folder / "daemon.sock"), family=socket.AF_UNIX) as listener:
        first = activate()
        await asyncio.to_thread(wait_until, (folder / "secret").exists, "the secret")
        writers = [asyncio.create_task(write(prefix)) for prefix in "abc"]
        await writing.wait()
        first.terminate()
        assert await asyncio.to_thread(first.wait, 30) == 0
        writers.append(asyncio.create_task(write("newcomer")))
        assert not (await asyncio.wait(writers, timeout=0.5))[0]

        second = activate()
        writing.clear()
        await writing.wait()
        restarted.set()
        counts, pids = zip(*await asyncio.gather(*writers), strict=True)
        assert set(pids) == {second.pid}
        async with epigraph.connect() as client:
            assert await client.graph("g").node_count() == sum(counts)
    assert systemctl_calls() == []


def test_a_standby_is_ready_feeds_the_watchdog_and_stops(start_daemon, postgresql, notices):
    owner = start_daemon(store=postgresql.new_store())
    standby = start_daemon(store=owner.environment["GRAPH_SERVICE_STORE"], launch=False)
    standby.environment |= {"NOTIFY_SOCKET": str(notices.path), "WATCHDOG_USEC": "600000"}
    standby.launch()
    assert "stands by" in notices.wait_for("READY=1")[1]
    notices.wait_for("WATCHDOG=1")
    standby.stop()
