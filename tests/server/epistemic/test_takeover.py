import subprocess
import tempfile
from pathlib import Path

import pytest

from benchmarks.peers import epistemic_graph_environment
from tests.server.epistemic.peer import drive, real_daemon
from tests.support.daemons import COMMAND, SECRET, Daemon, wait_until

WRITES = [
    ("__bus__", "tenants.create", "agent:a"),
    ("__bus__", "tenants.create", "empty"),
    ("agent:a", "nodes.add", "n", {"k": 1}),
    ("agent:a", "lifecycle.batch_update", [{"op": "add_node", "id": "m", "properties": {"k": 2}}]),
    *[("agent:a", "edges.add", "n", "m")] * 2,
    *[("agent:a", "graph.add_embedding", id, [1.0]) for id in ("n", "removed")],
    ("__bus__", "checkpoint"),
]


@pytest.fixture
def heir():
    """Not yet started, on a folder that the real daemon has checkpointed to."""
    with tempfile.TemporaryDirectory(prefix="epigraph-") as folder:
        flags = ["--auth-secret", SECRET, "--persist-on-shutdown", "--decay-interval", "0"]
        daemon = Daemon(Path(folder), *flags, auth_secret="overridden by the flag")
        with real_daemon(daemon.data) as theirs:
            drive(theirs, WRITES)
        yield daemon
        if daemon.process:
            daemon.kill()


def failure_of(heir, *flags):
    places = ["--persist-dir", heir.data, "--socket-path", heir.socket]
    done = subprocess.run([*COMMAND, "serve", *places, *flags], capture_output=True, timeout=30)
    assert done.returncode
    assert b"Traceback" not in done.stderr
    return done.stderr.decode()


def test_its_graphs_are_taken_over_once_and_its_files_put_aside(heir):
    files = {file: file.read_bytes() for file in heir.data.iterdir()}
    with heir.start().connect_sync() as client:
        graph = client.graph("agent:a")
        assert sorted(client.graphs()) == ["__bus__", "agent:a", "empty"]
        assert not graph.reconcile({"n": {"k": 1}, "m": {"k": 2}}, [("n", "m")]).changed
        assert [c.id for c in graph.events()[0].changes if hasattr(c, "vector")] == ["n"]
        graph.delete()
    heir.restart()
    with heir.connect_sync() as client:
        assert "agent:a" not in client.graphs()
    (archive,) = (heir.data / "epistemic-graph").iterdir()
    assert files == {file: (archive / file.name).read_bytes() for file in files}


def test_the_old_daemon_cannot_start_on_the_socket_of_a_stopped_one(heir):
    heir.start().stop()
    server = epistemic_graph_environment() / "bin/epistemic-graph-server"
    flags = ["--socket-path", heir.socket, "--persist-dir", heir.data]
    assert subprocess.run([server, *flags], capture_output=True, timeout=30).returncode
    with heir.start().connect_sync() as client:
        assert client.graph("agent:a").node_count() == 2


def test_an_old_daemon_that_does_run_serves_nothing_stale_and_loses_nothing(heir):
    heir.start().kill()
    with real_daemon(heir.data) as theirs:
        calls = [WRITES[0], ("agent:a", "nodes.has", "n"), ("agent:a", "nodes.add", "late", {})]
        assert drive(theirs, [*calls, WRITES[-1]])[1] is False
    with heir.start().connect_sync() as client:
        (name,) = (name for name in client.graphs() if name.startswith("recovered:"))
        assert client.graph(name).has_node("late")
        assert client.graph("agent:a").node_count() == 2
        assert name in str(client.status())
        client.graph(name).delete()
        wait_until(lambda: name not in str(client.status()), "sound health")


def test_a_damaged_file_stops_the_start_until_it_is_mended(heir):
    file = heir.data / "agent_a.mp"
    whole = file.read_bytes()
    file.write_bytes(whole[:-1])
    assert "'agent:a' from" in failure_of(heir)
    file.write_bytes(whole)
    with heir.start().connect_sync() as client:
        assert client.graph("agent:a").node_count() == 2


def test_nothing_is_taken_from_a_daemon_that_still_runs(heir):
    with real_daemon() as theirs:
        assert "may be out of date" in failure_of(heir, "--socket-path", theirs.socket)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [(["--decay-interval", "60"], "no periodic decay"), (["--auth-secret", ""], "unauthenticated")],
)
def test_a_flag_that_cannot_be_honoured_is_refused(heir, flags, cause):
    assert cause in failure_of(heir, *flags)
