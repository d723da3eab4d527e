"""Starting this machine's daemon on demand."""

import asyncio
import fcntl
import json
import os
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import epigraph
from epigraph import InvalidRequest, ShardUnavailable
from epigraph.client.net import dialer
from epigraph.shared.folders import LOCK_FILE, home_socket, owner_note
from epigraph.shared.version import VERSION, is_outdated
from tests.support.daemons import COMMAND, SECRET, wait_until

REPORT = """
import epigraph
with epigraph.connect_sync() as client:
    client.graph("g").add_node(str(client.graph("g").node_count()))
    (status,) = client.status().values()
    print(status.pid, client.graph("g").node_count(), flush=True)
"""


def daemons_under(root):
    """Those that hold a lock file there."""
    pids = []
    for file in root.rglob(LOCK_FILE):
        with file.open() as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                pids.append(int(lock.read()))
    return pids


def crash(root):
    for pid in daemons_under(root):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not daemons_under(root), "the daemons to die")


@pytest.fixture
def root(monkeypatch):
    """A user with no daemon yet. Any that starts ends with the test."""
    with tempfile.TemporaryDirectory(prefix="epigraph-") as name:
        root = Path(name).resolve()
        monkeypatch.setenv("XDG_DATA_HOME", str(root / "data"))
        monkeypatch.setenv("XDG_CONFIG_HOME", str(root / "config"))
        monkeypatch.setenv("GRAPH_SERVICE_EMBEDDING_MODEL", "none")
        try:
            yield root
        finally:
            crash(root)
            for file in root.rglob(LOCK_FILE):
                home_socket(file.parent).unlink(missing_ok=True)
                owner_note(home_socket(file.parent)).unlink(missing_ok=True)


def pid_of_daemon(**options):
    with epigraph.connect_sync(**options) as client:
        return next(iter(client.status().values())).pid


async def pid_of_daemon_async():
    async with epigraph.connect() as client:
        return next(iter((await client.status()).values())).pid


