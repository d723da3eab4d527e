import json
import os
import pty
import subprocess

import pytest

from epigraph.shared.contracts.records import Edge, Node
from epigraph.shared.epistemic.snapshot import encode_snapshot
from tests.support.daemons import COMMAND


@pytest.fixture
def checkpoint(tmp_path):
    graphs = {"__bus__": "__bus__", "agent_a": "agent:a"}
    manifest = {stem: {"name": name} for stem, name in graphs.items()}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    (tmp_path / "__bus__.mp").write_bytes(encode_snapshot([], []))
    vectors = {"n": [1.0], "removed": [2.0]}
    snapshot = encode_snapshot([Node("n", {})], [Edge("n", "n", {})], vectors)
    (tmp_path / "agent_a.mp").write_bytes(snapshot)
    return tmp_path


def counts(done):
    return [(r["graph"], r["nodes"], r["edges"], r["vectors"]) for r in json.loads(done.stdout)]


def test_csv_goes_out_and_comes_back(shared_daemon, tmp_path):
    (tmp_path / "in.csv").write_text("Source,Target,Type\na,b,Undirected\n")
    done = shared_daemon.run("import", "first", tmp_path / "in.csv")
    assert "warning: " in done.stderr
    assert "Importing" not in done.stderr
    done = shared_daemon.run("export", "first", tmp_path / "out.csv", "--json")
    done = shared_daemon.run("import", "second", *json.loads(done.stdout)["files"], "--json")
    assert json.loads(done.stdout)["edges"] == 2


def test_a_whole_checkpoint_moves_in_one_command(shared_daemon, checkpoint):
    done = shared_daemon.run("import", "--all", checkpoint, "--json")
    assert counts(done) == [("__bus__", 0, 0, 0), ("agent:a", 1, 1, 1)]
    assert "vectors without a node are left out: 1, as 'removed'" in done.stderr
    done = shared_daemon.run("import", "renamed", checkpoint, "--from", "agent:a", "--json")
    assert json.loads(done.stdout)["edges"] == 1


def test_a_damaged_graph_does_not_hold_back_the_others(shared_daemon, checkpoint):
    (checkpoint / "__bus__.mp").write_bytes(b"\x85")
    done = shared_daemon.run("import", "--all", checkpoint, "--json", check=False)
    assert (done.returncode, counts(done)) == (1, [("agent:a", 1, 1, 1)])
    assert "__bus__.mp: not an epistemic-graph snapshot" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["import", "g"], "at least one file"),
        (["import", "g", "absent.csv"], "absent.csv: No such file"),
        (["export", "absent", "g.csv"], "not found"),
    ],
)
def test_slips_are_named(shared_daemon, arguments, message):
    done = shared_daemon.run(*arguments, check=False)
    assert done.returncode
    assert message in done.stderr


def test_a_terminal_gets_a_progress_bar(shared_daemon, tmp_path):
    (tmp_path / "g.txt").write_text("a b\n")
    screen, terminal = pty.openpty()
    with os.fdopen(screen, "rb", buffering=0) as shown, os.fdopen(terminal, "wb") as stderr:
        subprocess.run(
            [*COMMAND, "import", "bar", tmp_path / "g.txt", "--endpoints", shared_daemon.endpoint],
            env=os.environ | shared_daemon.environment,
            stderr=stderr,
            check=True,
            timeout=60,
        )
        text = b""
        while b"\n" not in text:
            text += shown.read(4096)
    assert b"100%" in text