def report(environment):
    done = subprocess.run(
        [sys.executable, "-c", REPORT], env=environment, capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 0, done.stderr
    return tuple(map(int, done.stdout.split()))


def test_a_crowd_gets_one_daemon_cold_after_a_crash_and_while_it_is_paused(root):
    def crowd():
        blocking = [pool.submit(pid_of_daemon) for _ in range(10)]
        return blocking + [pool.submit(asyncio.run, pid_of_daemon_async()) for _ in range(10)]

    def only_daemon(calls):
        (pid,) = {call.result() for call in calls}
        assert daemons_under(root) == [pid]
        return pid

    with ThreadPoolExecutor(20) as pool:
        first = only_daemon(crowd())
        crash(root)
        second = only_daemon(crowd())
        assert second != first

        os.kill(second, signal.SIGSTOP)
        calls = crowd()
        assert not wait(calls, timeout=3).done
        os.kill(second, signal.SIGCONT)
        assert only_daemon(calls) == second


def test_a_second_daemon_is_refused_the_folder(root):
    pid = pid_of_daemon()
    done = subprocess.run([*COMMAND, "serve"], capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert f"process {pid}" in done.stderr
    assert pid_of_daemon() == pid


@pytest.mark.parametrize("home_bytes", [40, 150])
@pytest.mark.parametrize("login_first", [True, False])
def test_a_login_shell_and_a_bare_environment_meet_one_daemon(root, home_bytes, login_first):
    home = root / "h".ljust(home_bytes - len(str(root)) - 1, "h")
    for folder in (home, root / "run", root / "tmp"):
        folder.mkdir()
    bare = {"HOME": str(home), "PATH": os.environ["PATH"]}
    login = bare | {"XDG_RUNTIME_DIR": str(root / "run"), "TMPDIR": str(root / "tmp")}
    first, second = (login, bare) if login_first else (bare, login)

    pid, nodes = report(first)
    assert (nodes, report(second)) == (1, (pid, 2))
    (lock,) = root.rglob(LOCK_FILE)
    socket = home_socket(lock.parent)
    for path, permissions in [(socket.parent, 0o700), (socket, 0o600)]:
        assert path.stat().st_mode & 0o777 == permissions
    assert (lock.parent / "secret").stat().st_mode & 0o777 == 0o600


async def test_a_daemon_that_cannot_start_gives_its_own_error(mode, root):
    config = root / "config" / "epigraph" / "config.json"
    config.parent.mkdir(parents=True)
    config.write_text(json.dumps({"graph_service_tcp_addr": "nowhere"}))
    # With no timeout to end them, retries would outlast the test.
    with pytest.raises(InvalidRequest, match="could not start: 'nowhere' is not a TCP address"):
        await mode.connect(epigraph, timeout=3600)
    assert not daemons_under(root)


def test_a_client_of_another_version_is_told_so_and_ends_no_daemon(root, monkeypatch):
    pid = pid_of_daemon()
    with monkeypatch.context() as patch:
        patch.setattr("epigraph.shared.wire.handshake.PROTOCOL_VERSION", 2)
        with pytest.raises(InvalidRequest, match=r"speaks protocol 2 .* speaks 1"):
            pid_of_daemon()
    assert pid_of_daemon() == pid


def test_the_daemon_outlives_its_starters_process_group(root):
    with subprocess.Popen(
        [sys.executable, "-c", REPORT + "input()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as starter:
        pid = int(starter.stdout.readline().split()[0])
        os.killpg(starter.pid, signal.SIGKILL)
        starter.communicate(timeout=30)  # ends only when nothing holds the pipes
    assert pid_of_daemon(autostart=False) == pid
    assert psutil.Process(pid).cwd() == "/"


def test_a_detached_daemon_holds_no_pipe_that_it_inherited(root):
    reading, writing = os.pipe()
    subprocess.run([*COMMAND, "serve", "--detach"], pass_fds=[writing], check=True, timeout=60)
    os.close(writing)
    os.set_blocking(reading, False)
    with os.fdopen(reading, "rb", buffering=0) as pipe:
        assert pipe.read() == b""  # None while a writer remains
    assert daemons_under(root)


def test_auto_start_can_be_turned_off(root, monkeypatch):
    monkeypatch.setenv("EPISTEMIC_GRAPH_AUTOSTART", "0")
    with pytest.raises(ShardUnavailable):
        epigraph.connect_sync()
    assert not daemons_under(root)


async def test_a_client_restarts_its_own_crashed_daemon(mode, root):
    graph = (await mode.connect(epigraph, socket=root / "socket")).graph("g")
    await mode(graph.add_node, "n")
    crash(root)
    assert await mode(graph.has_node, "n")
    crash(root)
    fresh = await mode.connect(epigraph, socket=root / "socket")
    assert await mode(fresh.graph("g").has_node, "n")


@pytest.mark.parametrize("usual_daemon_runs", [False, True])
def test_nothing_stands_in_for_a_stopped_daemon_of_another_folder(root, daemon, usual_daemon_runs):
    usual = [pid_of_daemon(secret=SECRET)] if usual_daemon_runs else []
    daemon.stop()
    for socket in (daemon.socket, home_socket(daemon.data)):
        with pytest.raises(ShardUnavailable, match="another data folder"):
            pid_of_daemon(socket=socket, secret=SECRET, timeout=5)
    assert daemons_under(root) == usual


@pytest.mark.parametrize("usual_daemon_runs", [False, True])
async def test_nothing_stands_in_for_a_crashed_daemon_of_another_folder(
    mode, root, daemon, usual_daemon_runs
):
    usual = [pid_of_daemon(secret=SECRET)] if usual_daemon_runs else []
    options = {"socket": daemon.socket, "secret": SECRET, "timeout": 1}
    graph = (await mode.connect(epigraph, **options)).graph("g")
    await mode(graph.add_node, "n")
    daemon.kill()
    with pytest.raises(ShardUnavailable):
        await mode(graph.has_node, "n")
    with pytest.raises(ShardUnavailable):
        await mode.connect(epigraph, **options)
    assert daemons_under(root) == usual


async def test_a_follower_does_not_undo_a_stop(mode, root, monkeypatch):
    monkeypatch.setattr(dialer, "_RECONNECT_SECS", 1)
    follower = (await mode.connect(epigraph)).graph("g").follow(0)
    waiting = asyncio.create_task(mode.next(follower))
    await asyncio.to_thread(subprocess.run, [*COMMAND, "stop"], check=True, timeout=60)
    with pytest.raises(ShardUnavailable):
        await waiting
    assert not daemons_under(root)


def test_the_async_client_says_what_a_blocking_program_needs():
    with pytest.raises(RuntimeError, match="use connect_sync"):
        epigraph.connect()


def treat_as_outdated(monkeypatch, root, pid):
    monkeypatch.setattr(dialer, "is_outdated", lambda release: pid in daemons_under(root))


def test_an_outdated_daemon_that_a_client_started_is_replaced_once(root, monkeypatch):
    with epigraph.connect_sync(autostart=True) as client:
        client.graph("g").add_node("kept")
    treat_as_outdated(monkeypatch, root, old := pid_of_daemon())
    with pytest.raises(ShardUnavailable, match="`epigraph stop`"):
        pid_of_daemon(autostart=False)
    with ThreadPoolExecutor(4) as pool:
        (new,) = set(pool.map(lambda _: pid_of_daemon(autostart=True), range(4)))
    assert daemons_under(root) == [new] != [old]
    with epigraph.connect_sync() as client:
        assert client.graph("g").has_node("kept")


def test_an_outdated_daemon_that_a_person_started_is_left_running(root, monkeypatch):
    subprocess.run([*COMMAND, "serve", "--detach"], check=True, capture_output=True, timeout=60)
    treat_as_outdated(monkeypatch, root, old := pid_of_daemon())
    with pytest.raises(ShardUnavailable, match="`epigraph stop`"):
        pid_of_daemon(autostart=True)
    assert daemons_under(root) == [old]


@pytest.mark.parametrize(
    ("release", "outdated"), [("", True), ("0.1.9", True), (VERSION, False), ("10.0.0", False)]
)
def test_which_releases_are_outdated(release, outdated):
    assert is_outdated(release) is outdated
